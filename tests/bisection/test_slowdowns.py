"""Synthetic histories that print a made-up time."""

import pytest

import tvmbisect
from tvmbisect.events import Measured


def prepare(toy, times, scaling="100"):
    """`scaling` is the machine's speed in percent, as bash arithmetic on the number of `runs`."""
    toy.configure(inputs=["none"], build=None)
    commits = toy.repo.commits([{"time": str(time), "n": str(n)} for n, time in enumerate(times)])
    script = f"""echo >>{toy.folder}/runs; runs=$(wc -l <{toy.folder}/runs)
        echo "took $(( $(<"$SRC/time") * ({scaling}) / 100 )) ms"\n"""
    case = {"good": commits[0], "bad": commits[-1], "metric": r"took (\d+)"}
    return commits, toy.write("case.yaml", case | {"script": toy.write("repro.sh", script).name})


def bisect(toy, *args, **keywords):
    commits, case = prepare(toy, *args)
    [result] = tvmbisect.bisect(case, out=toy.folder / "out", **toy.machine, **keywords)
    return [(commits.index(step.culprit), step.share) for step in result.steps], result


@pytest.mark.parametrize("after", [3, 8, 15])
def test_a_machine_that_slows_down_blames_nobody(toy, after):
    steps, result = bisect(toy, [100] * 6 + [130] * 2, f"runs > {after} ? 130 : 100")
    assert (steps, result.unit) == ([(6, 1.0)], "ms")
    assert result.steps[0].at_culprit / result.steps[0].at_parent == pytest.approx(1.3, abs=0.01)


def test_a_clear_slowdown_takes_few_runs_and_shows_its_progress(toy):
    events = []
    steps, _ = bisect(toy, [200, 280], "100 + runs % 3", on_event=events.append)
    assert steps == [(1, 1.0)]
    calibration, verification, revert = 5, 4, 2
    runs = len((toy.folder / "runs").read_text())
    assert runs == calibration + verification + revert
    measured = [event for event in events if isinstance(event, Measured)]
    assert [(one.rounds, one.rounds_left) for one in measured] == [(1, 1), (1, 1)]
    assert all(one.seconds > 0 for one in measured)


def test_a_later_gain_is_shown_as_one_and_the_shares_add_up(toy):
    steps, result = bisect(toy, [74, 120, 315, 315, 260])
    assert steps == [(2, 1.05), (1, 0.25), (4, -0.3)]
    assert [note.partition(" ")[2] for note in result.notes[:3:2]] == [
        "accounts for 105% of the slowdown: 120 ms at the parent and 315 ms here; the good"
        " revision takes 74 ms.",
        "wins back 30% of the slowdown: 315 ms at the parent and 260 ms here; the good revision"
        " takes 74 ms.",
    ]
    assert "undoes 30% of the difference" in (toy.folder / "out/report.md").read_text()


def test_a_gain_of_most_of_the_slowdown_does_not_hide_its_cause(toy):
    steps, result = bisect(toy, [100, 200, 130, 130])
    assert (steps, result.status) == ([(1, 3.33), (2, -2.33)], "found")


def test_what_no_step_explains_is_given_too(toy):
    steps, result = bisect(toy, [100, 105, 200])
    assert steps == [(2, 0.95)]
    assert "Changes that were not traced to one commit make up 5%." in result.notes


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
