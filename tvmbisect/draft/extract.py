"""Extracts the keys of a case, and its script, from the text of a bug report."""

import re
import sys
from dataclasses import dataclass

from tvmbisect.draft.command import find_command
from tvmbisect.draft.ends import find_ends
from tvmbisect.draft.entry import CaseKey
from tvmbisect.draft.failure import find_errors, match_entry
from tvmbisect.draft.needs import find_needs
from tvmbisect.draft.report import clean, lines_outside
from tvmbisect.draft.script import ReportedScript, find_script
from tvmbisect.draft.syntax import asserts_nothing, imported_modules

_ISSUE_URL = re.compile(r"(URL: )?https?://github\.com/(\w[\w.-]*/[\w.-]+)/issues/(\d+)", re.ASCII)
_TITLE_LINES = 10
_NO_ASSERTION = "It asserts nothing, so a wrong result passes; unless it raises, add an assert."


@dataclass(frozen=True)
class ExtractedCase:
    entries: list[CaseKey]
    scripts: dict[str, str]
    """The source of each script, by file name."""


def extract(text: str, name: str, issue: str | None = None) -> ExtractedCase:
    """Draft the case `name` from a report. `issue` is where the text came from, if known."""
    report = clean(text)
    script = find_script(report)
    source = script.source if script else ""
    lines = lines_outside(report, source)
    errors = find_errors(lines, source)
    repro, scripts = find_command(lines), {}
    if script and _is_better(script, repro):
        filename = _script_name(name, source)
        # A script that ends in the error shown needs no assertion.
        doubts = script.doubts + [_NO_ASSERTION] * (not errors and asserts_nothing(source))
        repro, scripts = [CaseKey("script", filename, " ".join(doubts))], {filename: source}
    code = source if scripts else " ".join(str(entry.value) for entry in repro)
    entries = [
        *([CaseKey("issue", issue)] if issue else _find_issue(report)),
        *find_ends(lines, source),
        *(repro or [CaseKey("script", None, "Name a script, or give `run` or `test` instead.")]),
        match_entry(errors),
        *find_needs(code, report),
    ]
    return ExtractedCase(entries, scripts)


def _is_better(script: ReportedScript, command: list[CaseKey]) -> bool:
    """Prefer a script to a command if it imports TVM, or the command only runs the user's file."""
    if script.imports_tvm or not command:
        return True
    return re.fullmatch(r"python[\d.]* +\S+\.py", str(command[0].value)) is not None


def _script_name(name: str, source: str) -> str:
    """Name the script so that it shadows no module, as `onnx.py` would shadow the package."""
    is_taken = name in sys.stdlib_module_names or name in imported_modules(source)
    return f"{name}_repro.py" if is_taken else f"{name}.py"


def _find_issue(report: str) -> list[CaseKey]:
    """Find the report's own issue, in a mail header or its title. Other links are only related."""
    title = "\n".join(report.split("\n")[:_TITLE_LINES])
    numbers = re.findall(r"#(\d+)\b", title)
    for header, repo, number in _ISSUE_URL.findall(report):
        if header or number in numbers:
            return [CaseKey("issue", f"{repo}#{number}")]
    return []
