"""Synthetic histories where something else goes wrong on the way."""

import pytest

from tests.support.toy import BUG, GOOD, OTHER, UNBUILDABLE, version

REWORDED = 'def work():\n    raise ValueError("cannot reshape")\n'
SAME_TYPE_ELSEWHERE = 'import json\nraise ValueError("bad config")\n'
CRASH = "import ctypes\ndef work():\n    ctypes.string_at(0)\n"
ABORT = "import os\ndef work():\n    os.abort()\n"
CATCHING = (
    "import traceback, tvm\ntry:\n    tvm.work()\nexcept Exception:\n    traceback.print_exc()\n"
)


@pytest.mark.parametrize("noise", [OTHER, UNBUILDABLE, SAME_TYPE_ELSEWHERE, REWORDED, ABORT])
def test_a_failing_range_before_the_culprit_is_not_blamed(toy, noise):
    commits = toy.history((3, GOOD), (14, noise), (2, GOOD), (3, BUG))
    assert toy.bisect(commits[0], commits[-1]).culprit == commits[19]


@pytest.mark.parametrize(("noise", "verdict"), [(OTHER, "other"), (UNBUILDABLE, "unbuildable")])
def test_a_range_that_hides_the_change_gives_the_exact_candidates(toy, noise, verdict):
    commits = toy.history((20, GOOD), (150, noise), (30, BUG))
    outcome = toy.bisect(commits[0], commits[-1])
    result = outcome.result
    assert (outcome.code, result["status"], result["culprit"]) == (1, "ambiguous", None)
    assert result["candidates"] == commits[20:171]
    [blocker] = result["blockers"]
    assert (blocker["verdict"], blocker["first"], blocker["last"]) == (
        verdict,
        commits[20],
        commits[169],
    )
    assert toy.builds < 25


def test_each_failure_in_the_way_is_named_with_its_own_range(toy):
    commits = toy.history((2, GOOD), (7, OTHER), (9, UNBUILDABLE), (2, BUG))
    blockers = toy.bisect(commits[0], commits[-1]).result["blockers"]
    assert [(b["first"], b["last"]) for b in blockers] == [
        (commits[2], commits[8]),
        (commits[9], commits[17]),
    ]


def test_a_reworded_message_is_not_the_fix(toy):
    commits = toy.history((4, BUG), (5, REWORDED), (3, GOOD))
    outcome = toy.bisect(commits[-1], commits[0])
    assert outcome.culprit == commits[9]
    assert any("worded differently" in note for note in outcome.result["notes"])


def test_with_match_a_reworded_message_is_at_worst_another_failure(toy):
    commits = toy.history((2, BUG), (3, REWORDED), (2, GOOD))
    result = toy.bisect(commits[-1], commits[0], match="255 vs. 256").result
    assert (result["status"], result["kind"], result["candidates"]) == (
        "ambiguous",
        "fix",
        commits[2:6],
    )


def test_one_crash_is_told_from_another(toy):
    commits = toy.history((2, GOOD), (6, ABORT), (1, GOOD), (3, CRASH))
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[9]
    assert outcome.result["error"] == "SIGSEGV (in core.py)"


def test_a_script_that_catches_the_error_and_exits_0(toy):
    noisy = CATCHING.replace("import traceback, tvm", "import traceback")  # a harmless NameError
    commits = toy.history((5, noisy + GOOD), (3, noisy + BUG))
    assert toy.bisect(commits[0], commits[-1], repro=CATCHING).culprit == commits[5]


def test_a_patch_makes_a_range_testable_and_the_report_says_where(toy):
    def change(core, n, broken):
        return version(f"import helper\n{core}", n) | {"src/helper.py": OTHER if broken else "\n"}

    commits = toy.repo.commits([change(GOOD if n < 5 else BUG, n, 2 <= n < 9) for n in range(11)])
    toy.write(
        "mend.patch", toy.repo.git("diff", commits[8], commits[9], "--", "src/helper.py") + "\n"
    )
    for patch, name in [("mend.patch", "mend.patch"), ({"cherry_pick": "mend"}, "cherry-pick")]:
        toy.repo.commit({"src/helper.py": "\n"}, branch="mend", parents=[commits[3]])
        outcome = toy.bisect(commits[0], commits[-1], patches=[patch])
        assert outcome.culprit == commits[5]
        for probe in outcome.result["probes"]:
            was_patched = any(name in applied for applied in probe["patches"])
            assert was_patched == (probe["commit"] in commits[2:9])


def test_a_cherry_pick_that_brings_the_bug_along_blames_nobody(toy):
    commits = toy.repo.commits(
        [
            version(GOOD, 0),
            {"src/core.py": UNBUILDABLE},
            {"README": "more"},
            {"src/core.py": BUG},
            {"README": "and more"},
        ]
    )
    result = toy.bisect(commits[0], commits[-1], patches=[{"cherry_pick": commits[3]}]).result
    assert (result["status"], result["candidates"]) == ("ambiguous", [commits[1], commits[3]])


def test_confirm_reverts_the_culprit_on_the_bad_end(toy):
    commits = toy.repo.commits(
        [version(GOOD, 0), {"src/core.py": BUG}, version(BUG, 1), version(BUG, 2)]
    )
    outcome = toy.bisect(commits[0], commits[-1], "--confirm")
    assert outcome.culprit == commits[1]
    assert outcome.result["confirmation"] == {"faithful": True, "revert": "cures"}
    rewritten = toy.repo.commit({"src/core.py": BUG.replace(")\n", ")  # tidied\n")})
    confirmation = toy.bisect(commits[0], rewritten, "--confirm").result["confirmation"]
    assert confirmation["revert"] == "conflicts"


def test_confirm_says_when_a_revert_is_not_enough(toy):
    second_cause = {"python/tvm/__init__.py": BUG}
    commits = toy.repo.commits([version(GOOD, 0), {"src/core.py": BUG}, second_cause])
    outcome = toy.bisect(commits[0], commits[-1], "--confirm", match="255 vs. 256")
    assert outcome.result["confirmation"]["revert"] == "does_not_cure"
