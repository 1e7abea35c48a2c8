"""The sequential tests that say when a noisy number has been measured often enough.

Evidence is the natural logarithm of a likelihood ratio. Unlike a p-value, it may be looked at after
every run.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

TO_DIFFER = math.log(30)
"""The evidence at which two samples differ. Verification then tests them again, on new runs."""
TO_BE_SURE = math.log(1000)
"""The sum of `Split.evidence` at which a revision is on one side of the threshold."""

_EFFECT = 5  # the likely size of a real difference, in standard deviations
_FEWEST_DEGREES = 3  # of freedom: with fewer, a coarse clock looks like a lack of noise
_TAILS = 4  # the degrees of freedom of the t distribution that timings are taken to follow
_MOST_PER_RUN = 3.5  # any one run may be an outlier
_LEAST_PER_RUN = 0.3  # or a revision right at the threshold would be measured for ever
_LEAST_NOISE = 0.25  # of the gap: a few runs can agree by luck
_SD_PER_MAD = 1.4826


@dataclass(frozen=True)
class Split:
    """The values without and with the bug, and the standard deviation of one measurement."""

    good: float
    bad: float
    noise: float

    @classmethod
    def between(cls, good: Sequence[float], bad: Sequence[float]) -> "Split":
        return cls(median(good), median(bad), noise_in(good, bad))

    @property
    def threshold(self) -> float:
        return (self.good + self.bad) / 2

    def is_bad(self, level: float) -> bool:
        return (level > self.threshold) == (self.bad > self.good)

    def evidence(self, level: float) -> float:
        """Weigh one measurement. It is positive for the bad side, and negative for the good one."""
        gap = self.bad - self.good
        place = min(max((level - self.good) / gap, 0), 1)
        scale = _TAILS * max(self.noise / abs(gap), _LEAST_NOISE) ** 2
        ratio = (_TAILS + 1) / 2 * math.log((scale + place**2) / (scale + (1 - place) ** 2))
        size = min(max(abs(ratio), _LEAST_PER_RUN), _MOST_PER_RUN)
        return size if self.is_bad(level) else -size


def noise_in(*samples: Sequence[float]) -> float:
    """Estimate the standard deviation that the samples share, ignoring outliers."""
    centred = [(sample, median(sample)) for sample in samples if len(sample) > 1]
    distances = [abs(value - centre) for sample, centre in centred for value in sample]
    if not distances:
        return 0
    degrees = len(distances) - len(centred)
    return _SD_PER_MAD * median(distances) * math.sqrt(len(distances) / degrees)


def differ(one: Sequence[float], other: Sequence[float]) -> bool:
    return evidence_of_difference(one, other) >= TO_DIFFER


def evidence_of_difference(one: Sequence[float], other: Sequence[float]) -> float:
    """Weigh a real difference between two samples against noise alone.

    Values at the same index are paired, which cancels drift if they were measured together. Ranks
    withstand outliers, and the values themselves decide soonest. The strongest view counts.
    """
    if min(len(one), len(other)) < 2 or median(one) == median(other):
        return 0
    if min(*one, *other) > 0:  # a busy machine multiplies times
        one, other = ([math.log(value) for value in sample] for sample in (one, other))
    changes = [after - before for before, after in zip(one, other, strict=False)]
    sizes = sorted(map(abs, changes))
    signed_ranks = [math.copysign(_rank(abs(c), sizes), c) if c else 0 for c in changes]
    every = sorted([*one, *other])
    ranks = [[_rank(value, every) for value in sample] for sample in (one, other)]
    return max(_t_test(one, other), _t_test(*ranks), _t_test(changes), _t_test(signed_ranks))


def _rank(value: float, ordered: Sequence[float]) -> float:
    return (bisect_left(ordered, value) + bisect_right(ordered, value) + 1) / 2


def _t_test(*samples: Sequence[float]) -> float:
    """Return the Bayes factor of a t-test (Gönen et al., 2005). One sample is compared with 0."""
    means = list(map(fmean, samples))
    degrees = sum(len(sample) - 1 for sample in samples)
    explained = (means[0] - sum(means[1:])) ** 2 / (variance := sum(1 / len(s) for s in samples))
    if degrees < _FEWEST_DEGREES or not explained:
        return 0
    rest = sum((v - mean) ** 2 for s, mean in zip(samples, means, strict=True) for v in s)
    width = 1 + _EFFECT**2 / variance
    fit = math.log((rest + explained) / (rest + explained / width))
    return ((degrees + 1) * fit - math.log(width)) / 2
