"""The narrowing loop, against an oracle in memory."""

import random
from dataclasses import replace

import numpy as np
import pytest

from tests.support.oracle import MemoryOracle, even_costs
from tvmbisect.bisection.narrow import narrow, narrowed_so_far
from tvmbisect.oracle.protocol import Answer, settle
from tvmbisect.probe.model import Request
from tvmbisect.search.belief import Belief
from tvmbisect.search.decide import MOST_RUNS
from tvmbisect.search.model import Evidence, Tally
from tvmbisect.search.prior import prior
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.model import Judgement
from tvmbisect.verdict.sequential import Split

SAYS = {
    ".": Judgement("good"),
    "x": Judgement("bug"),
    "o": Judgement("other", "no such module"),
    "u": Judgement("unbuildable", "it does not parse"),
}


def candidates(size):
    return [Request(str(position)) for position in range(size)]


def drawn(*rounds, **options):
    """A letter for each commit. Its first run is in the first string, and the last one repeats."""
    return MemoryOracle(
        lambda request, run: SAYS[rounds[min(run, len(rounds) - 1)][int(request.revision)]],
        **options,
    )


def conclude(oracle, size, weights=None):
    weights = prior(size - 1) if weights is None else weights
    conclusion = narrow(candidates(size), oracle, weights, even_costs(size)).conclusion
    return conclusion.outcome, conclusion.low, conclusion.high


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (".x", ("found", 0, 1)),
        ("......xxxxxxxxxx", ("found", 5, 6)),
        ("..uuuuuu.xxxoox", ("found", 8, 9)),
        ("...xxo", ("unclear", 0, 5)),
        ("...oouuxxx", ("blocked", 2, 7)),
    ],
)
def test_finds_where_the_bug_begins(history, expected, width):
    assert conclude(drawn(history, width=width), len(history)) == expected


@pytest.mark.parametrize("fluke", "ou")
def test_a_failure_that_hides_the_change_gets_a_second_chance(fluke):
    assert conclude(drawn(f"...{fluke}xxx", "....xxx"), 7) == ("found", 3, 4)


def test_a_commit_that_fails_in_other_words_now_and_then_is_not_good():
    reworded = Judgement("other", "in other words", reworded=Failure("ValueError"))
    assert Answer((SAYS["."], reworded, SAYS["."])).verdict == "other"
    assert Answer((SAYS["."], SAYS["o"], SAYS["."])).verdict == "good"


def test_a_finished_search_runs_nothing_when_repeated():
    oracle = drawn("....uu..xxxxx")
    first, runs = conclude(oracle, 13), oracle.total_runs
    assert (conclude(oracle, 13), oracle.total_runs) == (first, runs)


def test_a_stopped_search_keeps_every_commit_that_could_still_be_it():
    oracle, requests = drawn(".....xxxxx"), candidates(10)
    for _ in range(20):
        oracle.ask_again([requests[at] for at in (0, 3, 8, 9)])
    conclusion = narrowed_so_far(requests, oracle, prior(9)).conclusion
    assert (conclusion.low, conclusion.high, oracle.total_runs) == (3, 8, 80)


@pytest.mark.parametrize("history", ["........xx", "..xxxxxxxx"])
def test_no_prior_can_blame_a_commit_that_behaves_like_its_parent(history):
    convinced = np.full(10, 1e-30)
    convinced[5] = 1
    assert conclude(drawn(history), 10, convinced)[0] == "unclear"


def test_runs_that_never_settle_are_given_up():
    def least_telling(request, run):
        def certainty(verdict):
            tallies = seen | {at: count(seen.get(at, Tally()), verdict)}
            return Belief.of(Evidence(prior(3), tallies)).likeliest_cell()[2]

        at = int(request.revision)
        verdict = min("good", "bug", key=certainty) if len(seen) > 1 else "bug" if at else "good"
        seen[at] = count(seen.get(at, Tally()), verdict)
        return verdict

    def count(tally, verdict):
        return replace(tally, **{verdict: getattr(tally, verdict) + 1})

    seen = {}
    oracle = MemoryOracle(least_telling)
    assert conclude(oracle, 4)[0] == "unclear"
    assert oracle.total_runs == MOST_RUNS


@pytest.mark.parametrize(("rate", "verdict", "runs"), [(1, "good", 1), (0.2, "bug", 5)])
def test_a_pass_is_repeated_until_a_flaky_bug_would_have_shown(rate, verdict, runs):
    oracle = drawn(".", ".", ".", ".", "x")
    assert (settle(oracle, Request("0"), rate=rate).verdict, oracle.total_runs) == (verdict, runs)


def test_a_measurement_is_repeated_and_an_outlier_outvoted():
    split = Split(good=1, bad=2, noise=0.05)
    outlier, usual = (
        Judgement(verdict, value=value, level=value, split=split)
        for verdict, value in (("bug", 50.0), ("good", 1.0))
    )
    oracle = MemoryOracle(lambda _, run: usual if run else outlier)
    assert settle(oracle, Request("0")).verdict == "good"


class Guessing(MemoryOracle):
    def width(self, like, *, compiling=False):
        return 3 if like.series == "guess" else 1


@pytest.mark.parametrize("seed", range(60))
def test_a_conclusion_does_not_depend_on_what_the_guesses_say(seed):
    luck = random.Random(seed)
    culprit, decoy, broken = luck.sample(range(10, 190), 3)
    untestable = range(broken, broken + luck.choice([0, 0, 5]))

    def rule(request, run):
        at = int(request.revision)
        if request.series == "guess":  # they agree on another commit, or say anything at all
            return ["good", "bug"][at >= decoy] if seed % 2 else luck.choice([*SAYS.values()])
        return "other" if at in untestable else ["good", "bug"][at >= culprit]

    _, low, high = conclude(oracle := Guessing(rule), 200)
    assert any(request.series == "guess" for request in oracle.runs)
    assert low < culprit <= high
    assert all(at in untestable for at in range(low + 1, high))
