"""The interface through which a search gets the verdict on a request."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tvmbisect.probe.model import AS_WRITTEN, Observation, Port, Request
from tvmbisect.search.decide import CONFIDENCE
from tvmbisect.search.model import Tally
from tvmbisect.spec.case import Profile
from tvmbisect.verdict.failure import evidence, gist
from tvmbisect.verdict.model import Judgement, Verdict
from tvmbisect.verdict.sequential import TO_BE_SURE

UNSEEN_RATE = 0.5
"""The rate that is assumed for a bug that seemed reliable, and then does not show."""
_MOST_UNDECIDED = 20  # in a row
_MOST_MEASUREMENTS = 15
_SMALL_NUMBER = re.compile(r"-?\d{1,4}")


@dataclass(frozen=True)
class Answer:
    """The judgements on all the runs of one request."""

    judgements: tuple[Judgement, ...]
    profile: Profile = "fast"
    """The profile that was really used, which differs from the request's after a fallback."""
    smoke_failure: str = ""
    observations: tuple[Observation, ...] = field(default=(), compare=False, repr=False)
    """The run behind each judgement. A person's verdict has none."""
    is_cut_off: bool = False
    """True if a run was stopped early and none had the full timeout, so it may only be slow."""

    @property
    def observation(self) -> Observation:
        return self.observations[self.judgements.index(self.deciding)]

    @property
    def port(self) -> Port:
        """The form in which the repro ran, which is the same in all of a request's runs."""
        return self.observations[-1].port if self.observations else AS_WRITTEN

    @property
    def is_by_person(self) -> bool:
        return self.judgements[0].by_person

    @property
    def is_measured(self) -> bool:
        """True if the verdicts come from a metric, which noise can push either way."""
        return any(judgement.value is not None for judgement in self.judgements)

    @property
    def deciding(self) -> Judgement:
        """Pick the judgement that decides: any that shows the bug, or for a metric the likelier."""
        votes = Counter(judgement.verdict for judgement in self._counted)
        order = [*(["good", "bug"] if self.weight < 0 else ["bug", "good"]), "other", "unbuildable"]
        verdict = min(votes, key=order.index)
        alike = [judgement for judgement in self._counted if judgement.verdict == verdict]
        return sorted(alike, key=lambda j: j.level or 0)[len(alike) // 2 if self.levels else 0]

    @property
    def verdict(self) -> Verdict:
        return self.deciding.verdict

    @property
    def has_stalled(self) -> bool:
        """True if the revision once passed or showed the bug, and now keeps doing neither."""
        decided = [judgement.verdict in ("good", "bug") for judgement in self._counted]
        return any(decided) and not any(decided[-_MOST_UNDECIDED:])

    @property
    def levels(self) -> list[float]:
        return [judgement.level for judgement in self.judgements if judgement.level is not None]

    @property
    def weight(self) -> float:
        """The measurements' evidence for the bad side of the threshold, as log odds."""
        return sum(j.split.evidence(j.level or 0) for j in self.judgements if j.split)

    @property
    def is_measured_enough(self) -> bool:
        return abs(self.weight) >= TO_BE_SURE or len(self.judgements) >= _MOST_MEASUREMENTS

    def tally(self) -> Tally:
        votes = Counter(judgement.verdict for judgement in self._counted)
        obstacle = _obstacle(self.deciding)
        runs = votes["good"], votes["bug"], votes["other"]
        return Tally(*runs, votes["unbuildable"] > 0, obstacle, self.is_by_person, self.weight)

    @property
    def _counted(self) -> Sequence[Judgement]:
        """Discount the passes of a commit that may have a flaky bug with another message."""
        unmatched = [j for j in self.judgements if j.reworded and j.verdict == "other"]
        if not unmatched:
            return self.judgements
        return [unmatched[0] if j.verdict == "good" else j for j in self.judgements]


def _obstacle(judgement: Judgement) -> str:
    """Identify a failure by its words and its small whole numbers, such as shapes.

    Other values may change in every run, and an unrelated failure is not repeated to find out.
    """
    is_noisy = judgement.reworded and judgement.reworded.noise.details
    values = [] if is_noisy else filter(_SMALL_NUMBER.fullmatch, evidence(judgement.summary))
    return " ".join([*gist(judgement.summary), *values])


class Oracle(Protocol):
    """Gives verdicts. `purpose` says why a run is needed, unless it is for the search itself."""

    def width(self, like: Request, *, compiling: bool = False) -> int:
        """Return how many requests like this one can be run, or built and run, at once."""

    def knows(self, request: Request) -> bool:
        """Return True if `ask` needs no new run. This must be quick, and may wrongly say no."""

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        """Answer each request, from stored runs if there are any."""

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        """Answer each request after running it once more."""


def settle(oracle: Oracle, request: Request, purpose: str = "", rate: float = 1) -> Answer:
    """Repeat a request until its verdict is not due to noise, or to a bug that shows at `rate`."""
    [answer] = oracle.ask([request], purpose)
    while _is_in_doubt(answer, rate):
        left = 1 if answer.is_measured else runs_to_rule_out(rate) - answer.tally().runs
        answer = repeat(oracle, request, left, purpose)
    return answer


def repeat(oracle: Oracle, request: Request, most: int, purpose: str = "") -> Answer:
    """Run a request again, as many times as can be run at once, up to `most`."""
    times = min(most, oracle.width(request))
    return oracle.ask_again([request] * times, purpose)[-1]


def _is_in_doubt(answer: Answer, rate: float) -> bool:
    tally = answer.tally()
    if answer.is_by_person:
        return False
    if answer.is_measured:
        return tally.decisive > 0 and not answer.is_measured_enough
    return tally.good > 0 and not tally.bug and tally.runs < runs_to_rule_out(rate)


def runs_to_rule_out(rate: float) -> int:
    """Return how many passes show that a bug which appears at `rate` is absent."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(max(1 - rate, 1e-9)))
