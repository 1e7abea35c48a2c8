"""Removes the escape sequences that programs write for a terminal."""

import re

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles and hyperlinks
    r"|\x1b[ -/]*[0-~]"  # the rest, such as the choice of character set in `tput sgr0`
)


def strip_ansi(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text)
