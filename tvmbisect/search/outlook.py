"""A rough forecast of the work that is left."""

import math

from tvmbisect.search.model import Costs

_CONFIRMING_RUNS = 5


def expected_work(costs: Costs, low: int, high: int, rate: float = 1) -> tuple[float, float]:
    """The builds and the runs that a search between two positions should take."""
    needed = range(int(costs.builds[low]), int(costs.builds[high]) + 1)
    stored = sum(build in costs.stored for build in needed)
    # Stored builds cut the range for free; the rest is bisected within one of the pieces.
    builds = math.log2(1 + (len(needed) - stored) / max(stored - 1, 1))
    return builds, (math.log2(max(high - low, 1)) + _CONFIRMING_RUNS) / rate
