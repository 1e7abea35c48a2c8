"""Phrases and groups triaged reports, the same way for the page, the terminal and comments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tvmbisect.report.wording import one_line, revision
from tvmbisect.results.triage import ReportStatus, Triage, TriagedReport
from tvmbisect.util.units import count, natural_order

STATUSES: dict[ReportStatus, str] = {
    "regressed": "regressed",
    "still_fails": "still fails",
    "fixed": "fixed",
    "not_reproduced": "not reproduced",
    "cannot_run": "cannot run",
    "no_repro": "no repro",
}
"""The name of each status, in the order in which reports are listed."""
NOTHING_TO_DO = "Nothing to close or merge, and no regressions."
UNFINISHED = "Not finished"


@dataclass(frozen=True)
class Item:
    """A report on the to-do list, with the reason why it is there."""

    name: str
    report: TriagedReport | None
    """None for an original that is not among the reports."""
    note: str
    duplicates: Sequence[TriagedReport] = ()


@dataclass(frozen=True)
class Task:
    title: str
    status: ReportStatus
    """The status whose colour the task has."""
    items: Sequence[Item]


@dataclass(frozen=True)
class Names:
    """Shortens `OWNER/REPO#N` to `#N` when all the issues are on one tracker."""

    tracker: str

    @classmethod
    def of(cls, triage: Triage) -> "Names":
        names = [*(report.report for report in triage.reports), *triage.unfinished]
        trackers = {name.rpartition("#")[0] for name in names}
        return cls(trackers.pop() if len(trackers) == 1 else "")

    def __call__(self, name: str) -> str:
        return name.removeprefix(self.tracker) if name.startswith(f"{self.tracker}#") else name


def heading(triage: Triage) -> str:
    reports = count(len({*(one.report for one in triage.reports), *triage.unfinished}), "report")
    tracker = Names.of(triage).tracker
    return f"{reports}{f' of {tracker}' if tracker else ''} at {revision(triage.at)}"


def headline(triage: Triage, report: TriagedReport) -> str:
    """Return what running the report showed, as one short line."""
    # An unfinished report has its status from an older tip.
    at = revision(report.outcomes[-1].revision if report.outcomes else triage.at)
    culprit = revision(report.culprit or "")
    match report.status:
        case "regressed":
            return f"Broken by {culprit}" if culprit else f"Regressed, and fails at {at}"
        case "still_fails":
            return f"Still fails at {at}"
        case "fixed":
            return f"Fixed by {culprit}" if culprit else f"Fixed, and passes at {at}"
        case "not_reproduced":
            return "Not reproduced"
        case "cannot_run":
            return "Cannot be run"
        case "no_repro":
            return "Nothing to run"


def culprit_title(report: TriagedReport) -> str:
    """Return the culprit's title. That of a release is left out, as it repeats the version."""
    return "" if report.culprit_title.endswith(f" {report.culprit}") else report.culprit_title


def by_status(reports: Iterable[TriagedReport]) -> list[TriagedReport]:
    order = list(STATUSES)
    return sorted(reports, key=lambda one: (order.index(one.status), natural_order(one.report)))


def to_do(triage: Triage) -> list[Task]:
    """Return the tasks that the reports call for, without those that are empty."""
    reports = sorted(triage.reports, key=lambda report: natural_order(report.report))
    fixed = [report for report in reports if report.status == "fixed" and not report.is_closed]
    broken = sorted(filter(_is_regression, reports), key=lambda report: not report.is_closed)
    tasks = [
        Task("Close these", "fixed", [_item(triage, report) for report in fixed]),
        Task("Look at these regressions", "regressed", [_item(triage, one) for one in broken]),
        Task("Merge these", "still_fails", _originals(reports)),
    ]
    return [task for task in tasks if task.items]


def unfinished(triage: Triage) -> dict[str, list[str]]:
    """Group the names of unfinished reports by the reason, which hundreds may share."""
    short = Names.of(triage)
    groups: dict[str, list[str]] = {}
    for name in sorted(triage.unfinished, key=natural_order):
        reason = one_line(triage.unfinished[name], 300)
        groups.setdefault(reason, []).append(one_line(short(name), 80))
    return groups


def _is_regression(report: TriagedReport) -> bool:
    return report.shows_own_bug if report.is_closed else report.status == "regressed"


def _item(triage: Triage, report: TriagedReport) -> Item:
    note = headline(triage, report)
    if report.is_closed:
        note = f"Closed, but {note[0].lower()}{note[1:]}"
    return Item(report.report, report, note)


def _originals(reports: Sequence[TriagedReport]) -> list[Item]:
    groups: dict[str, list[TriagedReport]] = {}
    for report in reports:
        if report.duplicate_of and not report.is_closed:
            groups.setdefault(report.duplicate_of, []).append(report)
    known = {report.report: report for report in reports}
    return [
        Item(name, known.get(name), count(len(groups[name]), "duplicate"), groups[name])
        for name in sorted(groups, key=lambda name: (-len(groups[name]), natural_order(name)))
    ]
