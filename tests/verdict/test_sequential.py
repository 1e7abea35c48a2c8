"""The sequential tests, on made-up timings."""

import random

import pytest

from tvmbisect.verdict.sequential import TO_BE_SURE, Split, differ


def test_a_large_difference_needs_few_runs():
    assert differ([2.0, 2.05, 1.97, 2.02], [2.8, 2.85])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([100, 100], [130, 130]),
        ([100, 100, 100, 100], [130]),
        ([100, 102, 98, 101], [99, 300, 101]),
        ([100] * 40, [100] * 21 + [70] * 19),
    ],
    ids=["too few", "one run", "an outlier", "one median"],
)
def test_these_do_not_differ(one, other):
    assert not differ(one, other)


def test_pairs_cancel_a_drift_that_is_larger_than_the_difference():
    speeds = [1, 1.5, 2.2, 3, 1.2]
    assert differ([100 * speed for speed in speeds], [110 * speed + 0.1 for speed in speeds])


def test_values_may_be_negative():
    assert differ([-1, 0, 1, 0], [-50, -51, -49])


def test_noise_seldom_differs_however_often_it_is_looked_at():
    def ever_differs(luck):
        one, other = ([luck.gauss(100, 5) for _ in range(20)] for _ in range(2))
        return any(differ(one[:runs], other[:runs]) for runs in range(1, 21))

    assert sum(ever_differs(random.Random(seed)) for seed in range(300)) <= 15


@pytest.mark.parametrize(("good", "bad"), [(100, 130), (130, 100)])
def test_no_single_run_settles_a_side_and_each_run_counts(good, bad):
    split = Split(good, bad, noise=0)
    assert TO_BE_SURE / 2 <= split.evidence(bad + 100 * (bad - good)) < TO_BE_SURE
    assert split.evidence(good) == -split.evidence(bad)
    assert split.evidence(split.threshold) != 0
