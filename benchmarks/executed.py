"""What a record of the executed code saves, beside the first release's search on the same
synthetic histories. Usage: python -m benchmarks.executed [HISTORIES]
"""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks import builds
from benchmarks.simulation import World, tvmbisect
from tvmbisect.executed.relevance import EXECUTED, UNSEEN
from tvmbisect.search.model import Integers

RELEASE = "4fe81af"
_SEARCH_BY_RELEASE = """
import json, random, sys, numpy
from benchmarks.simulation import World, tvmbisect
for numbers, culprit, suspects in json.load(sys.stdin):
    world = World(numpy.array(numbers), culprit, random.Random(0))
    assert tvmbisect(world, [suspects]).high == culprit
    print(len(world.built))
"""


@dataclass(frozen=True)
class Recorded:
    world: World
    relevance: list[float]
    drawn_from: list[int]
    """The positions among which the culprit was drawn."""
    suspects: list[int] = field(default_factory=list)

    def builds_needed(self) -> int:
        """The ends count. Raises if the answer is wrong."""
        world = self.world.again()
        conclusion = tvmbisect(world, [self.suspects], relevance=self.relevance)
        assert conclusion and (conclusion.outcome, conclusion.high) == ("found", world.culprit)
        return len(world.built)


def recorded(
    luck: random.Random, share: float = 1 / 5, unseen: float = 0, culprit_is: float = EXECUTED
) -> Recorded:
    """A history of `builds.clean`, in which any commit is as likely as another to be executed."""
    world, _ = builds.clean(luck)
    relevance = [EXECUTED] * round(share * world.last) + [UNSEEN] * round(unseen * world.last)
    relevance += [0] * (world.last - len(relevance))
    luck.shuffle(relevance)
    alike = [at for at, one in enumerate(relevance, 1) if one == culprit_is]
    world.culprit = luck.choice(alike)
    return Recorded(world, relevance, alike)


def with_suspects(luck: random.Random, are_right: bool) -> Recorded:
    """As in `builds`, the failure points at 1 to 5 commits that touch C++."""
    plain = recorded(luck)
    world = plain.world
    native = [at for at in plain.drawn_from if world.builds[at] != world.builds[at - 1]]
    suspects = luck.sample([at for at in native if at != world.culprit], luck.randint(1, 5))
    if are_right:
        world.culprit = luck.choice(suspects)
    return Recorded(world, plain.relevance, suspects if are_right else plain.drawn_from, suspects)


def fewest_builds(numbers: Integers, candidates: Sequence[int]) -> float:
    """The mean that no search can beat, even one that knows the culprit to be a candidate.

    A build tells whether the culprit is before it, among its own commits, or after it. So the best
    search is the optimal binary search tree, with builds as keys and commits that change C++ as the
    gaps between them.
    """
    at, last = np.array(candidates), int(numbers[-1])
    is_gap = numbers[at] != numbers[at - 1]
    gaps, keys = (np.bincount(numbers[at[one]], minlength=last + 1) for one in (is_gap, ~is_gap))
    up_to = np.cumsum(gaps + keys)
    cost = np.zeros((last + 1, last + 1))  # of the search between two builds that are at hand
    for width in range(2, last + 1):
        low = np.arange(last + 1 - width)
        high, middles = low + width, low[:, None] + np.arange(1, width)
        rest = (cost[low[:, None], middles] + cost[middles, high[:, None]]).min(axis=1)
        cost[low, high] = up_to[high] - keys[high] - up_to[low] + rest
    return 2 + float(cost[0, last]) / len(candidates)


def builds_needed_by_release(source: Path, histories: Sequence[Recorded]) -> list[int]:
    worlds = [(h.world.builds.tolist(), h.world.culprit, h.suspects) for h in histories]
    command = [sys.executable, "-c", _SEARCH_BY_RELEASE]  # its folder comes first in sys.path
    said = subprocess.check_output(command, cwd=source, input=json.dumps(worlds), text=True)
    return list(map(int, said.split()))


SCENARIOS: dict[str, Callable[[random.Random], Recorded]] = {
    "A fifth is executed, with the culprit": recorded,
    "A fifth is executed, but not the culprit": partial(recorded, culprit_is=0),
    "A fifth is executed, with the culprit, and a fifth is unseen": partial(recorded, unseen=1 / 5),
    "A fifth is executed, and the culprit is in an unseen fifth": partial(
        recorded, unseen=1 / 5, culprit_is=UNSEEN
    ),
    "A twentieth is executed, with the culprit": partial(recorded, share=1 / 20),
    "A twentieth is executed, but not the culprit": partial(recorded, share=1 / 20, culprit_is=0),
    "A fifth, and the failure points at the culprit": partial(with_suspects, are_right=True),
    "A fifth, and the failure points at innocent commits": partial(with_suspects, are_right=False),
}


def main(searches: int) -> None:
    print(f"| History | {RELEASE} | Now | Ratio | Fewest possible |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(
            ["git", "archive", RELEASE], cwd=Path(__file__).parents[1]
        )
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for name, scenario in SCENARIOS.items():
            histories = [scenario(random.Random(seed)) for seed in range(searches)]
            theirs = mean(builds_needed_by_release(Path(release), histories))
            ours = mean(history.builds_needed() for history in histories)
            # It hardly varies from one history to the next, and takes long.
            best = mean(fewest_builds(h.world.builds, h.drawn_from) for h in histories[::10])
            row = [theirs, ours, ours / theirs, best]
            print(f"| {name} | {' | '.join(f'{one:.2f}' for one in row)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
