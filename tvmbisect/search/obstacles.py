"""Estimates which revisions are likely not to build, or to fail with an unrelated error."""

from itertools import groupby, pairwise

import numpy as np

from tvmbisect.search.model import Evidence, Floats, Integers, Tally

_SHORT_RANGE = 8  # in an untestable range up to this length, every commit is tried
_SAMPLES = 3  # in a longer range, no untested gap is wider than a third of it
_ISLAND = 0.03  # the chance of a testable commit between two that fail alike
_BETWEEN_FAILURES = 0.3  # the same, between two that fail differently


def testability(evidence: Evidence, builds: Integers) -> Floats:
    """Return each position's chance of a good or bug verdict, or 0 if it is not worth testing."""
    tallies = evidence.tallies
    chance = np.ones(evidence.last + 1)
    lengths = _untestable_lengths(evidence)
    for left, right in pairwise(sorted(tallies)):
        gap = right - left
        if gap == 1 or (left not in lengths and right not in lengths):
            continue
        distance = np.arange(1, gap)
        if right not in lengths:
            chance[left + 1 : right] = _past_the_edge(distance, gap, lengths[left])
        elif left not in lengths:
            chance[left + 1 : right] = _past_the_edge(gap - distance, gap, lengths[right])
        else:
            middle_first = 4 * distance * (gap - distance) / gap**2
            odds = _inside(tallies[left], tallies[right], gap, lengths[left])
            chance[left + 1 : right] = odds * middle_first
    broken = [builds[at] for at, tally in tallies.items() if tally.unbuildable]
    chance[np.isin(builds, broken)] *= 1e-6  # almost sure to fail, and free to check last
    for at, tally in tallies.items():
        chance[at] = 1 if tally.decisive and not tally.is_certain else 0
    return chance


def _untestable_lengths(evidence: Evidence) -> dict[int, int]:
    """Return, for each untestable position, the known length of its untestable range."""
    lengths: dict[int, int] = {}
    tallies = evidence.tallies
    for is_decisive, group in groupby(sorted(tallies), lambda at: tallies[at].decisive > 0):
        if not is_decisive:
            blocked = list(group)
            lengths |= dict.fromkeys(blocked, blocked[-1] - blocked[0] + 1)
    return lengths


def _past_the_edge(distance: Integers, gap: int, length: int) -> Floats:
    """Return the chance that an untestable range ends within each distance of its edge."""
    chance: Floats = np.log1p(distance / length) / np.log1p(gap / length)
    return chance


def _inside(left: Tally, right: Tally, gap: int, length: int) -> float:
    if left.obstacle != right.obstacle:
        return _BETWEEN_FAILURES
    return _ISLAND if length <= _SHORT_RANGE or gap > length / _SAMPLES else 0
