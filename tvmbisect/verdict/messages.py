"""Finds the real cause of errors whose first line is the same for many causes."""

import re
from collections.abc import Hashable, Sequence, Set
from itertools import dropwhile, takewhile

from tvmbisect.verdict.failure import TEST, evidence, gist
from tvmbisect.verdict.output import CHAINING, TRACEBACK

HIDDEN_TRACEBACK = "note: run with `TVM_BACKTRACE=1`"
"""The note that TVM prints in place of a DiagnosticError unless TVM_BACKTRACE is set."""

_REFERS_TO_DIAGNOSTICS = "one or more error diagnostics were emitted"
_NUMPY = re.compile(r"Not equal to tolerance|Arrays are not")
_CONTINUATIONS = {
    re.compile("An error occurred in the schedule primitive"): r"(Error message: .*)",
    re.compile("Program is not well-formed"): r"(Traceback: .*)",
    _NUMPY: r"(?:x and y )?(\((?:shapes|dtypes) .*|(?:nan|[+-]?inf) location mismatch)",
}
"""For each generic first line, the later line that gives the cause."""
_MISMATCHED = re.compile(r"Mismatched elements: (\d+)")
_LARGEST_DIFFERENCE = re.compile(r"Max absolute difference[a-z ]*: (\d+\.?\d*(?:e[+-]?\d+)?)")
_ROUNDING = 1e-3
_NEAREST_DIAGNOSTICS = 3

_STOCK = ("The type inference pass was unable to infer a type", "This usually occurs when")
"""The generic sentences that Relay prints after the diagnostic that gives the cause."""
_PLACE = re.compile(r" *--> ")
_HEADING = "error: "
_FAILURES = re.compile(r"=+ (FAILURES|ERRORS) =+$")
_CAPTURED = re.compile(r"-+ Captured stdout call -+$")
_PYTEST_HEADING = re.compile(r"[_=-]{3,} .* [_=-]{3,}$")
_TEST_HEADING = re.compile(r"_+ (?:ERROR at \w+ of )?(\w*[Tt]est.*) _+$")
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
    for generic, cause in _CONTINUATIONS.items():
        if generic.search(message):
            return f"{message} {_first(cause, after)}".strip()
    return message


def facts_around(
    message: str, before: Sequence[str], after: Sequence[str], own: Set[str]
) -> dict[str, Hashable]:
    """Collect the evidence that is printed around an error. The arguments are `with_cause`'s."""
    facts: dict[str, Hashable] = {}
    if heading := next(filter(None, map(_TEST_HEADING.match, reversed(before))), None):
        facts[TEST] = heading[1]
    if _REFERS_TO_DIAGNOSTICS in message:
        # A diagnostic has no heading, so the line that was taken for it may be later output.
        nearest = _diagnostics(_captured(after) or _until_the_failure(before), own)
        telling = [line for line in nearest if not line.startswith(_STOCK)]
        facts["diagnostics"] = tuple(evidence(" ".join(telling[:_NEAREST_DIAGNOSTICS])))
    if _NUMPY.search(message) and (largest := _first(_LARGEST_DIFFERENCE, after)):
        facts["mismatch"] = _first(_MISMATCHED, after), f"{float(largest):.3g}"
        # With random inputs the figures vary, but a rounding error stays one.
        facts["is rounding"] = float(largest) < _ROUNDING
    return facts


def _first(pattern: str | re.Pattern[str], after: Sequence[str]) -> str:
    """Return what a pattern captures in the first line that it matches, up to the next error."""
    rest = takewhile(lambda line: not line.startswith(TRACEBACK), after)
    return next((found[1] for line in rest if (found := re.match(pattern, line))), "")


def _last_diagnostic(printed: Sequence[str], own: Set[str]) -> str | None:
    lines = _diagnostics(printed, own)
    return next((one for one in lines if not one.startswith(_STOCK)), _STOCK[0] if lines else None)


def _diagnostics(printed: Sequence[str], own: Set[str]) -> list[str]:
    """List TVM's diagnostics, last first. Only those with a source location start with `error:`."""
    lines = [_PYTEST_PROGRESS.sub("", line) for line in reversed(printed)]
    lines = [line for line in lines if _PLACE.match(line) or _may_be_diagnostic(line, own)]
    if lines and _PLACE.match(lines[0]):
        lines = [line.removeprefix(_HEADING).strip() for line in lines if line.startswith(_HEADING)]
    return [line for line in lines if not _PLACE.match(line)]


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
