"""Compares what a script did with what its report says that it does."""

import re
from collections.abc import Collection, Sequence

from tvmbisect.draft.reading import ReportContents
from tvmbisect.porting.stops import stops_in
from tvmbisect.spec.scripts import only_prints
from tvmbisect.verdict.failure import TIMEOUT, Failure, gist
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.output import printed_lines
from tvmbisect.verdict.parse import last_traceback
from tvmbisect.verdict.printed import MISMATCH, mismatch_in

_SHARE_OF_WORDS = 0.7  # of a quoted error, since messages get reworded
_SHORTEST_MESSAGE = 20
_IN_EVERY_CHECK = {"Check", "failed", "is", "false"}
_SEGFAULT = "SIGSEGV"
_KINDS = {
    "InternalError": re.compile(r"\b(?:InternalError|TVMError|I?CHECK|[Cc]heck failed)\b"),
    _SEGFAULT: re.compile(r"seg(?:mentation )?fault|SIGSEGV", re.IGNORECASE),
    TIMEOUT: re.compile(
        r"\bhang(?:s|ing)?\b|infinite loop|never (?:ends|finishes|returns|terminates)|\bstuck\b"
        r"|time[sd]? ?out|deadlock",
        re.IGNORECASE,
    ),
}
_NAMED_ERROR = re.compile(r"\b[A-Z]\w*Error\b")
_NO_ERROR = re.compile(
    r"\bsilent|\b(?:no|without(?: any?)?) (?:\w*error|exception)|(?:not|n't) (?:raise|reject)", re.I
)
_WRONG = re.compile(r"\b(?:wrong|incorrect|mismatch|differ|diverge|inconsisten|slow)", re.I)
_STOPS = re.compile(r"crash|fail|error|exception|raise|throw|abort|can ?not|n't|does not", re.I)
_MISUSE = ("AttributeError", "TypeError", "DiagnosticError")
"""These are how an older revision refuses a script that was written for a newer one."""
# Such a line differs from run to run, or from release to release, whatever the bug does.
_INCIDENTAL = re.compile(
    r"^[$>] |(?:/[\w.+-]+){2}|\d+\.\d+\.(?:\d|dev)|\d\d:\d\d:\d\d|\d ?m?s\b|version|warning",
    re.IGNORECASE,
)
_SHORTEST_LINE = 4


def is_quoted(contents: ReportContents, failure: Failure, output: str) -> bool:
    """Tell whether the report shows the error with which this output ends."""
    seen = set(gist("\n".join(printed_lines(last_traceback(output)))))
    quoted = filter(None, (set(gist(error)) - _IN_EVERY_CHECK for error in contents.errors))
    # A script that catches an error prints its message after words of its own.
    is_printed = len(failure.message) >= _SHORTEST_MESSAGE and failure.message in contents.actual
    return is_printed or any(len(words & seen) >= _SHARE_OF_WORDS * len(words) for words in quoted)


def may_be_reported(contents: ReportContents, failure: Failure, output: str) -> bool:
    """Return False if the report shows, names or describes some other failure than this one."""
    if is_quoted(contents, failure, output):
        return True
    if contents.errors:  # the shell's words for a crash are not in its output
        return failure.kind == _SEGFAULT and any(map(_KINDS[_SEGFAULT].search, contents.errors))
    said = _symptom(contents)
    kind = "InternalError" if failure.kind == "TVMError" else failure.kind
    named = {name for name, words in _KINDS.items() if words.search(said)}
    named |= set(_NAMED_ERROR.findall(said))
    if named and not _NO_ERROR.search(said):
        return kind in named or (is_wrong_result(failure) and "AssertionError" in named)
    if _describes_wrong_result(contents):
        return is_wrong_result(failure)
    return kind not in (*_MISUSE, TIMEOUT)


def is_wished_for(contents: ReportContents, failure: Failure) -> bool:
    """Tell whether TVM raises an error where the report complains that it raises none."""
    is_error = failure.files and failure.kind.endswith("Error")
    return bool(is_error and not contents.errors and _NO_ERROR.search(_symptom(contents)))


def is_wrong_result(failure: Failure) -> bool:
    """Tell whether the failure is the script's own verdict on what TVM returned."""
    is_raised = any((one.source or "").lstrip().startswith("raise ") for one in failure.stack[-1:])
    is_check = failure.kind in (MISMATCH, "AssertionError") or failure.is_plain_exit or is_raised
    return is_check and not failure.files


def missing_names(contents: ReportContents, script: str, packages: Collection[str]) -> list[str]:
    """Return the quoted errors in which a name that the script uses is gone. They are the bug."""
    words = set(re.findall(r"\w+", script))
    return [
        error
        for error in contents.errors
        if any(stop.is_name for stop in stops_in(error, words, packages))
    ]


def text_that_marks_bug(
    contents: ReportContents, runs: Sequence[Run], judge: Judge
) -> tuple[str, ...]:
    """Return a `match` for a script that shows its bug only by what it prints, or else nothing.

    That is an error that the report quotes, or a line of its "Actual behavior". Some run must
    print all of that output, since its first lines may be printed with or without the bug.
    """
    clean = [run for run in runs if run.exited_cleanly]
    for run in clean:
        failure = judge.failure(run)
        if failure and (failure.kind == MISMATCH or may_be_reported(contents, failure, run.output)):
            return ()
    outputs = ["\n".join(printed_lines(run.output)) for run in clean]
    if contents.errors:
        return tuple(error for error in contents.errors if any(error in one for one in outputs))[:1]
    lines = list(filter(_is_evidence, map(str.strip, contents.actual_output.splitlines())))

    def has_all(run: Run) -> bool:
        return {*map(_spaced, lines)} <= {*map(_spaced, printed_lines(run.output))}

    with_bug = list(map(has_all, clean))
    if not any(with_bug) or any(has_all(run) for run in runs if not run.exited_cleanly):
        return ()
    as_printed = {_spaced(line): line.strip() for line in outputs[with_bug.index(True)].split("\n")}
    texts = (as_printed[_spaced(line)] for line in reversed(lines))
    # `match` also finds its text inside a longer line, as "diff: 1" in "diff: 1e-09".
    return tuple(text for text in texts if [text in one for one in outputs] == with_bug)[:1]


def _symptom(contents: ReportContents) -> str:
    return f"{contents.title}\n{contents.actual}"


def _describes_wrong_result(contents: ReportContents) -> bool:
    said = _symptom(contents)
    is_about_output = contents.actual and only_prints((contents.script or "").encode())
    return bool(
        _WRONG.search(said)
        or _NO_ERROR.search(said)
        or mismatch_in(contents.actual)
        or (is_about_output and not _STOPS.search(said))
    )


def _spaced(line: str) -> str:
    return " ".join(line.split())


def _is_evidence(line: str) -> bool:
    has_content = len(line) >= _SHORTEST_LINE and re.search(r"\w", line)
    return bool(has_content) and not _INCIDENTAL.search(line)
