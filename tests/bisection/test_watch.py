"""A local repository that gains commits between passes."""

import shutil

import pytest

import tvmbisect
from tests.github.server import GitHubServer
from tests.support.toy import BUG, GOOD, OTHER, flaky, version

ISSUE = "me/watch#3"


@pytest.fixture
def github(toy):
    with GitHubServer() as server:
        server.open_issue(ISSUE)
        toy.cli.env |= server.environment
        yield server


def news(toy, *cases, env=None):
    outcome = toy.cli("watch", *cases, "--post", "--json", env=env)
    return [(result["kind"], result["culprit"]) for result in outcome.results]


def test_is_silent_then_reports_the_break_once_then_the_fix_once(toy, github):
    toy.history((2, GOOD))
    case = toy.case(None, "main", post_to=ISSUE)
    assert toy.cli("watch", case, "--post").stdout == ""
    toy.history((2, GOOD))
    assert (news(toy, case), github.bodies(ISSUE)) == ([], [])

    broke = toy.history((1, GOOD), (3, BUG))[1]
    shutil.rmtree(toy.cli.cache)  # as after a quiet week on Actions
    assert news(toy, case) == [("break", broke)]
    toy.history((1, BUG))
    assert news(toy, case) == []
    [body] = github.bodies(ISSUE)
    assert broke in body

    fixed = toy.history((1, BUG), (2, GOOD))[1]
    assert news(toy, case) == [("fix", fixed)]
    assert news(toy, case) == []
    [body] = github.bodies(ISSUE)
    assert fixed in body


def test_a_tip_that_fails_in_another_way_is_mentioned_once_and_is_no_fix(toy):
    case = toy.case(None, toy.history((1, BUG))[0])
    toy.cli("watch", case)
    toy.history((1, OTHER))
    assert "cannot be tested: ModuleNotFoundError" in toy.cli("watch", case).stdout
    toy.history((1, OTHER))
    assert toy.cli("watch", case).stdout == ""


def test_an_edited_case_is_no_fix_and_the_next_break_is_still_reported(toy):
    toy.history((1, GOOD))
    toy.cli("watch", toy.case(None, "main", repro="assert False"))
    case = toy.case(None, "main", tries=2)
    toy.history((1, GOOD))
    assert news(toy, case) == []
    broke = toy.history((1, BUG))[0]
    assert news(toy, case) == [("break", broke)]


def test_neither_a_broken_case_nor_a_failed_post_loses_a_result(toy, github):
    toy.history((1, GOOD))
    cases = [toy.write("broken.yaml", "bad: ["), toy.case(None, "main", post_to=ISSUE)]
    assert toy.cli("watch", *cases).code == 2
    broke = toy.history((1, BUG))[0]
    assert news(toy, *cases, env={"GITHUB_TOKEN": ""}) == [("break", broke)]
    assert github.bodies(ISSUE) == []
    assert news(toy, *cases) == [("break", broke)]
    assert len(github.bodies(ISSUE)) == 1


def watch(toy, case):
    findings = tvmbisect.watch(case, state=toy.folder / "state", **toy.machine)
    return [
        (result.kind, result.culprit or result.status) for result in findings
    ] or findings.remarks


NEWER = "def newer():\n    pass\n"
NEEDS_NEWER = "import core, tvm\ncore.newer()\ntvm.work()\n"


@pytest.mark.parametrize(("old", "new", "kind"), [(GOOD, BUG, "break"), (BUG, GOOD, "fix")])
def test_a_change_is_found_though_the_previous_tip_now_fails_in_another_way(toy, old, new, kind):
    toy.history((1, old))
    assert watch(toy, toy.case(None, "main")) == []
    changed = toy.history((2, OTHER), (2, NEWER + old), (3, NEWER + new))[4]
    case = toy.case(None, "main", repro=NEEDS_NEWER, tries=2)
    assert watch(toy, case) == [(kind, changed)]
    assert watch(toy, case) == []


def test_a_break_with_no_good_version_left_is_still_reported(toy):
    toy.history((1, GOOD))
    watch(toy, toy.case(None, "main"))
    toy.history((2, NEWER + BUG))
    assert watch(toy, toy.case(None, "main", repro=NEEDS_NEWER)) == [("break", "no_good_version")]


@pytest.mark.parametrize(("old", "new", "kind"), [(GOOD, BUG, "break"), (BUG, GOOD, "fix")])
def test_resumes_after_a_force_push_once_the_cache_is_gone(toy, old, new, kind):
    base = toy.history((3, old))[1]
    case = toy.case(None, "main", tries=2)
    watch(toy, case)
    rewritten = [version(core, f"rewritten {n}") for n, core in enumerate([old, new, new])]
    changed = toy.repo.commits(rewritten, parents=[base])[1]
    toy.repo.git("reflog", "expire", "--expire=now", "--all")
    toy.repo.git("gc", "-q", "--prune=now")
    shutil.rmtree(toy.cli.cache)
    assert watch(toy, case) == [(kind, changed)]
    assert watch(toy, case) == []


def test_a_break_that_a_force_push_drops_is_not_reported_again(toy):
    base = toy.history((2, GOOD))[-1]
    toy.history((1, BUG))
    case = toy.case(None, "main", tries=2)
    watch(toy, case)
    toy.repo.commit(version(GOOD, "instead"), parents=[base])
    assert watch(toy, case)[0] == "case: the branch was rewritten, and now passes"


def test_after_a_force_push_the_latest_break_is_found_and_not_an_old_one(toy):
    commits = toy.history((2, GOOD), (7, BUG), (2, GOOD))
    case = toy.case(commits[0], commits[3])
    watch(toy, case)
    rewritten = [version(core, f"rewritten {n}") for n, core in enumerate([GOOD, BUG, BUG])]
    broke = toy.repo.commits(rewritten, parents=[commits[-2]])[1]
    assert watch(toy, case) == [("break", broke)]


def test_a_flaky_break_that_one_tip_hid_is_found_at_the_next(toy):
    commits = toy.history((2, GOOD), (1, flaky(toy.folder, 2)))
    case = toy.case(None, "main")
    assert watch(toy, case) == []
    tip = toy.history((1, flaky(toy.folder, 2)))[0]
    assert tvmbisect.check(case, at=tip, **toy.machine).verdict == "good"
    assert tvmbisect.check(case, at=tip, fresh=True, **toy.machine).verdict == "bug"
    assert watch(toy, case) == [("break", commits[2])]
