"""A stand-in for GitHub on loopback. It is not GitHub, but each reply must fit GitHub's schema.

with GitHubServer() as github:
    link = github.attach("model.zip", b"...")
    github.open_issue("example/tvm#7", body=f"See {link}", labels=["needs-triage"])
    github.page_size = 2
    github.limit_rate(requests=3, seconds=1)
    ...  # run something with github.environment
    assert len(github.bodies("example/tvm#7")) == 1

To edit an issue, open it again: it keeps its comments.
"""

import itertools
import json
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from tests.github.schema import check, filled

USER_TOKEN, APP_TOKEN, READ_ONLY_TOKEN = "user-test-token", "app-test-token", "reader-test-token"
CLASSIC_TOKEN, FINE_GRAINED_TOKEN = "ghp_test", "github_pat_test"
OTHER_APP_TOKEN, APP_USER_TOKEN = "ghs_test", "ghu_test"
LOGINS = {
    **dict.fromkeys([USER_TOKEN, CLASSIC_TOKEN, FINE_GRAINED_TOKEN, APP_USER_TOKEN], "test-user"),
    APP_TOKEN: "github-actions[bot]",
    OTHER_APP_TOKEN: "test-app[bot]",
    READ_ONLY_TOKEN: "test-reader",
}
LONGEST_BODY = 65_536


@dataclass
class Fault:
    """Takes the place of the reply to the next request with this method."""

    method: str
    status: int | None
    """None closes the connection without a reply."""
    headers: dict = field(default_factory=dict)
    message: str = "Server Error"
    carried_out: bool = False


@dataclass
class Setup:
    """The repository that holds every issue, and the standing of test-user and the tokens in it."""

    private: bool = False
    archived: bool = False
    locked: bool = False
    owner_type: str = "Organization"
    new_name: str | None = None
    is_member: bool = False
    can_push: bool = False
    may_read_members: bool = True
    scopes: str = "gist, repo"
    """Of the classic tokens."""
    job_repository: str | None = None
    """Whose job has APP_TOKEN. By default, this one's."""

    def takes_comments(self, token, name):
        if self.archived or token == READ_ONLY_TOKEN:
            return False
        if token == APP_TOKEN:
            return (self.job_repository or name).lower() == name.lower()
        if token == OTHER_APP_TOKEN:
            return True
        if self.locked and not self.can_push:
            return False
        if token == FINE_GRAINED_TOKEN:
            return self.is_member or self.can_push
        scopes = self.scopes.split(", ")
        by_scope = "repo" in scopes or ("public_repo" in scopes and not self.private)
        return by_scope or token == APP_USER_TOKEN


class GitHubServer(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = self.link_url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": USER_TOKEN}
        self.issues, self.comments = {}, {}
        self.setup = Setup()
        self.permissions = {}
        """By login: admin, write, read or none. Any other login is no user."""
        self.page_size = 100
        self.clock = time.time
        self.faults = []
        self.tokens_seen = []
        self.requests = []
        """The path and query of each request."""
        self.writes = 0
        self.times_limited = 0
        self.states_sizes = True
        """Whether attachments come with a Content-Length."""
        self.unsound_replies = []
        self._commits = []
        self._files = {}
        self._rate = None
        self._ids = itertools.count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.unsound_replies, f"GitHub would not reply so: {self.unsound_replies[0]}"

    def open_issue(
        self, issue, title="A bug", body=None, *, labels=(), closed=False, pull_request=False
    ):
        repository, number = issue.split("#")
        self.issues[issue] = filled(
            "Issue",
            number=int(number),
            html_url=f"https://github.com/{repository}/issues/{number}",
            title=title,
            body=body,
            labels=[{"name": label} for label in labels],
            state="closed" if closed else "open",
            **({"pull_request": filled("IssuePropPullRequest")} if pull_request else {}),
        )
        self.comments.setdefault(issue, [])

    def add_comment(self, issue, login, body):
        number = next(self._ids)
        url = f"https://github.com/{issue.replace('#', '/issues/')}#issuecomment-{number}"
        user = login and filled("SimpleUser", login=login)
        comment = filled("IssueComment", id=number, html_url=url, user=user, body=body)
        self.comments[issue].append(comment)
        return comment

    def bodies(self, issue):
        return [comment["body"] for comment in self.comments[issue]]

    def add_commit(self, repository, author, paths):
        """Add the newest commit. `author` is the name in git, and the login is another."""
        commit = filled(
            "Commit",
            commit=filled("CommitPropCommit", author=author and {"name": author}),
            author=filled("SimpleUser", login="test-committer"),
        )
        self._commits.insert(0, (repository, paths, commit))

    def attach(self, name, content, under="user-attachments"):
        """Return a link that redirects to the file. Older links are `under` OWNER/REPO."""
        number = next(self._ids)
        link, stored = f"/{under}/files/{number}/{quote(name, safe='')}", f"/storage/{number}"
        self._files[link] = 302, b"", {"Location": f"{self.url}{stored}?signature=test"}
        self._files[stored] = 200, content, {"Content-Type": "application/octet-stream"}
        return self.url + link

    def limit_rate(self, requests, seconds):
        """After each so many API requests, refuse all others until `seconds` have passed."""
        self._rate = _Rate(requests, seconds, left=requests)

    def answer(self, method, target, token, payload):
        """The status, content and headers of the reply."""
        url = urlsplit(target)
        if url.path in self._files:
            return self._files[url.path]
        if (token and token not in LOGINS) or (not token and method != "GET"):
            return _error(401, "Bad credentials")
        if self._rate and (headers := self._rate.refusal(self.clock())):
            self.times_limited += 1
            return _error(403, "API rate limit exceeded", headers)
        if url.path == "/user":
            if token in (APP_TOKEN, OTHER_APP_TOKEN):
                return _error(403, "Resource not accessible by integration")
            if not token:
                return _error(401, "Unauthorized")
            return 200, filled("PublicUser", login=LOGINS[token]), {}
        if url.path == "/graphql":
            return 200, {"data": {"viewer": {"login": LOGINS[token]}}}, {}
        if url.path.startswith("/user/memberships/orgs/"):
            return self._membership()
        if found := re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", url.path):
            return self._in_repository(method, url, *found.groups(), token, payload)
        return _error(404, "Not Found")

    def _in_repository(self, method, url, repository, rest, token, payload):
        name, query = self.setup.new_name or repository, dict(parse_qsl(url.query))
        if not rest:
            return self._repository(name, token)
        if method != "GET" and not self.setup.takes_comments(token, name):
            return _error(403, "Resource not accessible by personal access token")
        if len(payload.get("body", "")) > LONGEST_BODY:
            return _error(422, "Validation Failed")
        if rest == "/issues":
            return self._page(self._listed(repository, query), url)
        if rest == "/commits":
            return self._page(self._history(repository, query.get("path", "")), url)
        if found := re.fullmatch(r"/collaborators/([^/]+)/permission", rest):
            return self._permission(found[1], token)
        found = re.fullmatch(r"/issues/(comments/)?(\d+)(/comments)?", rest)
        if found and found[1] and method == "PATCH":
            return self._edit(int(found[2]), payload["body"])
        if not found or (issue := f"{repository}#{found[2]}") not in self.issues:
            return _error(404, "Not Found")
        if not found[3]:
            more = {"locked": self.setup.locked, "repository_url": f"{self.url}/repos/{name}"}
            return 200, self.issues[issue] | more, {}
        if method == "GET":
            return self._page(self.comments[issue], url)
        self.writes += 1
        return 201, self.add_comment(issue, LOGINS[token], payload["body"]), {}

    def _repository(self, name, token):
        setup, is_user = self.setup, LOGINS.get(token) == "test-user"
        push = is_user and setup.can_push
        content = filled(
            "FullRepository",
            full_name=name,
            owner=filled("SimpleUser", login=name.partition("/")[0], type=setup.owner_type),
            private=setup.private,
            archived=setup.archived,
            permissions={"admin": False, "push": push, "triage": push, "pull": True},
        )
        scopes = {USER_TOKEN: setup.scopes, CLASSIC_TOKEN: setup.scopes, APP_USER_TOKEN: ""}
        return 200, content, {"X-OAuth-Scopes": scopes[token]} if token in scopes else {}

    def _listed(self, repository, query):
        """As on GitHub, the default is the open issues and pull requests, newest first."""
        labels = set(filter(None, query.get("labels", "").split(",")))
        listed = [
            issue
            for name, issue in self.issues.items()
            if name.startswith(f"{repository}#")
            and query.get("state", "open") in ("all", issue["state"])
            and labels <= {label["name"] for label in issue["labels"]}
        ]
        is_reversed = query.get("direction") != "asc"
        return sorted(listed, key=lambda issue: issue["number"], reverse=is_reversed)

    def _history(self, repository, path):
        return [
            commit
            for home, paths, commit in self._commits
            if home == repository
            and (not path or any(f"{each}/".startswith(f"{path}/") for each in paths))
        ]

    def _permission(self, login, token):
        if not token:
            return _error(401, "Requires authentication")
        if not (level := self.permissions.get(login)):
            return _error(404, f"{login} is not a user")
        return 200, filled("RepositoryCollaboratorPermission", permission=level), {}

    def _membership(self):
        if not self.setup.may_read_members:
            return _error(403, "Resource not accessible by personal access token")
        if not self.setup.is_member:
            return _error(404, "Not Found")
        return 200, filled("OrgMembership", state="active", role="member"), {}

    def _edit(self, number, body):
        """As on GitHub, write access is enough to edit anyone's comment."""
        for comment in itertools.chain(*self.comments.values()):
            if comment["id"] == number:
                self.writes += 1
                comment["body"] = body
                return 200, comment, {}
        return _error(404, "Not Found")

    def _page(self, items, url):
        query = dict(parse_qsl(url.query))
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        link = f'<{self.link_url}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        headers = {"Cache-Control": "public, max-age=60"}
        if page * size < len(items):
            headers["Link"] = link
        return 200, items[(page - 1) * size : page * size], headers


@dataclass
class _Rate:
    requests: int
    seconds: float
    left: int
    reset: int | None = None

    def refusal(self, now):
        """Count a request, and return the headers that refuse it if it is one too many."""
        if self.reset is not None and now >= self.reset:
            self.left, self.reset = self.requests, None
        if self.left:
            self.left -= 1
            return None
        self.reset = self.reset or math.ceil(now + self.seconds)
        return {"x-ratelimit-remaining": 0, "x-ratelimit-reset": self.reset}


def _error(status, message, headers=None):
    content = {"message": message, "documentation_url": "https://docs.github.com/rest"}
    return status, content, headers or {}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        server = self.server
        token = self.headers.get("Authorization", "").rpartition(" ")[2]
        payload = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        server.tokens_seen.append(token)
        server.requests.append(self.path)
        fault = next((each for each in server.faults if each.method == self.command), None)
        if fault is None:
            self._reply(*server.answer(self.command, self.path, token, payload))
            return
        server.faults.remove(fault)
        if fault.carried_out:
            server.answer(self.command, self.path, token, payload)
        if fault.status:
            self._reply(*_error(fault.status, fault.message, fault.headers))

    do_GET = do_POST = do_PATCH = _serve

    def _reply(self, status, content, headers):
        is_file = isinstance(content, bytes)
        data = content if is_file else json.dumps(content).encode()
        try:
            if not is_file:
                check(self.command, urlsplit(self.path).path, status, data)
        except ValueError as error:  # raised in this thread, it would fail no test
            self.server.unsound_replies.append(f"{self.command} {self.path}: {error}")
        usual = {"Content-Type": "application/json"}
        if self.server.states_sizes or not is_file:
            usual["Content-Length"] = len(data)
        self.send_response(status)
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        with suppress(ConnectionError):  # a client may refuse a large file
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        """Quiet, so that tests can check stderr."""
