import traceback

import pytest

from tests.github.server import APP_TOKEN, USER_TOKEN, Fault, GitHubServer
from tvmbisect.errors import BadInput, MachineTrouble

ISSUE = "example/tvm#7"


def test_issue_text_needs_no_token_and_reads_every_page(server, connect):
    server.open_issue(ISSUE, "Reshape fails", "line one\r\nline two")
    for number in range(150):
        server.add_comment(ISSUE, "test-other", f"comment {number}")
    text = connect(token="").issue_text(ISSUE)
    assert text.startswith("Reshape fails\n\nline one\nline two\n\ncomment 0\n")
    assert text.endswith("comment 149")
    assert set(server.tokens_seen) == {""}


def test_an_issue_may_have_no_body_and_be_named_by_url(connect):
    assert connect().issue_text("https://github.com/example/tvm/issues/7") == "A bug"


def test_a_bad_name_is_bad_input(connect):
    with pytest.raises(BadInput, match="OWNER/REPO#NUMBER"):
        connect().issue_text("../user#1")


def test_a_missing_issue_has_a_remedy(connect):
    with pytest.raises(MachineTrouble, match=r"(?s)404.*private repository"):
        connect().issue_text("example/tvm#8")


@pytest.mark.parametrize(
    ("token", "login"), [(f"{USER_TOKEN}\n", "test-user"), (APP_TOKEN, "github-actions[bot]")]
)
def test_check_token_says_who_it_is(connect, token, login):
    assert connect(token).check_token() == f"GITHUB_TOKEN acts as {login}"


@pytest.mark.parametrize("token", ["hunter\nsecond-half", "hunter two", "hunteré", "hunter"])
def test_a_malformed_or_wrong_token_is_never_shown(server, connect, token):
    server.faults = [Fault("GET", 401, message=f"Bad credentials: {token}")]
    with pytest.raises(MachineTrouble, match="GITHUB_TOKEN") as caught:
        connect(token).check_token()
    assert "hunter" not in "".join(traceback.format_exception(caught.value))


def test_the_token_does_not_follow_a_link_to_another_host(server, connect):
    for _ in range(101):
        server.add_comment(ISSUE, "test-other", "+1")
    with GitHubServer() as elsewhere:
        server.link_url = elsewhere.url
        with pytest.raises(MachineTrouble, match="another host"):
            connect().issue_text(ISSUE)
    assert elsewhere.tokens_seen == []


def test_the_token_does_not_follow_a_redirect_to_another_host(server, connect):
    with GitHubServer() as elsewhere:
        elsewhere.open_issue(ISSUE, "Moved")
        moved = {"Location": f"{elsewhere.url}/repos/example/tvm/issues/7"}
        server.faults = [Fault("GET", 301, moved)]
        assert connect().issue_text(ISSUE) == "Moved"
    assert elsewhere.tokens_seen == [""]


def test_reads_outlast_a_short_outage(server, connect):
    server.faults = [Fault("GET", 502), Fault("GET", None), Fault("GET", 503)]
    assert connect().issue_text(ISSUE) == "A bug"


def test_an_api_url_that_is_not_githubs_is_named(server, connect):
    server.faults = [Fault("GET", 200, message="Welcome")]
    with pytest.raises(MachineTrouble, match="GITHUB_API_URL"):
        connect().check_token()
    with pytest.raises(MachineTrouble, match="GITHUB_API_URL"):
        connect(url="no-scheme")
