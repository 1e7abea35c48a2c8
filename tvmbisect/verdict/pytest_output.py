"""Reads pytest's summary, for runs that have no traceback."""

import re
from collections import Counter
from dataclasses import dataclass

from tvmbisect.util.ansi import strip_ansi

_TOTALS = re.compile(
    r"^=* ?(no tests (?:ran|collected)|\d+(?:/\d+)? [a-z][a-z ,()\d]{0,200}?)"
    r" in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$",
    re.MULTILINE,
)
_HAS_RUN = re.compile(r"\d (passed|xpassed|failed|errors?)\b")
_HAS_NOT_RUN = re.compile(r"^no tests|\d (skipped|deselected|xfailed|tests? collected|warning)")
_REASON = re.compile(r"^(?:SKIPPED \[\d+\] \S+|ERROR:) (.*)", re.MULTILINE)
_OUTCOME = re.compile(r"^(PASSED|XPASS|FAILED|ERROR|XFAIL) \S*?::(\S+)", re.MULTILINE)
_SKIPPED = re.compile(r"^SKIPPED \[(\d+)\] \S+ (.*)", re.MULTILINE)
_UNITTEST = re.compile(
    r"^Ran (\d+) tests? in \S+\n\n(?:OK|NO TESTS RAN)(?: \(skipped=(\d+)\))?$", re.MULTILINE
)
_ERROR = re.compile(r"^E {3}(\w+(?:Error|Exception)\b.*)", re.MULTILINE)
_LAST_CHARACTERS = 100_000


@dataclass(frozen=True)
class PytestOutcomes:
    """The results in pytest's short summary. Tests are named without their files, which move."""

    passed: frozenset[str] = frozenset()
    failed: frozenset[str] = frozenset()
    excuses: tuple[str, ...] = ()
    """The reason for each skipped or xfailed test. A skip's reason does not name its test."""

    @classmethod
    def read(cls, output: str) -> "PytestOutcomes":
        text = _ending(output)
        found = _OUTCOME.findall(text)
        skips = [why for times, why in _SKIPPED.findall(text) for _ in range(int(times))]
        return cls(
            frozenset(test for word, test in found if word in ("PASSED", "XPASS")),
            frozenset(test for word, test in found if word in ("FAILED", "ERROR")),
            (*skips, *(f"{test} is expected to fail" for word, test in found if word == "XFAIL")),
        )


def ran_no_test(output: str) -> bool:
    return bool(_totals_without_result(_ending(output), PytestOutcomes.read(output)))


def why_untested(output: str, with_bug: PytestOutcomes) -> str:
    """Say why the tests that matter did not run, even if pytest exited 0. Empty if they ran."""
    text, outcomes = _ending(output), PytestOutcomes.read(output)
    if totals := _totals_without_result(text, outcomes):
        reason = _REASON.search(text)
        return f"no test ran ({totals})" + (f": {reason[1][:200]}" if reason else "")
    missed = sorted(with_bug.failed - outcomes.passed)
    new_excuses = [*(Counter(outcomes.excuses) - Counter(with_bug.excuses))]
    if outcomes.passed and missed and new_excuses:
        return (
            f"{missed[0]}, which fails at the bad revision, gave no result: {new_excuses[0][:200]}"
        )
    return ""


def collection_error(output: str) -> str:
    """Return the exception that kept pytest from importing a file, if there was one."""
    text = _ending(output)
    errors = (
        _ERROR.findall(text) if "ERROR collecting" in text or "ImportError while" in text else []
    )
    return errors[-1] if errors else ""


def _totals_without_result(text: str, outcomes: PytestOutcomes) -> str:
    if totals := _TOTALS.findall(text):
        has_none = any(map(_HAS_NOT_RUN.search, totals)) and not any(map(_HAS_RUN.search, totals))
        return totals[-1] if has_none else ""
    if runs := _UNITTEST.findall(text):
        has_none = all(ran == (skipped or "0") for ran, skipped in runs)
        return f"{runs[-1][0]} skipped" if has_none else ""
    has_none = bool(outcomes.excuses) and not (outcomes.passed or outcomes.failed)  # as under -qq
    return f"{len(outcomes.excuses)} skipped" if has_none else ""


def _ending(output: str) -> str:
    return strip_ansi(output[-_LAST_CHARACTERS:])
