import subprocess
import sys
from itertools import islice

import pytest

from tests.github.server import Fault
from tvmbisect.errors import BadInput, BudgetSpent, MachineTrouble
from tvmbisect.github.model import Issue

REPOSITORY = "example/tracker"


def fill(server, count, body=None):
    names = [f"{REPOSITORY}#{number}" for number in range(1, count + 1)]
    for name in names:
        server.open_issue(name, body=body, labels=["needs-triage"])
    return names


def test_issues_are_those_with_all_the_labels_open_or_closed_oldest_first(server, connect):
    both = ["needs-triage", "type: bug"]
    server.open_issue(f"{REPOSITORY}#10", "Newer", "one\r\ntwo", labels=[*both, "other"])
    server.open_issue(f"{REPOSITORY}#2", "Older", labels=both, closed=True)
    server.open_issue(f"{REPOSITORY}#3", labels=both, pull_request=True)
    server.open_issue(f"{REPOSITORY}#4", labels=both[:1])
    server.page_size = 1
    github, url = connect(token=""), f"https://github.com/{REPOSITORY}/issues"
    assert list(github.issues(REPOSITORY, both)) == [
        Issue(f"{REPOSITORY}#2", f"{url}/2", "Older", "", is_closed=True),
        Issue(f"{REPOSITORY}#10", f"{url}/10", "Newer", "one\ntwo", is_closed=False),
    ]
    everything = list(github.issues(REPOSITORY, []))
    assert everything == [github.issue(f"{url}/{number}") for number in (2, 4, 10)]
    assert set(server.tokens_seen) == {""}


def test_a_page_is_fetched_when_it_is_wanted(server, connect):
    fill(server, 250)
    issues = connect().issues(REPOSITORY, [])
    asked = [len(server.requests) for _ in issues]
    assert asked == [1] * 100 + [2] * 100 + [3] * 50


def test_the_list_goes_on_from_the_same_page_after_hourly_limits_and_outages(
    server, connect, clock
):
    names = fill(server, 10)
    server.page_size = 2
    server.limit_rate(requests=2, seconds=3600)
    issues = connect(token="").issues(REPOSITORY, ["needs-triage"])
    found = list(islice(issues, 2))
    server.faults = [Fault("GET", 502), Fault("GET", None)]
    assert [issue.name for issue in [*found, *issues]] == names
    assert (clock.waited, len(server.requests)) == (2 + 5 + 2 * 3601, 5 + 2 + 2)


def test_a_rate_limit_is_waited_out_only_up_to_the_deadline(server, connect, clock):
    names, found = fill(server, 3), []
    server.page_size = 1
    server.limit_rate(requests=1, seconds=600)
    with pytest.raises(BudgetSpent, match="rate limit"):
        for issue in connect(deadline=clock.now() + 1000).issues(REPOSITORY, []):
            found.append(issue.name)
    assert (found, clock.waited) == (names[:2], 601)


def test_memory_does_not_grow_with_the_pages(server, connect):
    # tracemalloc would not see githubkit's cache, which is in SQLite.
    code = f"""
import gc, psutil
from tvmbisect.github.client import GitHub
gc.disable()  # full collections are too rare to rely on
for issue in GitHub.from_environment().issues("{REPOSITORY}", []):
    print(psutil.Process().memory_info().rss)
"""
    page_bytes, server.page_size = 1_000_000, 1
    fill(server, 40, body="x" * page_bytes)
    connect()
    sizes = [int(size) for size in subprocess.check_output([sys.executable, "-c", code]).split()]
    assert sizes[39] - sizes[9] < 10 * page_bytes


def test_the_last_change_is_by_the_git_author(server, connect):
    server.add_commit(REPOSITORY, None, ["lost.py"])
    server.add_commit(REPOSITORY, "Ada Older", ["src/a b.cc", "src/b.cc"])
    server.add_commit(REPOSITORY, "Zoë Newer", ["src/b.cc"])
    paths = ("src/a b.cc", "src/b.cc", "src", "src/none.cc", "lost.py")
    authors = [connect().last_change(REPOSITORY, path) for path in paths]
    assert authors == ["Ada Older", "Zoë Newer", "Zoë Newer", None, None]


def test_permissions(server, connect):
    server.permissions = {"owner": "admin", "a-member": "write", "stranger": "read"}
    logins = [*server.permissions, "some-app[bot]"]
    levels = [connect().permission_of(REPOSITORY, login) for login in logins]
    assert levels == ["admin", "write", "read", "none"]
    with pytest.raises(MachineTrouble, match="401"):
        connect(token="").permission_of(REPOSITORY, "owner")


@pytest.mark.parametrize("name", ["", "..", "a/..", "a/b/c", "a/b?state=open", "x/../owner"])
def test_a_name_cannot_change_the_request(server, connect, name):
    github = connect()
    with pytest.raises(BadInput, match="OWNER/REPO"):
        list(github.issues(name, []))
    with pytest.raises(BadInput, match="OWNER/REPO"):
        github.last_change(name, "README.md")
    with pytest.raises(BadInput, match="not a GitHub login"):
        github.permission_of(REPOSITORY, name)
    assert server.requests == []
