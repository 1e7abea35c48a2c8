"""Searches of generated histories, and checks that these are what they claim to be.

`python -m benchmarks.hostile --show SEED` prints one of them.
"""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.contest import FOUND, HONEST, Contest, write_scripts
from tests.support.histories import History, Obstacle, generate

SEEDS = range(36)
PLAIN = History(0, "break", length=8, boundary=4, cause="compiled", symptom="exception")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_culprit_is_found_or_stays_a_candidate(seed, tmp_path):
    history = generate(seed)
    contest = Contest(history, tmp_path)
    score = contest.score_result(contest.search())
    allowed = [FOUND] if history.is_findable else [FOUND, HONEST]
    assert score.outcome in allowed, f"{score.said}, where it is {history.culprit}: {history}"


class ByHand:
    """Builds and runs commits without tvmbisect."""

    def __init__(self, history, folder):
        self.contest = Contest(history, folder)
        self.scripts = write_scripts(history, folder / "scripts")

    def run(self, name, *, carrying=None, home=None):
        repo, hashes = self.contest.repo, self.contest.hashes
        repo.git("checkout", "-qf", hashes[name])
        if carrying:
            end = hashes[f"main{carrying.end}"]
            diff = repo.git("diff", "-U1", f"{end}^", end, "--", carrying.file, carrying.header)
            repo.git("apply", stdin=diff + "\n")
        home = home or tempfile.mkdtemp(dir=self.contest.folder)
        env = {"PATH": os.environ["PATH"], "SRC": repo.path, "BUILD": home, "HOME": home}

        def bash(script):
            command = ["bash", self.scripts / script]
            return subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)

        if bash("build.sh").returncode:
            return "build"
        done = bash("repro.sh")
        if done.returncode != 1:
            return {0: "good", -9: "killed"}[done.returncode]
        signs = {"ImportError": "import", "Connection refused": "refused"}
        signs |= dict.fromkeys(["verify dense", "Einsum", "host triple"], "second bug")
        signs |= dict.fromkeys(["lower Resize", "AssertionError"], "bug")
        return next(meaning for sign, meaning in signs.items() if sign in done.stderr)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_every_commit_behaves_as_its_history_says(seed, tmp_path):
    history = replace(generate(seed), rate=1.0, flukes={})
    by_hand = ByHand(history, tmp_path)
    expected = {name: history.behaviour(commit) for name, commit in history.commits.items()}
    assert {name: by_hand.run(name) for name in expected} == expected


def test_only_the_culprit_differs_from_all_its_parents():
    for history in map(generate, range(1000)):
        commits = history.commits
        flipping = [
            name
            for name, commit in commits.items()
            if {commits[parent].has_bug for parent in commit.parents} == {not commit.has_bug}
        ]
        assert flipping == [history.culprit]
        ends = [history.behaviour(commits[f"main{at}"]) for at in (0, history.length - 1)]
        assert ends == (["good", "bug"] if history.kind == "break" else ["bug", "good"])
        assert 8 <= len(commits) <= 24


@pytest.mark.parametrize("stage", ["build", "import"])
@pytest.mark.parametrize(
    ("ending", "end", "expected"),
    [
        ("hunk", 6, ["good", "bug"]),
        ("revert", 6, ["good", "bug"]),
        ("moving", 6, [None, None]),
        ("flips", 4, ["bug"]),
    ],
)
def test_what_backporting_the_end_of_a_blocked_range_does(stage, ending, end, expected, tmp_path):
    obstacle = Obstacle("codegen", stage, ending, 2, end)
    by_hand = ByHand(replace(PLAIN, seed=1, obstacles=(obstacle,)), tmp_path)
    seen = [by_hand.run(f"main{at}", carrying=obstacle) for at in (3, 4) if at < end]
    assert seen == [behaviour or stage for behaviour in expected]


def test_each_one_off_failure_happens_once(tmp_path):
    by_hand = ByHand(replace(PLAIN, flukes={"build": 1, "kill": 1, "connection": 3}), tmp_path)
    seen = [by_hand.run("main0") for _ in range(5)]
    assert seen == ["build", "killed", "good", "refused", "good"]


def test_a_flaky_bug_shows_at_times_and_only_where_it_is(tmp_path):
    by_hand = ByHand(replace(PLAIN, rate=0.5), tmp_path)
    assert {by_hand.run("main4") for _ in range(8)} == {"good", "bug"}
    assert {by_hand.run("main3") for _ in range(8)} == {"good"}


@pytest.mark.parametrize(
    ("leftovers", "order", "replayed"),
    [("passes", ["main3", "main4"], "good"), ("failures", ["main4", "main3"], "bug")],
)
def test_leftovers_mislead_a_run_in_the_same_home(leftovers, order, replayed, tmp_path):
    by_hand = ByHand(replace(PLAIN, leftovers=leftovers), tmp_path)
    home = Path(tempfile.mkdtemp(dir=tmp_path))
    assert [by_hand.run(name, home=home) for name in order] == [replayed, replayed]
    assert by_hand.run(order[1]) != replayed
