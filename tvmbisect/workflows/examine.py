"""Judges single revisions with the safeguards of a search, for `check`, `scan` and `try`."""

from collections.abc import Iterator
from dataclasses import replace

from tvmbisect.bisection.rewording import looks_like_rewording
from tvmbisect.errors import BadInput
from tvmbisect.oracle.calibration import (
    Calibration,
    answer_on,
    calibrate,
    recalibrate,
    uncalibrated,
)
from tvmbisect.oracle.protocol import Answer, settle
from tvmbisect.oracle.recording import Recorder
from tvmbisect.oracle.setup_errors import setup_error_in
from tvmbisect.oracle.upgrade import Upgrade
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.failure import Failure
from tvmbisect.workflows.case import OpenCase

FEWEST_ROUNDS = 5  # so that a flaky bug which showed in its first runs is seen to be flaky
_LIKE_THE_BUG = "It is like the bug, but not known to be the same."


def calibrate_ends(
    runner: Runner, good: str | None, bad: str, upgrade: Upgrade | None = None
) -> Calibration:
    """Calibrate as a search does, but run both ends even after a set-up error at the first."""
    calibration = calibrate(runner, good, bad, upgrade=upgrade)
    if good and calibration.has_setup_error:
        return calibrate(runner, good, bad, rebuild=False, upgrade=upgrade)
    return calibration


def calibrate_range(case: OpenCase, good: str | None) -> Calibration:
    """Calibrate with one of a case's good ends. Only the older shows that a rename is the bug."""
    runner, upgrade = case.runner, None
    if case.good not in (None, good) and case.spec.case.learns_bug:
        runner.ensure([bad_end := uncalibrated(runner, good, case.bad).bad_end])
        if runner.meets_api_change(bad_end):
            upgrade = calibrate_ends(runner, case.good, case.bad).upgrade
    return calibrate_ends(runner, good, case.bad, upgrade)


def has_stored_runs(runner: Runner, request: Request) -> bool:
    """Return True if the request has been run before, under either profile."""
    return any(map(runner.has_observed, [request, replace(request, profile="faithful")]))


def summary_of(answer: Answer) -> str:
    """Return the answer's summary, which says so if another failure resembles the bug."""
    summary = answer.deciding.summary
    return f"{summary}. {_LIKE_THE_BUG}" if _unmatched(answer) else summary


class Examiner:
    """Gives verdicts that do not rest on one lucky pass, one failed build or a similar error."""

    def __init__(self, recorder: Recorder, calibration: Calibration) -> None:
        self._recorder = recorder
        self._wordings: dict[Failure, str] = {}
        """The bug's other wordings, each with a revision that has it."""
        self._judge_by(calibration)

    def examine(self, request: Request, purpose: str = "", tries: int = 1) -> Answer:
        """Judge a request. If it keeps passing, it is run at least `tries` times."""
        self._recorder.runner.ensure_built(request, self.calibration.good_end)
        answer = settle(self.oracle, request, purpose)
        if answer.verdict == "good" and not answer.is_measured:
            again = self._with_any_seed(request)
            answer = settle(self.oracle, again, purpose, self._rate())
            while answer.verdict == "good" and len(answer.judgements) < tries:
                [answer] = self.oracle.ask_again([again], purpose)
        if self._contradicts_calibration(request, answer):
            learned = recalibrate(self._recorder.runner, self.calibration, request)
            self._judge_by(replace(learned, notes=self.calibration.notes))
            [answer] = self.oracle.ask([request], purpose)
        if (failure := _unmatched(answer)) and self._is_rewording(request, failure):
            self._wordings[failure] = request.revision
            self._judge_by(self.calibration)
            [answer] = self.oracle.ask([request], purpose)
        return answer

    def _judge_by(self, calibration: Calibration) -> None:
        self.calibration = calibration.accepting(list(self._wordings))
        self.oracle = self._recorder.judging(self.calibration)

    def _contradicts_calibration(self, request: Request, answer: Answer) -> bool:
        """Return True if a new run fails in a way that the stored runs of the ends did not show."""
        calibration, judge = self.calibration, self.calibration.judge
        is_newer = request.series != calibration.request_template.series
        if not is_newer or request.changes or judge.match or answer.deciding.is_trouble:
            return False
        if setup_error_in(answer.observation.run, judge):
            return False
        if not judge.knows_bug:
            return answer.verdict == "bug"
        return answer.verdict == "other" and request.revision == calibration.bad

    def _with_any_seed(self, request: Request) -> Request:
        """Free the hash seed of a repeat, unless its file is compared with the fixed seed's."""
        judge = self.calibration.judge
        return request if judge.comparison else replace(request, hash_seed="random")

    def _rate(self) -> float:
        """Measure how often the bad end shows the bug. It is 1 if that is not known."""
        runner, calibration = self._recorder.runner, self.calibration
        bad_end = calibration.bad_end
        if calibration.judge.in_build or not runner.has_observed(bad_end):
            return 1
        if not (tally := answer_on(runner, calibration, bad_end).tally()).bug:
            return 1
        for _ in range(tally.runs, FEWEST_ROUNDS):
            runner.observe([self._with_any_seed(bad_end)], calibration.good_end)
        tally = answer_on(runner, calibration, bad_end).tally()
        return tally.bug / tally.decisive

    def _is_rewording(self, request: Request, failure: Failure) -> bool:
        """Return True if one commit, or the request's patch, turns the bug's message into this."""
        if not (bug := self.calibration.judge.bug):
            return False
        for known, revision in {bug: self.calibration.bad, **self._wordings}.items():
            if failure.differs_only_in_details(known):  # no diff tells one value from another
                continue
            commits = self._diffs_between(revision, request.revision, known, failure)
            if any(
                looks_like_rewording(diff, known, failure) for diff in (*request.changes, *commits)
            ):
                return True
        return False

    def _diffs_between(self, start: str, end: str, *failures: Failure) -> Iterator[bytes]:
        """Yield the diffs, as seen from `start`, of the commits that touch the failures' texts."""
        history = self._recorder.history
        if start == end or not history.has_commits:  # a release changes too much to tell
            return
        try:
            span = history.between(start, end)
        except BadInput:  # they have no history in common
            return
        paths = [f":(glob)**/{one.origin}" for one in failures if one.origin]
        quotes = {quote for one in failures for quote in one.quotes()}
        commits = {sha for quote in quotes for sha in history.changing(span, paths, quote) or ()}
        for at, step in enumerate(span.steps()):
            if step.child in commits:
                yield history.diff(*span.revisions[at : at + 2]) or b""


def _unmatched(answer: Answer) -> Failure | None:
    return answer.deciding.reworded if answer.verdict == "other" else None
