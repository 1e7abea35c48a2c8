"""Prints the to-do list and the table of triaged reports, as the page has them."""

from tvmbisect.cli.output import show, show_table
from tvmbisect.report import triage_wording as words
from tvmbisect.report.wording import one_line, revision
from tvmbisect.results.triage import Triage, TriagedReport
from tvmbisect.util.units import some_of


def print_triage(triage: Triage, *, stderr: bool = False) -> None:
    def say(text: str, indent: str = "", style: str = "") -> None:
        show(indent + one_line(text), style=style, stderr=stderr)

    short, tasks = words.Names.of(triage), words.to_do(triage)
    say(words.heading(triage), "\n", "bold")
    for task in tasks:
        say(f"{task.title} ({len(task.items)})", "\n", "bold")
        for item in task.items:
            title = one_line(item.report.title, 100) if item.report else ""
            duplicates = ", ".join(short(duplicate.report) for duplicate in item.duplicates)
            note = f"{item.note}: {duplicates}" if duplicates else item.note
            say(f"{short(item.name)} {title} ({note})", "  ")
    if not tasks:
        say(words.NOTHING_TO_DO, "\n")
    if triage.reports:
        say("")
        rows = (_row(report, short) for report in words.by_status(triage.reports))
        show_table(("report", "status", "title", "culprit or fix", "where"), rows, stderr=stderr)
    if triage.unfinished:
        say(f"{words.UNFINISHED} ({len(triage.unfinished)})", "\n", "bold")
        for reason, names in words.unfinished(triage).items():
            say(f"{some_of(names, 20)}: {reason}", "  ")


def _row(report: TriagedReport, short: words.Names) -> list[str]:
    title = one_line(report.title, 100)
    if report.duplicate_of:
        title += f" (duplicate of {short(report.duplicate_of)})"
    if report.status in ("cannot_run", "no_repro"):  # these have no outcomes that would tell why
        title += f" ({one_line(report.reason, 160)})" * bool(report.reason)
    status = words.STATUSES[report.status] + ", closed" * report.is_closed
    culprit = revision(report.culprit or "")
    return [short(report.report), status, title, culprit, one_line(report.where, 120)]
