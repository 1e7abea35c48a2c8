"""The oracle that runs the repro, and judges what it did."""

from collections.abc import Callable, Sequence
from functools import cache

from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.model import Judgement, Run


class AutomaticOracle:
    def __init__(
        self, runner: Runner, judge: Callable[[Run], Judgement], good_end: Request | None
    ) -> None:
        self._runner = runner
        self._judge = cache(judge)
        self._good_end = good_end

    def width(self) -> int:
        return self._runner.width()

    def knows(self, request: Request) -> bool:
        return self._runner.has_observed(request)

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.ensure(requests, self._good_end)
        return [answer_from(self._judge, one, self._runner.known(one)) for one in requests]

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.observe(requests, self._good_end)
        return [answer_from(self._judge, one, self._runner.known(one)) for one in requests]


def answer_from(
    judge: Callable[[Run], Judgement], request: Request, observations: Sequence[Observation]
) -> Answer:
    profile = "faithful" if observations[-1].fell_back else request.profile
    judgements = tuple(judge(observation.run) for observation in observations)
    return Answer(judgements, profile, observations[-1].smoke_failure, tuple(observations))
