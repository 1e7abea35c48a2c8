"""Synthetic histories that print a made-up time."""

import pytest

import tvmbisect
from tvmbisect.verdict.metric import Metric


def prepare(toy, times, scaling="100"):
    """`scaling` is the machine's speed in percent, as bash arithmetic on the number of `runs`."""
    toy.configure(inputs=["none"], build=None)
    commits = toy.repo.commits([{"time": str(time), "n": str(n)} for n, time in enumerate(times)])
    script = f"""echo >>{toy.folder}/runs; runs=$(wc -l <{toy.folder}/runs)
        echo "took $(( $(<"$SRC/time") * ({scaling}) / 100 )) ms"\n"""
    case = {"good": commits[0], "bad": commits[-1], "metric": r"took (\d+)"}
    return commits, toy.write("case.yaml", case | {"script": toy.write("repro.sh", script).name})


def bisect(toy, *args):
    commits, case = prepare(toy, *args)
    [result] = tvmbisect.bisect(case, out=toy.folder / "out", **toy.machine)
    return [(commits.index(step.culprit), step.share) for step in result.steps], result


def test_a_machine_that_slows_down_blames_nobody(toy):
    steps, result = bisect(toy, [100] * 6 + [130] * 2, "runs > 28 ? 130 : 100")
    assert (steps, result.unit) == ([(6, 1.0)], "ms")
    assert "100% of the slowdown: 100 ms at its parent and 130 ms here" in result.notes[0]


def test_the_largest_of_several_steps_is_named_and_all_are_listed(toy):
    """The threshold is crossed at the smallest."""
    steps, result = bisect(toy, [100, 100, 145, 145, 160, 200, 200])
    assert steps == [(2, 0.45), (5, 0.4), (4, 0.15)]
    assert result.culprit == result.steps[0].culprit
    assert "45% of the difference" in (toy.folder / "out/report.md").read_text()


def test_a_share_among_commits_that_cannot_be_tested_is_reported(toy):
    steps, result = bisect(toy, [100, "1/0", 145, 200])
    assert steps == [(3, 0.55)]
    assert any(note.startswith("45% of the slowdown lies between") for note in result.notes)


def test_a_gradual_slowdown_names_no_commit(toy):
    steps, result = bisect(toy, range(100, 114))
    assert (steps, result.status, len(result.candidates)) == ([], "ambiguous", 13)


def test_measurements_of_a_stopped_search_are_kept(toy):
    commits, case = prepare(toy, [100, 130])
    for _ in range(2):
        with pytest.raises(tvmbisect.BudgetSpent):
            tvmbisect.bisect(case, budget=0.001, out=toy.folder / "out", **toy.machine)
    report = (toy.folder / "out/report.md").read_text()
    assert all(text in report for text in ("median 100", "median 130", commits[1][:10]))


def test_ends_with_one_median_give_no_threshold():
    assert Metric("").learning([100] * 40, [100] * 21 + [70] * 19).threshold is None
