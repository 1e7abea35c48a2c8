import pytest

from tests.github.server import GitHubServer
from tvmbisect.github import limits
from tvmbisect.github.client import GitHub


class Clock:
    """Time that passes only by sleeping."""

    START = 1_700_000_000

    def __init__(self):
        self.waited = 0

    def sleep(self, seconds):
        self.waited += seconds

    def now(self):
        return self.START + self.waited


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def server(clock):
    with GitHubServer() as server:
        server.clock = clock.now
        server.open_issue("example/tvm#7")
        yield server


@pytest.fixture
def connect(server, clock, monkeypatch):
    def connect(token=server.environment["GITHUB_TOKEN"], url=server.url, deadline=None):
        monkeypatch.setenv("GITHUB_API_URL", url)
        monkeypatch.setenv("GITHUB_TOKEN", token)
        monkeypatch.setenv("GITHUB_REPOSITORY", server.setup.job_repository or "")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        return GitHub.from_environment(clock.sleep, clock.now, deadline=deadline)

    return connect


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    monkeypatch.setattr(limits, "TOTAL_BYTES", 250_000)
    monkeypatch.setattr(limits, "MOST_FILES", 5)
