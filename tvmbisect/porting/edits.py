"""Applies edits to a text so that every line keeps its number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tvmbisect.porting.source import LINE_END, Span

_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|(#.*)""")


@dataclass(frozen=True)
class Edit:
    span: Span
    pieces: Sequence[str | Span]
    """The new text. A span stands for that part of the old text, with the edits inside it."""


def apply(text: str, edits: Sequence[Edit]) -> str:
    ordered = sorted(edits, key=lambda edit: (edit.span.start, -edit.span.end))
    return _edited(text, Span(0, len(text)), ordered)


def _edited(text: str, span: Span, edits: Sequence[Edit]) -> str:
    done, position = [], span.start
    for number, edit in enumerate(edits):
        if position <= edit.span.start and edit.span.end <= span.end:
            has_spans = any(isinstance(piece, Span) for piece in edit.pieces)
            inner = edits[number + 1 :] if has_spans else ()
            done += [text[position : edit.span.start], _replacement(text, edit, inner)]
            position = edit.span.end
    return "".join([*done, text[position : span.end]])


def _replacement(text: str, edit: Edit, inner: Sequence[Edit]) -> str:
    """Join an edit's pieces, and put back the line ends and comments that lay between them."""
    kept = [piece for piece in edit.pieces if isinstance(piece, Span)]
    breaks = _breaks_outside(text, edit.span, kept)
    done = ""
    for piece in edit.pieces:
        if isinstance(piece, str):
            done += piece
            continue
        due = [position for position in breaks if position < piece.start]
        if due and sum(map(done.count, "([{")) > sum(map(done.count, ")]}")):
            done = done.rstrip(" ") + "".join(breaks.pop(position) for position in due)
        done += _edited(text, piece, inner)
    if not breaks:
        return done
    rest = "".join(breaks.values())
    return f"{done[:-1]}{rest}{done[-1]}" if done.endswith((")", "]", "}")) else f"({done}{rest})"


def _breaks_outside(text: str, whole: Span, kept: Sequence[Span]) -> dict[int, str]:
    """Map each line end outside the kept spans to its text, with its comment and indentation."""
    breaks, start = {}, whole.start
    for end in LINE_END.finditer(text, whole.start, whole.end):
        if not any(span.start <= end.start() < span.end for span in kept):
            start = max([start, *(span.end for span in kept if span.end <= end.start())])
            comments = [f"  {c}" for _, c in _COMMENT.findall(text[start : end.start()]) if c]
            following = text[end.end() : whole.end]
            indentation = following[: len(following) - len(following.lstrip(" \t"))]
            breaks[end.start()] = "".join(comments) + end[0] + indentation
        start = end.end()
    return breaks
