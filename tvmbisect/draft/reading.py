"""Reads a bug report, for `new` and for `triage`. Nothing in the report is run or fetched."""

from dataclasses import dataclass

from tvmbisect.draft.ci_log import Log, find_log
from tvmbisect.draft.failure import find_errors
from tvmbisect.draft.markdown import ACTUAL, EXPECTED, Document
from tvmbisect.draft.report import clean, lines_outside
from tvmbisect.draft.revisions import Stated, find_revisions
from tvmbisect.draft.script import ReportedScript, find_script
from tvmbisect.draft.syntax import required_modules


@dataclass(frozen=True)
class ReportContents:
    title: str
    script: str | None
    modules: dict[str, str]
    """The other files that the report gives and the script uses, by path, such as `helper.py`."""
    script_fault: str
    """A sentence on why the script cannot run as it is, or nothing."""
    imports: frozenset[str]
    """What the script and its `modules` import outside any `if` or `try`, less those modules."""
    versions: tuple[str, ...]
    """The versions and commits of TVM that the report states, in its order and spelling."""
    actual: str
    """The text of the "Actual behavior" section, without code fences."""
    actual_output: str
    """That section's code blocks, or all of it if it has none."""
    errors: tuple[str, ...]
    """The errors shown, likeliest first: failed checks in full, and the stable parts of others."""
    links: tuple[str, ...]
    other_scripts: int = 0
    """How many more scripts the report has that are as likely as `script` to show a bug."""


@dataclass(frozen=True)
class ParsedReport:
    log: Log | None
    document: Document
    """The report, less the log."""
    lines: list[str]
    """The document's lines, with those of the script and its modules left blank."""
    script: ReportedScript | None
    errors: list[str]
    revisions: list[Stated]


def parse_report(text: str) -> ParsedReport:
    log = find_log(text)
    document = Document(clean(log.prose if log else text))
    script = find_script(document)
    code = "".join([script.source, *script.modules.values()]) if script else ""
    lines = lines_outside(document.lines, code)
    details = lines_outside(clean(log.details).split("\n"), code) if log else []
    # An error that the reporter wishes for is not the bug.
    wished = document.section(EXPECTED) if document.section(ACTUAL) else ()
    seen = [line for number, line in enumerate(lines) if number not in wished]
    errors = find_errors([*details, *seen], code)
    revisions = list(find_revisions(document, lines, code))
    return ParsedReport(log, document, lines, script, errors, revisions)


def read_report(text: str) -> ReportContents:
    """Return what a report holds. The time is linear in the length of the text."""
    report = parse_report(text)
    whole = Document(clean(text)) if report.log else report.document
    script = report.script
    return ReportContents(
        title=whole.title,
        script=script.source if script else None,
        modules=script.modules if script else {},
        script_fault=script.fault if script else "",
        imports=script.imports(required_modules) if script else frozenset(),
        versions=tuple(dict.fromkeys(one.revision for one in report.revisions)),
        actual=whole.text_of(ACTUAL),
        actual_output=whole.code_in(ACTUAL) or whole.text_of(ACTUAL),
        errors=tuple(report.errors),
        links=tuple(whole.links()),
        other_scripts=script.rivals if script else 0,
    )
