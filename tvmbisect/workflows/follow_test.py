"""Searches for one changed test of a suite, and finds the other tests that share its answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.oracle.marks import Marks
from tvmbisect.oracle.survey import End, Survey, failures_in, outcome_of
from tvmbisect.probe.focus import Focus, outcome_in
from tvmbisect.probe.pytest_runs import OUTSIDE
from tvmbisect.results.result import Result
from tvmbisect.results.suite import FLAKY
from tvmbisect.sandbox.trouble import trouble_in_repro
from tvmbisect.search.minimise import minimise
from tvmbisect.verdict.failure import Failure, gist
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run
from tvmbisect.workflows.bisect import FinishedSearch, Guidance, search_case
from tvmbisect.workflows.case import OpenCase

_MOST_TRIES_FOR_ORDER = 40
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_NO_NAME = re.compile(r"ImportError: cannot import name '\w+' from '([\w.]+)'")


@dataclass(frozen=True)
class ChangedTest:
    id: str
    passing: End | None
    """The end at which the test passes. None if the case has only a bad end."""
    failing: End

    @property
    def is_steady(self) -> bool:
        ends = filter(None, [self.passing, self.failing])
        return all(end.outcome(self.id) != FLAKY for end in ends)

    @property
    def failures(self) -> list[Run]:
        """Return the failures to search for, even if they are for lack of a part of the API."""
        return [replace(run, missing_api="") for run in failures_in(self.failing.runs(self.id))]

    @property
    def lacks_api(self) -> bool:
        return all(run.missing_api for run in self.failing.runs(self.id))

    def may_follow(self, leader: "ChangedTest") -> bool:
        """Tell whether a few runs can show that this test has the same culprit as another."""
        is_alike = self.failing is leader.failing and self.passing is leader.passing
        return is_alike and self.is_steady and OUTSIDE not in (self.id, leader.id)


def focus_on(
    case: OpenCase, survey: Survey, leader: ChangedTest, others: Sequence[ChangedTest]
) -> Focus | None:
    """Find the fewest tests that must run with the leader for it to behave as in the suite.

    Return None if it turns out to be flaky at both ends.
    """
    waiting = [one.id for one in others if OUTSIDE not in (one.id, leader.id)]
    followers = [one.id for one in others if one.may_follow(leader)]
    everything = dict.fromkeys([*leader.failing.tests, *(leader.passing or leader.failing).tests])
    order = list(everything | {leader.id: None})

    has_trouble = all(map(trouble_in_repro, leader.failures))
    judge = uncalibrated(case.runner, None, case.bad).judge.learning(leader.failures)

    @cache
    def is_usual(run: Run) -> bool:
        return judge(run).verdict in ("good", "bug")

    def focus(companions: Sequence[str]) -> Focus:
        chosen = {*companions, leader.id}
        tests = tuple(filter(chosen.__contains__, order))
        return Focus(tests, leader.id, waiting, followers, is_usual, has_trouble)

    def behaves(trial: Focus) -> bool:
        runner = case.runner.with_focus(trial)
        for end in filter(None, [leader.failing, leader.passing]):
            request = replace(end.for_test(leader.id).request, series="verification")
            runner.ensure([request])
            if outcome_of(one.run for one in runner.known(request)) != end.outcome(leader.id):
                return False
        return True

    # A flaky test was seen to fail without the rest of the suite, and one run would show nothing.
    alone = focus([])
    if not leader.is_steady or behaves(alone):
        return alone
    survey.settle_unsteady([leader.id])
    if not survey.sides(leader.id):
        return None
    if not leader.is_steady:
        return alone
    case.progress.step(f"looking for the tests that {leader.id} depends on")
    rest = [test for test in order if test not in (leader.id, OUTSIDE)]
    needed = minimise(
        rest, lambda some: behaves(replace(focus(some), followers=())), _MOST_TRIES_FOR_ORDER
    )
    return focus(needed)


def follow(
    case: OpenCase, leader: ChangedTest, focus: Focus, guidance: Guidance, marks: Marks
) -> Iterator[FinishedSearch]:
    """Search as for any repro, with the leader's outcome in place of the whole run's."""
    good = leader.passing.request.revision if leader.passing else None
    case = replace(case, good=good, bad=leader.failing.request.revision, fixed=None)
    return search_case(replace(case, runner=case.runner.with_focus(focus)), guidance, marks)


def before_module_went(result: Result) -> str | None:
    """Return the last revision that lacks a name, if the bad one lacks that name's whole module.

    The errors differ, but the import has failed for one reason since the name went.
    """
    gone = _NO_MODULE.match(result.error)
    if not (gone and result.status == "ambiguous" and len(result.blockers) == 1):
        return None
    [blocker] = result.blockers
    lacking = _NO_NAME.match(blocker.summary)
    is_inside = lacking and f"{lacking[1]}.".startswith(f"{gone[1]}.")
    return blocker.last if is_inside and result.kind == "break" else None


def sharing_answer(
    followers: Sequence[ChangedTest],
    leader: ChangedTest,
    focus: Focus,
    results: Sequence[Result],
    judge: Judge,
) -> list[str]:
    """List the tests that did as the leader did in every run, those of verification included."""
    theirs = judge.learning(leader.failures)
    judge_leader = cache(theirs)
    is_cured = all(one.cure and one.cure.outcome == "cures" for one in results)
    is_found = all(one.status == "found" for one in results)
    beside_change = {side for one in results for side in (one.culprit, one.parent)}

    def agrees(ours: Judge, own: Run, other: Run, revision: str) -> bool:
        said, led = ours(own), judge_leader(other)
        if said.verdict != led.verdict:
            return False
        if is_cured or (is_found and not (said.reworded and revision in beside_change)):
            return True
        # Whatever was decided about the leader's other wording holds only for the same words.
        return _words(said.reworded) == _words(led.reworded) and (
            not said.reworded or _words(ours.bug) == _words(theirs.bug)
        )

    def always_agrees(test: ChangedTest) -> bool:
        ours = judge.learning(test.failures)
        for request, observations in focus.seen.items():
            pairs = [(own, one.run) for one in observations if (own := outcome_in(one, test.id))]
            if not (pairs and all(agrees(ours, *pair, request.revision) for pair in pairs)):
                return False
        return True

    return [test.id for test in followers if always_agrees(test)]


def _words(failure: Failure | None) -> object:
    return failure and (failure.kind, failure.origin, gist(failure.message))
