"""`try`, patches and pull requests, on synthetic histories."""

import json

import pytest

from tests.github.server import GitHubServer
from tests.support.toy import BUG, GOOD, OTHER, REPRO, UNBUILDABLE, flaky, version
from tvmbisect import Case, try_patch
from tvmbisect.github.client import GitHub
from tvmbisect.github.comments import marker
from tvmbisect.spec.load import Overrides, load_spec


@pytest.fixture
def case(toy, commits):
    return toy.case(commits[0], commits[-1])


def propose(toy, base, core):
    """Pull request 7, whose last commit is not the one that matters. Main moves on meanwhile."""
    changes = [{"src/core.py": core}, {"README": "notes"}]
    proposed = toy.repo.commits(changes, branch="fix", parents=[base])
    toy.repo.git("update-ref", "refs/pull/7/head", proposed[-1])
    toy.write("fix.diff", toy.repo.git("diff", base, proposed[0]) + "\n")
    toy.repo.commit({"src/serial.txt": "later"})
    return proposed


def tried(toy, case, patch, *flags):
    outcome = toy.cli("try", case, "--patch", patch, "--json", *flags)
    return outcome.code, outcome.json["outcome"]


@pytest.mark.parametrize("form", ["fix.diff", "fix~1", "fix", "main..fix", "#7", "pull/7/head"])
def test_a_patch_in_any_form_cures(toy, commits, case, form):
    propose(toy, commits[-1], GOOD)
    outcome = toy.cli("try", case, "--patch", form, "--json", "--out", "out")
    trial = outcome.json
    assert (outcome.code, trial["outcome"], trial["commit"]) == (0, "cures", commits[-1])
    assert (trial["without_patch"]["verdict"], trial["with_patch"]["verdict"]) == ("bug", "good")
    assert (trial["without_patch"]["patches"], trial["with_patch"]["patches"]) == ([], [form])
    assert json.loads((toy.folder / "out/trial.json").read_text()) == trial


@pytest.mark.parametrize(
    ("core", "outcome"),
    [(f"{BUG}# tidied\n", "does_not_cure"), (OTHER, "untestable"), (UNBUILDABLE, "untestable")],
)
def test_a_patch_that_does_not_make_the_repro_pass_is_no_cure(toy, commits, case, core, outcome):
    propose(toy, commits[-1], core)
    assert tried(toy, case, "fix.diff") == (1, outcome)


@pytest.mark.parametrize("patch", ["#7", "origin/typo"])
def test_what_a_clones_main_lags_behind_is_no_part_of_a_patch(toy, case, patch):
    toy.repo.git("clone", "--quiet", ".", toy.folder / "clone")
    fix = toy.repo.commit({"src/core.py": GOOD})
    typo = toy.repo.commit({"README": "notes"}, branch="typo", parents=[fix])
    toy.repo.git("update-ref", "refs/pull/7/head", typo)
    if patch != "#7":
        toy.repo.git("-C", toy.folder / "clone", "fetch", "--quiet")
    assert tried(toy, case, patch, "--repo=clone") == (1, "does_not_cure")


def test_a_branch_that_is_named_like_a_hash_is_taken_whole(toy, commits, case):
    toy.repo.git("branch", "7301", propose(toy, commits[-1], GOOD)[-1])
    assert tried(toy, case, "7301") == (0, "cures")


def test_a_patch_that_edits_the_test_gets_a_note(toy, commits):
    bad, edited = toy.repo.commits([{"tests/repro.py": text} for text in (REPRO, "import tvm\n")])
    outcome = toy.cli(
        "try", toy.case(None, bad, test="tests/repro.py"), "--patch", edited, "--json"
    )
    assert "did not run the same test" in " ".join(outcome.json["notes"])


def test_a_lucky_pass_of_a_flaky_bug_is_no_cure(toy):
    commits = toy.history((1, GOOD), (1, flaky(toy.folder, 3)))
    propose(toy, commits[-1], flaky(toy.folder, 4).replace("runs-", "patched-"))
    assert tried(toy, toy.case(*commits), "fix.diff") == (1, "does_not_cure")


TWO_STEPS = "import core\ncore.work()\ncore.more()\n"
NEXT = "    raise KeyError('no such target')\n"


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (f"{BUG}def more():\n{NEXT}", f"{GOOD}def more():\n{NEXT}", "gets past the bug's line"),
        (BUG + NEXT, f"def work():\n{NEXT}", "may come after the bug, or may hide it"),
    ],
)
def test_a_patch_may_only_lead_to_the_next_failure(toy, before, after, said):
    bad, patch = toy.history((1, before), (1, after))
    outcome = toy.cli("try", toy.case(None, bad, repro=TWO_STEPS), "--patch", patch, "--json")
    assert (outcome.code, outcome.json["outcome"]) == (1, "fails_otherwise")
    assert outcome.json["with_patch"]["summary"].startswith("KeyError")
    assert said in " ".join(outcome.json["notes"])


def test_a_patch_that_gives_another_wrong_output_is_no_cure(toy):
    good, bad, patch = toy.history(*[(1, f"# {word}\n") for word in ("right", "wrong", "odd")])
    case = toy.case(good, bad, run="cp $BUILD/core.py out.txt", compare="out.txt")
    assert tried(toy, case, patch) == (1, "fails_otherwise")


def test_a_patch_that_only_rewords_the_error_is_no_cure(toy, commits, case):
    propose(toy, commits[-1], BUG.replace("the shapes are not compatible", "cannot broadcast"))
    assert tried(toy, case, "fix.diff") == (1, "does_not_cure")


@pytest.mark.parametrize(
    ("time", "code", "outcome", "share"),
    [
        (24, 0, "cures", 0.95),
        (40, 1, "partly_cures", 0.75),
        (80, 1, "partly_cures", 0.25),
        (96, 1, "does_not_cure", 0.05),
    ],
)
def test_a_patch_is_measured_against_both_ends_of_a_slowdown(toy, time, code, outcome, share):
    good, bad, patch = toy.history(*[(1, f"# took {ms}\n") for ms in (20, 100, time)])
    case = toy.case(good, bad, run="exec cat $BUILD/core.py", metric=r"took (\d+)")
    done = toy.cli("try", case, "--patch", patch, "--json")
    assert (done.code, done.json["outcome"]) == (code, outcome)
    assert done.json["share"] == pytest.approx(share)
    assert (f"wins back {share:.0%} of" in done.stderr) == (outcome == "partly_cures")


def test_a_reversed_range_is_a_revert(toy):
    cores = [version(GOOD, 0), {"src/core.py": BUG}, {"README": "notes"}]
    good, culprit, bad = toy.repo.commits(cores)
    assert tried(toy, toy.case(good, bad), f"{culprit}..{good}") == (0, "cures")
    assert "no changes" in toy.cli("try", "case.yaml", "--patch", f"{culprit}...{good}").stderr


def test_there_is_nothing_to_cure_where_the_repro_passes(toy, commits, case):
    propose(toy, commits[0], f"{GOOD}# tidied\n")
    assert tried(toy, case, "fix.diff", "--at", commits[1]) == (1, "no_bug")


@pytest.mark.parametrize(
    ("patch", "said"),
    [("fix.diff", "does not apply"), ("case.py", "is not a patch"), ("#8", "unknown revision")],
)
def test_a_patch_that_cannot_be_used_is_refused_before_any_build(toy, commits, case, patch, said):
    propose(toy, commits[0], OTHER)
    outcome = toy.cli("try", case, "--patch", patch)
    assert (outcome.code, toy.builds) == (2, 0)
    assert "--patch" in outcome.stderr and said in outcome.stderr


def test_a_checkouts_uncommitted_changes_are_tried_or_else_warned_of(toy, commits, case):
    toy.repo.git("reset", "--hard")
    toy.write("repo/src/core.py", "from new import work\n")
    toy.write("repo/src/new.py", GOOD)
    before = toy.repo.git("status", "--porcelain"), toy.repo.git("count-objects")
    assert tried(toy, case, "repo") == (0, "cures")
    assert (toy.repo.git("status", "--porcelain"), toy.repo.git("count-objects")) == before
    for outcome in (toy.cli("check", case, "--at", "main"), toy.cli("run", case)):
        assert "without your uncommitted changes to 1 file, such as src/core.py" in outcome.stderr
    assert "uncommitted" not in toy.cli("check", case, "--at", commits[0]).stderr


def test_each_patch_has_one_comment(toy, commits, case):
    propose(toy, commits[-1], GOOD)
    with GitHubServer() as github:
        github.open_issue("me/tvm#7")
        toy.cli.env |= github.environment
        for patch in ("#7", "#7", "fix.diff"):
            assert tried(toy, case, patch, "--post", "me/tvm#7") == (0, "cures")
        first, second = github.bodies("me/tvm#7")
    assert "The patch fixes the bug" in first and "`#7`" in first and "`fix.diff`" in second


def test_commands_with_the_same_name_have_a_comment_each(toy, commits):
    with GitHubServer() as github:
        github.open_issue("me/tvm#7")
        for folder in ("a", "b"):
            flags = ["--good", commits[0], "--bad", commits[-1], "--out", folder]
            ran = toy.cli.run(*flags, "--run", f"true || pytest {folder}/test_x.py")
            assert ran.result["case"] == "test_x"
            toy.cli("post", folder, "--to", "me/tvm#7", env=github.environment)
        assert len(github.bodies("me/tvm#7")) == 2


def test_a_comment_from_before_commands_were_named_after_tests_is_edited(toy, commits, monkeypatch):
    propose(toy, commits[-1], GOOD)
    toy.write("test_x.py", "def test_y():\n    pass\n")
    monkeypatch.chdir(toy.folder)
    case = Case(bad=commits[-1], run="python3 -c 'import tvm' || pytest test_x.py")
    spec = load_spec(case, Overrides())
    assert spec.name != spec.stored_name
    with GitHubServer() as github:
        github.open_issue("me/tvm#7")
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        old = marker(f"{spec.stored_name} with fix.diff")
        GitHub.from_environment().add_comment("me/tvm#7", f"{old}\n\nOutdated")
        try_patch(case, patch="fix.diff", post="me/tvm#7", **toy.machine)
        [body] = github.bodies("me/tvm#7")
    assert "Outdated" not in body


@pytest.mark.parametrize("name", ["#7", "pull/7/head", "https://github.com/me/tvm/pull/7/files"])
def test_a_pull_request_is_a_revision(toy, commits, name):
    proposed = propose(toy, commits[-1], GOOD)
    toy.repo.git("branch", "-D", "fix")
    # The project's address leads to the local repository, so that nothing is asked of GitHub.
    toy.write("gitconfig", f'[url "{toy.repo}"]\n\tinsteadOf = https://github.com/me/tvm\n')
    toy.cli.env["GIT_CONFIG_GLOBAL"] = str(toy.folder / "gitconfig")
    assert toy.bisect(name, commits[-1]).culprit == proposed[0]


def test_a_cases_patch_that_applies_nowhere_is_an_error(toy, commits):
    toy.write("stray.diff", "--- a/src/core.py\n+++ b/src/core.py\n@@ -1 +1 @@\n-never\n+there\n")
    outcome = toy.bisect(commits[0], commits[-1], patches=["stray.diff"])
    assert (outcome.code, toy.builds) == (2, 0)
    assert "stray.diff applies to no revision" in outcome.stderr


def test_a_patched_verdict_says_so(toy, commits):
    propose(toy, commits[-1], GOOD)
    outcome = toy.cli("check", toy.case(None, None, patches=["fix.diff"]), "--at", "main")
    assert "Patched with fix.diff" in outcome.stdout and "[patched]" in outcome.stderr
