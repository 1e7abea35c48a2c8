"""A synthetic history in memory, and tvmbisect's real search run against it."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tvmbisect.search.decide import decide
from tvmbisect.search.model import Conclusion, Costs, Evidence, Integers, Tally
from tvmbisect.search.prior import prior
from tvmbisect.spec.case import Case
from tvmbisect.verdict.model import Verdict

BUILD_SECONDS, TEST_SECONDS = 300, 5


@dataclass
class World:
    """A simulated history, in which position 0 is good and the bug begins at `culprit`."""

    builds: Integers
    culprit: int
    luck: random.Random
    rate: float = 1
    unbuildable: Collection[int] = ()
    other: Collection[int] = ()
    built: set[int] = field(default_factory=set)
    runs: int = 0

    @property
    def last(self) -> int:
        return len(self.builds) - 1

    def again(self) -> "World":
        """Return a copy for another tool, in which nothing has been built or run yet."""
        return replace(self, built=set(), runs=0)

    def probe(self, at: int) -> Verdict:
        self.built.add(int(self.builds[at]))
        if at in self.unbuildable:
            return "unbuildable"
        self.runs += 1
        if at in self.other:
            return "other"
        return "bug" if at >= self.culprit and self.luck.random() < self.rate else "good"


def build_numbers(last: int, native_share: float, luck: random.Random) -> Integers:
    return np.cumsum([0, *(luck.random() < native_share for _ in range(last))])


def tvmbisect(
    world: World,
    suspects: Sequence[Collection[int]] = (),
    width: int = 1,
) -> Conclusion | None:
    """None if the bad end never showed the bug."""
    tallies: dict[int, Tally] = {}

    def probe(at: int) -> None:
        verdict, tally = world.probe(at), tallies.get(at, Tally())
        tallies[at] = Tally(
            tally.good + (verdict == "good"),
            tally.bug + (verdict == "bug"),
            tally.other + (verdict == "other"),
            verdict == "unbuildable",
            verdict,
        )

    probe(0)
    for _ in range(Case.model_fields["tries"].default):
        probe(world.last)
        if tallies[world.last].bug:
            break
    else:
        return None
    evidence = Evidence(prior(world.last, suspects), tallies)
    while True:
        costs = Costs(world.builds, frozenset(world.built), BUILD_SECONDS, TEST_SECONDS)
        decision = decide(evidence, costs, width)
        if isinstance(decision, Conclusion):
            return decision
        for at in decision:
            probe(at)
