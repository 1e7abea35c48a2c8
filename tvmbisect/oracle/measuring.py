"""Measures two revisions in turn, until a sequential test says whether they differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from tvmbisect.events import Measured, Progress
from tvmbisect.history.model import short
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.verdict.metric import Metric, corrected
from tvmbisect.verdict.sequential import TO_DIFFER, evidence_of_difference, noise_in

_TO_VERIFY, _MOST_ROUNDS_TO_VERIFY = math.log(300), 40
_EXPECTED_AGAIN = 0.8  # of a difference: runs that ended a sequential test tend to overstate it
_FEWEST_TO_GIVE_UP = 4
_ERRORS_TO_DETECT = 3.5  # the standard errors that `TO_DIFFER` comes to with many runs
_MARGIN = 1.5


@dataclass(frozen=True)
class Difference:
    """The measurements of two revisions, corrected for the machine's speed."""

    one: list[float]
    other: list[float]
    is_real: bool

    @property
    def size(self) -> float:
        """The change from the first revision to the second, or 0 if noise explains it."""
        return median(self.other) - median(self.one) if self.is_real else 0


@dataclass(frozen=True)
class Measurer:
    oracle: Oracle
    metric: Metric
    progress: Progress

    def compare(self, one: Request, other: Request, most: int, least: float = 0) -> Difference:
        """Measure until the two differ, a difference of `least` is unlikely, or `most` rounds.

        If `one` is the control of `other`, it needs no runs of its own.
        """
        is_control = one == replace(other, revision=other.control or "", backports=())
        while True:
            answers = self.oracle.ask([one, other])
            levels = [answer.levels for answer in answers]
            if not all(levels):
                return Difference(levels[0], levels[1], is_real=False)
            samples, running = levels, dict(zip((one, other), answers, strict=True))
            if is_control:
                samples, running = _beside_controls(*answers), {other: answers[1]}
                levels = [[self.metric.baseline or 0], levels[1]]
            evidence = evidence_of_difference(*samples)
            rounds = min(len(answer.judgements) for answer in running.values())
            is_real = evidence >= TO_DIFFER
            measured = [answer.levels for answer in running.values()]
            seen = median(levels[1]) - median(levels[0])
            if is_real or rounds >= most or _is_hopeless(measured, seen, most, least):
                return Difference(levels[0], levels[1], is_real)
            behind = [r for r, answer in running.items() if len(answer.judgements) == rounds]
            left = _rounds_left(evidence / TO_DIFFER, rounds, most)
            self.progress.send(_measured([one, other], running, left))
            self.oracle.ask_again(behind)


def rounds_to_verify_slowdown(
    oracle: Oracle, good: Request, bad: Request, purpose: str, progress: Progress
) -> int:
    """Run two revisions in turn. Return how many rounds showed the expected difference, or else 0.

    This is Wald's sequential test. Each revision is the other's control, so there is no third run.
    """
    pair = [replace(request, control=None) for request in (good, bad)]
    answers = oracle.ask(pair, purpose)
    while True:
        rounds = min(len(answer.judgements) for answer in answers)
        if not (split := answers[0].deciding.split or answers[1].deciding.split):
            return 0
        split = replace(split, bad=split.good + _EXPECTED_AGAIN * (split.bad - split.good))
        values = [[judgement.value for judgement in answer.judgements] for answer in answers]
        evidence = sum(
            split.evidence(corrected(after, before, split.good))
            for before, after in zip(*values, strict=False)
            if before is not None and after is not None
        )
        if abs(evidence) >= _TO_VERIFY or rounds >= _MOST_ROUNDS_TO_VERIFY:
            return rounds if evidence >= _TO_VERIFY / 2 else 0
        left = _rounds_left(abs(evidence) / _TO_VERIFY, rounds, _MOST_ROUNDS_TO_VERIFY)
        progress.send(_measured(pair, dict(zip(pair, answers, strict=True)), left))
        answers = oracle.ask_again(pair, purpose)


def _beside_controls(control: Answer, other: Answer) -> list[list[float]]:
    """Return the values of the control and of the other revision, those that are pairs first."""
    pairs = [j for j in other.judgements if j.value is not None and j.control is not None]
    unpaired = (judgement.value for judgement in control.judgements)
    samples = [*(j.control for j in pairs), *unpaired], [j.value for j in pairs]
    return [[value for value in sample if value is not None] for sample in samples]


def _is_hopeless(measured: Sequence[Sequence[float]], seen: float, most: int, least: float) -> bool:
    """Tell whether a difference is likely too small to matter, or to show within `most` rounds."""
    if min(map(len, measured)) < _FEWEST_TO_GIVE_UP:
        return False
    noise = noise_in(*measured)
    error = noise * math.sqrt(sum(1 / len(sample) for sample in measured))
    detectable = _ERRORS_TO_DETECT * noise * math.sqrt(len(measured) / most)
    return abs(seen) + _MARGIN * error <= max(_MARGIN * least, detectable)


def _rounds_left(done: float, rounds: int, most: int) -> int:
    """Extrapolate from the fraction of the needed evidence that there is so far."""
    needed = rounds / done if done > 0 else 2 * rounds
    return max(min(math.ceil(needed), most) - rounds, 1)


def _measured(pair: Sequence[Request], running: dict[Request, Answer], left: int) -> Measured:
    seconds = sum(
        fmean([seen.run.seconds for seen in answer.observations] or [0]) * (1 + bool(r.control))
        for r, answer in running.items()
    )
    rounds = min(len(answer.judgements) for answer in running.values())
    return Measured(short(pair[0].subject), short(pair[1].subject), rounds, left, left * seconds)
