"""Recognises mistakes in a case's set-up, and says how to correct them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tvmbisect.probe.repro import Repro
from tvmbisect.spec.scripts import only_prints
from tvmbisect.verdict.build_log import missing_modules, missing_programs
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run

_NO_SUCH_FILE = re.compile(
    r"No such file or directory|FileNotFoundError|file or directory not found"
)
_UNREADABLE = re.compile(r"\b(Syntax|Indentation|Tab)Error\b")
_PORT_BY_HAND = "Change the script for that revision. If that error is the bug, pass --match TEXT."


@dataclass(frozen=True)
class Advice:
    text: str
    is_sure: bool = True
    """True if the cause is so clear that other compiler flags are not worth trying."""
    is_setup_error: bool = False
    """True if the first end alone shows the mistake, so that the other need not be built."""


def setup_error_in(run: Run, judge: Judge) -> Advice | None:
    """Return advice if a run failed in the repro itself, before it reached TVM."""
    judgement, failure = judge(run), judge.failure(run)
    if not run.built or run.trouble or (judge.match and judgement.verdict == "bug"):
        return None
    if judgement.ran_no_test:
        text = "Check the test's name, and whether it is skipped for lack of a feature or package."
        return Advice(text, is_setup_error=True)
    if failure and run.missing_api:
        return Advice(_PORT_BY_HAND, is_setup_error=True)
    if not failure or failure.files or not (remedy := _remedy(failure, judge.reader.packages)):
        return None
    text = f"That is a mistake in the set-up. {remedy} If it is the bug, pass --match TEXT."
    return Advice(text, is_setup_error=True)


def advice_on_ends(
    repro: Repro, judge: Judge, good_runs: Sequence[Run], bad_runs: Sequence[Run]
) -> Advice | None:
    """Suggest why the ends do not behave as the case says. `good_runs` may be empty."""
    at_good, at_bad = ({judge(run).verdict for run in runs} for runs in (good_runs, bad_runs))
    if all(run.missing_api for run in bad_runs):
        return Advice(_PORT_BY_HAND)
    if judge.comparison and at_good == {"good", "bug"}:
        return Advice("The good revision's output varies. Seed the repro, or raise rtol and atol.")
    if judge.comparison and all(run.exited_cleanly and not run.written for run in bad_runs):
        return Advice(f"Make the repro write {judge.comparison.file} in its working folder.")
    if at_bad != {"good"} or judge.metric or judge.comparison:
        return None
    if at_good == {"bug"}:
        return Advice("--good and --bad may be swapped: --good lacks the bug, even if it is newer.")
    script = repro.files[repro.script].content if repro.script and not repro.uses_pytest else b""
    if not at_good <= {"good"}:
        return None
    if judge.match or not only_prints(script):
        return Advice("It may be fixed already.", is_sure=False)
    text = "The script only prints, so it cannot fail. Add an assert, or pass --match or --compare."
    return Advice(text, is_sure=bool(good_runs) and good_runs[0].output != bad_runs[0].output)


def is_at_import(failure: Failure | None) -> bool:
    """Return True if the repro fails on one of its own imports, or crashes during any."""
    if not failure:
        return False
    lines = [(frame.source or "").lstrip() for frame in failure.stack[-1:]]
    return failure.at_import or any(line.startswith(("import ", "from ")) for line in lines)


def _remedy(failure: Failure, under_test: Sequence[str]) -> str:
    said = f"{failure.kind}: {failure.message}"
    line = failure.message if failure.is_plain_exit else said
    if modules := [name for name in missing_modules(line) if name not in under_test]:
        return f"Add {modules[0]} with --pip, or put it beside the script."
    if failure.kind == "exit 127" and (programs := missing_programs(line)):
        return f"Add {programs[0]} to the case's packages, or with --pip or --file."
    if _NO_SUCH_FILE.search(said):
        return "The repro starts in an empty folder: add the files that it reads with --file."
    if "attempted relative import" in said:
        return "The script is not in a package: import a module beside it by its plain name."
    if failure.kind == "KeyError" and any(
        "environ[" in (f.source or "") for f in failure.stack[-1:]
    ):
        return f"Set the variable {failure.message} with --env."
    if _UNREADABLE.search(said):
        return "This revision's Python cannot parse the script: fix it, or pass --python."
    return "Fix the script." if failure.kind == "NameError" else ""
