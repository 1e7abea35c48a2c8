"""Describes the revisions that were tested, as lines and tables of a report."""

from collections.abc import Sequence

from tvmbisect.report import document
from tvmbisect.report.document import Badge, Block, Code, Line, LogLink
from tvmbisect.report.wording import measured, one_line, revision
from tvmbisect.results.result import Probe, Result
from tvmbisect.util.units import count, show_duration


def find(result: Result, commit: str | None) -> Probe | None:
    return next((probe for probe in reversed(result.probes) if probe.commit == commit), None)


def outcome(result: Result, commit: str) -> Line:
    if (probe := find(result, commit)) is None:
        return [Code(revision(commit)), "was not run"]
    return [Code(revision(commit)), *verdict(probe, result.unit)]


def verdict(probe: Probe, unit: str = "") -> Line:
    return [Badge(probe.verdict), _runs(probe, unit), *_failure(probe)]


def logs(probe: Probe) -> list[LogLink]:
    named = {"test": probe.log, "build": probe.build_log}
    return [LogLink(label, path) for label, path in named.items() if path]


def table(probes: Sequence[Probe], unit: str) -> list[Block]:
    headers = ("Revision", "Verdict", "Title", "Details", "Build", "Test", "Logs")
    return document.table(headers, [_row(probe, unit) for probe in probes])


def _row(probe: Probe, unit: str) -> list[Line]:
    remarks = [
        probe.purpose,
        "faithful profile" if probe.profile == "faithful" else "",
        "patched" if probe.patches else "",
        "recipe repaired" if probe.repairs else "",
        "ported" if probe.ports else "",
        _runs(probe, unit),
    ]
    return [
        [Code(revision(probe.commit))],
        [Badge(probe.verdict)],
        [one_line(probe.title, 100)],
        ["; ".join(filter(None, remarks)), *_failure(probe)],
        [show_duration(probe.build_seconds) if probe.build_seconds else ""],
        [show_duration(probe.test_seconds) if probe.test_seconds else ""],
        logs(probe),
    ]


def _runs(probe: Probe, unit: str) -> str:
    if probe.by_person:
        return "a person's verdict"
    if probe.values:
        return f"median {measured(probe, unit)} of {count(len(probe.values), 'run')}"
    return f"bug in {probe.bug_runs} of {probe.runs} runs" if probe.runs > 1 else ""


def _failure(probe: Probe) -> Line:
    return [Code(one_line(probe.summary, 160))] if probe.summary else []
