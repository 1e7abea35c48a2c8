"""The other tools, making their own choices against a simulated history."""

import subprocess
from functools import cache
from pathlib import Path

from benchmarks.simulation import World


class GitBisect:
    """Real `git bisect`, driven as by the usual wrapper: build or skip, then the exit code."""

    def __init__(self, folder: Path, last: int) -> None:
        self._folder = folder
        self._git("init", "-q", "--bare")
        commit = "commit refs/heads/main\ncommitter test <> {} +0000\ndata 0\n"
        self._git("fast-import", "--quiet", stdin="".join(map(commit.format, range(last + 1))))
        self._git("symbolic-ref", "HEAD", "refs/heads/main")
        self._commits = self._git("rev-list", "--reverse", "main").split()
        self._git("bisect", "start", "--no-checkout", self._commits[-1], self._commits[0])
        self._choose = cache(self._ask_git)

    def __call__(self, world: World) -> int | None:
        low, high, skipped = 0, world.last, frozenset[int]()
        world.probe(low), world.probe(high)
        while (at := self._choose(low, high, skipped)) is not None:
            verdict = world.probe(at)
            if verdict == "unbuildable":
                skipped |= {at}
            else:
                low, high = (at, high) if verdict == "good" else (low, at)
                skipped = frozenset(one for one in skipped if low < one < high)
        return high if high == low + 1 else None

    def _ask_git(self, low: int, high: int, skipped: frozenset[int]) -> int | None:
        if len(skipped) == high - low - 1:
            return None
        commits = self._commits
        # The marks are written as files, since `git bisect good` and `skip` take a process each.
        marks = {"bad": high, f"good-{commits[low]}": low}
        marks |= {f"skip-{commits[at]}": at for at in skipped}
        folder = self._folder / "refs/bisect"
        present = {path.name for path in folder.iterdir()} - {"bad"}
        for name in present - marks.keys():
            (folder / name).unlink()
        for name in marks.keys() - present:
            (folder / name).write_text(commits[marks[name]])
        self._git("bisect", "next")
        chosen = commits.index((self._folder / "BISECT_HEAD").read_text().strip())
        return chosen if low < chosen < high and chosen not in skipped else None

    def _git(self, *args: str, stdin: str = "") -> str:
        command = ["git", "-C", str(self._folder), *args]
        return subprocess.run(command, input=stdin, capture_output=True, text=True).stdout


def bayesect(world: World, confidence: float) -> int:
    """Run the loop of `git bayesect run` with its default priors. It counts from the newest."""
    from git_bayesect import Bisector

    bisector = Bisector([1.0] * (world.last + 1))
    while bisector.distribution.max() < confidence:
        index = bisector.select()
        bisector.record(index, world.probe(world.last - index) != "good")
    return world.last - int(bisector.distribution.argmax())
