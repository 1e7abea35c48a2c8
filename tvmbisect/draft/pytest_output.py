"""Reads which tests failed from what pytest printed, at any verbosity and with or without xdist."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

SECTION = re.compile(r"=+ (test session starts|FAILURES|ERRORS|short test summary info) =+")
HEADING = re.compile(r"_+ (?!_ )(?:ERROR at \w+ of )?(.+) _+")
TOTALS = re.compile(r"(?:=+ )?(?:\d+ [a-z ]+,? |no tests ran )+in \d[\d.]* ?s.*")

_MARGIN = re.compile(r"(?:> ?|##\[\w+]|\[[^]]*] +|#\d+ [\d.]+ |[\w-]+ +\| )*")  # `[gw0] [ 5%]` too
_NAME = r"(?P<file>[^\s:'\"`]+\.py)(?P<name>(?:::(?:\w[\w.]*|\(\)))*)(?P<rest>.*)"
_FAILS = r"FAILED|ERROR|SUBFAIL(?:ED)?\b.*?"
_OUTCOME = rf"(?P<fails>{_FAILS})|PASSED|SKIPPED|XFAIL|XPASS"
_OUTCOME_FIRST = re.compile(rf"(?:{_OUTCOME}) +{_NAME}")
_NAME_FIRST = re.compile(_NAME)
# Under -s, what a test prints comes between its name and its outcome.
_OUTCOME_LAST = re.compile(
    r"(?:(?P<fails>FAILED|(?<!\S)ERROR|SUBFAIL(?:ED)?[\[( ].*)|PASSED"
    r"|(?:SKIPPED|XFAIL|XPASS)(?: \(.*)?)(?: +\[[ \d%/]+])?$"
)
_DOTS = re.compile(r" ?([.FEsxXRu,-]+)(?: +\[[ \d%/]+])?")
_FIRST_DOTS = re.compile(r"$| [.FEsxXRu,-]*(?:$| +\[|Fatal )")
_CRASH = re.compile(r"Fatal Python error|Segmentation fault|Aborted|node down:|\+ Timeout \+")
_NOT_COLLECTED = re.compile(r"ERROR collecting (\S+\.py|\S+/[\w-]+)")
_LONGEST_ID = 1000


@dataclass(frozen=True)
class FailedTests:
    ids: list[str]
    """The id of each test, or of its function or file where the output says no more."""
    is_complete: bool
    """False if pytest's totals count more failures than its output names."""


def find_failed_tests(lines: list[str]) -> FailedTests:
    texts = [without_margin(line) for line in lines]
    reader = _Reader({found[1] for text in texts if (found := HEADING.fullmatch(text))})
    for text in texts:
        reader.read(text)
    reader.end_session()
    return FailedTests(without_overlap(reader.failed), reader.is_complete)


def without_margin(line: str) -> str:
    return _MARGIN.sub("", line.strip(), count=1)


def without_overlap(tests: Iterable[str]) -> list[str]:
    """Drop repeats, and each test whose function or file is listed as well."""
    listed = dict.fromkeys(tests)
    return [test for test in listed if not listed.keys() & {*wider_ids(test)} - {test}]


def wider_ids(test: str) -> tuple[str, str]:
    """Return the ids of a test's function and of its file."""
    file, separator, name = test.partition("::")
    return file + separator + name.partition("[")[0], file


@dataclass
class _Reader:
    headings: set[str]
    failed: list[str] = field(default_factory=list)
    is_complete: bool = True
    _named: list[str] = field(default_factory=list)
    """The failures of the current session."""
    _dotted: list[str] = field(default_factory=list)
    """The files whose line of dots shows a failure."""
    _running: dict[str, bool] = field(default_factory=dict)
    """The tests that have no outcome yet, and whether there has been a crash since each began."""
    _last: str = ""
    _has_started: bool = False
    _is_past_tests: bool = False

    def read(self, text: str) -> None:
        if section := SECTION.fullmatch(text):
            if section[1] == "test session starts":
                self.end_session()
                self._has_started = True
            self._is_past_tests = section[1] != "test session starts"
        elif TOTALS.fullmatch(text):
            self.end_session(sum(map(int, re.findall(r"(\d+) (?:failed|error)", text))))
        elif heading := HEADING.fullmatch(text):
            self._named += _NOT_COLLECTED.findall(heading[1])
        elif found := _OUTCOME_FIRST.match(text):
            # A logger's `ERROR    a.py:12 text` names no test.
            if found["name"] or re.match(r" - |$", found["rest"]):
                self._finish(self._id_in(found), bool(found["fails"]))
        elif not self._is_past_tests:
            self._read_progress(text)
        if self._running and _CRASH.search(text):
            self._running = dict.fromkeys(self._running, True)

    def end_session(self, total: int = 0) -> None:
        named = [
            *self._named,
            *(test for test, has_crashed in self._running.items() if has_crashed),
        ]
        files = {wider_ids(test)[1] for test in named}
        self.failed += [*named, *(file for file in self._dotted if file not in files)]
        self.is_complete &= len(named) >= total or not files.issuperset(self._dotted)
        self._named, self._dotted, self._running = [], [], {}
        self._last, self._has_started, self._is_past_tests = "", False, False

    def _read_progress(self, text: str) -> None:
        found = _NAME_FIRST.match(text)
        if found and (found["name"] or (self._has_started and _FIRST_DOTS.match(found["rest"]))):
            if "::" not in self._last:
                self._running.pop(self._last, None)
            self._last, text = self._id_in(found), found["rest"]
            text = text.removeprefix(self._last.removeprefix(wider_ids(self._last)[0]))
            self._running[self._last] = False
        if "::" in self._last:
            if self._last in self._running and (outcome := _OUTCOME_LAST.search(text)):
                self._finish(self._last, bool(outcome["fails"]))
        elif self._last and (dots := _DOTS.fullmatch(text)) and {*dots[1]} & {"F", "E"}:
            self._dotted.append(self._last)

    def _finish(self, test: str, has_failed: bool) -> None:
        self._running.pop(test, None)
        self._named += [test] * has_failed

    def _id_in(self, found: re.Match[str]) -> str:
        name = found["name"].replace("::()", "").rstrip(".")
        parameters = self._parameters(name[2:].replace("::", "."), found["rest"][:_LONGEST_ID])
        return found["file"].replace("\\", "/") + name + parameters

    def _parameters(self, function: str, rest: str) -> str:
        """Return the `[...]` that begins the rest of a line, or "" if its end is in doubt.

        Both the parameters and the message after them may hold any brackets. The heading above
        a test's traceback has the parameters alone.
        """
        ends = re.finditer(r"](?= |@|Fatal |$)", rest) if function and rest[:1] == "[" else ()
        choices = [rest[: end.end()] for end in ends]
        with_heading = [one for one in reversed(choices) if function + one in self.headings]
        depths = {one: one.count("[") - one.count("]") for one in choices}
        balanced = [one for one in choices if depths[one] == 0 == min(depths.values())]
        return next(iter(with_heading + balanced), "")
