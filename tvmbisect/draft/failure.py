"""Finds the error in a report, and the part of it that should read the same at every commit."""

import re
import textwrap

from tvmbisect.draft.entry import Entry

_SHORTEST, _LONGEST = 8, 100
_MOST_ALTERNATIVES = 3

# Each is anchored to the start of a line, where echoed source has `raise` or `ICHECK(` instead.
_MARGIN = re.compile(r"^(?:E\s+|> ?|what\(\): +|\[[\d:]+\] \S+:\d+: *)+")
_EXCEPTION = re.compile(r"(?:\w+\.)*(?P<kind>\w*(?:Error|Exception)): *(?P<message>.*)")
_OTHER_ERROR = re.compile(
    r"Segmentation fault|Not equal to tolerance|Arrays are not (?:almost )?equal"
    r"|(?:LLVM ERROR|error): .+|Check failed: .+"
)
_COMPARISON = re.compile(r"(?>.+? \()(?>.+? vs\. ).+?\)")
_VOLATILE = re.compile(
    r"0x[0-9a-f]+|\[[\d:]+\]|[\w.~-]*/[\w.-]+/[\w./-]+(?::\d+)?|\bline \d+|\d\.\d{4}[\de+-]*"
    r"|Traceback \(most recent call last\)|Stack trace|\.\.\.|\u2026"
)
_RENAMED = ("TVMError", "InternalError")  # one check raises either, depending on the era


def find_match(lines: list[str], script: str) -> Entry:
    quoted = [span for line in lines for span in re.findall(r"`([^`]+)`", line)]
    # pytest echoes docstrings, which can read like errors, and marks the real ones.
    shown = [line for line in lines if line.startswith("E   ")] or lines
    found = (_fragment(_MARGIN.sub("", line), script) for line in [*shown, *quoted])
    fragments = list(dict.fromkeys(filter(None, found)))
    if not fragments:
        return Entry("match", None, "Left empty, it is learned from how the repro fails at `bad`.")
    doubt = "The steady part of the first error in the report."
    if others := fragments[1 : 1 + _MOST_ALTERNATIVES]:
        doubt += f" It also shows: {' | '.join(others)}"
    return Entry("match", fragments[0], doubt)


def _fragment(line: str, script: str) -> str | None:
    if exception := _EXCEPTION.fullmatch(line):
        kind, message = exception["kind"], exception["message"]
    elif other := _OTHER_ERROR.match(line):
        kind, message = "", other[0]
    else:
        return None
    if "Check failed: " in message:  # the last is the cause, and any before it are wrappers
        message = _failed_check(message.rpartition("Check failed: ")[2])
    steady = max((part.strip(" :,") for part in _VOLATILE.split(message)), key=len)
    # A traceback echoes the script, so text that is also in it would match other failures too.
    if steady and (steady in script or len(steady) < _SHORTEST):
        can_prefix = kind and kind not in _RENAMED and line.endswith(f"{kind}: {message}")
        steady = f"{kind}: {steady}" if can_prefix and message.startswith(steady) else ""
    return textwrap.wrap(steady, _LONGEST, expand_tabs=False)[0] if steady else None


def _failed_check(text: str) -> str:
    """The comparison, else the message, else the condition: what joins them has changed."""
    if comparison := _COMPARISON.match(text):
        return comparison[0]
    condition, message = [*re.split(r"(?<!:):(?: +|$)", text, maxsplit=1), ""][:2]
    return message or re.sub(r"^\((.*)\) is false$|^(.*) == false$", r"\1\2", condition)
