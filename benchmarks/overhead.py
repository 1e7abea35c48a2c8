"""tvmbisect's own time and memory, on long synthetic histories whose builds are all stored.

Usage: python -m benchmarks.overhead
"""

import os
import tempfile
import time
from pathlib import Path

from tests.support.cli import Outcome
from tests.support.toy import BUG, GOOD, Toy, version
from tvmbisect.util.files import remove


def measure(folder: Path, length: int) -> tuple[float, int, float]:
    """Return the seconds, runs of the repro and peak MiB of the median search of three."""
    toy = Toy(folder)
    changes = (
        version(GOOD if n < length * 0.61 else BUG, n) if n % 5 < 2 else {"docs/page": str(n)}
        for n in range(length + 1)
    )
    commits = toy.repo.commits(list(changes))
    # The repro hides the traceback, so that no hint shortens the search.
    case = toy.case(commits[0], commits[-1], run="python3 -c 'import tvm; tvm.work()' 2>/dev/null")
    toy.cli.run(case)
    samples = []
    for _ in range(3):
        remove(toy.cli.cache / "v1/journals")
        builds, started = toy.builds, time.monotonic()
        process = toy.cli.start("run", case, "--json")
        result = Outcome(0, process.stdout.read(), "").result
        usage = os.wait4(process.pid, 0)[2]
        assert (result["status"], toy.builds) == ("found", builds)
        runs = sum(probe["runs"] for probe in result["probes"])
        samples.append((time.monotonic() - started, runs, usage.ru_maxrss / 1024))
    return sorted(samples)[1]


def main() -> None:
    print("| Commits | Seconds | Probes | Seconds a probe | Peak MiB |\n|---|---|---|---|---|")
    for length in (1_500, 15_000):
        with tempfile.TemporaryDirectory() as folder:
            seconds, runs, memory = measure(Path(folder), length)
        print(f"| {length:,} | {seconds:.1f} | {runs} | {seconds / runs:.2f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
