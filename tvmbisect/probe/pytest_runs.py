"""Runs a repro that uses pytest, and returns a run for each of its tests."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from tvmbisect.verdict.model import Run
from tvmbisect.verdict.pytest_output import ran_no_test

OUTSIDE = "(outside the tests)"
"""The id of all that a command does but run tests, such as loading `conftest.py` and exiting."""
NOT_COLLECTED = Run("", skipped="pytest did not collect it")
_USAGE_ERROR = 4  # pytest's exit code, also if a test that it was given is in a broken file
_CRASHED_FIXTURE = re.compile(r"(?m)^Failed: this crashed before: (.*)")  # as the plugin says it

Done = Sequence[Sequence[str]]
"""For each pytest process of a command, the tests and fixtures that need not run again."""


@dataclass(frozen=True)
class Attempt:
    """One run of the repro's command, with what the plugin left of each pytest process."""

    run: Run
    records: Sequence[str]
    """Each process's records, as lines of JSON."""
    last_output: Sequence[str]
    """What each process printed in its last test."""
    timeout: float


@dataclass
class _Process:
    """What one pytest process did."""

    tests: dict[str, Run] = field(default_factory=dict)
    crashed_fixtures: dict[str, Run] = field(default_factory=dict)
    to_run: int | None = None
    """The number of tests that it set out to run, if it got as far as collecting them."""
    was_cut_short: bool = True


def run_tests(
    attempt: Callable[[Done], Attempt], wanted: Sequence[str] | None
) -> tuple[Run, dict[str, Run]]:
    """Return a run that sums up all tests, and a run for each, beginning with the `wanted` ones.

    After a crash or a timeout, `attempt` is called again for the tests that are left.
    """
    runs, processes = _until_all_ran(attempt)
    last, tests = runs[-1], dict[str, Run]()
    crashes = {name: run for one in processes for name, run in one.crashed_fixtures.items()}
    for name, run in (pair for process in processes for pair in process.tests.items()):
        fixture = _CRASHED_FIXTURE.search(run.output)
        _add(tests, name, crashes.get(fixture[1], run) if fixture else run)
    if not (tests or last.exited_cleanly) and ran_no_test(last.output):
        return last, dict.fromkeys(wanted or (), NOT_COLLECTED)
    if not (tests and _is_ending_explained(last, processes[-1])):
        tests[OUTSIDE] = _passed(OUTSIDE) if last.exited_cleanly else last
    tests = {name: run_of(name, tests) for name in wanted or ()} | tests
    code = next((run.exit_code for run in tests.values() if run.exit_code), 0)
    crash_outputs = (run.output for run in tests.values() if run.exit_code > 1)
    output = "\n".join(dict.fromkeys([*(run.output for run in runs), *crash_outputs]))
    return Run(output, code, seconds=sum(run.seconds for run in runs)), tests


def run_of(test: str, tests: Mapping[str, Run]) -> Run:
    """Return a test's own run, or else that of the file or the like which kept it from running."""
    if test in tests:
        return tests[test]
    outer = [OUTSIDE] if tests.keys() == {OUTSIDE} else enclosing(test)[:0:-1]
    runs = (tests[name] for name in outer if name in tests)
    return next((run for run in runs if not run.exited_cleanly), NOT_COLLECTED)


def enclosing(test: str) -> list[str]:
    """List the ids that a test lies in, outermost first. A subtest lies in its test."""
    return [OUTSIDE, *(test[: found.start()] for found in re.finditer("::|/", test))]


def _until_all_ran(attempt: Callable[[Done], Attempt]) -> tuple[list[Run], list[_Process]]:
    runs: list[Run] = []
    processes: list[_Process] = []
    while True:
        before = _work_left(processes)
        tried = attempt([[*one.tests, *one.crashed_fixtures] for one in processes])
        runs.append(tried.run)
        latest = [_read(*one, tried) for one in zip(tried.records, tried.last_output, strict=True)]
        processes = [_continued(*pair) for pair in zip_longest(processes, latest)]
        if not any(one.was_cut_short for one in latest) or _work_left(processes) == before:
            return runs, processes


def _work_left(processes: Iterable[_Process]) -> list[tuple[int | None, int]]:
    """Measure progress. It is none to run a test again whose id changes in every run."""
    return [(one.to_run, len(one.tests) if one.to_run is None else 0) for one in processes]


def _continued(earlier: _Process | None, later: _Process | None) -> _Process:
    if not (earlier and later):
        return earlier or later or _Process()
    fixtures = earlier.crashed_fixtures | later.crashed_fixtures
    tests = earlier.tests | {k: run for k, run in later.tests.items() if k not in earlier.tests}
    return replace(later, tests=tests, crashed_fixtures=fixtures)


def _is_ending_explained(run: Run, last: _Process) -> bool:
    """Tell whether a command's exit code is only that of a test or a file which failed."""
    has_failed = any(one.exit_code for one in last.tests.values())
    is_refused = run.exit_code == _USAGE_ERROR and not last.to_run
    return has_failed and (last.was_cut_short or is_refused)


def _read(lines: str, last_output: str, tried: Attempt) -> _Process:
    process, current, fixtures = _Process(), "", list[str]()
    began = first_began = 0.0
    reported: dict[str, Run] = {}
    for record in map(json.loads, lines.split("\n")[:-1]):  # the last line may be unfinished
        match record:
            case {"began": current, "time": began}:
                first_began = first_began or began
            case {"ended": name, "time": now}:
                for test, run in _with_subtests(name, reported).items():
                    _add(process.tests, test, replace(run, seconds=now - began))
                current, reported = "", {}
            case {"id": name, "outcome": "passed" | "failed" | "skipped"}:
                _add(reported if current else process.tests, name, _as_run(record))
            case {"fixtures": fixtures}:
                pass
            case {"to_run": number}:
                process.to_run = number
            case {"finished": _}:
                process.was_cut_short = bool(current)
    # A test that the timeout happened to fall in gets a process of its own.
    had_its_time = not process.tests or began - first_began <= tried.timeout / 2
    if current and (had_its_time or not tried.run.timed_out):
        ended = replace(tried.run, output=last_output, exit_code=tried.run.exit_code or 1)
        process.tests |= reported | {current: ended}
        process.crashed_fixtures = dict.fromkeys(fixtures[-1:], ended)
    return process


def _as_run(report: Mapping[str, Any]) -> Run:
    """Turn a report into a run. What a test that passes has printed must not count against it."""
    if report["outcome"] == "failed":
        return Run(f"FAILED {report['id']}\n{report['text']}", exit_code=1)
    return (
        Run("", skipped=report["text"]) if report["outcome"] == "skipped" else _passed(report["id"])
    )


def _passed(test: str) -> Run:
    return Run(f"PASSED {test}\n")


def _add(tests: dict[str, Run], name: str, run: Run) -> None:
    """Add a report on a test. Of several, the first failure counts, and a pass before a skip."""
    tests[name] = max(tests.get(name, run), run, key=lambda r: (bool(r.exit_code), not r.skipped))


def _with_subtests(test: str, reported: Mapping[str, Run]) -> dict[str, Run]:
    """Let a test fail with its first failing subtest, and be skipped if they all were."""
    subtests = [run for name, run in reported.items() if name != test]
    own = reported.get(test)
    if not subtests or (own and not own.exited_cleanly):
        return dict(reported)
    failed, ran = (run for run in subtests if run.exit_code), [r for r in subtests if not r.skipped]
    return {**reported, test: next(failed, _passed(test) if ran else subtests[0])}
