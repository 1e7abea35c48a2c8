"""tvmbisect and real `git bisect run` on synthetic histories that are made to mislead them.

Each history adds a line to the results file, and a later call goes on from there. Delete the file
to measure a changed tvmbisect.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from pathlib import Path
from pprint import pprint
from statistics import mean

from tests.support.contest import FOUND, HONEST, INNOCENT, NO_ANSWER, OUTCOMES, Contest
from tests.support.histories import generate, generate_clean, generate_misleading

GENERATORS = {"blocked": generate, "misleading": generate_misleading, "clean": generate_clean}


@dataclass(frozen=True)
class Row:
    seed: int
    is_flaky: bool
    is_findable: bool
    culprit: str
    outcome: str
    said: str
    git_outcome: str | None
    cpu_seconds: float
    family: str = "blocked"
    misleads_by: str | None = None
    clean_builds: int | None = None


def measure(family: str, seed: int, with_git: bool) -> Row:
    history, before = GENERATORS[family](seed), _cpu_seconds()
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(history, Path(folder))
        try:
            score = contest.score_result(contest.search())
            outcome, said = score.outcome, score.said
        except Exception as error:  # a crash is a result too
            outcome, said = NO_ANSWER, repr(error)
        git_outcome = contest.score_git_bisect().outcome if with_git else None
        builds = contest.builds if history.is_clean else None
    seconds = round(_cpu_seconds() - before, 2)
    truth = history.rate < 1, history.is_findable, " and ".join(history.cure)
    return Row(
        seed, *truth, outcome, said, git_outcome, seconds, family, history.misleads_by, builds
    )


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def collect(seeds: list[tuple[str, int]], jobs: int, results: Path, with_git: bool) -> list[Row]:
    with results.open("a+", buffering=1) as file:
        file.seek(0)
        rows = {(row.family, row.seed): row for row in (Row(**json.loads(line)) for line in file)}
        pool = ProcessPoolExecutor(jobs)
        try:
            started = [pool.submit(measure, *seed, with_git) for seed in seeds if seed not in rows]
            for done in as_completed(started):
                row = done.result()
                rows[row.family, row.seed] = row
                file.write(json.dumps(asdict(row)) + "\n")
        except KeyboardInterrupt:
            print("Stopped early. The same command goes on from here.\n")
        finally:
            pool.shutdown(cancel_futures=True)
    return [rows[seed] for seed in seeds if seed in rows]


def report(rows: list[Row]) -> None:
    print("| Histories | Tool |", " | ".join(name.capitalize() for name in OUTCOMES), "|")
    print("|---" * (2 + len(OUTCOMES)) + "|")
    for kind, is_flaky in (("deterministic", False), ("flaky", True)):
        group = [row for row in rows if row.is_flaky == is_flaky]
        for title, tool, counts in (
            (f"{len(group)} {kind}", "tvmbisect", Counter(row.outcome for row in group)),
            ("", "`git bisect run`", Counter(r.git_outcome for r in group if r.git_outcome)),
        ):
            if counts:
                print_counts(title, tool, counts)
    for how in dict.fromkeys(row.misleads_by for row in rows if row.misleads_by):
        print_counts(how, "tvmbisect", Counter(r.outcome for r in rows if r.misleads_by == how))
    findable = [row for row in rows if row.is_findable]
    found = sum(row.outcome == FOUND for row in findable)
    print(f"\ntvmbisect found {found} of the {len(findable)} that are known to be findable.")
    if builds := [row.clean_builds for row in rows if row.clean_builds]:
        print(f"It took a mean of {mean(builds):.2f} builds in the {len(builds)} clean histories.")
    print(f"CPU time: {sum(row.cpu_seconds for row in rows):.0f} s.\n")
    for outcome in (INNOCENT, NO_ANSWER, HONEST):
        for row in rows:
            if row.outcome == outcome and (outcome != HONEST or row.is_findable):
                label = "findable, but not found" if outcome == HONEST else outcome
                print(f"Seed {row.seed}, {label}: {row.said}; it is {row.culprit}")


def print_counts(title: str, tool: str, counts: Counter[str]) -> None:
    print(f"| {title} | {tool} |", " | ".join(str(counts[one]) for one in OUTCOMES), "|")


def show(family: str, seed: int) -> None:
    history = GENERATORS[family](seed)
    pprint(history, width=100)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(history, Path(folder))
        for name, commit in history.commits.items():
            mark = "a right answer" if name in history.right_answers else ""
            print(f"{name:7} {contest.hashes[name][:10]} {history.behaviour(commit):11} {mark}")
        print("Findable:", history.is_findable)
        print("git bisect run:", contest.score_git_bisect())
        result = contest.search()
        print("tvmbisect:", contest.score_result(result))
    names = {commit: name for name, commit in contest.hashes.items()}
    for probe in [*result.probes, *result.checks]:
        runs, remarks = f"{probe.bug_runs}/{probe.runs}", [probe.purpose, probe.summary]
        print(f"  {names.get(probe.commit, probe.commit):7} {probe.verdict:12} {runs:6}", end=" ")
        print(*filter(None, [*remarks, *probe.patches]), sep="; ")
    print(*filter(None, [result.error, result.reason, *result.notes]), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hostile", description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=1000, help="seeds of each family")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    parser.add_argument("--results", type=Path, default=Path("hostile.jsonl"), metavar="FILE")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one history and its search")
    parser.add_argument(
        "--family", action="append", choices=GENERATORS, help="may be repeated; by default, all"
    )
    parser.add_argument("--no-git", action="store_true", help="do not run git bisect")
    args = parser.parse_args()
    if args.show is not None:
        show(args.family[0] if args.family else "blocked", args.show)
        return
    families = args.family or list(GENERATORS)
    numbers = range(args.first, args.first + args.count)
    seeds = [(family, seed) for seed in numbers for family in families]
    rows = collect(seeds, args.jobs, args.results, with_git=not args.no_git)
    for family in families:
        print(f"\n{family.capitalize()} histories\n")
        report([row for row in rows if row.family == family])


if __name__ == "__main__":
    main()
