"""Right and wrong answers on flaky bugs. Usage: python -m benchmarks.flaky [SEARCHES]"""

import random
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.rivals import GitBisect, bayesect
from benchmarks.simulation import World, build_numbers, tvmbisect

COMMITS = 256


def main(searches: int) -> None:
    claimed: list[float] = []

    def ours(world: World) -> int | None:
        conclusion = tvmbisect(world)
        if conclusion and conclusion.outcome == "found":
            claimed.append(conclusion.confidence)
            return conclusion.high
        return None

    print("| Failure rate | Tool | Right | Wrong | No answer | Builds | Test runs |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        tools: dict[str, Callable[[World], int | None]] = {
            "tvmbisect": ours,
            "git bisect run": GitBisect(Path(folder), COMMITS),
            "git-bayesect": partial(bayesect, confidence=0.95),
        }
        for rate in (0.2, 0.5, 0.9):
            for name, tool in tools.items():
                worlds = [_world(seed, rate) for seed in range(searches)]
                answers = [tool(world) for world in worlds]
                right = sum(a == w.culprit for a, w in zip(answers, worlds, strict=True))
                none = answers.count(None)
                shares = (f"{n / searches:.1%}" for n in (right, searches - right - none, none))
                builds, runs = mean(len(w.built) for w in worlds), mean(w.runs for w in worlds)
                row = [f"{rate:.0%}", name, *shares, f"{builds:.1f}", f"{runs:.0f}"]
                print(f"| {' | '.join(row)} |", flush=True)
    print(f"\nBy its own confidence, tvmbisect expected {len(claimed) - sum(claimed):.1f} wrong.")


def _world(seed: int, rate: float) -> World:
    luck = random.Random(f"{seed} {rate}")
    return World(build_numbers(COMMITS, 0.4, luck), luck.randint(1, COMMITS), luck, rate)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
