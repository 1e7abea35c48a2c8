"""Finds the error in a report, and the part of it that should read the same at every commit."""

import re
import textwrap

from tvmbisect.draft.entry import CaseKey

_SHORTEST, _LONGEST = 8, 100
_LONGEST_QUOTE = 200
_MOST_ALTERNATIVES = 3
_MOST_ERRORS = 100
_LEARNED = "If this is empty, the failure at `bad` is taken as the bug."

# Each is anchored to the start of a line, where echoed source has `raise` or `ICHECK(` instead.
_MARGIN = re.compile(r"^(?:E\s+|> ?|what\(\): +|\[[\d:]+\] \S+:\d+: *)+")
_EXCEPTION = re.compile(r"(?:\w+\.)*(?P<kind>\w*(?:Error|Exception)): *(?P<message>.*)")
_OTHER_ERROR = re.compile(
    r"Segmentation fault|Not equal to tolerance|Arrays are not (?:almost )?equal"
    r"|(?:LLVM ERROR|error): .+|Check failed: .+"
)
_UNCAUGHT = re.compile(r"what\(\): ")
_CHECK = "Check failed: "
_WRAPPER = re.compile(r"false == false(?:: \[[\d:]+\] \S+)?")  # says only where the next check is
_VOLATILE = re.compile(
    r"0x[0-9a-f]+|\[[\d:]+\]|(?<![\w.~-])[\w.~-]*+/[\w.-]++/[\w./-]+(?::\d+)?|\bline \d+"
    r"|\d\.\d{4}[\de+-]*|Traceback \(most recent call last\)|Stack trace|\.\.\.|\u2026"
)
_RENAMED = ("TVMError", "InternalError")  # one check raises either, depending on the era


def find_errors(lines: list[str], script: str) -> list[str]:
    """Return the report's errors, likeliest first: failed checks in full, others' stable parts."""
    quoted = [span for line in lines for span in re.findall(r"`([^`]+)`", line)]
    # pytest echoes docstrings, which can read like errors, and marks the real ones.
    shown = [line for line in lines if line.startswith("E   ")] or lines
    # An uncaught C++ exception is the cause of whatever else is said about the abort.
    shown = sorted(shown, key=lambda line: not _UNCAUGHT.search(line))
    likely = [line for line in dict.fromkeys([*shown, *quoted]) if _is_error(line)][:_MOST_ERRORS]
    return list(dict.fromkeys(filter(None, (_error(line, script) for line in likely))))


def match_entry(errors: list[str]) -> CaseKey:
    if not errors:
        return CaseKey("match", None, _LEARNED)
    others = errors[1 : 1 + _MOST_ALTERNATIVES]
    also = f" It also shows: {' | '.join(others)}" if others else ""
    if errors[0].startswith(_CHECK):  # a `match` would miss the bug wherever it is worded otherwise
        doubt = f"{_LEARNED} Messages get reworded, so this is only a hint: {errors[0]}"
        return CaseKey("match", None, doubt + also)
    return CaseKey("match", errors[0], f"The stable part of the first error in the report.{also}")


def _is_error(shown: str) -> bool:
    line = _MARGIN.sub("", shown)
    has_form = _EXCEPTION.fullmatch(line) or _OTHER_ERROR.match(line)
    return bool(has_form or _UNCAUGHT.search(shown.removesuffix(line)))


def _error(shown: str, script: str) -> str | None:
    line = _MARGIN.sub("", shown)
    if exception := _EXCEPTION.fullmatch(line):
        kind, message = exception["kind"], exception["message"]
    else:
        kind, message = "", other[0] if (other := _OTHER_ERROR.match(line)) else line
    if _CHECK in message:  # the last is the cause, and any before it are wrappers
        check = message.rpartition(_CHECK)[2].rstrip(" :")
        return None if _WRAPPER.fullmatch(check) else (_CHECK + check)[:_LONGEST_QUOTE]
    stable = max((part.strip(" :,") for part in _VOLATILE.split(message)), key=len)
    # A traceback echoes the script, so text that is also in it would match other failures too.
    if stable and (stable in script or len(stable) < _SHORTEST):
        can_prefix = kind and kind not in _RENAMED and line.endswith(f"{kind}: {message}")
        stable = f"{kind}: {stable}" if can_prefix and message.startswith(stable) else ""
    return textwrap.wrap(stable, _LONGEST, expand_tabs=False)[0] if stable else None
