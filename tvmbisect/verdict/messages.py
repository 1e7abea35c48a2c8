"""Finds the real cause of errors whose first line is the same for many causes."""

import re
from collections.abc import Sequence, Set
from itertools import dropwhile, takewhile

from tvmbisect.verdict.failure import gist
from tvmbisect.verdict.output import CHAINING, TRACEBACK

HIDDEN_TRACEBACK = "note: run with `TVM_BACKTRACE=1`"
"""The note that TVM prints in place of a DiagnosticError unless TVM_BACKTRACE is set."""

_REFERS_TO_DIAGNOSTICS = "one or more error diagnostics were emitted"
_CONTINUATIONS = {
    "An error occurred in the schedule primitive": "Error message: ",
    "Program is not well-formed": "Traceback: ",
    # Not numpy's other lines: they vary with its version, and with the garbage that it compared.
    "Not equal to tolerance": "(shapes ",
    "Arrays are not": "(shapes ",
}
"""For each generic first line, the start of the later line that gives the cause."""

_STOCK = ("The type inference pass was unable to infer a type", "This usually occurs when")
"""The generic sentences that Relay prints after the diagnostic that gives the cause."""
_PLACE = re.compile(r" *--> ")
_HEADING = "error: "
_FAILURES = re.compile(r"=+ (FAILURES|ERRORS) =+$")
_CAPTURED = re.compile(r"-+ Captured stdout call -+$")
_PYTEST_HEADING = re.compile(r"[_=-]{3,} .* [_=-]{3,}$")
_PYTEST_PROGRESS = re.compile(
    r"^(\S+\.py(::\S+)? )?([.FEsxX]*|FAILED)(?=[A-Z][a-z]|error: | *(\[ *\d+%\])?$)|^F*\.[.F]*"
)
_CPP_LOG = re.compile(r"\[\d\d:\d\d:\d\d\] ")


def with_cause(message: str, before: Sequence[str], after: Sequence[str], own: Set[str]) -> str:
    """Add the specific cause to a generic error message.

    `before` and `after` are the lines around its traceback, and `own` the words in the repro.
    """
    if _REFERS_TO_DIAGNOSTICS in message:
        printed = _captured(after) or _until_the_failure(before)
        message, after = _last_diagnostic(printed, own) or message, printed
    for words, start in _CONTINUATIONS.items():
        if words in message:
            rest = takewhile(lambda line: not line.startswith(TRACEBACK), after)
            cause = next((line for line in rest if line.startswith(start)), "")
            return f"{message} {cause}".strip()
    return message


def _last_diagnostic(printed: Sequence[str], own: Set[str]) -> str | None:
    """Find TVM's last diagnostic. It starts with `error:` only if it has a source location."""
    lines = [_PYTEST_PROGRESS.sub("", line) for line in reversed(printed)]
    lines = [line for line in lines if _PLACE.match(line) or _may_be_diagnostic(line, own)]
    if lines and _PLACE.match(lines[0]):
        lines = [line.removeprefix(_HEADING).strip() for line in lines if line.startswith(_HEADING)]
    telling = (line for line in lines if not (line.startswith(_STOCK) or _PLACE.match(line)))
    return next(telling, _STOCK[0] if lines else None)


def _may_be_diagnostic(line: str, own: Set[str]) -> bool:
    """Tell whether a line came from none of the repro, a traceback, pytest and the C++ log."""
    is_own = any(set(gist(text)) <= own for text in (line, line.lstrip(".FE")))
    is_of_traceback = line[:1].isspace() or TRACEBACK in line or _REFERS_TO_DIAGNOSTICS in line
    return not (is_own or is_of_traceback or _PYTEST_HEADING.match(line) or _CPP_LOG.match(line))


def _until_the_failure(before: Sequence[str]) -> Sequence[str]:
    """Return the output before a failure, without other tests' and chained tracebacks."""
    lines = list(takewhile(lambda line: not _FAILURES.match(line), before))
    while any(line.startswith(CHAINING) for line in lines[-2:]):
        starts = (n for n, line in enumerate(lines) if line.startswith(TRACEBACK))
        del lines[max(starts, default=0) :]
    return lines


def _captured(lines: Sequence[str]) -> list[str]:
    """Return the test's captured stdout, which pytest shows under a traceback unless given -s."""
    section = list(dropwhile(lambda line: not _PYTEST_HEADING.match(line), lines))
    if not (section and _CAPTURED.match(section[0])):
        return []
    return list(takewhile(lambda line: not _PYTEST_HEADING.match(line), section[1:]))
