"""The one behaviour that both sandboxes have."""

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
"""What a job calls its user, whose uid may have no name."""
QUIT_GRACE_SECONDS = 2
"""A job past its timeout gets SIGQUIT, and this long to print where it was."""


@dataclass(frozen=True)
class Mount:
    path: Path
    writable: bool = False


@dataclass(frozen=True)
class Job:
    script: str
    """Run by bash, with nothing of the caller's environment."""
    toolchain: Toolchain
    """Its programs lead PATH, `$TOOLCHAIN` is its prefix and `$SITE` has its Python packages."""
    slot: Path
    """The caller's locked folder, by which the job's processes are known."""
    mounts: Mapping[str, Mount]
    """By the variable that holds each one's path. `WORK` is the current folder and the home."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Values may mention the variables above."""
    timeout: float | None = None
    limited: bool = False
    """Apply the limits on memory and processes, where the sandbox has them."""
    network: bool = False
    gpu: bool = False
    wanted: tuple[str, ...] = ()
    """Even if the output is cut, it keeps the first line on which each of these was spoken."""

    def command(self) -> list[str]:
        # The trap lets the foreground command finish its dying words before bash follows it.
        return ["bash", "-c", f"ulimit -c 0; trap 'exit 131' QUIT\n{self.script}"]

    def environment(self, places: Mapping[str, str], system_path: str) -> dict[str, str]:
        env = {
            **places,
            "HOME": places["WORK"],
            "USER": USER,
            "LOGNAME": USER,
            "LANG": "C.UTF-8",
            "PATH": f"{places['TOOLCHAIN']}/bin:{places['SITE']}/bin:{system_path}",
            "PYTHONPATH": places["SITE"],
            "PYTHONNOUSERSITE": "1",
        }
        own = {name: Template(value).safe_substitute(places) for name, value in self.env.items()}
        return layered(env, own)


def with_names_for_paths(output: str, places: Mapping[str, str]) -> str:
    """`$SRC/x.py` reads the same from every slot, sandbox and machine."""
    for name, path in sorted(places.items(), key=lambda place: -len(place[1])):
        output = output.replace(path, f"${name}")
    return output


def layered(*layers: Mapping[str, str]) -> dict[str, str]:
    """Later variables win; search paths accumulate, later ones first."""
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
        """What a job's result may depend on, beyond its toolchain."""

    def aliases(self) -> tuple[str, ...]:
        """Return every identity that this system may have here or on another machine.

        The first is the portable one, on which all machines with this system agree.
        """

    def check_gpu(self) -> None:
        """Raise, with a remedy, unless jobs can be given a GPU."""

    def install(self, toolchain: Toolchain) -> None:
        """Make a toolchain ready. `run` does so too; this lets it be timed apart."""

    def sweep(self, slot: Path) -> None:
        """End whatever a killed run left running in a slot."""

    def places(self, job: Job) -> dict[str, str]:
        """Where a job sees its mounts, `TOOLCHAIN` and `SITE`."""

    def run(self, job: Job, listener: OutputListener | None = None) -> Run:
        """However this ends, nothing that the job started is left running."""

    def interact(self, job: Job) -> int:
        """Run a job on the user's terminal, and return its exit code."""
