"""A local repository that gains commits between passes."""

import shutil

import pytest

from tests.github.server import GitHubServer
from tests.support.toy import BUG, GOOD, OTHER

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


def test_neither_a_broken_case_nor_a_failed_post_loses_news(toy, github):
    toy.history((1, GOOD))
    cases = [toy.write("broken.yaml", "bad: ["), toy.case(None, "main", post_to=ISSUE)]
    assert toy.cli("watch", *cases).code == 2
    broke = toy.history((1, BUG))[0]
    assert news(toy, *cases, env={"GITHUB_TOKEN": ""}) == [("break", broke)]
    assert github.bodies(ISSUE) == []
    assert news(toy, *cases) == [("break", broke)]
    assert len(github.bodies(ISSUE)) == 1
