"""Extracts the keys of a case, and its script, from the text of a bug report."""

import re
import shlex
import sys
from dataclasses import dataclass

from tvmbisect.draft.checkout import find_checkout, find_installed
from tvmbisect.draft.command import find_command, keys_for_tests
from tvmbisect.draft.ends import find_ends
from tvmbisect.draft.entry import CaseKey
from tvmbisect.draft.failure import match_entry
from tvmbisect.draft.needs import find_needs
from tvmbisect.draft.reading import ParsedReport, parse_report
from tvmbisect.draft.script import ReportedScript
from tvmbisect.draft.syntax import imported_modules
from tvmbisect.spec.scripts import checks_nothing

_ISSUE_URL = re.compile(r"(URL: )?https?://github\.com/(\w[\w.-]*/[\w.-]+)/issues/(\d+)", re.ASCII)
_TITLE_LINES = 10
_NO_ASSERTION = "It asserts nothing, so a wrong result passes; unless it raises, add an assert."


@dataclass(frozen=True)
class ExtractedCase:
    entries: list[CaseKey]
    scripts: dict[str, str]
    """The text of the script, and then of each file that it uses, by relative path."""


def extract(text: str, name: str, issue: str | None = None) -> ExtractedCase:
    """Draft the case `name` from a report. `issue` is where the text came from, if known."""
    parsed = parse_report(text)
    log, script, lines, errors = parsed.log, parsed.script, parsed.lines, parsed.errors
    report, details = "\n".join(parsed.document.lines), log.details if log else ""
    source = script.source if script else ""
    ends, has_tree = _find_ends(parsed, source)
    repro = keys_for_tests(log.failed, lines, has_tree) if log else find_command(lines)
    scripts: dict[str, str] = {}
    code, imports = " ".join(str(entry.value) for entry in repro), frozenset[str]()
    if script and _is_better(script, repro):
        repro, scripts = _keys_for_script(script, name, shows_error=bool(errors))
        code, imports = "".join(scripts.values()), script.imports(imported_modules)
    has_many = log and len(log.failed.ids) > 1 and not scripts
    entries = [
        *([CaseKey("issue", issue)] if issue else _find_issue(report)),
        *ends,
        *(repro or [CaseKey("script", None, "Name a script, or give `run` or `test` instead.")]),
        *([] if has_many else [match_entry(errors)]),  # one error would not match every test
        *find_needs(code, imports, f"{report}\n{details}"),
    ]
    return ExtractedCase(entries, scripts)


def _find_ends(report: ParsedReport, script: str) -> tuple[list[CaseKey], bool | None]:
    """Return the ends, and whether a log's tests are in their repository, if that is known.

    A log is full of hashes and versions. Only its checkout and the wheels that it installed count.
    """
    log, text = report.log, "\n".join(report.document.lines)
    ends = list(find_ends(report.revisions, text, script))
    checkout = find_checkout([*report.lines, *log.lines]) if log else None
    if log and not any(end.key == "bad" and end.value for end in ends):
        installed = find_installed(log.lines)
        if checkout and (checkout.is_of_tvm or not installed):
            is_of_other_repo = any(end.key == "repo" for end in ends)
            said = {end.key: end for end in ends if end.value and not is_of_other_repo}
            return list(({one.key: one for one in checkout.entries()} | said).values()), True
        text = " ".join([text, *(one.wheel.name for one in installed if one.wheel)])
        ends = list(find_ends([*report.revisions, *installed], text, script))
    is_on_wheels = any(end.key == "repo" and str(end.value).startswith("pypi:") for end in ends)
    return ends, False if is_on_wheels else (True if checkout and checkout.is_of_tvm else None)


def _is_better(script: ReportedScript, command: list[CaseKey]) -> bool:
    """Prefer a script to a command if it imports TVM, or the command only runs the user's file."""
    if script.imports_tvm or not command:
        return True
    return re.fullmatch(r"python[\d.]* +\S+\.py", str(command[0].value)) is not None


def _keys_for_script(
    script: ReportedScript, name: str, shows_error: bool
) -> tuple[list[CaseKey], dict[str, str]]:
    """Return the key that runs a script, and the text of each file that it needs."""
    # A report names its other files, so they are kept apart from the user's own, such as a config.
    folder = f"{name}_files/" if script.modules else ""
    # The script must shadow no module, as `onnx.py` would shadow the package.
    imports = imported_modules("".join([script.source, *script.modules.values()]))
    is_taken = name in sys.stdlib_module_names or name in imports
    filename = f"{name}_repro.py" if is_taken else f"{name}.py"
    # A script that ends in the error shown needs no assertion.
    needs_assertion = not shows_error and checks_nothing(script.source.encode())
    doubts = script.doubts + [_NO_ASSERTION] * needs_assertion
    key, value = "script", folder + filename
    if not all(file.endswith(".py") for file in script.modules):  # it opens them by relative path
        key, value = "run", f"cd {shlex.quote(folder)} && python {shlex.quote(filename)}"
    files = {filename: script.source} | script.modules
    return [CaseKey(key, value, " ".join(doubts))], {folder + f: text for f, text in files.items()}


def _find_issue(report: str) -> list[CaseKey]:
    """Find the report's own issue, in a mail header or its title. Other links are only related."""
    title = "\n".join(report.split("\n")[:_TITLE_LINES])
    numbers = re.findall(r"#(\d+)\b", title)
    for header, repo, number in _ISSUE_URL.findall(report):
        if header or number in numbers:
            return [CaseKey("issue", f"{repo}#{number}")]
    return []
