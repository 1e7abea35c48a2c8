"""The oracle that runs the repro, and judges what it did."""

from collections.abc import Callable, Sequence
from functools import cache

from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Judgement, Run

RUNS_FOR_NOISE = 6
"""How often the bad revision has to fail before what never varied is trusted to be steady."""


class AutomaticOracle:
    def __init__(
        self, runner: Runner, judge: Callable[[Run], Judgement], good_end: Request | None
    ) -> None:
        self._runner = runner
        self._judge = cache(judge)
        self._good_end = good_end

    def width(self, like: Request, *, compiling: bool = False) -> int:
        return self._runner.width(like, compiling=compiling)

    def knows(self, request: Request) -> bool:
        return self._runner.has_observed(request)

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.ensure(requests, self._good_end)
        return self._answers(requests)

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.observe(requests, self._good_end)
        return self._answers(requests)

    def _answers(self, requests: Sequence[Request]) -> list[Answer]:
        return [answer_from(self._judge, one, self._runner.known(one)) for one in requests]


class LearningOracle(AutomaticOracle):
    """Before it calls a failure reworded, it checks whether the bad revision varies that way too.

    More noise only turns reworded failures into exact ones, so no earlier answer changes.
    """

    def __init__(
        self, runner: Runner, judge: Judge, good_end: Request | None, bad_end: Request
    ) -> None:
        super().__init__(runner, judge, good_end)
        self._calibrated, self._bad_end = judge, bad_end
        self._at_bad = {bad_end: None}
        self._noise = judge.noise
        self._spare_runs = RUNS_FOR_NOISE - len(judge.noise.failures)

    def _answers(self, requests: Sequence[Request]) -> list[Answer]:
        self._at_bad |= dict.fromkeys(filter(self._is_at_bad, requests))
        while True:
            answers = super()._answers(requests)
            if not any(one.reworded for answer in answers for one in answer.judgements):
                return answers
            if self._learn():
                continue
            if self._spare_runs <= 0 or len(self._noise.failures) >= RUNS_FOR_NOISE:
                return answers
            self._spare_runs -= 1
            self._runner.repeat(self._bad_end, self._good_end)

    def _learn(self) -> bool:
        """Learn the noise from every run of the bad revision. Return True if some were new."""
        runs = [seen.run for request in self._at_bad for seen in self._runner.known(request)]
        judge = self._calibrated.learning_noise(runs)
        if len(judge.noise.failures) <= len(self._noise.failures):
            return False
        self._judge, self._noise = cache(judge), judge.noise
        return True

    def _is_at_bad(self, request: Request) -> bool:
        """Tell whether a request runs the case's repro on the bad revision's own source."""
        edits = request.changes, request.backports, request.pins, request.without_patches
        others = request.environment_of, request.repro, request.instrumentation
        has_other_tests = request.tests_from not in (None, self._bad_end.tests_from)
        is_modified = has_other_tests or request.port is not None or any((*edits, *others))
        return request.revision == self._bad_end.revision and not is_modified


def answer_from(
    judge: Callable[[Run], Judgement], request: Request, observations: Sequence[Observation]
) -> Answer:
    profile = "faithful" if observations[-1].fell_back else request.profile
    judgements = tuple(judge(observation.run) for observation in observations)
    return Answer(judgements, profile, observations[-1].smoke_failure, tuple(observations))
