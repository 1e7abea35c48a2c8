"""The input and output of the three searches of `explain`: hunks, pass and small repro."""

from collections.abc import Callable, Mapping, Sequence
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
_PRINTED = "printed"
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
    """A judge that counts only the exact failure of the whole repro at one revision as the bug."""

    judge: Judge
    line: Failure | None = None
    """The line with the case's `match`, unless it varies or is the failure's own message."""

    @classmethod
    def learned(cls, judge: Judge, runs: Sequence[Run]) -> "SameBug":
        """Learn the fingerprint, and what varies in it, from runs that show the bug."""
        if judge.metric or not runs:
            return cls(judge)
        judge = replace(judge, wordings=()).learning(runs)
        first, *others = (Failure(_PRINTED, judge(run).summary) for run in runs)
        is_steady = all(first.likeness(other) == "same" for other in others)
        is_message = judge.bug and first.message == judge.bug.summary
        return cls(judge, first if judge.match and is_steady and not is_message else None)

    def __call__(self, run: Run) -> Judgement:
        judgement = self.judge(run)
        if judgement.verdict != "bug" or not self.judge.match:
            return judgement
        seen = self.judge.failure(run), Failure(_PRINTED, judgement.summary)
        is_same = all(
            not known or (one and one.likeness(known) == "same")
            for one, known in zip(seen, (self.judge.bug, self.line), strict=True)
        )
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
    cured: Request | None
    """The bad revision with the search's cure, if that was built and passed."""
    repro: Repro
    same_bug: SameBug
    """The judge for the nearest build with the bug, whose message may not be the bad revision's."""
    same_bug_at_end: SameBug
    oracle_for: Callable[[Callable[[Run], Judgement]], Oracle]
    plan: Callable[[Request], Plan]
    history: History
    progress: Progress
    folder: str = ""
    """The prefix of the paths of the explanation's files."""
    can_fork: bool = False

    @cached_property
    def oracle(self) -> Oracle:
        return self.oracle_for(self.same_bug)

    @property
    def rate(self) -> float:
        return self.result.failure_rate or 1

    @property
    def failure(self) -> Failure | None:
        """The failure as the nearest build with the bug shows it."""
        return None if self.repro.case.needs_good_end else self.same_bug.judge.bug

    @property
    def with_bug(self) -> list[tuple[Request, SameBug]]:
        """The builds at which a reduced repro must fail, each with the judge of its failure."""
        sides = {self.nearest.buggy: self.same_bug, self.ends.buggy: self.same_bug_at_end}
        return list(sides.items())

    @property
    def clean(self) -> list[Request]:
        return list(dict.fromkeys(filter(None, [self.nearest.clean, self.ends.clean])))

    @property
    def without_bug(self) -> list[Request]:
        """The builds at which a reduced repro must pass."""
        return [*self.clean, *filter(None, [self.cured])]

    def ask_of(self, judge: Callable[[Run], Judgement], request: Request) -> Answer:
        return settle(self.oracle_for(judge), request, rate=self.rate)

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


def anywhere(failure: Failure) -> Failure:
    """Return a failure without its place in the repro, for comparing it with another script's."""
    return replace(failure, stack=(), site=None)


def instrumented(request: Request, guest: str, collect: str, **settings: Any) -> Request:
    """Return a request whose Python first runs `install(**settings)` from a file in `guest/`."""
    source = f"{(GUEST / guest).read_text()}\ninstall(AFTER_IMPORT, **{settings!r})\n"
    return replace(request, instrumentation=Instrumentation(source, (collect,)))
