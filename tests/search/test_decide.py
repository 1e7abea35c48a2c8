"""The search alone, against synthetic histories in memory."""

import random
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import builds
from benchmarks.simulation import World, build_numbers, tvmbisect
from tvmbisect.search.decide import decide, outward
from tvmbisect.search.model import Conclusion, Costs, Evidence, Tally
from tvmbisect.search.prior import prior

GOOD, BUG = Tally(good=9), Tally(bug=9)


@st.composite
def deterministic_worlds(draw):
    last = draw(st.integers(1, 300))
    inner = st.integers(1, last)

    def ranges():
        spans = draw(st.lists(st.tuples(inner, st.integers(1, 80)), max_size=4))
        return {at for start, length in spans for at in range(start, min(start + length, last))}

    luck = random.Random(draw(st.integers()))
    numbers = build_numbers(last, draw(st.sampled_from([0, 0.4, 1])), luck)
    world = World(numbers, draw(inner), luck, unbuildable=ranges(), other=ranges())
    return world, [draw(st.sets(inner, max_size=5))], draw(st.sampled_from([1, 1, 3, 7]))


@settings(max_examples=300)
@given(deterministic_worlds())
def test_never_names_a_wrong_commit_whatever_the_obstacles_and_hints(drawn):
    world, suspects, width = drawn
    conclusion = tvmbisect(world, suspects, width)
    blocked = {*world.unbuildable, *world.other}
    assert conclusion.low < world.culprit <= conclusion.high
    assert not {conclusion.low, conclusion.high} & blocked
    if conclusion.outcome == "found":
        assert conclusion.high == conclusion.low + 1
    else:
        assert conclusion.outcome == "blocked"
        assert {conclusion.low + 1, conclusion.high - 1} <= blocked


@settings(max_examples=60)
@given(st.lists(st.booleans(), max_size=30), st.sets(st.integers(1, 30), max_size=6))
def test_a_bug_that_comes_and_goes_only_ever_yields_a_real_change_in_outcome(middle, known):
    has_bug = [False, *middle, True]
    last = len(has_bug) - 1
    runs = {at: 1 for at in {0, last, *known} if at <= last}
    while True:
        tallies = {at: Tally(bug=n) if has_bug[at] else Tally(good=n) for at, n in runs.items()}
        decision = decide(
            Evidence(prior(last), tallies), Costs(np.arange(last + 1), frozenset(runs), 30, 1)
        )
        if isinstance(decision, Conclusion):
            break
        runs[decision[0]] = runs.get(decision[0], 0) + 1
    assert decision.outcome == "found"
    assert (has_bug[decision.low], has_bug[decision.high]) == (False, True)


def test_recovers_from_a_false_good():
    tallies = {0: GOOD, 4: Tally(bug=2, good=2), 6: Tally(good=1), 8: Tally(bug=3, good=2)}
    [next_probe] = decide(
        Evidence(prior(8), tallies), Costs(np.zeros(9, int), frozenset({0}), 30, 1)
    )
    assert 0 < next_probe < 4


def test_prefers_a_stored_build_near_the_middle_to_the_middle():
    costs = Costs(np.arange(101), frozenset({0, 38, 100}), 300, 5)
    assert decide(Evidence(prior(100), {0: GOOD, 100: BUG}), costs) == [38]


def test_k_workers_split_the_range_k_plus_one_ways():
    costs = Costs(np.arange(801), frozenset({0, 800}), 300, 5)
    picks = decide(Evidence(prior(800), {0: GOOD, 800: BUG}), costs, width=7)
    assert picks == pytest.approx(range(100, 800, 100), abs=1)


@pytest.mark.parametrize("rate", [0.2, 0.5, 0.9])
def test_flaky_bugs_are_found_and_their_rate_estimated(rate):
    worlds = [World(np.arange(65), 1 + 3 * seed, random.Random(seed), rate) for seed in range(20)]
    conclusions = list(map(tvmbisect, worlds))
    assert [c.high for c in conclusions] == [world.culprit for world in worlds]
    assert mean(c.rate for c in conclusions) == pytest.approx(rate, abs=0.1)


def test_a_wrong_hint_costs_under_one_build_and_a_right_one_saves_many():
    def builds_needed(scenario):
        drawn = [scenario(random.Random(seed)) for seed in range(60)]
        assert all(tvmbisect(world, [hint]).high == world.culprit for world, hint in drawn)
        return mean(len(world.built) for world, _ in drawn)

    clean = builds_needed(builds.clean)
    assert builds_needed(builds.misled) < clean + 1
    assert builds_needed(builds.pointed_at) < clean - 4


def test_looks_outward_in_doubling_steps_and_in_the_end_everywhere():
    assert "".join(outward("abcdefghi", "xyz")) == "abdhixyzcefg"
