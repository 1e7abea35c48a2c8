"""What the three searches of an explanation are given, and what they give back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tvmbisect.events import Progress
from tvmbisect.history.model import Step
from tvmbisect.history.protocol import History
from tvmbisect.oracle.protocol import Answer, Oracle, settle
from tvmbisect.probe.model import Instrumentation, Plan, Request
from tvmbisect.probe.repro import Repro
from tvmbisect.results.explanation import Hunks, Pass, SmallRepro
from tvmbisect.results.result import Result
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Judgement, Run, Verdict

GUEST = Path(__file__).parent / "guest"
_REPEATS = 3  # a wrong result may come out right by luck, as with uninitialised memory


class CannotApply(Exception):
    """A part of the explanation has nothing to show, for the reason given."""


@dataclass(frozen=True)
class Found:
    """A part of the explanation as it stands, and the files that it names."""

    part: Hunks | Pass | SmallRepro
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Sides:
    """A build with the bug, and one without it if any is known."""

    buggy: Request
    clean: Request | None


@dataclass(frozen=True)
class SameBug:
    """A judge that takes only these very failures for the bug. An altered run has no rewordings."""

    judge: Judge
    failures: tuple[Failure, ...]

    def __call__(self, run: Run) -> Judgement:
        judgement = self.judge(run)
        if judgement.verdict != "bug" or not self.failures:
            return judgement
        failure, alike = self.judge.failure(run), {"same"}
        if self.judge.wording_varies:
            alike.add("reworded")
        is_same = failure and any(failure.likeness(known) in alike for known in self.failures)
        return Judgement("bug" if is_same else "other", judgement.summary)


@dataclass(frozen=True)
class Subject:
    """A finished search, and the means to ask more about its bug."""

    result: Result
    step: Step | None
    """None unless there is a culprit."""
    nearest: Sides
    """The culprit and its parent, or else the ends."""
    ends: Sides
    repro: Repro
    same_bug: SameBug
    oracle_for: Callable[[SameBug], Oracle]
    plan: Callable[[Request], Plan]
    history: History
    progress: Progress
    folder: str = ""
    """What the paths of its files begin with."""

    @cached_property
    def oracle(self) -> Oracle:
        return self.oracle_for(self.same_bug)

    @property
    def rate(self) -> float:
        return self.result.failure_rate or 1

    @property
    def failure(self) -> Failure | None:
        """As the nearest build with the bug shows it."""
        return next(iter(self.same_bug.failures), None)

    def shown(self, content: bytes) -> str:
        return content.decode(errors="replace")

    def ask(self, request: Request) -> Answer:
        return settle(self.oracle, request, rate=self.rate)

    def keeps_giving(self, verdict: Verdict, request: Request) -> bool:
        answer = self.ask(request)
        while answer.verdict == verdict == "good" and len(answer.judgements) < _REPEATS:
            [answer] = self.oracle.ask_again([request])
        return answer.verdict == verdict

    def require_a_failing_run(self) -> None:
        if self.same_bug.judge.metric:
            raise CannotApply("The bug is a measurement, which any change to the run would move.")
        if self.same_bug.judge.in_build:
            raise CannotApply("The bug is a failure to build, so no repro runs.")


def instrumented(request: Request, guest: str, collect: str, **settings: Any) -> Request:
    """With a file of `guest/`, whose `install` is called with the settings."""
    source = f"{(GUEST / guest).read_text()}\ninstall(AFTER_IMPORT, **{settings!r})\n"
    return replace(request, instrumentation=Instrumentation(source, (collect,)))
