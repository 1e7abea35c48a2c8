"""Phrases and formats the text that every kind of report shares."""

import re
from itertools import pairwise
from statistics import median

from tvmbisect.history.model import short
from tvmbisect.results.result import Confirmation, CureOutcome, Probe, Result, Stage, Submodule
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count, show_measurement
from tvmbisect.verdict.model import Verdict

VERDICTS: dict[Verdict, str] = {
    "good": "good",
    "bug": "bug",
    "other": "other failure",
    "unbuildable": "unbuildable",
}
_OUTCOMES: dict[Verdict, str] = {
    "good": "The repro passes",
    "bug": "The bug shows",
    "other": "The repro fails",
    "unbuildable": "The build fails",
}
_EFFECTS: dict[CureOutcome, str] = {
    "cures": "fixes the bug",
    "does_not_cure": "does not fix the bug",
    "conflicts": "conflicts, so it was not tested",
    "untestable": "leaves a tree that does not build, or that fails in another way",
    "not_tried": "was not tried",
}


def one_line(text: str, limit: int = 2000) -> str:
    line = re.sub(r"\s+", " ", printable(text))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def revision(text: str) -> str:
    return short(one_line(text))


def is_release(text: str) -> bool:
    return revision(text) == text


def excerpt(text: str, limit: int) -> str:
    """Cut text to about `limit` characters, keeping more of the end, where errors are."""
    text = printable(text).rstrip().lstrip("\n")
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 4], text[len(text) - limit * 3 // 4 :]
    return f"{head}…\n[{count(len(text) - len(head) - len(tail), 'character')} cut]\n…{tail}"


def headline(result: Result) -> str:
    """Return the answer, or why there is none, as one plain line without the case's name."""
    return one_line(_headline(result), 240).strip()


def _headline(result: Result) -> str:
    candidates = count(len(result.candidates), "candidate")
    match result.status:
        case "found":
            verb = "Fixed" if result.kind == "fix" else "Broken"
            if result.kind == "fix" and result.still_fails:
                is_alike = result.still_fails == result.error
                how = "for another reason" if is_alike else "with another error"
                verb = f"Still fails {how}, but this bug is fixed"
            culprit, title = result.culprit or "", result.change.title if result.change else ""
            if title.endswith(f" {culprit}"):  # a release: its package and version
                return f"{verb} by {title}"
            return f"{verb} by {revision(culprit)}{f': {title}' if title else ''}"
        case "ambiguous":
            return f"No single {result.kind} found" + f": {candidates}" * bool(result.candidates)
        case "bad_endpoints":
            return _unexpected_end(result)
        case "no_good_version":
            return "No version without the bug was found"
        case "incomplete":
            return "Not finished" + f": {candidates} left" * bool(result.candidates)


def _unexpected_end(result: Result) -> str:
    """Say whether the good revision failed, or the bad revision did not show the bug."""
    probes = {probe.commit: probe for probe in result.probes if not probe.values}
    for given_as, end, expected in (("bad", result.bad, "bug"), ("good", result.good, "good")):
        if (probe := probes.get(end or "")) and probe.verdict != expected:
            where = f"{revision(probe.commit)}, which was given as {given_as}"
            return f"{_OUTCOMES[probe.verdict]} at {where}"
    return "The good and bad revisions do not differ as expected"


def measured(probe: Probe, unit: str) -> str:
    return f"{number(median(probe.values))} {unit}".rstrip()


def measurements(result: Result) -> str:
    """Compare the measurements of a slowdown's culprit, its parent and the good revision."""
    values = {probe.commit: median(probe.values) for probe in result.probes if probe.values}
    commits = result.parent, result.culprit, result.good
    levels = [values.get(commit or "") for commit in commits]
    for step in result.steps or ():
        # A probe may be a single run. These are from all the runs, and corrected for drift.
        if step.culprit == result.culprit and step.at_parent is not None:
            levels = [step.at_parent, step.at_culprit, result.baseline]
    parent, culprit, good = (
        "" if level is None else show_measurement(level, result.unit) for level in levels
    )
    if not (parent and culprit):
        return ""
    text = f"{parent} at the parent and {culprit} at the {culprit_noun(result).lower()}"
    is_elsewhere = good and result.good not in (result.parent, result.culprit)
    return f"{text}; the good revision takes {good}" if is_elsewhere else text


def under_upstreams_flags(confirmation: Confirmation) -> str:
    differ = "also differ" if confirmation.faithful else "were not shown to differ"
    return f"The commit and its parent {differ} when built with upstream's flags"


def culprit_noun(result: Result) -> str:
    return "Fix" if result.kind == "fix" else "Culprit"


def cure_sentence(result: Result) -> str:
    """Say what reverting the break, or applying the fix, does to the bad revision."""
    cure, confirmed = result.cure, result.confirmation
    outcome = cure.outcome if cure else None
    if confirmed and outcome in (None, "not_tried"):
        outcome = confirmed.revert
    if not outcome or (outcome == "not_tried" and is_release(result.culprit or "")):
        return ""
    what = f"the {culprit_noun(result).lower()}"
    if cure and cure.commits and cure.commits != [result.culprit]:
        *others, last = map(revision, cure.commits)
        what = f"{', '.join(others)} and {last} together" if others else last
    action = f"Applying {what} to" if result.kind == "fix" else f"Reverting {what} at"
    return f"{action} the bad revision {_EFFECTS[outcome]}"


def reason(result: Result) -> str:
    """Return the reason without its command, which is shown apart so that it can be copied."""
    return result.reason.removesuffix(result.next_command).rstrip()


def story(result: Result) -> list[tuple[str, Stage]]:
    """Say where each stage begins, unless the outcome changes only once."""
    if len(result.stages) <= 2:
        return []
    told = [(f"at {revision(result.stages[0].first)}", result.stages[0])]
    for before, stage in pairwise(result.stages):
        gap = "" if stage.begins_at_first else f"somewhere in {revision(before.last)}.."
        told.append((f"from {gap}{revision(stage.first)}", stage))
    return told


def submodules(result: Result) -> list[Submodule]:
    """Return the nested submodules that the culprit was traced into, outermost first."""
    found, inner = [], result.submodule
    while inner:
        found.append(inner)
        inner = inner.submodule
    return found


def percent(fraction: float) -> str:
    """Format a probability as a percentage, never rounding it up to 100%."""
    return "over 99.9%" if fraction > 0.9991 else f"{fraction:.1%}".replace(".0%", "%")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
