"""Words that every kind of report shares."""

import re

from tvmbisect.history.model import Kind, short
from tvmbisect.results.result import Confirmation, Result, Submodule
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count
from tvmbisect.verdict.model import Verdict

VERDICTS: dict[Verdict, str] = {
    "good": "good",
    "bug": "bug",
    "other": "other failure",
    "unbuildable": "unbuildable",
}
_REVERT = {
    "cures": "cures the bug",
    "does_not_cure": "does not cure the bug",
    "conflicts": "conflicts, so it was not tested",
    "untestable": "leaves a tree that cannot be tested",
}


def one_line(text: str, limit: int = 2000) -> str:
    line = re.sub(r"\s+", " ", printable(text))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def revision(text: str) -> str:
    return short(one_line(text))


def is_release(text: str) -> bool:
    return revision(text) == text


def excerpt(text: str, limit: int) -> str:
    """About `limit` characters: the start, and more of the end, which is where errors are."""
    text = printable(text).rstrip().lstrip("\n")
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 4], text[len(text) - limit * 3 // 4 :]
    return f"{head}…\n[{count(len(text) - len(head) - len(tail), 'character')} cut]\n…{tail}"


def headline(result: Result) -> str:
    """The answer, or why there is none, in one line of plain text that leaves out the case."""
    return one_line(_headline(result), 240).strip()


def _headline(result: Result) -> str:
    candidates = count(len(result.candidates), "candidate")
    match result.status:
        case "found":
            verb = "Fixed" if result.kind == "fix" else "Broken"
            culprit, title = result.culprit or "", result.change.title if result.change else ""
            if title.endswith(f" {culprit}"):  # a release: its package and version
                return f"{verb} by {title}"
            return f"{verb} by {revision(culprit)}{f': {title}' if title else ''}"
        case "ambiguous":
            return f"No single {result.kind} found" + f": {candidates}" * bool(result.candidates)
        case "bad_endpoints":
            return "The ends do not behave as the case says"
        case "no_good_version":
            return "No version without the bug was found"
        case "incomplete":
            return "Not finished" + f": {candidates} left" * bool(result.candidates)


def culprit_noun(result: Result) -> str:
    return "Fix" if result.kind == "fix" else "Culprit"


def cross_check(kind: Kind, confirmation: Confirmation) -> str:
    action = "Applying the fix to" if kind == "fix" else "Reverting the culprit at"
    return f"{action} the bad end {_REVERT[confirmation.revert]}"


def submodules(result: Result) -> list[Submodule]:
    """Outermost first."""
    found, inner = [], result.submodule
    while inner:
        found.append(inner)
        inner = inner.submodule
    return found


def percent(fraction: float) -> str:
    """Never rounded up to a certainty."""
    return "over 99.9%" if fraction > 0.9991 else f"{fraction:.1%}".replace(".0%", "%")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
