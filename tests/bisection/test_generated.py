"""Searches of generated histories, and checks that these are what they claim to be.

`python -m benchmarks.hostile --show SEED` prints one of them.
"""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.contest import FOUND, HONEST, INNOCENT, NO_ANSWER, Contest, write_scripts
from tests.support.histories import (
    MISLEADING_KINDS,
    History,
    Obstacle,
    OtherChanges,
    generate,
    generate_misleading,
)
from tvmbisect.results.result import Cure, Result

SEEDS = range(36)
PLAIN = History(0, "break", length=8, boundary=4, cause="compiled", symptom="exception")
EACH_KIND_BOTH_WAYS = [generate_misleading(seed) for seed in range(2 * len(MISLEADING_KINDS))]
EACH_KIND = EACH_KIND_BOTH_WAYS[: len(MISLEADING_KINDS)]
LANDS_AGAIN_IN_A_MERGE = generate_misleading(6039)
FIX_THAT_UNCOVERS_ANOTHER_CRASH = generate_misleading(5000)


def label(history):
    return f"{history.misleads_by or 'blocked'}-{history.kind}-{history.seed}"


@pytest.mark.parametrize(
    "history",
    [*map(generate, SEEDS), *EACH_KIND, FIX_THAT_UNCOVERS_ANOTHER_CRASH, LANDS_AGAIN_IN_A_MERGE],
    ids=label,
)
def test_the_culprit_is_found_or_stays_a_candidate(history, tmp_path):
    contest = Contest(history, tmp_path)
    score = contest.score_result(contest.search())
    allowed = [FOUND] if history.is_findable else [FOUND, HONEST]
    assert score.outcome in allowed, f"{score.said}, where it is {history.culprit}: {history}"


class ByHand:
    """Builds and runs commits without tvmbisect."""

    def __init__(self, history, folder):
        self.contest = Contest(history, folder)
        self.scripts = write_scripts(history, folder / "scripts")

    def run(self, name, *, carrying=None, undoing=(), home=None):
        repo, hashes = self.contest.repo, self.contest.hashes
        repo.git("checkout", "-qf", hashes[name])
        if carrying:
            end = hashes[f"main{carrying.end}"]
            diff = repo.git("diff", "-U1", f"{end}^", end, "--", carrying.file, carrying.header)
            repo.git("apply", stdin=diff + "\n")
        for commit in undoing:
            verb = "revert" if self.contest.history.kind == "break" else "cherry-pick"
            repo.git(verb, "--no-commit", "--strategy-option=ours", hashes[commit])
        home = home or tempfile.mkdtemp(dir=self.contest.folder)
        env = {"PATH": os.environ["PATH"], "SRC": repo.path, "BUILD": home, "HOME": home}

        def bash(script):
            command = ["bash", self.scripts / script]
            return subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)

        if bash("build.sh").returncode:
            return "build"
        done = bash("repro.sh")
        self.output = done.stderr
        if done.returncode not in (1, -11):
            return {0: "good", -9: "killed"}[done.returncode]
        signs = {"ImportError": "import", "Connection refused": "refused"}
        signs |= dict.fromkeys(["verify dense", "Einsum", "host triple"], "second bug")
        signs |= dict.fromkeys(["3 and 64", "3e-05", "FuseOps", "of 512"], "second bug")
        signs |= dict.fromkeys(["lower Resize", "AssertionError"], "bug")
        signs |= dict.fromkeys(["1 and 1000", "CodeGenLLVM", "RoiAlign", "of 4096"], "bug")
        return next(meaning for sign, meaning in signs.items() if sign in done.stderr)


@pytest.mark.parametrize("history", [*map(generate, SEEDS[::4]), *EACH_KIND_BOTH_WAYS], ids=label)
def test_every_commit_and_the_cure_behave_as_the_history_says(history, tmp_path):
    history = replace(history, rate=1.0, flukes={})
    by_hand = ByHand(history, tmp_path)
    expected = {name: history.behaviour(commit) for name, commit in history.commits.items()}
    assert {name: by_hand.run(name) for name in expected} == expected
    if history.behaviour_after_cure:
        cured = by_hand.run(history.bad_end.name, undoing=history.cure)
        assert cured == history.behaviour_after_cure


@pytest.mark.parametrize("kind", ["break", "fix"])
@pytest.mark.parametrize(
    ("how", "places", "curing", "right"),
    [
        ("same lines", (1, 3), [1, 4], {"break": [4], "fix": [1, 4]}),
        ("other lines", (1, 3), [4], [4]),
        ("worked around", (1, 3), [4], [4]),
        ("workaround removed", (1, 3), [1, 4], [1, 4]),
        ("two causes", (6,), [], [4, 6]),
    ],
)
def test_which_single_commits_cure_the_bad_end(kind, how, places, curing, right, tmp_path):
    def names(places):
        return {f"main{at if kind == 'break' else 8 - at}" for at in places}

    others = OtherChanges(how, tuple(at if kind == "break" else 8 - at for at in places))
    history = replace(PLAIN, kind=kind, other_changes=others)
    by_hand, bad = ByHand(history, tmp_path), history.bad_end.name
    seen = {name: by_hand.run(bad, undoing=[name]) for name in names([4, *places])}
    assert {name for name in seen if seen[name] == "good"} == names(curing)
    assert set(history.right_answers) == names(right[kind] if how == "same lines" else right)


@pytest.mark.parametrize(
    ("culprit", "cure", "outcome"),
    [(4, [4, 6], FOUND), (4, [4], NO_ANSWER), (4, [4, 5, 6], INNOCENT), (5, [4, 6], INNOCENT)],
)
def test_an_answer_must_name_both_causes_and_nothing_else(culprit, cure, outcome, tmp_path):
    contest = Contest(replace(PLAIN, other_changes=OtherChanges("two causes", (6,))), tmp_path)
    cure = Cure(outcome="cures", commits=[contest.hashes[f"main{at}"] for at in cure])
    result = Result(case="case", culprit=contest.hashes[f"main{culprit}"], cure=cure)
    assert contest.score_result(result).outcome == outcome


@pytest.mark.parametrize(
    ("symptom", "words"),
    [("varying order", {"Resize", "RoiAlign", "TopK", "Loop"}), ("varying numbers", {"range"})],
)
def test_a_varying_message_keeps_its_words(symptom, words, tmp_path):
    by_hand, messages = ByHand(replace(PLAIN, symptom=symptom), tmp_path), set()
    for _ in range(4):
        assert by_hand.run("main4") == "bug"
        messages.add(by_hand.output.splitlines()[-1])
    assert len(messages) > 1
    assert all(words <= set(re.findall(r"\w+", message)) for message in messages)


def test_misleading_histories_have_the_right_ends_and_one_wrong_mark():
    for history in map(generate_misleading, range(200)):
        seen = [history.behaviour(history.commits[f"main{at}"]) for at in range(history.length)]
        assert [seen[0], seen[-1]] == (
            ["good", "bug"] if history.kind == "break" else ["bug", "good"]
        )
        if history.misleads_by in ("mark", "replay"):
            marks = history.marks.has_bug
            assert sum(seen[at] != ("bug" if marks[at] else "good") for at in marks) == 1


def test_seeds_keep_their_histories_so_that_benchmarks_can_be_compared():
    digest = hashlib.sha256()
    for history in map(generate, range(100)):
        trees = [[commit.parents, history.files(commit)] for commit in history.commits.values()]
        luck = [history.rate, history.flukes, history.leftovers]
        digest.update(json.dumps([trees, history.match, *luck, history.is_findable]).encode())
    assert digest.hexdigest()[:16] == "b39db708ec844559"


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
        ("hides", 6, ["good", "good"]),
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


def test_a_culprit_is_found_though_a_later_backport_rewords_its_error(tmp_path):
    contest = Contest(generate(1093), tmp_path)
    assert contest.score_result(contest.search()).outcome == FOUND
