"""Cleans a report of what browsers, terminals and editors add, and splits it at code fences."""

import re
from dataclasses import dataclass, replace

from tvmbisect.util.ansi import strip_ansi
from tvmbisect.util.redact import redact

LONGEST_LINE = 2000  # the rest of a longer line is a data dump, and slow to search

_UNSEEN = re.compile(r"[\0-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
_ODD_SPACE = re.compile(r"[^\S\n\t]")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201a\u201c\u201d\u201e", "'''\"\"\"")
_QUOTED_BLOCK = re.compile(r"^> ?```.*(?:\n>.*)*", re.M)
_FENCE_AFTER_CODE = re.compile(r"^([^`\n]*[^`\s])``` *$", re.M)
FENCE = re.compile(r"\s*(?:(?:`{3,}|~{3,})\s*([\w+-]*)|\[/?code\])\s*")


@dataclass(frozen=True)
class Passage:
    lines: list[str]
    language: str | None = None
    """The language that the code fence names, which may be empty, or None outside a fence."""
    may_overrun: bool = False
    """True if a code fence was left open, so that prose may follow the code."""


def clean(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text)
    text = _ODD_SPACE.sub(" ", _UNSEEN.sub("", strip_ansi(text)))
    text = _QUOTED_BLOCK.sub(lambda block: re.sub(r"(?m)^> ?", "", block[0]), text)
    return redact(_FENCE_AFTER_CODE.sub(r"\1\n```", text))


def straighten(text: str) -> str:
    return text.translate(_STRAIGHT_QUOTES)


def passages(text: str) -> list[Passage]:
    found = [Passage([])]
    for line in text.split("\n"):
        if fence := FENCE.fullmatch(line[:LONGEST_LINE].strip()):
            # A fence that names a language opens a block, even if the last was left open.
            if fence[1] and found[-1].language is not None:
                _mark_overrun(found)
            opens = bool(fence[1]) or found[-1].language is None
            found.append(Passage([], (fence[1] or "").lower() if opens else None))
        else:
            found[-1].lines.append(line)
    if found[-1].language is not None:
        _mark_overrun(found)
    return found


def _mark_overrun(found: list[Passage]) -> None:
    """Mark the passages that may belong to a code fence that was never closed."""
    for index in reversed(range(len(found))):
        found[index] = replace(found[index], may_overrun=True)
        if found[index].language:
            break


def lines_outside(text: str, script: str) -> list[str]:
    """Return the lines of a report, less its script and any echo of a line of the script."""
    source = {straighten(line).strip() for line in script.split("\n")}
    lines = (line.strip() for line in straighten(text).split("\n"))
    return [line[:LONGEST_LINE] for line in lines if line not in source]
