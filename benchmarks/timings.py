"""Whole searches for slowdowns and hangs, in which only the builds and runs are simulated.

Usage: python -m benchmarks.timings [SEARCHES [CHECKOUT...]]

Each CHECKOUT is a folder with a version of tvmbisect, by default this one. All get the same seeds.
"""

import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import tvmbisect
from tvmbisect.probe import executor

COMMITS, COMMITS_WITH_HANG = 16, 64
SECONDS, TIMEOUT = 2, 600
CONFIG = "repo: repo\nrecipes: [{name: simulated, inputs: [none]}]\n"


@dataclass(frozen=True)
class Scenario:
    steps: Sequence[float]
    """What random commits add to the time, oldest first, as fractions of the good revision's."""
    noise: float = 0.05
    drift: float = 0
    """The standard deviation of the change in the machine's speed from one run to the next."""
    outliers: float = 0
    """The fraction of runs that take up to three times as long."""
    commits: int = COMMITS


SLOWDOWNS = {
    "40%, one candidate": Scenario([0.4], commits=1),
    "30%": Scenario([0.3]),
    "15%, noise of 10%": Scenario([0.15], noise=0.1),
    "30%, drift": Scenario([0.3], drift=0.06),
    "30%, outliers": Scenario([0.3], outliers=0.1),
    "20% and 40%": Scenario([0.2, 0.4]),
    "60%, then a gain of 25%": Scenario([0.6, -0.25]),
    "gradual, 16 times 3%": Scenario([0.03] * COMMITS),
    "none": Scenario([]),
    "none, drift and outliers": Scenario([], drift=0.06, outliers=0.1),
}


class Machine:
    """Makes up the time of each run."""

    def __init__(self, scenario: Scenario, seed: str) -> None:
        self._scenario, self._luck, self._load = scenario, random.Random(seed), 0.0
        places = sorted(self._luck.sample(range(1, scenario.commits + 1), len(scenario.steps)))
        self.steps = dict(zip(places, scenario.steps, strict=True))
        self.seed, self.runs, self.timeouts = seed, 0, 0

    @property
    def culprit(self) -> int | None:
        """The commit to name: the largest step, if that is a tenth of the whole or more."""
        largest = max(self.steps, key=self.steps.__getitem__, default=None)
        return largest if largest and self.steps[largest] >= sum(self.steps.values()) / 10 else None

    def time(self, present: set[int]) -> float:
        scenario, luck = self._scenario, self._luck
        self.runs += 1
        self._load = 0.98 * self._load + luck.gauss(0, scenario.drift)
        outlier = luck.uniform(1.3, 3) if luck.random() < scenario.outliers else 1
        work = 1 + sum(size for place, size in self.steps.items() if place in present)
        return SECONDS * work * outlier * math.exp(self._load + luck.gauss(0, scenario.noise))


def search(folder: Path, commits: Sequence[str], machine: Machine, **case: Any) -> int | None:
    """Return the position of the commit that a search names."""

    def attempt(self: Any, request: Any, *_: Any, **__: Any) -> Any:
        reverted = {int(n) for diff in request.changes for n in re.findall(rb"a/(\d+)", diff)}
        seconds = machine.time({*range(commits.index(request.revision) + 1)} - reverted)
        timeout = (request.repro or self.repro).case.timeout
        machine.timeouts += seconds > timeout >= TIMEOUT
        return _outcome(min(seconds, timeout), timed_out=seconds > timeout)

    with patch.object(executor.Executor, "_attempt", attempt):
        [result] = tvmbisect.bisect(
            folder / "repro.sh",
            config=folder / "bisect.yaml",
            good=commits[0],
            bad=commits[-1],
            timeout=TIMEOUT,
            backend="local",
            cache_dir=folder / f"cache-{os.getpid()}",
            env={"SEED": machine.seed},  # so that no other search's runs are reused
            **case,
        )
    return commits.index(result.culprit) if result.culprit else None


def _outcome(seconds: float, *, timed_out: bool) -> Any:
    classes: dict[str, Callable[..., Any]] = vars(executor)
    run = ("", 137, True) if timed_out else (f"took {seconds:.3f} s",)
    if "Observed" in classes:  # as in 1.2
        return classes["Attempt"](classes["Observation"](classes["Run"](*run), seconds=seconds))
    return classes["Observation"](classes["Run"](*run, seconds=seconds))


def measure(folder: Path, commits: Sequence[str], searches: int) -> None:
    print("| Slowdown | Right | Wrong | No answer | Median runs |\n|---|---|---|---|---|")
    for name, scenario in SLOWDOWNS.items():
        answers, runs = Counter[str](), []
        for seed in range(searches):
            machine, span = Machine(scenario, f"{name} {seed}"), commits[: scenario.commits + 1]
            named = search(folder, span, machine, metric=r"took (\S+)")
            answers["right" if named == machine.culprit else "wrong" if named else "none"] += 1
            runs.append(machine.runs)
        counts = " | ".join(str(answers[one]) for one in ("right", "wrong", "none"))
        print(f"| {name} | {counts} | {median(runs):.0f} |", flush=True)
    hang = Scenario([math.inf], commits=COMMITS_WITH_HANG)
    machines = [Machine(hang, f"hang {seed}") for seed in range(searches)]
    right = sum(search(folder, commits, machine) == machine.culprit for machine in machines)
    waits = [machine.timeouts for machine in machines]
    print(
        f"\nA hang among {COMMITS_WITH_HANG} commits: {right} of {searches} right, with"
        f" {min(waits)} to {max(waits)} runs that wait out the timeout.\n"
    )


def main(searches: str = "20", *checkouts: str) -> None:
    from tests.support.repos import GitRepo  # the other version's process may not have it

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        changes = [{str(n): f"{n}\n"} for n in range(COMMITS_WITH_HANG + 1)]
        commits = GitRepo(folder / "repo").commits(changes)
        (folder / "bisect.yaml").write_text(CONFIG)
        (folder / "repro.sh").write_text("true\n")
        for checkout in checkouts or [str(Path(__file__).parents[1])]:
            print(f"{checkout}:\n", flush=True)
            command = [sys.executable, __file__, "--measure", name, searches, *commits]
            subprocess.run(command, env=os.environ | {"PYTHONPATH": checkout}, check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(Path(sys.argv[2]), sys.argv[4:], int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
