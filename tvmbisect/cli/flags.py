"""Declares to Typer the arguments and flags that several commands take."""

from collections.abc import Sequence
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from typer import Argument, Option

from tvmbisect.errors import BadInput
from tvmbisect.spec.flags import CaseFlags, MachineFlags, TriageFlags
from tvmbisect.spec.options import variable_for

if TYPE_CHECKING:
    from tvmbisect.spec.case import Case

EACH_CASES_OWN = "post_to"
"""The value that a bare `--post` is given."""


def _case_argument(metavar: str, text: str) -> Any:
    """Declare a CASE argument. It is optional, since a command after `--` can stand for it."""
    return Argument(metavar=metavar, help=text, default_factory=lambda: None, show_default=False)


Cases = Annotated[
    list[Path] | None, _case_argument("CASE...", "Case files, folders of them, scripts or tests.")
]
OneCase = Annotated[Path | None, _case_argument("CASE", "A case file, a script or a test.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The folder that a run wrote.")]
At = Annotated[str, Option(metavar="REV", help="A hash, tag, branch, version, date or '#N'.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]
Post = Annotated[
    str | None,
    Option(
        metavar="[OWNER/REPO#N]",
        help="Keep one comment per case on this issue. With no value, use each case's post_to.",
    ),
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder for reports and logs. Default: in tvmbisect-runs/."),
]


def options_of(group: type) -> dict[str, Parameter]:
    """Return a parameter for Typer for each key of `CaseFlags` or `MachineFlags`."""
    is_machine, options = group is MachineFlags, {}
    for name, declared in group.__annotations__.items():
        union, flag = get_args(declared)
        first = get_args(union)[0]
        option = Option(
            f"--{flag.name or name.replace('_', '-')}",
            metavar=flag.metavar,
            help=flag.help,
            envvar=variable_for(name) if is_machine else None,
            rich_help_panel="Machine" if is_machine else "Overrides for the case",
        )
        annotation: Any = Annotated[list[str] if get_origin(first) is Sequence else first, option]
        options[name] = Parameter(
            name, Parameter.KEYWORD_ONLY, default=flag.default, annotation=annotation
        )
    return options


if TYPE_CHECKING:
    CacheDir = Path | None
else:
    CacheDir = options_of(MachineFlags)["cache_dir"].annotation


def one_case(case: Path | None, flags: CaseFlags) -> "Path | Case":
    """Return the case that was named, or else the one that the flags make."""
    from tvmbisect.spec.load import case_of_flags

    if not (case or flags["run"]):
        raise BadInput("there is no CASE", "Give a case file, a script, or -- COMMAND.")
    return case or case_of_flags(flags["run"])


def all_cases(cases: list[Path] | None, flags: CaseFlags) -> "list[Path | Case]":
    from tvmbisect.spec.load import find_cases

    return find_cases(cases or [one_case(None, flags)])


def keywords(*groups: TriageFlags | MachineFlags) -> dict[str, Any]:
    return {name: value for group in groups for name, value in group.items()}


def post_target(flag: str | None) -> str | bool:
    return flag == EACH_CASES_OWN or flag or False
