"""The client for the requests that tvmbisect makes to GitHub."""

import os
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self, TypeVar

from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.github.access import Access
from tvmbisect.github.connection import TOKEN_REMEDY, Connection, Forbidden, Outage, RateLimited
from tvmbisect.github.replies import Comment, IssueInfo, User, Viewer, parse
from tvmbisect.spec.values import check_issue
from tvmbisect.util.retries import RetryPolicy

T = TypeVar("T")
_RETRIES = RetryPolicy(pauses=(2, 5, 15), most_seconds=15 * 60)


class GitHub:
    """A client of GitHub's API. Issues are named `OWNER/REPO#N`, or by their URL.

    `check_token` and `issue_text` are retried as a whole. The other methods try once.
    """

    def __init__(
        self, connection: Connection, sleep: Callable[[float], None], progress: Progress
    ) -> None:
        self.connection = connection
        self._sleep = sleep
        self._progress = progress

    @classmethod
    def from_environment(
        cls,
        sleep: Callable[[float], None] = time.sleep,
        clock: Callable[[], float] = time.time,
        *,
        progress: Progress | None = None,
    ) -> Self:
        api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        token = os.environ.get("GITHUB_TOKEN", "").strip()
        return cls(Connection(api_url, token, clock), sleep, progress or Progress())

    def retrying(self, operation: Callable[[], T]) -> T:
        """Run `operation`, and again from its start after an outage or a rate limit."""
        return _RETRIES.run(operation, self._sleep, self._progress)

    @cached_property
    def login(self) -> str:
        if not self.connection.has_token:
            raise MachineTrouble("GITHUB_TOKEN is not set", TOKEN_REMEDY)
        try:
            reply = self.connection.request("GET", f"{self.connection.api_url}/user")
        except Forbidden:
            return self._app_login()
        return parse(User, reply).login

    def check_token(self) -> str:
        return self.retrying(lambda: f"GITHUB_TOKEN acts as {self.login}")

    def check_can_post(self, issue: str) -> str:
        """Say in one line if the token can post, or raise if a post is sure to fail. It only reads.

        It waits for nothing: GitHub may well be back by the time that there is something to post.
        """
        url = self._issue_url(issue)
        unknown = f"could not check that GITHUB_TOKEN may post to {issue}"
        try:  # A post reads these too.
            login = self.login
            next(self.comments(issue), None)
        except (Outage, RateLimited) as error:
            return f"{unknown}: {error.cause}"
        except MachineTrouble as error:
            raise MachineTrouble(f"cannot post to {issue}: {error.cause}", error.remedy) from error
        try:
            access = Access.read(self.connection, login, url)
            obstacle = access.obstacle()
        except MachineTrouble as error:
            return f"{unknown}: {error.cause}"
        if obstacle:
            raise MachineTrouble(f"cannot post to {issue}: {obstacle.cause}", obstacle.remedy)
        if access.scopes is None:
            return f"GITHUB_TOKEN reads {issue} as {login}; only a post can show that it may write"
        return f"GITHUB_TOKEN may post to {issue} as {login}"

    def issue_text(self, issue: str) -> str:
        """Return an issue's title, body and comments. A public issue needs no token."""
        return self.retrying(lambda: self._issue_text(issue))

    def comments(self, issue: str) -> Iterator[Comment]:
        for page in self.connection.pages(f"{self._issue_url(issue)}/comments"):
            yield from parse(list[Comment], page)

    def add_comment(self, issue: str, body: str) -> Comment:
        url = f"{self._issue_url(issue)}/comments"
        return parse(Comment, self.connection.request("POST", url, {"body": body}))

    def edit_comment(self, issue: str, comment: Comment, body: str) -> Comment:
        issues_url, _, _ = self._issue_url(issue).rpartition("/")
        url = f"{issues_url}/comments/{comment.id}"
        return parse(Comment, self.connection.request("PATCH", url, {"body": body}))

    def _issue_text(self, issue: str) -> str:
        opening = parse(IssueInfo, self.connection.request("GET", self._issue_url(issue)))
        parts = [opening.title, opening.body, *(comment.body for comment in self.comments(issue))]
        return "\n\n".join(filter(None, parts)).replace("\r\n", "\n")

    def _app_login(self) -> str:
        """Ask GraphQL whom an Actions or App token acts as, since the REST API does not say."""
        url = self.connection.api_url.removesuffix("/v3") + "/graphql"  # Enterprise: /api/graphql
        reply = self.connection.request("POST", url, {"query": "query { viewer { login } }"})
        # REST always shows an app with this suffix; GraphQL only sometimes.
        return parse(Viewer, reply).login.removesuffix("[bot]") + "[bot]"

    def _issue_url(self, issue: str) -> str:
        try:
            repository, number = check_issue(issue).split("#")
        except ValueError as error:
            raise BadInput(str(error)) from error
        return f"{self.connection.api_url}/repos/{repository}/issues/{number}"
