"""Writes the comment for an issue: each answer with its evidence, and the bisect log folded."""

import re
from collections.abc import Sequence
from itertools import accumulate

from tvmbisect.report import document, markdown, markup, replay, suite
from tvmbisect.report.wording import revision
from tvmbisect.results.result import Result
from tvmbisect.util.units import count

ROOM = 65_000
"""The most bytes in a comment. GitHub takes 65,536 characters, and the hidden marker needs some."""
_MOST_RESULTS = 4
_LIST_LENGTHS = ((suite.MOST_SHOWN, 300), (suite.MOST_SHOWN, 0), (1, 0))
"""How many lines to show for each group of tests, and to fold in all. The most come first."""
_LEAST_FOR_EVIDENCE = 3000
_SEPARATOR = len("\n\n")


def render(results: Sequence[Result], logs: Sequence[str], artifact_url: str | None) -> str:
    """Return the comment's Markdown. `logs[i]` is the bisect log of `results[i]`."""
    searches = list(zip(results, logs, strict=True))[:_MOST_RESULTS]
    footer = _footer(len(results) - len(searches), artifact_url)
    share = (ROOM - _size(footer)) // max(len(searches), 1)
    pieces = [piece for result, log in searches for piece in _search(result, log, share)]
    return markup.join([*pieces, footer])


def render_suite(overview: suite.Overview, artifact_url: str | None) -> str:
    """Return a comment with every culprit, and with as much about each as there is room for."""
    title, footer = markdown.title_of(overview, level=3), _footer(0, artifact_url)
    room = ROOM - _size(title) - _size(footer)
    opening = _opening(overview, room)
    share = (room - sum(map(_size, opening))) // max(len(overview.results), 1)
    evidence = []
    for result in overview.results if share >= _LEAST_FOR_EVIDENCE else ():
        is_plain = result.culprit and re.fullmatch(r"[\w.+!-]{1,64}", result.culprit)
        label = f"Evidence for {revision(result.culprit or '')}" if is_plain else "Details"
        inside = _search(result, replay.render(result), share - _size(markup.folded(label, [])))
        evidence.append(markup.folded(label, inside))
    return markup.join([title, *opening, *evidence, footer])


def _opening(overview: suite.Overview, room: int) -> list[str]:
    """List fewer and fewer tests until all the culprits fit. At last, give only their hashes."""
    for shown, folded in _LIST_LENGTHS:
        sections = suite.sections(overview, shown, folded, only_changes=overview.suite.watched)
        pieces = list(markup.sections(sections, level=4))
        if sum(map(_size, pieces)) <= (room // 2 if folded else room):
            return pieces
    lines = [markup.line(overview.last_passing), *map(_in_one_line, overview.changes)]
    sizes = accumulate(map(_size, lines))
    kept = [line for line, size in zip(lines, sizes, strict=True) if size <= room - 100]
    left_out = len(lines) - len(kept)
    return [*filter(None, kept), *[f"And {count(left_out, 'more result')}."] * bool(left_out)]


def _in_one_line(group: suite.Group) -> str:
    if not (group.result and (culprit := group.result.culprit)):
        return markup.line([group.heading])
    verb = "fixed" if group.result.kind == "fix" else "broke"
    return markup.line([document.Code(revision(culprit)), verb, count(len(group.tests), "test")])


def _search(result: Result, log: str, room: int) -> list[str]:
    """Return the sections that fit in `room` bytes, most important first, and then the log."""
    kept = []
    for piece in markdown.pieces(result, level=3, with_details=False):
        if _size(piece) <= room:
            kept.append(piece)
            room -= _size(piece)
    return [*kept, *_folded(log, room)]


def _folded(log: str, room: int) -> list[str]:
    limit = room if log.strip() else 0
    while limit > 0:
        folded = markup.block(document.Folded("Bisect log", [document.Verbatim(log, limit)]))
        if _size(folded) <= room:
            return [folded]
        limit = limit * room // _size(folded) - 100
    return []


def _footer(left_out: int, artifact_url: str | None) -> str:
    full = document.link("Full report and logs", artifact_url)
    return markup.line(
        [
            f"Not shown here: {count(left_out, 'more result')}." if left_out else "",
            "Written by tvmbisect, which keeps this comment up to date.",
            full if isinstance(full, document.Link) else "",
        ]
    )


def _size(piece: str) -> int:
    return len(piece.encode()) + _SEPARATOR
