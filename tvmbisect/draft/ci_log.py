"""Separates the log of a failed run of pytest from what people wrote around it."""

import re
from dataclasses import dataclass

from tvmbisect.draft.pytest_output import (
    HEADING,
    SECTION,
    TOTALS,
    FailedTests,
    find_failed_tests,
    without_margin,
)
from tvmbisect.draft.report import LONGEST_LINE
from tvmbisect.util.ansi import strip_ansi

_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE_AND_TIME = rf"\d{{4}}-\d\d-\d\d[T ]{_TIME}(?:Z|[+-]\d\d:?\d\d)?"
# `gh run view --log` puts the job and the step first. TVM's own `[12:00:00]` is not CI's.
_TIMESTAMP = re.compile(
    rf"(?:[^\t]*\t[^\t]*\t)?\ufeff?(?:\[{_DATE_AND_TIME}]|{_DATE_AND_TIME}|{_TIME})(?: |$)"
)
_JENKINS_NOTE = re.compile(r"\x1b\[8mha:[\w+/=]*")
_SPELT_ESCAPE = re.compile(r"(?:\^\[|[\u241b\ufffd])(?=\[[\d;]*m)")
_LOST_ESCAPE = re.compile(r"(?=\[(?:\d\d?;)*\d\d?m(?![]-]))")
_FROM_CI = re.compile(
    r"\[Pipeline] |Started by |Finished: [A-Z]+$|##\[\w+]|Current runner version|Run actions/"
)
_FENCE = re.compile(r" *(?:```|~~~)")
_MOST_DETAILS = 5000  # lines
_LONGEST_PROSE = 200_000  # characters; nobody writes more, so it is some other program's output


@dataclass(frozen=True)
class Log:
    failed: FailedTests
    lines: list[str]
    """The lines that CI and pytest printed, without timestamps and colours, and not yet masked."""
    prose: str
    """The rest of the text."""

    @property
    def details(self) -> str:
        """The part of the log that has the first failure's traceback."""
        headings = (SECTION.fullmatch(without_margin(line)) for line in self.lines)
        starts = (n for n, one in enumerate(headings) if one and one[1] in ("FAILURES", "ERRORS"))
        return "\n".join(self.lines[next(starts, -_MOST_DETAILS) :][:_MOST_DETAILS])


def find_log(text: str) -> Log | None:
    """Return the log in a text, or None if the text names no test that failed."""
    if ".py" not in text and "collecting" not in text:
        return None
    lines, printed, prose = [], list[str](), list[str]()
    # Lines are the log's if they stand between two that only CI or pytest would print.
    undecided: list[str] = []
    opened_by = ""
    for raw in _without_colours(text).split("\n"):
        stamp = _TIMESTAMP.match(raw)
        lines.append(line := raw[stamp.end() if stamp else 0 :][:LONGEST_LINE])
        bare = without_margin(line)
        is_end, is_heading = TOTALS.fullmatch(bare), bare[:3] == "___" and HEADING.fullmatch(bare)
        if stamp or _FROM_CI.match(line):
            source = "CI"
        elif SECTION.fullmatch(bare) or is_heading or (is_end and opened_by):
            source = opened_by or "pytest"
        elif bare.startswith(("FAILED ", "ERROR ")) and ".py" in bare:
            source = opened_by
        else:
            opened_by = "" if _FENCE.match(line) else opened_by
            undecided.append(raw)
            if not opened_by:
                prose += undecided
                undecided = []
            continue
        printed += [*(one[:LONGEST_LINE] for one in undecided), line]
        undecided, opened_by = [], "" if is_end and source == "pytest" else source
    failed = find_failed_tests(lines)
    if not failed.ids:
        return None
    written = "\n".join(prose + undecided)
    return (
        Log(failed, printed, written) if len(written) <= _LONGEST_PROSE else Log(failed, lines, "")
    )


def _without_colours(text: str) -> str:
    """Remove colours, also where `gh` or a browser has replaced or dropped the escape character."""
    text = _JENKINS_NOTE.sub("", re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    text = strip_ansi(_SPELT_ESCAPE.sub("\x1b", text))
    return strip_ansi(_LOST_ESCAPE.sub("\x1b", text)) if "[0m" in text else text
