"""Wall time of one worker and of seven, on a synthetic history whose builds only wait.

Usage: python -m benchmarks.cluster RCLONE [SECONDS_A_BUILD]
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.support.cluster import dask_cluster, s3_server
from tests.support.toy import BUILD, Toy

COMMITS, CULPRIT = 1400, 853
_CORE = "def work():\n    return {}\n".format


def measure(folder: Path, rclone: str, workers: int, build_seconds: str) -> str:
    toy = Toy(folder)
    toy.configure(build=f"{BUILD}sleep {build_seconds}")
    commits = toy.history((CULPRIT, _CORE(1)), (COMMITS + 1 - CULPRIT, _CORE(2)))
    case = toy.case(commits[0], commits[-1], repro="import tvm\nassert tvm.work() == 1\n")
    with s3_server(rclone, folder / "s3") as credentials:
        toy.cli.env |= credentials
        with dask_cluster(workers, folder, toy.cli.env) as (address, _):
            started = time.monotonic()
            outcome = toy.cli.run(case, "--cluster", address, "--store", "s3://builds")
            seconds = time.monotonic() - started
    assert outcome.culprit == commits[CULPRIT]
    return f"| {workers} | {seconds:.0f} | {toy.builds} |"


def main(rclone: str, build_seconds: str = "40") -> None:
    print("| Workers | Seconds | Builds |\n|---|---|---|")
    for workers in (7, 1):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(Path(folder), rclone, workers, build_seconds), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
