"""Declares the settings that are both flags of the command line and keywords of the API.

The command line parses each as the first type of its union. `--help` imports this module, so it
must import nothing that is slow to load.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from tvmbisect.spec.options import DEFAULT_CACHE_LIMIT, Backend

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Flag:
    """How the command line shows a keyword."""

    metavar: str | None
    help: str
    default: object = None
    name: str | None = None
    """The flag's spelling, where it is not the keyword's."""


class TriageFlags(TypedDict, total=False):
    """The settings of a case that are safe to give to a stranger's script."""

    config: Annotated[
        Path | StrPath | None,
        Flag("FILE", "The build recipes. Default: the nearest bisect.yaml, else the shipped one."),
    ]
    repo: Annotated[
        StrPath | None, Flag("URL", "A git URL or path, pypi:NAME or pypi-source:NAME.")
    ]
    timeout: Annotated[str | float | None, Flag("TIME", "The time limit for one run of the repro.")]
    python: Annotated[str | None, Flag("VERSION", "The repro's Python, such as 3.11.")]


class CaseFlags(TriageFlags, total=False):
    """The settings that override what a case says."""

    good: Annotated[str | None, Flag("REV", "A revision without the bug.")]
    bad: Annotated[str | None, Flag("REV", "A revision with the bug.")]
    fixed: Annotated[str | None, Flag("REV", "Also find the fix, up to this revision.")]
    match: Annotated[str | Sequence[str] | None, Flag("TEXT", "Output that marks the bug.")]
    metric: Annotated[str | None, Flag("REGEX", "For a slowdown: matches the measured number.")]
    compare: Annotated[str | None, Flag("FILE", "For a wrong result: the repro's file to compare.")]
    rtol: Annotated[float | None, Flag("X", "The relative tolerance of --compare.")]
    atol: Annotated[float | None, Flag("X", "The absolute tolerance of --compare.")]
    run: Annotated[
        str | None, Flag("COMMAND", "A shell command as the repro. Or end with: -- COMMAND")
    ]
    files: Annotated[
        Sequence[StrPath] | None,
        Flag("PATH", "A file to copy beside the repro. Repeatable.", name="file"),
    ]
    env: Annotated[
        Sequence[str] | Mapping[str, str] | None,
        Flag("NAME[=VALUE]", "A variable for the repro. NAME alone passes yours. Repeatable."),
    ]
    pip: Annotated[
        Sequence[str] | None, Flag("PACKAGE", "A package that the repro needs. Repeatable.")
    ]
    features: Annotated[
        Sequence[str] | None, Flag("NAME", "Build with llvm, cuda or vta_fsim. Repeatable.")
    ]
    profile: Annotated[
        Literal["fast", "faithful"] | None, Flag("fast|faithful", "Force a build profile.")
    ]
    port: Annotated[
        bool | None,
        Flag(None, "Port the repro across TVM's API changes. Default: on.", name="port/--no-port"),
    ]


class MachineFlags(TypedDict, total=False):
    """The settings that say how to run. Each can also be set by a TVMBISECT_ variable."""

    backend: Annotated[
        Backend | None, Flag(None, "Where to build and run. auto: Docker if it is running.", "auto")
    ]
    cache_dir: Annotated[
        Path | StrPath | None, Flag("DIR", "Where clones, toolchains, builds and runs are kept.")
    ]
    cache_limit: Annotated[
        str | int | None,
        Flag("SIZE", "The size limit for builds, and separately for ccache.", DEFAULT_CACHE_LIMIT),
    ]
    budget: Annotated[
        str | float | None, Flag("TIME", "Stop after this long, such as 5h. Exit 75.")
    ]
    jobs: Annotated[int | None, Flag("N", "The most compile jobs, or repros, to run at once.")]
    fresh: Annotated[bool | None, Flag(None, "Forget earlier runs; keep builds.", False)]
    base_image: Annotated[
        str | None, Flag("IMAGE", "The Docker image that toolchains are built on.")
    ]
    build_network: Annotated[
        str | None, Flag("NAME", "The Docker network for builds, such as host.")
    ]
    cluster: Annotated[str | None, Flag("ADDRESS", "A Dask scheduler to build and test on.")]
    store: Annotated[
        str | None, Flag("URL", "A store of shared builds: a folder, s3:// or https://.")
    ]
    ccache_remote: Annotated[str | None, Flag("URL", "ccache's remote storage.")]
