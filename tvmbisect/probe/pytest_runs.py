"""Runs a repro that uses pytest, and returns a run for each of its tests."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tvmbisect.verdict.model import Run
from tvmbisect.verdict.pytest_output import ran_no_test

OUTSIDE = "(outside the tests)"
"""The id of all that a command does but run tests, such as loading `conftest.py` and exiting."""
_USAGE_ERROR = 4  # pytest's exit code, also if a test that it was given is in a broken file
NOT_COLLECTED = Run("", skipped="pytest did not collect it")


@dataclass(frozen=True)
class Attempt:
    """One run of the repro's command, with what the plugin left of each pytest process."""

    run: Run
    records: Sequence[str]
    """Each process's records, as lines of JSON."""
    last_output: Sequence[str]
    """What each process printed in its last test."""
    timeout: float


def run_tests(
    attempt: Callable[[Sequence[str]], Attempt], wanted: Sequence[str] | None
) -> tuple[Run, dict[str, Run]]:
    """Return a run that sums up all tests, and a run for each. `wanted` is None for every test.

    After a crash or a timeout, `attempt` is called again with the ids of the tests that are done.
    """
    tests: dict[str, Run] = {}
    runs: list[Run] = []
    while True:
        tried = attempt(list(tests))
        finished, unfinished = _read(tried)
        is_new = bool((finished | unfinished).keys() - tests.keys())
        tests |= finished | unfinished
        runs.append(_with_output(tried.run, *(one.output for one in unfinished.values())))
        was_cut_short = unfinished or (tried.run.timed_out and finished and not _has_ended(tried))
        has_all = wanted is not None and tests.keys() >= {*wanted}
        if has_all or not (was_cut_short and is_new):
            break
    if not (tests or tried.run.exited_cleanly) and ran_no_test(tried.run.output):
        return tried.run, dict.fromkeys(wanted or (), NOT_COLLECTED)
    has_failures = any(run.exit_code for run in tests.values())
    is_explained = tried.run.exit_code == _USAGE_ERROR and has_failures
    if not (was_cut_short or is_explained):
        tests[OUTSIDE] = _passed(OUTSIDE) if tried.run.exited_cleanly else tried.run
    tests |= {name: run_of(name, tests) for name in wanted or ()}
    return _in_all(runs, tests), tests


def run_of(test: str, tests: Mapping[str, Run]) -> Run:
    """Return a test's own run, or else that of the file or the like which kept it from running."""
    if test in tests:
        return tests[test]
    outer = (tests[name] for name in enclosing(test)[::-1] if name in tests and name != OUTSIDE)
    if len(tests) == 1 and OUTSIDE in tests:
        outer = (run for run in tests.values())
    return next((run for run in outer if not run.exited_cleanly), NOT_COLLECTED)


def enclosing(test: str) -> list[str]:
    """List the ids that a test lies in, outermost first. A subtest lies in its test."""
    return [OUTSIDE, *(test[: found.start()] for found in re.finditer("::|/", test))]


def _read(tried: Attempt) -> tuple[dict[str, Run], dict[str, Run]]:
    """Return the runs of the tests that finished, and of those in which a process ended."""
    finished: dict[str, Run] = {}
    unfinished: dict[str, Run] = {}
    for lines, last_output in zip(tried.records, tried.last_output, strict=True):
        current, began, first_began = None, 0.0, 0.0
        reported: dict[str, Run] = {}
        for record in _records(lines):
            if "began" in record:
                current, began = record["began"], record["time"]
                first_began = first_began or began
            elif "ended" in record:
                for name, run in _with_subtests(record["ended"], reported).items():
                    timed = replace(run, seconds=record["time"] - began)
                    finished[name] = _worse(finished.get(name), timed)
                current, reported = None, {}
            elif report := _as_run(record):
                target = reported if current else finished
                target[record["id"]] = _worse(target.get(record["id"]), report)
        # A test that the timeout happened to fall in gets a process of its own.
        had_its_time = not finished or began - first_began <= tried.timeout / 2
        if current and (had_its_time or not tried.run.timed_out):
            ended = replace(tried.run, output=last_output, exit_code=tried.run.exit_code or 1)
            unfinished |= reported | {current: ended}
    return finished, unfinished


def _has_ended(tried: Attempt) -> bool:
    """Tell whether every pytest process got past its last test."""
    return all(any("finished" in one for one in _records(lines)) for lines in tried.records)


def _records(lines: str) -> Iterator[dict[str, Any]]:
    return (json.loads(line) for line in lines.split("\n")[:-1])  # the last may be unfinished


def _as_run(record: Mapping[str, Any]) -> Run | None:
    """Turn a report into a run. What a test that passes has printed must not count against it."""
    return {
        "passed": _passed(record.get("id", "")),
        "failed": Run(record.get("text", ""), exit_code=1),
        "skipped": Run("", skipped=record.get("text", "")),
    }.get(record.get("outcome", ""))


def _passed(test: str) -> Run:
    return Run(f"{test} passed\n")


def _worse(earlier: Run | None, later: Run) -> Run:
    """Choose between two reports on one test, such as on its call and on its teardown."""
    return later if not earlier or (later.exit_code and not earlier.exit_code) else earlier


def _with_subtests(test: str, reported: Mapping[str, Run]) -> dict[str, Run]:
    """Let a test fail with its first failing subtest, and be skipped if they all were."""
    subtests = [run for name, run in reported.items() if name != test]
    own = reported.get(test)
    if not subtests or (own and not own.exited_cleanly):
        return dict(reported)
    failed, ran = (run for run in subtests if run.exit_code), [r for r in subtests if not r.skipped]
    return {**reported, test: next(failed, _passed(test) if ran else subtests[0])}


def _with_output(run: Run, *more: str) -> Run:
    return replace(run, output="\n".join([run.output, *more]))


def _in_all(runs: Sequence[Run], tests: Mapping[str, Run]) -> Run:
    code = next((run.exit_code for run in tests.values() if run.exit_code), 0)
    output = "\n".join(run.output for run in runs)
    return Run(output, code, seconds=sum(run.seconds for run in runs))
