"""Builds for 20 tests that 5 of 1,400 synthetic commits broke, beside `git bisect` for each test.

Usage: python -m benchmarks.suite_builds [SEED...]
"""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.rivals import GitBisect
from benchmarks.simulation import World, build_numbers
from tests.support.toy import Toy

COMMITS, CULPRITS, TESTS = 1400, 5, 20


def measure(folder: Path, seed: int) -> tuple[int, int, int]:
    """Return the builds of 20 runs of git, those of them that are distinct, and tvmbisect's."""
    luck, toy = random.Random(seed), Toy(folder)
    builds = build_numbers(COMMITS, 0.4, luck)
    native = [at for at in range(1, COMMITS + 1) if builds[at] != builds[at - 1]]
    culprits = luck.sample(native, CULPRITS)
    changes = [
        {"src/serial.txt": str(build), "docs/page": str(at)} for at, build in enumerate(builds)
    ]
    for number, at in enumerate(culprits):
        changes[0] |= {"src/core.py": "", f"src/op{number}.py": "VALUE = 1\n"}
        changes[at] |= {f"src/op{number}.py": "VALUE = 2\n"}
    commits = toy.repo.commits(changes)
    # The tests fail in their own code, so that no hint shortens the search.
    test = "def test_{0}():\n    import op{1}\n    assert op{1}.VALUE == 1\n".format
    toy.write("test_ops.py", "".join(test(n, n % CULPRITS) for n in range(TESTS)))
    results = toy.cli.run("test_ops.py", "--good", commits[0], "--bad", commits[-1]).results
    found = {result["culprit"]: sorted(result["tests"]) for result in results}
    assert found == {
        commits[at]: sorted(f"test_ops.py::test_{n}" for n in range(number, TESTS, CULPRITS))
        for number, at in enumerate(culprits)
    }
    (folder / "git").mkdir()
    git_bisect = GitBisect(folder / "git", COMMITS)
    worlds = [World(builds, culprits[n % CULPRITS], luck) for n in range(TESTS)]
    assert all(git_bisect(world) == world.culprit for world in worlds)
    each = [world.built for world in worlds]
    return sum(map(len, each)), len(set().union(*each)), toy.builds


def main(seeds: list[int]) -> None:
    print("| Seed | 20 runs of git bisect | Distinct among them | tvmbisect | Ratio |")
    print("|---|---|---|---|---|")
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            theirs, distinct, ours = measure(Path(folder), seed)
        print(f"| {seed} | {theirs} | {distinct} | {ours} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0])
