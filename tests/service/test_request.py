import pytest

from tests.github.server import Fault, GitHubServer
from tests.support.commented import ISSUE, write_event
from tvmbisect.service.request import read_request


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(body, **event):
        monkeypatch.setenv("GITHUB_EVENT_PATH", write_event(tmp_path, body, **event))
        return read_request()

    return read


@pytest.mark.parametrize(
    ("body", "command", "pull_request"),
    [
        ("/bisect", "bisect", ""),
        (" /explain \r\nThank you.", "explain", ""),
        ("/try  #18000\r\n", "try", "example/tvm#18000"),
        ("/try", "malformed", ""),
        ("/try other/tvm#1", "malformed", ""),
        ("/try #1; touch x", "malformed", ""),
        ("/try #\u0661", "malformed", ""),
        ("/bisect --backend local", "malformed", ""),
    ],
)
def test_a_command_is_a_whole_first_line(read, body, command, pull_request):
    request = read(body)
    assert (request.command, request.issue, request.pull_request) == (command, ISSUE, pull_request)


@pytest.mark.parametrize("body", ["", "Try /bisect", "> /bisect", "No.\n/bisect", "/bisection"])
def test_other_comments_are_ignored(read, body):
    assert read(body) is None


@pytest.mark.parametrize(
    "event", [{"action": "edited"}, {"pull_request": {"url": "x"}}, {"login": None}]
)
def test_edits_pull_requests_and_deleted_accounts_start_nothing(read, event):
    assert read("/bisect", **event) is None


@pytest.mark.parametrize(
    ("permission", "is_accepted"),
    [("admin", True), ("write", True), ("read", False), ("none", False), (None, False)],
)
def test_write_access_decides_and_membership_does_not(toy, permission, is_accepted):
    event = {"GITHUB_EVENT_PATH": write_event(toy.folder, "/try #3\nissue=other/tvm#1")}
    with GitHubServer() as github:
        github.permissions["maintainer"] = permission
        done = toy.cli("step", "authorise", env=github.environment | event)
    assert (done.code, done.stdout) == (0, f"command=try\nissue={ISSUE}\n" * is_accepted)


def test_nobody_is_accepted_when_github_refuses_to_say(toy):
    event = {"GITHUB_EVENT_PATH": write_event(toy.folder, "/bisect")}
    with GitHubServer() as github:
        github.permissions["maintainer"] = "admin"
        github.faults.append(Fault("GET", 403, message="Resource not accessible"))
        done = toy.cli("step", "authorise", env=github.environment | event)
    assert (done.code, done.stdout) == (3, "")


def test_without_a_comments_event_the_error_says_so(toy):
    assert "GITHUB_EVENT_PATH is not set" in toy.cli("step", "authorise").stderr
    done = toy.cli("step", "authorise", env={"GITHUB_EVENT_PATH": str(toy.write("event", "{}"))})
    assert (done.code, "is not the event of a comment" in done.stderr) == (2, True)
