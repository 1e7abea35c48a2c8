"""Makes text from outside safe to show."""

import re

from tvmbisect.util.ansi import strip_ansi
from tvmbisect.util.redact import redact

_LINE_BREAK = re.compile(r"\r\n?|[\x85\u2028\u2029]")
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # controls, but for tab and line feed
    r"\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"  # invisible, or reversing text
    r"\ud800-\udfff]"  # undecodable bytes
)
# Actions obeys `::` at the start of a line, and wrapping can put any word there. C++'s a::b stays.
_LEADING_COLONS = re.compile(r"(?<![!-~]):{2,}")


def printable(text: str) -> str:
    """Remove colours, control characters, credentials and GitHub Actions commands from text."""
    cleaned = _UNPRINTABLE.sub("", _LINE_BREAK.sub("\n", strip_ansi(redact(text))))
    if cleaned != text:
        text = redact(cleaned)  # again, for a token that a colour code had split
    return _LEADING_COLONS.sub(lambda colons: " ".join(colons[0]), text).replace("##[", "## [")
