"""The input and output of the three searches of `explain`: hunks, pass and small repro."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tvmbisect.build.plan import Plan
from tvmbisect.events import Progress
from tvmbisect.history.model import Step
from tvmbisect.history.protocol import History
from tvmbisect.oracle.protocol import Answer, Oracle, settle
from tvmbisect.probe.model import Instrumentation, Request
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
    """A part of the explanation as far as it has been found, and the files that it names."""

    part: Hunks | Pass | SmallRepro
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Sides:
    """A build with the bug, and one without it if any is known."""

    buggy: Request
    clean: Request | None


@dataclass(frozen=True)
class SameBug:
    """A judge that counts only these exact failures as the bug, and no rewording of them."""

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
    """The culprit and its parent, or None if the search found no culprit."""
    nearest: Sides
    """The builds of the culprit and its parent, or else of the good and bad revisions."""
    ends: Sides
    repro: Repro
    same_bug: SameBug
    oracle_for: Callable[[SameBug], Oracle]
    plan: Callable[[Request], Plan]
    history: History
    progress: Progress
    folder: str = ""
    """The prefix of the paths of the explanation's files."""

    @cached_property
    def oracle(self) -> Oracle:
        return self.oracle_for(self.same_bug)

    @property
    def rate(self) -> float:
        return self.result.failure_rate or 1

    @property
    def failure(self) -> Failure | None:
        """The failure as the nearest build with the bug shows it."""
        return next(iter(self.same_bug.failures), None)

    def ask(self, request: Request) -> Answer:
        return settle(self.oracle, request, rate=self.rate)

    def keeps_giving(self, verdict: Verdict, request: Request) -> bool:
        answer = self.ask(request)
        while answer.verdict == verdict == "good" and len(answer.judgements) < _REPEATS:
            [answer] = self.oracle.ask_again([request])
        return answer.verdict == verdict

    def require_a_failing_run(self) -> None:
        if self.same_bug.judge.metric:
            raise CannotApply("The bug is a slowdown, and changing the run would alter the timing.")
        if self.same_bug.judge.in_build:
            raise CannotApply("The bug is a failure to build, so no repro runs.")


def instrumented(request: Request, guest: str, collect: str, **settings: Any) -> Request:
    """Return a request whose Python first runs `install(**settings)` from a file in `guest/`."""
    source = f"{(GUEST / guest).read_text()}\ninstall(AFTER_IMPORT, **{settings!r})\n"
    return replace(request, instrumentation=Instrumentation(source, (collect,)))
