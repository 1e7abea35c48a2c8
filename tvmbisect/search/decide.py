"""Chooses what to test next, concludes a search, and forecasts the work that is left."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from tvmbisect.search.belief import Belief
from tvmbisect.search.model import Conclusion, Costs, Evidence, Floats
from tvmbisect.search.obstacles import testability

T = TypeVar("T")
CONFIDENCE = 0.999
MOST_RUNS = 2000
_STEADY_RATE = 0.8
_NEARBY_BUILDS = 6  # a build this near a stored one shares much of its ccache
_NEARBY_SAVING = 0.3

_CONFIRMING_RUNS = 5


def decide(evidence: Evidence, costs: Costs, width: int = 1) -> Conclusion | list[int]:
    """Conclude, or return up to `width` positions to test at once, for most information a second.

    Both ends must already have a good or a bug verdict.
    """
    belief = Belief.of(evidence)
    testable = testability(evidence, costs.builds)
    low, high, confidence = belief.likeliest_cell()
    if confidence >= CONFIDENCE:
        if not testable[low + 1 : high].any():
            return _second_chances(evidence, low, high) or _conclude(evidence, belief)
        testable[: low + 1] = testable[high:] = 0
    if sum(tally.runs for tally in evidence.tallies.values()) >= MOST_RUNS:
        return Conclusion("unclear", *belief.interval(CONFIDENCE), CONFIDENCE, belief.rate)
    best = int((_bits_per_second(belief, costs) * testable).argmax())
    is_retrying_flaky = best in evidence.tallies and belief.rate < _STEADY_RATE
    if width == 1 or is_retrying_flaky:
        return [best] * width
    return _split(evidence, belief, testable, width) or [best] * width


def _conclude(evidence: Evidence, belief: Belief) -> Conclusion:
    low, high, confidence = belief.likeliest_cell()
    if low < 0:
        return Conclusion("good_end_has_it", 0, 0, confidence, belief.rate)
    before, after = evidence.tallies[low], evidence.tallies[high]
    # However sure the model is, the culprit itself must fail more often than its parent.
    if after.bug / after.decisive <= before.bug / before.decisive:
        return Conclusion("unclear", 0, evidence.last, confidence, belief.rate)
    return Conclusion("found" if high == low + 1 else "blocked", low, high, confidence, belief.rate)


def _second_chances(evidence: Evidence, low: int, high: int) -> list[int]:
    """Pick an edge of an untestable range to run again, in case its failure was a one-off."""
    edges = [(at, evidence.tallies.get(at)) for at in {low + 1, high - 1} if low < at < high]
    return sorted(at for at, t in edges if t and t.other == 1 and not t.is_certain)[:1]


def _bits_per_second(belief: Belief, costs: Costs) -> Floats:
    stored = np.array([-math.inf, *sorted(costs.stored), math.inf])
    above = np.searchsorted(stored, costs.builds)
    distance = np.minimum(stored[above] - costs.builds, costs.builds - stored[above - 1])
    building = costs.build_seconds * (1 - _NEARBY_SAVING * np.exp(-distance / _NEARBY_BUILDS))
    # A build is worth all the runs that it makes possible, and a flaky bug needs several.
    runs = math.ceil(3 / belief.rate) if belief.rate < _STEADY_RATE else 1
    once = belief.information()
    repeatedly = belief.information(runs) if runs > 1 else once
    return np.where(
        distance == 0,
        once / costs.test_seconds,
        repeatedly / (building + runs * costs.test_seconds),
    )


def _split(evidence: Evidence, belief: Belief, testable: Floats, width: int) -> list[int]:
    """Pick untested positions that cut what is left into `width + 1` equally likely parts."""
    weight = np.cumsum(belief.chance * testable.clip(min=1e-9))
    cuts = np.searchsorted(weight, weight[-1] * np.arange(1, width + 1) / (width + 1))
    # A likely culprit needs its parent run as well.
    nearby = [int(at) for at in [*cuts, *(cuts - 1)] if at > 0 and testable[at]]
    return [at for at in dict.fromkeys(nearby) if at not in evidence.tallies][:width]


def expected_work(costs: Costs, low: int, high: int, rate: float = 1) -> tuple[float, float]:
    """Estimate the builds and the runs that a search between two positions will take."""
    needed = range(int(costs.builds[low]), int(costs.builds[high]) + 1)
    stored = sum(build in costs.stored for build in needed)
    # Stored builds cut the range for free; the rest is bisected within one of the pieces.
    builds = math.log2(1 + (len(needed) - stored) / max(stored - 1, 1))
    return builds, (math.log2(max(high - low, 1)) + _CONFIRMING_RUNS) / rate


def outward(older: Sequence[T], newer: Sequence[T]) -> list[T]:
    """Order the revisions in which to seek a good one. Each side must be given nearest first.

    Doubling steps into the past come first, then into the future, then all that those skipped.
    """
    return list(dict.fromkeys([*strides(older), *strides(newer), *older, *newer]))


def strides(side: Sequence[T]) -> list[T]:
    """Pick the first, second, fourth, eighth and so on of a list, and its last item."""
    return [*(side[2**power - 1] for power in range(len(side[1:]).bit_length())), *side[-1:]]
