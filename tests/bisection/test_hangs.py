"""Searches for hangs, with a made-up clock: each run prints how long it is to have taken."""

import math
import re
from dataclasses import replace

import pytest

import tvmbisect
from tvmbisect.sandbox.local import LocalSandbox

TIMEOUT = 600
QUICK, SLOW, HANG = "1", "100", "inf"
UNLUCKY = "unlucky"  # slow, once two runs have waited out the timeout


@pytest.fixture
def timeouts(monkeypatch):
    """The limit of each run that timed out."""
    limits, real = [], LocalSandbox.run

    def run(self, job, *args):
        done = real(self, job, *args)
        if not (found := re.search(r"takes (\S+)", done.output)):
            return done
        time = found[1].replace(UNLUCKY, HANG if limits.count(TIMEOUT) < 2 else SLOW)
        if (seconds := float(time)) <= (job.timeout or math.inf):
            return replace(done, seconds=seconds)
        limits.append(job.timeout)
        return replace(done, output="", exit_code=137, timed_out=True, seconds=job.timeout)

    monkeypatch.setattr(LocalSandbox, "run", run)
    return limits


def prepare(toy, times, run='echo "takes $(<"$SRC/time")"'):
    toy.configure(inputs=["none"], build=None)
    commits = toy.repo.commits([{"time": time, "n": str(n)} for n, time in enumerate(times)])
    return commits, toy.case(commits[0], commits[-1], run=run, timeout=TIMEOUT)


@pytest.mark.parametrize("culprit", [23, 64])
def test_three_runs_at_most_wait_out_the_timeout(toy, timeouts, culprit):
    commits, case = prepare(toy, [QUICK] * culprit + [HANG] * (65 - culprit))
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert (result.culprit, result.cure.outcome) == (commits[culprit], "cures")
    assert set(timeouts) == {16, TIMEOUT}
    assert timeouts.count(TIMEOUT) == (2 if culprit == 64 else 3)


def test_a_commit_that_is_only_slow_is_not_blamed(toy, timeouts):
    commits, case = prepare(toy, [QUICK] * 3 + [SLOW] * 6 + [HANG] * 3)
    for _ in range(2):  # the second search has the first one's runs
        [result] = tvmbisect.bisect(case, **toy.machine)
        assert result.culprit == commits[9]
        assert [(stage.first, stage.verdict) for stage in result.stages][-1] == (commits[9], "bug")
        wrong = [p for p in result.probes if p.verdict == "bug" and p.commit in commits[:9]]
        assert all(probe.summary.endswith("(cut off after 16s)") for probe in wrong)
    assert 16 in timeouts
    for slow in commits[3:9]:
        assert tvmbisect.check(case, at=slow, **toy.machine).verdict == "good"


def test_a_hang_that_went_and_came_back_is_not_hidden_by_slow_commits(toy, timeouts):
    again = "Infinity"  # other text, so that the first hang cannot be reverted there
    commits, case = prepare(toy, [QUICK, HANG, HANG, HANG, HANG, SLOW, again, again])
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert result.culprit == commits[6]


def test_one_timeout_at_the_bad_end_is_not_a_hang(toy, timeouts):
    once = f'time=$(<"$SRC/time"); [ $time = inf ] && ! mkdir {toy.folder}/seen && time=1'
    _, case = prepare(toy, [QUICK, QUICK, HANG], f'{once}; echo "takes $time"')
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert result.status == "bad_endpoints"
    assert "may be a one-off" in result.reason


def test_a_slow_commit_that_timed_out_twice_by_chance_is_not_blamed(toy, timeouts):
    _, case = prepare(toy, [QUICK, SLOW, SLOW, UNLUCKY])
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert (result.culprit, result.status) == (None, "bad_endpoints")
