"""Describes a job, and the interface that the Docker and the local sandbox share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Protocol

from tvmbisect.spec.options import Backend
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.verdict.model import Run

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH")
USER = "tvmbisect"
"""The user name that a job sees, since its uid may have no name of its own."""
PATCHED_SITE = "PATCHED_SITE"
"""The mount that stands in for `$SITE` when a wheel is patched. Output calls it `$SITE` too."""
QUIT_GRACE_SECONDS = 2
"""A job past its timeout gets SIGQUIT, and this long to print where it was."""


@dataclass(frozen=True)
class Mount:
    path: Path
    writable: bool = False


@dataclass(frozen=True)
class Job:
    script: str
    """The script that bash runs, with none of the caller's environment variables."""
    toolchain: Toolchain
    """The tools that lead PATH. They are in `$TOOLCHAIN`, with Python packages in `$SITE`."""
    slot: Path
    """The caller's locked work folder, whose path identifies the job's processes."""
    mounts: Mapping[str, Mount]
    """The job's folders, by the variable that holds each path. `WORK` is the cwd and the home."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Extra environment variables. Values may refer to the mounts, `$TOOLCHAIN` and `$SITE`."""
    timeout: float | None = None
    limited: bool = False
    """Whether to limit the job's memory and processes, if the sandbox can."""
    network: bool = False
    gpu: bool = False
    wanted: tuple[str, ...] = ()
    """Texts to look for. The first line that prints each is kept even if the output is cut."""
    read_only: bool = False
    """Whether to protect the system's own files, if the sandbox can.

    It then lists the other writable folders in `$TVMBISECT_SCRATCH`.
    """
    with_packages: bool = True
    """Whether PATH has the programs of the Python packages, any of which could be called bash."""

    def command(self) -> list[str]:
        # The trap lets the foreground command print its stack before bash exits too.
        return ["bash", "-c", f"ulimit -c 0; trap 'exit 131' QUIT\n{self.script}"]

    def environment(self, places: Mapping[str, str], system_path: str) -> dict[str, str]:
        folders = [places["TOOLCHAIN"], *([places["SITE"]] if self.with_packages else [])]
        env = {
            **places,
            "HOME": places["WORK"],
            "USER": USER,
            "LOGNAME": USER,
            "LANG": "C.UTF-8",
            "PATH": ":".join([*(f"{folder}/bin" for folder in folders), system_path]),
            "PYTHONPATH": places["SITE"],
            "PYTHONNOUSERSITE": "1",
        }
        own = {name: Template(value).safe_substitute(places) for name, value in self.env.items()}
        return layered(env, own)


def with_names_for_paths(output: str, places: Mapping[str, str]) -> str:
    """Replace paths with names such as `$SRC`, so that output reads the same on every machine."""
    for name, path in sorted(places.items(), key=lambda place: -len(place[1])):
        output = output.replace(path, "$SITE" if name == PATCHED_SITE else f"${name}")
    return output


def layered(*layers: Mapping[str, str]) -> dict[str, str]:
    """Merge sets of variables. Later values win, but search paths are joined, later ones first."""
    merged: dict[str, str] = {}
    for layer in layers:
        for name, value in layer.items():
            if name in _SEARCH_PATHS and name in merged:
                folders = f"{value}:{merged[name]}".split(":")
                value = ":".join(dict.fromkeys(f for f in folders if f and f != f"${name}"))
            merged[name] = value
    return merged


OutputListener = Callable[[bytes], None]


class Sandbox(Protocol):
    name: Backend

    def identity(self) -> str:
        """Identify the base image or the host system, which can also affect a job's result."""

    def aliases(self) -> tuple[str, ...]:
        """Return every identity that this system may have here or on another machine.

        The first is the portable one, on which all machines with this system agree.
        """

    def check_gpu(self) -> None:
        """Raise, with a remedy, unless jobs can be given a GPU."""

    def install(self, toolchain: Toolchain) -> None:
        """Install a toolchain. `run` does so too, but this lets the installation be timed alone."""

    def restore(self, toolchain: Toolchain) -> None:
        """Undo what jobs have done to an installed toolchain. `run` does so too."""

    def was_damaged(self) -> bool:
        """Tell whether a job has edited or removed an installed file, as far as is known."""

    def count_processes(self, slot: Path) -> int:
        """Count the processes of a slot's running job, which may include their threads."""

    def sweep(self, slot: Path) -> None:
        """Kill any processes or containers that an aborted run left behind in a slot."""

    def places(self, job: Job) -> dict[str, str]:
        """Return the paths at which a job sees its mounts, `TOOLCHAIN` and `SITE`."""

    def run(self, job: Job, listener: OutputListener | None = None) -> Run:
        """Run a job. However it ends, none of the processes that it started are left running."""

    def interact(self, job: Job) -> int:
        """Run a job on the user's terminal, and return its exit code."""
