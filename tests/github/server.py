"""A stand-in for GitHub's API on loopback, written from its documentation. It is not GitHub.

with GitHubServer() as github:
    github.open_issue("example/tvm#7")
    ...  # run something with github.environment
    assert len(github.bodies("example/tvm#7")) == 1
"""

import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

USER_TOKEN, APP_TOKEN, READ_ONLY_TOKEN = "user-test-token", "app-test-token", "reader-test-token"
LOGINS = {USER_TOKEN: "test-user", APP_TOKEN: "github-actions[bot]", READ_ONLY_TOKEN: "test-reader"}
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


class GitHubServer(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = self.link_url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": USER_TOKEN}
        self.issues, self.comments = {}, {}
        self.faults = []
        self.tokens_seen = []
        self.writes = 0
        self._ids = itertools.count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def open_issue(self, issue, title="A bug", body=None):
        self.issues[issue], self.comments[issue] = {"title": title, "body": body}, []

    def add_comment(self, issue, login, body):
        number = next(self._ids)
        url = f"https://github.com/{issue.replace('#', '/issues/')}#issuecomment-{number}"
        comment = {"id": number, "html_url": url, "user": login and {"login": login}, "body": body}
        self.comments[issue].append(comment)
        return comment

    def bodies(self, issue):
        return [comment["body"] for comment in self.comments[issue]]

    def answer(self, method, target, token, payload):
        """The status, JSON and headers of the reply."""
        url = urlsplit(target)
        if (token and token not in LOGINS) or (not token and method != "GET"):
            return _error(401, "Bad credentials")
        if url.path == "/user":
            if token == APP_TOKEN:
                return _error(403, "Resource not accessible by integration")
            return (200, {"login": LOGINS[token]}, {}) if token else _error(401, "Unauthorized")
        if url.path == "/graphql":
            return 200, {"data": {"viewer": {"login": LOGINS[token]}}}, {}
        if method != "GET" and token == READ_ONLY_TOKEN:
            return _error(403, "Resource not accessible by personal access token")
        if len(payload.get("body", "")) > LONGEST_BODY:
            return _error(422, "Validation Failed")
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)/issues/(comments/)?(\d+)(/comments)?", url.path)
        if found and found[2] and method == "PATCH":
            return self._edit(int(found[3]), payload["body"])
        if not found or (issue := f"{found[1]}#{found[3]}") not in self.issues:
            return _error(404, "Not Found")
        if not found[4]:
            return 200, self.issues[issue], {}
        if method == "GET":
            return self._page(self.comments[issue], url)
        self.writes += 1
        return 201, self.add_comment(issue, LOGINS[token], payload["body"]), {}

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
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.link_url}{url.path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"Link": link} if page * size < len(items) else {}
        return 200, items[(page - 1) * size : page * size], headers


def _error(status, message, headers=None):
    return status, {"message": message, "status": str(status)}, headers or {}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        server = self.server
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        payload = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        server.tokens_seen.append(token)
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
        data = json.dumps(content).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        """Quiet, so that tests can check stderr."""
