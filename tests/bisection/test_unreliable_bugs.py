"""Synthetic histories with flaky bugs, hangs and slowdowns."""

import pytest

from tests.support.toy import GOOD, flaky

HANG = "import time\ndef work():\n    time.sleep(600)\n"


def timed(counter, milliseconds, noise):
    """Prints a made-up time, with seeded noise."""
    return f"""\
import os, random
def work():
    with open({str(counter)!r}, "a") as file:
        file.write(".")
    print("time:", random.Random(os.path.getsize({str(counter)!r})).gauss({milliseconds}, {noise}))
"""


@pytest.mark.parametrize("period", [2, 5])
def test_a_flaky_bug_is_found_by_repeating_tests_rather_than_builds(toy, period):
    commits = toy.history((11, GOOD), (21, flaky(toy.folder, period)))
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[11]
    assert outcome.result["failure_rate"] == pytest.approx(1 / period, abs=0.15)
    assert toy.builds <= 10
    assert sum(probe["runs"] for probe in outcome.result["probes"]) > 2 * toy.builds
    toy.repo.git("checkout", "-qf", "main")
    assert f"{commits[11]} is the first bad" in toy.repo.git(
        "bisect", "replay", toy.folder / "out/bisect.log"
    )


def test_a_good_end_that_only_passed_by_luck_is_found_out(toy):
    commits = toy.history((4, flaky(toy.folder, 3)))
    result = toy.bisect(commits[0], commits[-1]).result
    assert result["status"] == "bad_endpoints"
    assert "It passed at first" in result["reason"]


def test_a_hang_is_the_bug(toy):
    commits = toy.history((2, GOOD), (2, HANG))
    outcome = toy.bisect(commits[0], commits[-1], timeout="2s")
    assert outcome.culprit == commits[2]
    assert outcome.result["error"].startswith("timeout")


def test_a_slow_machine_is_not_a_hang(toy):
    """From the third run on, everything takes longer than the timeout."""
    load = f"""\
import os, time
with open({str(toy.folder / "runs")!r}, "a") as file:
    file.write(".")
time.sleep(2.5 * (os.path.getsize({str(toy.folder / "runs")!r}) in range(4, 7)))
"""
    commits = toy.history((2, load + GOOD), (1, load + HANG))
    outcome = toy.bisect(commits[0], commits[-1], timeout="2s")
    assert outcome.culprit == commits[2]
    assert "the good end is slow too" in outcome.stderr


@pytest.mark.parametrize(("before", "after"), [(100, 130), (130, 100)])
def test_a_metric_is_compared_with_a_threshold_learned_under_noise(toy, before, after):
    runs = toy.folder / "runs"
    commits = toy.history((5, timed(runs, before, 8)), (7, timed(runs, after, 8)))
    outcome = toy.bisect(commits[0], commits[-1], metric=r"time: ([\d.]+)")
    assert outcome.culprit == commits[5]
    assert outcome.result["threshold"] == pytest.approx(115, abs=8)
    assert (outcome.result["profile"], outcome.result["failure_rate"]) == ("faithful", None)


def test_noise_alone_is_no_slowdown(toy):
    commits = toy.history((3, timed(toy.folder / "runs", 100, 8)))
    result = toy.bisect(commits[0], commits[-1], metric=r"time: ([\d.]+)").result
    assert result["status"] == "bad_endpoints"
    assert "noise explains the difference" in result["reason"]
