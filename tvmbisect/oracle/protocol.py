"""The one question that every search asks: what is the verdict on this request?"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tvmbisect.probe.model import Observation, Request
from tvmbisect.search.decide import CONFIDENCE
from tvmbisect.search.model import Tally
from tvmbisect.spec.case import Profile
from tvmbisect.verdict.failure import gist
from tvmbisect.verdict.metric import FEWEST_SAMPLES
from tvmbisect.verdict.model import Judgement, Verdict

_MOST_UNDECIDED = 20  # in a row


@dataclass(frozen=True)
class Answer:
    """The judgements on all the runs of one request."""

    judgements: tuple[Judgement, ...]
    profile: Profile = "fast"
    """The one that it was really built with."""
    smoke_failure: str = ""
    observations: tuple[Observation, ...] = field(default=(), compare=False, repr=False)
    """One for each judgement, where a run was made."""

    @property
    def observation(self) -> Observation:
        """The one that the deciding judgement is of."""
        return self.observations[self.judgements.index(self.deciding)]

    @property
    def is_by_person(self) -> bool:
        return self.judgements[0].by_person

    @property
    def is_measured(self) -> bool:
        """Whether its verdicts come from a number, which noise can push either way."""
        return any(judgement.value is not None for judgement in self.judgements)

    @property
    def deciding(self) -> Judgement:
        """The judgement that speaks for all. A bug that showed once is there, unless measured."""
        votes = Counter(judgement.verdict for judgement in self._counted)
        is_outvoted = self.is_measured and votes["bug"] < votes["good"]
        order = [*(["good", "bug"] if is_outvoted else ["bug", "good"]), "other", "unbuildable"]
        verdict = min(votes, key=order.index)
        alike = [judgement for judgement in self._counted if judgement.verdict == verdict]
        return sorted(alike, key=lambda j: j.level or 0)[len(alike) // 2 if self.levels else 0]

    @property
    def verdict(self) -> Verdict:
        return self.deciding.verdict

    @property
    def has_stalled(self) -> bool:
        """It used to pass or show the bug, and now does neither. Its code is the same as ever."""
        decided = [judgement.verdict in ("good", "bug") for judgement in self._counted]
        return any(decided) and not any(decided[-_MOST_UNDECIDED:])

    @property
    def levels(self) -> list[float]:
        return [judgement.level for judgement in self.judgements if judgement.level is not None]

    def tally(self) -> Tally:
        votes = Counter(judgement.verdict for judgement in self._counted)
        obstacle = " ".join(gist(self.deciding.summary))
        runs = votes["good"], votes["bug"], votes["other"]
        return Tally(*runs, votes["unbuildable"] > 0, obstacle, self.is_by_person)

    @property
    def _counted(self) -> Sequence[Judgement]:
        """Passes say nothing of a commit that may have a flaky bug in other words."""
        unmatched = [j for j in self.judgements if j.reworded and j.verdict == "other"]
        if not unmatched:
            return self.judgements
        return [unmatched[0] if j.verdict == "good" else j for j in self.judgements]


class Oracle(Protocol):
    """`purpose` says why a question is asked, where that is not the search itself."""

    def width(self) -> int:
        """How many questions can be worked on at once."""

    def knows(self, request: Request) -> bool:
        """Whether `ask` would answer from memory. It must be quick, and may wrongly say no."""

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        """Recalled where possible, else found out."""

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        """With one more run of each."""


def settle(oracle: Oracle, request: Request, purpose: str = "", rate: float = 1) -> Answer:
    """From so many runs that neither noise nor a bug that shows at `rate` can have made it."""
    [answer] = oracle.ask([request], purpose)
    while _is_in_doubt(answer, rate):
        [answer] = oracle.ask_again([request], purpose)
    return answer


def _is_in_doubt(answer: Answer, rate: float) -> bool:
    tally = answer.tally()
    if answer.is_by_person:
        return False
    if answer.is_measured:
        return tally.decisive > 0 and tally.runs < FEWEST_SAMPLES
    return tally.good > 0 and not tally.bug and tally.runs < runs_to_rule_out(rate)


def runs_to_rule_out(rate: float) -> int:
    """How many passes it takes to be sure that a bug which shows at `rate` is absent."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(max(1 - rate, 1e-9)))
