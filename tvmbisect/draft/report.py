"""Cleans a report of what browsers, terminals and editors add."""

import re

from tvmbisect.util.ansi import strip_ansi
from tvmbisect.util.redact import redact

LONGEST_LINE = 2000  # the rest of a longer line is a data dump, and slow to search

_UNSEEN = re.compile(r"[\0-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
_ODD_SPACE = re.compile(r"[^\S\n\t]")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201a\u201c\u201d\u201e", "'''\"\"\"")
# Forums accept these two ways to write a fence, and CommonMark does not.
_FENCE_AFTER_CODE = re.compile(r"^([^`\n]*[^`\s>])``` *$", re.M)
_SPACE_AFTER_BACKSLASH = re.compile(r"(?<=\\) +$", re.M)  # it would end the line there
_CODE_TAG = re.compile(r"^ *\[/?code\] *$", re.M)


def clean(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text)
    text = _ODD_SPACE.sub(" ", _UNSEEN.sub("", strip_ansi(text)))
    text = _SPACE_AFTER_BACKSLASH.sub("", text)
    return redact(_CODE_TAG.sub("```", _FENCE_AFTER_CODE.sub(r"\1\n```", text)))


def straighten(text: str) -> str:
    return text.translate(_STRAIGHT_QUOTES)


def lines_outside(lines: list[str], script: str) -> list[str]:
    """Strip a report's lines, and blank those of its script and any echo of them."""
    source = {straighten(line).strip() for line in script.split("\n")}
    stripped = (straighten(line).strip() for line in lines)
    return ["" if line in source else line[:LONGEST_LINE] for line in stripped]
