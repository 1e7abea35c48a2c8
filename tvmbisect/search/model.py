"""The search's view: positions from 0, the good end, to `last`, the bad end.

Hypothesis h says that h is the first position with the bug. Zero says the good end has it too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Tally:
    good: int = 0
    bug: int = 0
    other: int = 0
    unbuildable: bool = False
    obstacle: str = ""
    """A key that is equal for positions that fail with the same unrelated error."""
    is_certain: bool = False
    """Whether a person gave the verdict. If so, it is trusted and not asked for again."""
    weight: float = 0
    """If the runs are measurements, the log odds that they give for the bug."""

    @property
    def decisive(self) -> int:
        return self.good + self.bug

    @property
    def runs(self) -> int:
        return self.decisive + self.other


@dataclass(frozen=True)
class Evidence:
    prior: Floats
    """For each position, the prior probability that the bug begins there."""
    tallies: Mapping[int, Tally]
    noisy: bool = False
    """Whether verdicts come from a threshold, so that each tally's weight is what counts."""

    @property
    def last(self) -> int:
        return len(self.prior) - 1


@dataclass(frozen=True)
class Costs:
    builds: Integers
    """The number of the build that each position needs. The numbers never decrease."""
    stored: frozenset[int]
    build_seconds: float
    test_seconds: float
    compiles: bool = True
    """Whether any position needs a compiler. A wheel does not, nor does a build in a store."""


@dataclass(frozen=True)
class Conclusion:
    """The outcome of a search: the bug begins after `low` and no later than `high`."""

    outcome: Literal["found", "blocked", "unclear", "good_end_has_it"]
    low: int
    high: int
    confidence: float
    rate: float
    """The share of runs that show the bug at revisions that have it."""
