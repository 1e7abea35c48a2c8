"""Estimates where the bug begins, from runs that may miss it or show it falsely."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tvmbisect.search.model import Evidence, Floats, Integers


@dataclass(frozen=True)
class _Rates:
    """A prior over how often the bug shows where it is (`hit`) and where it is not (`false`)."""

    hit: Floats
    false: Floats
    log_weight: Floats

    @classmethod
    def of(cls, hits: dict[float, float], falses: dict[float, float]) -> "_Rates":
        rows = [(p, q, a * b) for p, a in hits.items() for q, b in falses.items() if q <= p / 2]
        hit, false, weight = np.array(rows).T
        return cls(hit.clip(max=1 - 1e-9), false.clip(min=1e-9), np.log(weight))


_FLAKY = (0.95, 0.9, 0.8, 0.65, 0.5, 0.35, 0.25, 0.18, 0.12, 0.07, 0.03)
_USUAL = _Rates.of(
    {1: 0.5} | dict.fromkeys(_FLAKY, 0.5 / len(_FLAKY)), {0: 0.97, 0.02: 0.02, 0.1: 0.01}
)
_STEADY = _Rates.of({1: 1}, {0: 1})
_NOISY = _Rates.of({0.9: 1}, {0.1: 1})  # these only choose what to measure next


@dataclass(frozen=True)
class Belief:
    """A probability for each hypothesis about the first position that has the bug.

    The tested positions divide the hypotheses into cells. The runs so far cannot distinguish
    between the hypotheses of one cell.
    """

    chance: Floats
    """The probability that the bug begins at each position."""
    hit: Floats
    """The expected share of runs that fail where the bug is present, under each hypothesis."""
    false: Floats
    cell_ends: Integers
    """The positions that have a good or a bug verdict. Each is the last of its cell."""

    @classmethod
    def of(cls, evidence: Evidence) -> "Belief":
        seen = {at: tally for at, tally in evidence.tallies.items() if tally.decisive}
        ends = np.array(sorted(seen))
        counts = np.array([(seen[at].bug, seen[at].good) for at in ends], dtype=float)
        certain = np.array([seen[at].is_certain for at in ends])
        rates = _STEADY if certain.all() else _NOISY if evidence.noisy else _USUAL
        is_possible = _possible_cells(counts * certain[:, None])
        counts *= ~certain[:, None]  # a person's verdict says nothing about flakiness
        if evidence.noisy:
            weights = np.array([[seen[at].weight] for at in ends])
            log_odds = np.cumsum(weights[::-1], axis=0)[::-1]
        else:
            before = np.cumsum(counts, axis=0) - counts
            log_odds = (
                before @ np.log([rates.false, 1 - rates.false])
                + (counts.sum(axis=0) - before) @ np.log([rates.hit, 1 - rates.hit])
                + rates.log_weight
            )
        log_odds[~is_possible] = -np.inf
        odds = np.exp(log_odds - log_odds.max()) + 1e-300
        by_cell = odds.sum(axis=1)
        sizes = np.diff(ends, prepend=-1)
        chance = evidence.prior * np.repeat(by_cell, sizes)
        hit, false = (np.repeat(odds @ rate / by_cell, sizes) for rate in (rates.hit, rates.false))
        return cls(chance / chance.sum(), hit, false, ends)

    @property
    def rate(self) -> float:
        return float(self.chance @ self.hit)

    def likeliest_cell(self) -> tuple[int, int, float]:
        """Return the likeliest cell's bounds and probability. The first cell starts at -1."""
        starts = np.concatenate([[-1], self.cell_ends[:-1]])
        chances = np.add.reduceat(self.chance, starts + 1)
        best = int(chances.argmax())
        return int(starts[best]), int(self.cell_ends[best]), min(float(chances[best]), 1)

    def interval(self, confidence: float) -> tuple[int, int]:
        """Return two positions between which the bug begins, with the given confidence."""
        tail = (1 - confidence) / 2
        low, high = np.searchsorted(np.cumsum(self.chance), [tail, 1 - tail])
        return max(int(low) - 1, 0), max(int(high), 1)

    def information(self, runs: int = 1) -> Floats:
        """Return the bits of information expected from testing each position `runs` times."""
        hit = 1 - (1 - self.hit) ** runs

        def expected(with_bug: Floats, without: Floats) -> Floats:
            clean = np.cumsum(self.chance * without)
            total: Floats = np.cumsum(self.chance * with_bug) + clean[-1] - clean
            return total

        noise = expected(_entropy(hit), _entropy(self.false))
        return (_entropy(expected(hit, self.false)) - noise).clip(min=1e-15)


def _possible_cells(certain: Floats) -> NDArray[np.bool_]:
    """Mark the cells that people's verdicts allow, or all of them if the verdicts conflict."""
    bug_before = np.cumsum(certain[:, 0]) - certain[:, 0]
    good_from_here = np.cumsum(certain[::-1, 1])[::-1]
    possible: NDArray[np.bool_] = (bug_before == 0) & (good_from_here == 0)
    return possible if possible.any() else ~possible


def _entropy(chance: Floats) -> Floats:
    p = chance.clip(1e-15, 1 - 1e-15)
    bits: Floats = -(p * np.log2(p) + (1 - p) * np.log2(1 - p))
    return bits
