import pytest

from tests.github.server import APP_TOKEN, LOGINS, READ_ONLY_TOKEN, USER_TOKEN, Fault
from tests.report import examples
from tvmbisect.errors import MachineTrouble
from tvmbisect.github.comments import marker, post
from tvmbisect.report import comment

ISSUE = "example/tvm#7"
either_token = pytest.mark.parametrize("token", [USER_TOKEN, APP_TOKEN])


@either_token
def test_two_posts_leave_one_comment_on_a_long_issue_through_a_rate_limit(server, connect, token):
    for number in range(150):
        server.add_comment(ISSUE, "test-other", f"comment {number}")
    log = f"{examples.AWKWARD} 日本語\n" * 3000 + "the last line"
    urls = set()
    for status in ("incomplete", "found"):
        server.faults = [Fault(verb, 429, {"retry-after": 30}) for verb in ("GET", "POST", "PATCH")]
        body = comment.render([examples.filled_with(examples.AWKWARD, status)], [log], None)
        urls.add(post(connect(token), ISSUE, examples.AWKWARD, body))
    [ours] = server.comments[ISSUE][150:]
    assert urls == {ours["html_url"]}
    assert "Broken by" in ours["body"]
    assert "the last line" in ours["body"]
    assert examples.TOKEN not in ours["body"]


def test_an_unchanged_comment_is_not_written_again(server, connect):
    assert len({post(connect(), ISSUE, "case", "the same\n") for _ in range(2)}) == 1
    assert server.writes == 1


def test_each_case_has_its_own_comment(server, connect):
    for case, body in [("a", "one"), ("a-->", "two"), ("a", "three")]:
        post(connect(), ISSUE, case, body)
    assert server.bodies(ISSUE) == [f"{marker('a')}\n\nthree", f"{marker('a-->')}\n\ntwo"]


@either_token
def test_only_our_own_comment_is_edited(server, connect, token):
    copied = f"{marker('case')}\n\nold"
    for login in ("test-other", "other-app[bot]", "github-actions", None):
        server.add_comment(ISSUE, login, copied)
    server.add_comment(ISSUE, LOGINS[token], f"> {copied}\n\nA reply from the token's owner")
    before = server.bodies(ISSUE)
    post(connect(token), ISSUE, "case", "first")
    post(connect(token), ISSUE, "case", "second")
    assert server.bodies(ISSUE) == [*before, f"{marker('case')}\n\nsecond"]


@pytest.mark.parametrize("status", [None, 502])
@pytest.mark.parametrize("carried_out", [True, False])
def test_a_lost_reply_does_not_post_twice(server, connect, status, carried_out):
    server.faults = [Fault("POST", status, carried_out=carried_out)]
    url = post(connect(), ISSUE, "case", "text")
    assert [each["html_url"] for each in server.comments[ISSUE]] == [url]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_lasting_outage_is_machine_trouble_after_three_more_tries(server, connect, clock, method):
    server.faults = [Fault(method, 503)] * 10
    with pytest.raises(MachineTrouble, match="503"):
        post(connect(), ISSUE, "case", "text")
    assert (len(server.faults), clock.waited) == (6, 2 + 5 + 15)


def test_rate_limits_do_not_use_up_the_tries_for_an_outage(server, connect):
    server.faults = [Fault("POST", 429)] * 4 + [Fault("POST", 503)] * 3
    post(connect(), ISSUE, "case", "text")
    assert len(server.bodies(ISSUE)) == 1


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (403, {"retry-after": 7, "x-ratelimit-remaining": 0}, "", 7),
        (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1_700_000_300}, "", 301),
        (403, {"x-ratelimit-remaining": 9, "x-ratelimit-reset": 1}, "secondary rate limit", 60),
        (429, {"retry-after": "soon"}, "", 60),
        (429, {"retry-after": "Tue, 14 Nov 2023 22:14:00 GMT"}, "", 40),
    ],
)
def test_a_rate_limit_is_waited_out(server, connect, clock, status, headers, message, seconds):
    server.faults = [Fault("POST", status, headers, message)]
    post(connect(), ISSUE, "case", "text")
    assert (clock.waited, len(server.bodies(ISSUE))) == (seconds, 1)


def test_the_total_wait_is_bounded(server, connect, clock):
    server.faults = [Fault("GET", 429, {"retry-after": 400})] * 10
    with pytest.raises(MachineTrouble, match="too long to wait"):
        post(connect(), ISSUE, "case", "text")
    assert clock.waited == 800


@pytest.mark.parametrize(
    ("token", "cause"), [("", "is not set"), ("revoked", "401"), (READ_ONLY_TOKEN, "403")]
)
def test_a_missing_or_weak_token_fails_at_once_with_a_remedy(connect, clock, token, cause):
    with pytest.raises(MachineTrouble, match=cause) as caught:
        post(connect(token), ISSUE, "case", "text")
    assert "issues: write" in caught.value.remedy
    assert clock.waited == 0
