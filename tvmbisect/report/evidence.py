"""Builds the sections of a report that give the evidence, and say how to repeat the search."""

from collections import defaultdict

from tvmbisect.report import document, probes
from tvmbisect.report.document import Bullets, Code, Line, Section, Verbatim
from tvmbisect.report.wording import (
    culprit_noun,
    measurements,
    number,
    percent,
    revision,
    under_upstreams_flags,
)
from tvmbisect.results.result import Result, Share

_MOST_FILES = 5


def evidence(result: Result) -> list[Section]:
    rate, threshold = result.failure_rate, result.threshold
    limit = [] if threshold is None else [number(threshold), result.unit, "separates good from bug"]
    blocks = document.facts(
        *_culprit_and_parent(result),
        ("Failure rate", [] if rate is None else [f"{rate:.0%} of runs where the bug is present"]),
        ("Threshold", limit),
        ("Measured", [measurements(result)]),
        *(("Step", _step(step)) for step in result.steps or ()),
        *_confirmation(result),
        *_patches(result),
        ("Ported to the bad revision", [Code(path) for path in result.ported[:_MOST_FILES]]),
    )
    ruled_out = [Bullets([[one] for one in result.ruled_out])] if result.ruled_out else []
    return _filled(
        Section("Evidence", blocks),
        Section("Ruled out", ruled_out),
        Section("The error", [Verbatim(text) for text in (result.error, result.traceback) if text]),
        *document.listing("Notes", [[note] for note in result.notes]),
        *document.listing("Ports of the repro", [[Code(port)] for port in result.ports]),
        *document.listing("Repairs of the build recipe", list(map(_with_code, result.repairs))),
    )


def details(result: Result) -> list[Section]:
    searched = {"repository": result.repo, "good": result.good, "bad": result.bad}
    settings = {**searched, "profile": result.profile, **result.environment}
    environment = [(name, [Code(value)]) for name, value in settings.items() if value]
    return _filled(
        Section("Probes", probes.table(result.probes, result.unit)),
        Section("Other checks", probes.table(result.checks, result.unit)),
        Section("Environment", document.facts(*environment)),
    )


def reproduction(result: Result) -> list[Section]:
    source, standalone = result.repro_source, result.standalone_command
    return _filled(
        Section("The repro", [Verbatim(source, 12_000, "python")] if source else []),
        Section(
            "To reproduce", [Verbatim(result.command, language="sh")] if result.command else []
        ),
        Section(
            "To reproduce without the case's files",
            [Verbatim(standalone, len(standalone), "sh")] if standalone else [],
        ),
    )


def _filled(*sections: Section) -> list[Section]:
    return [section for section in sections if section.blocks]


def _with_code(text: str) -> Line:
    return [Code(piece) if odd % 2 else piece for odd, piece in enumerate(text.split("`"))]


def _step(step: Share) -> Line:
    does = "makes" if step.share > 0 else "undoes"
    return [Code(revision(step.culprit)), f"{does} {abs(step.share):.0%} of the difference"]


def _culprit_and_parent(result: Result) -> list[tuple[str, Line]]:
    if not result.culprit:
        return []
    return [
        (culprit_noun(result), probes.outcome(result, result.culprit)),
        ("Its parent", probes.outcome(result, result.parent) if result.parent else []),
        ("Confidence", [percent(result.confidence)]),
    ]


def _confirmation(result: Result) -> list[tuple[str, Line]]:
    confirmed = result.confirmation
    return [("Upstream's flags", [under_upstreams_flags(confirmed)])] if confirmed else []


def _patches(result: Result) -> list[tuple[str, Line]]:
    commits: dict[str, dict[str, Line]] = defaultdict(dict)
    for probe in (*result.probes, *result.checks):
        for patch in probe.patches:
            commits[patch][probe.commit] = [Code(revision(probe.commit))]
    rows: list[tuple[str, Line]] = []
    for patch, where in commits.items():
        shown = [span for line in document.cut([*where.values()]) for span in line]
        rows.append(("Patch", [Code(patch), "was applied at", *shown]))
    return rows
