"""Looks for a revision at which a test passes, if the older end skips it or does not have it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tvmbisect.oracle.survey import End, run_some
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.suite import FAILED, PASSED


def where_they_pass(
    runner: Runner, template: Request, oldest_first: Sequence[str], tests: Sequence[str]
) -> Iterator[tuple[End, list[str]]]:
    """Bisect towards each test's first run, and stop at a pass. Each fails at the last revision."""
    if len(oldest_first) <= 2 or not tests:
        return
    middle = len(oldest_first) // 2
    request = replace(template, revision=oldest_first[middle], tests_from=None)
    end = End(runner, request, run_some(runner, request, tests))
    outcomes = {test: end.outcome(test) for test in tests}
    if passing := [test for test in tests if outcomes[test] == PASSED]:
        yield end, passing
    older = [test for test in tests if outcomes[test] == FAILED]
    newer = [test for test in tests if outcomes[test] not in (PASSED, FAILED)]
    yield from where_they_pass(runner, template, oldest_first[: middle + 1], older)
    yield from where_they_pass(runner, template, oldest_first[middle:], newer)
