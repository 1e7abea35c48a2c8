"""Each finding is compared with what a post to the stand-in then does."""

import pytest

from tests.github.server import (
    APP_TOKEN,
    APP_USER_TOKEN,
    CLASSIC_TOKEN,
    FINE_GRAINED_TOKEN,
    OTHER_APP_TOKEN,
    READ_ONLY_TOKEN,
    USER_TOKEN,
    Fault,
    Setup,
)
from tvmbisect.errors import MachineTrouble
from tvmbisect.github.comments import post

ISSUE = "example/tvm#7"

# The token and the set-up, then part of the cause and part of the remedy.
REFUSED = [
    ("", Setup(), "is not set", "Set GITHUB_TOKEN"),
    ("revoked", Setup(), "401", "expired"),
    (CLASSIC_TOKEN, Setup(scopes=""), "scope public_repo", "classic"),
    (USER_TOKEN, Setup(scopes="repo:status, gist"), "scope public_repo", "classic"),
    (CLASSIC_TOKEN, Setup(scopes="public_repo", private=True), "scope repo", "classic"),
    (CLASSIC_TOKEN, Setup(locked=True), "locked", "unlocked"),
    (CLASSIC_TOKEN, Setup(archived=True, can_push=True), "archived", "another repository"),
    (APP_TOKEN, Setup(job_repository="me/fork"), "only to me/fork", "classic"),
    (FINE_GRAINED_TOKEN, Setup(), "fine-grained", "classic"),
    (
        FINE_GRAINED_TOKEN,
        Setup(owner_type="User", may_read_members=False),
        "not a member",
        "classic",
    ),
]
ALLOWED = [
    (CLASSIC_TOKEN, Setup(scopes="gist, public_repo", job_repository="me/fork")),
    (CLASSIC_TOKEN, Setup(private=True)),
    (CLASSIC_TOKEN, Setup(locked=True, can_push=True)),
    (APP_TOKEN, Setup()),
    (APP_TOKEN, Setup(job_repository="Example/TVM", locked=True)),
    (APP_TOKEN, Setup(job_repository="example/renamed", new_name="example/renamed")),
    (OTHER_APP_TOKEN, Setup(job_repository="me/fork")),
    (APP_USER_TOKEN, Setup()),
    (FINE_GRAINED_TOKEN, Setup(is_member=True)),
    (FINE_GRAINED_TOKEN, Setup(is_member=True, may_read_members=False)),
    (FINE_GRAINED_TOKEN, Setup(owner_type="User", can_push=True)),
]


@pytest.mark.parametrize(("token", "setup", "cause", "remedy"), REFUSED)
def test_a_token_that_cannot_post_is_refused(server, connect, token, setup, cause, remedy):
    server.setup = setup
    with pytest.raises(MachineTrouble, match=f"cannot post to {ISSUE}: .*{cause}") as caught:
        connect(token).check_can_post(ISSUE)
    assert remedy in caught.value.remedy
    with pytest.raises(MachineTrouble):
        post(connect(token), ISSUE, "case", "text")


@pytest.mark.parametrize(("token", "setup"), ALLOWED)
def test_a_token_that_can_post_passes_and_nothing_is_written(server, connect, token, setup):
    server.setup = setup
    assert connect(token).check_can_post(ISSUE).startswith("GITHUB_TOKEN ")
    assert server.writes == 0
    post(connect(token), ISSUE, "case", "text")
    assert server.writes == 1


def test_a_missing_issue_is_refused(connect):
    with pytest.raises(MachineTrouble, match=r"(?s)404.*Check the issue's name"):
        connect().check_can_post("example/tvm#8")


def test_the_finding_promises_only_what_is_known(connect):
    assert connect().check_can_post(ISSUE) == f"GITHUB_TOKEN may post to {ISSUE} as test-user"
    assert "only a post can show" in connect(READ_ONLY_TOKEN).check_can_post(ISSUE)


@pytest.mark.parametrize("status", [None, 503, 429])
def test_an_outage_neither_refuses_nor_delays(server, connect, clock, status):
    server.faults = [Fault("GET", status)]
    assert connect().check_can_post(ISSUE).startswith("could not check")
    assert clock.waited == 0


def test_trouble_with_what_a_post_does_not_read_is_no_refusal(server, connect):
    answer = server.answer
    server.answer = lambda method, target, *rest: (
        (403, {}, {}) if target == "/repos/example/tvm" else answer(method, target, *rest)
    )
    assert connect().check_can_post(ISSUE).startswith("could not check")
