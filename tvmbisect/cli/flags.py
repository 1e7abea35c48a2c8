"""The flags that several commands take."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from tvmbisect.cli.parsing import EACH_CASES_OWN
from tvmbisect.errors import BadInput
from tvmbisect.spec.options import DEFAULT_CACHE_LIMIT, Backend, variable_for

if TYPE_CHECKING:
    from tvmbisect.spec.case import Case


def _case_argument(metavar: str, text: str) -> Any:
    """It may be left out, since a command after `--` can stand for it."""
    return Argument(metavar=metavar, help=text, default_factory=lambda: None, show_default=False)


Cases = Annotated[
    list[Path] | None, _case_argument("CASE...", "Case files, folders of them, scripts or tests.")
]
OneCase = Annotated[Path | None, _case_argument("CASE", "A case file, a script or a test.")]
Run = Annotated[Path, Argument(metavar="RUN", help="The folder that a run wrote.")]
At = Annotated[str, Option(metavar="REV", help="Hash, tag, branch, version, date or '#N'.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]
Post = Annotated[
    str | None,
    Option(
        metavar="[OWNER/REPO#N]",
        help="Keep one comment per case on this issue. Alone: on each case's post_to.",
    ),
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The run's folder. Default: new, in tvmbisect-runs/.")
]


def _case_flag(metavar: str, text: str, *names: str) -> Any:
    panel = "Instead of what the case says"
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def _machine_flag(name: str, metavar: str | None, text: str) -> Any:
    variable = variable_for(name)
    return Option(
        f"--{name}", metavar=metavar, help=text, envvar=variable, rich_help_panel="Machine"
    )


CacheDir = Annotated[
    Path | None, _machine_flag("cache-dir", "DIR", "For clones, toolchains, builds and journals.")
]
CacheLimit = Annotated[
    str, _machine_flag("cache-limit", "SIZE", "For stored builds, and again for ccache.")
]


@dataclass(frozen=True)
class MachineFlags:
    backend: Annotated[Backend, _machine_flag("backend", None, "auto: Docker if it answers.")] = (
        "auto"
    )
    cache_dir: CacheDir = None
    cache_limit: CacheLimit = DEFAULT_CACHE_LIMIT
    budget: Annotated[
        str | None, _machine_flag("budget", "TIME", "Stop after this long, such as 5h. Exit 75.")
    ] = None
    jobs: Annotated[int | None, _machine_flag("jobs", "N", "Compilers to run at once.")] = None
    fresh: Annotated[bool, _machine_flag("fresh", None, "Forget earlier runs; keep builds.")] = (
        False
    )
    base_image: Annotated[str | None, _machine_flag("base-image", "IMAGE", "For Docker.")] = None
    build_network: Annotated[
        str | None, _machine_flag("build-network", "NAME", "For builds in Docker, such as host.")
    ] = None
    cluster: Annotated[
        str | None, _machine_flag("cluster", "ADDRESS", "A Dask scheduler to run probes on.")
    ] = None
    store: Annotated[
        str | None,
        _machine_flag("store", "URL", "Builds to share and run: a folder, s3:// or https://."),
    ] = None
    ccache_remote: Annotated[
        str | None, _machine_flag("ccache-remote", "URL", "ccache's remote storage.")
    ] = None


@dataclass(frozen=True)
class CaseFlags:
    config: Annotated[
        Path | None, _case_flag("FILE", "Default: the nearest bisect.yaml, else the shipped one.")
    ] = None
    repo: Annotated[
        str | None, _case_flag("URL", "A git URL or path, pypi:NAME or pypi-source:NAME.")
    ] = None
    good: Annotated[str | None, _case_flag("REV", "A revision without the bug.")] = None
    bad: Annotated[str | None, _case_flag("REV", "A revision with it.")] = None
    fixed: Annotated[str | None, _case_flag("REV", "Also find the fix, up to this.")] = None
    match: Annotated[str | None, _case_flag("TEXT", "Output that marks the bug.")] = None
    metric: Annotated[str | None, _case_flag("REGEX", "For a slowdown: the number.")] = None
    compare: Annotated[
        str | None, _case_flag("FILE", "For a wrong result: the repro's file to compare.")
    ] = None
    rtol: Annotated[float | None, _case_flag("X", "Its relative tolerance.")] = None
    atol: Annotated[float | None, _case_flag("X", "Its absolute tolerance.")] = None
    run: Annotated[
        str | None, _case_flag("COMMAND", "A shell command as the repro. Or end with: -- COMMAND")
    ] = None
    files: Annotated[
        list[str] | None, _case_flag("PATH", "To copy beside the repro. Repeatable.", "--file")
    ] = None
    env: Annotated[
        list[str] | None, _case_flag("NAME[=VALUE]", "For the repro. Alone: yours. Repeatable.")
    ] = None
    timeout: Annotated[str | None, _case_flag("TIME", "For one run of the repro.")] = None
    python: Annotated[str | None, _case_flag("VERSION", "For the repro, such as 3.11.")] = None
    pip: Annotated[list[str] | None, _case_flag("PACKAGE", "For the repro. Repeatable.")] = None
    features: Annotated[
        list[str] | None, _case_flag("NAME", "llvm, cuda or vta_fsim. Repeatable.")
    ] = None
    profile: Annotated[
        Literal["fast", "faithful"] | None, _case_flag("fast|faithful", "Force a build profile.")
    ] = None

    def source(self, case: Path | None) -> "Path | Case":
        """The case that was named, or else the one that these flags make."""
        from tvmbisect.spec.load import case_of_flags

        if not (case or self.run):
            raise BadInput("there is no CASE", "Give a case file, a script, or -- COMMAND.")
        return case or case_of_flags(self.run)

    def sources(self, cases: list[Path] | None) -> "list[Path | Case]":
        from tvmbisect.spec.load import find_cases

        return find_cases(cases or [self.source(None)])


def keywords(*groups: CaseFlags | MachineFlags) -> dict[str, Any]:
    """As the API takes them."""
    return {name: value for group in groups for name, value in vars(group).items()}


def post_target(flag: str | None) -> str | bool:
    return flag == EACH_CASES_OWN or flag or False
