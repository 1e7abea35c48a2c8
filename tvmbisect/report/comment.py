"""Writes the comment for an issue: each answer with its evidence, and the bisect log folded."""

from collections.abc import Sequence

from tvmbisect.report import document, markdown, markup
from tvmbisect.results.result import Result
from tvmbisect.util.units import count

ROOM = 65_000
"""The most bytes in a comment. GitHub takes 65,536 characters, and the hidden marker needs some."""
_MOST_RESULTS = 4
_SEPARATOR = len("\n\n")


def render(results: Sequence[Result], logs: Sequence[str], artifact_url: str | None) -> str:
    """Return the comment's Markdown. `logs[i]` is the bisect log of `results[i]`."""
    searches = list(zip(results, logs, strict=True))[:_MOST_RESULTS]
    footer = _footer(len(results) - len(searches), artifact_url)
    share = (ROOM - _size(footer)) // max(len(searches), 1)
    pieces = [piece for result, log in searches for piece in _search(result, log, share)]
    return markup.join([*pieces, footer])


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
        fenced = markup.block(document.Verbatim(log, limit))
        folded = f"<details><summary>Bisect log</summary>\n\n{fenced}\n\n</details>"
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
