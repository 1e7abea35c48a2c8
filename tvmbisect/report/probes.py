"""What was run, as lines and tables."""

from collections.abc import Sequence
from statistics import median

from tvmbisect.report import document
from tvmbisect.report.document import Badge, Block, Code, Line, Log
from tvmbisect.report.wording import number, one_line, revision
from tvmbisect.results.result import Probe, Result
from tvmbisect.util.units import count, show_duration


def find(result: Result, commit: str | None) -> Probe | None:
    """The last word on `commit`."""
    return next((probe for probe in reversed(result.probes) if probe.commit == commit), None)


def outcome(result: Result, commit: str) -> Line:
    if (probe := find(result, commit)) is None:
        return [Code(revision(commit)), "was not run"]
    return [Code(revision(commit)), *verdict(probe)]


def verdict(probe: Probe) -> Line:
    return [Badge(probe.verdict), _runs(probe), *_failure(probe)]


def logs(probe: Probe) -> list[Log]:
    named = {"test": probe.log, "build": probe.build_log}
    return [Log(label, path) for label, path in named.items() if path]


def table(probes: Sequence[Probe]) -> list[Block]:
    headers = ("Revision", "Verdict", "Title", "Details", "Build", "Test", "Logs")
    return document.table(headers, [_row(probe) for probe in probes])


def _row(probe: Probe) -> list[Line]:
    remarks = [
        probe.purpose,
        "faithful profile" if probe.profile == "faithful" else "",
        "patched" if probe.patches else "",
        "recipe mended" if probe.repairs else "",
        _runs(probe),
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


def _runs(probe: Probe) -> str:
    if probe.by_person:
        return "a person's verdict"
    if probe.values:
        return f"median {number(median(probe.values))} of {count(len(probe.values), 'run')}"
    return f"bug in {probe.bug_runs} of {probe.runs} runs" if probe.runs > 1 else ""


def _failure(probe: Probe) -> Line:
    return [Code(one_line(probe.summary, 160))] if probe.summary else []
