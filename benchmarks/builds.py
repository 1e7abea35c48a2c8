"""How many builds a search needs. Usage: python -m benchmarks.builds [HISTORIES]"""

import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.rivals import GitBisect
from benchmarks.simulation import World, build_numbers, tvmbisect

COMMITS = 1400
Scenario = Callable[[random.Random], tuple[World, list[int]]]


def clean(luck: random.Random) -> tuple[World, list[int]]:
    return World(build_numbers(COMMITS, 0.4, luck), luck.randint(1, COMMITS), luck), []


def pointed_at(luck: random.Random) -> tuple[World, list[int]]:
    """Make the costly case, in which every suspect touches C++, as with a failing C++ check."""
    world, suspects = misled(luck)
    world.culprit = luck.choice(suspects)
    return world, suspects


def misled(luck: random.Random) -> tuple[World, list[int]]:
    world, _ = clean(luck)
    native = [at for at in _native(world) if at != world.culprit]
    return world, luck.sample(native, luck.randint(1, 5))


def behind_unbuildable_range(luck: random.Random) -> tuple[World, list[int]]:
    """Make 100 to 300 commits that do not build, with the culprit 1 to 5 commits after them."""
    world, _ = clean(luck)
    native = _native(world)
    length = luck.randint(40, 120)
    start = luck.randrange(len(native) - length - 10)
    world.unbuildable = range(native[start], native[start + length])
    world.culprit = native[start + length] + luck.randint(1, 5)
    return world, []


def _native(world: World) -> list[int]:
    return [int(at) + 1 for at in np.flatnonzero(np.diff(world.builds))]


def main(histories: int) -> None:
    scenarios: dict[str, tuple[Scenario, int]] = {
        "Clean": (clean, histories),
        "The failure points at 1 to 5 commits, one of them the culprit": (pointed_at, histories),
        "The failure points at 1 to 5 innocent commits": (misled, histories),
        "A long unbuildable range ends just before the culprit": (
            behind_unbuildable_range,
            histories // 10,
        ),
    }
    print("| History | Searches | git bisect run | tvmbisect | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        git_bisect = GitBisect(Path(folder), COMMITS)
        for name, (scenario, searches) in scenarios.items():
            counts = []
            for seed in range(searches):
                world, suspects = scenario(random.Random(seed))
                theirs = world.again()
                conclusion = tvmbisect(world, [suspects])
                assert conclusion and (conclusion.outcome, conclusion.high) == (
                    "found",
                    world.culprit,
                )
                git_bisect(theirs)
                counts.append((len(theirs.built), len(world.built)))
            baseline, ours = (mean(column) for column in zip(*counts, strict=True))
            print(
                f"| {name} | {searches} | {baseline:.2f} | {ours:.2f} | {ours / baseline:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
