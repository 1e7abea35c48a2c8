"""The requests that tvmbisect makes to GitHub."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from tvmbisect.errors import BadInput, BudgetSpent, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.github import settings
from tvmbisect.github.access import Access
from tvmbisect.github.failures import TOKEN_REMEDY, Forbidden, Missing, Outage, RateLimited
from tvmbisect.github.model import Comment, Issue
from tvmbisect.spec.values import REPOSITORY_NAME, check_issue
from tvmbisect.util.retries import RetryPolicy, Transient

if TYPE_CHECKING:
    from tvmbisect.github.kit import Kit

T = TypeVar("T")
_RETRIES = RetryPolicy(pauses=(2, 5, 15), most_seconds=15 * 60)
_TRACKER_RETRIES = replace(_RETRIES, most_seconds=65 * 60)
"""Reading a whole tracker can use up the rate limit, which resets every hour."""


class GitHub:
    """A client of GitHub's API. Issues are named `OWNER/REPO#N`, or by their URL.

    `login`, `check_can_post` and the methods on comments try once. The others wait and try again
    after an outage or a rate limit, but raise `BudgetSpent` rather than wait past `deadline`.
    """

    def __init__(
        self,
        sleep: Callable[[float], None],
        clock: Callable[[], float],
        progress: Progress,
        deadline: float | None,
    ) -> None:
        self._url, self._token = settings.api_url(), settings.token()
        self.has_token = bool(self._token)
        self._sleep = sleep
        self._clock = clock
        self._progress = progress
        self._deadline = deadline

    @classmethod
    def from_environment(
        cls,
        sleep: Callable[[float], None] = time.sleep,
        clock: Callable[[], float] = time.time,
        *,
        progress: Progress | None = None,
        deadline: float | None = None,
    ) -> Self:
        return cls(sleep, clock, progress or Progress(), deadline)

    @cached_property
    def _kit(self) -> "Kit":
        from tvmbisect.github.kit import Kit

        return Kit(self._url, self._token, self._clock)

    def retrying(self, operation: Callable[[], T], policy: RetryPolicy = _RETRIES) -> T:
        """Run `operation`, and again from its start after an outage or a rate limit."""

        def attempt() -> T:
            try:
                return operation()
            except Transient as error:
                next_try = self._clock() + (error.seconds or max(policy.pauses))
                if self._deadline is not None and next_try > self._deadline:
                    cause = f"{error.headline}, and the budget leaves no time to wait"
                    raise BudgetSpent(cause) from error
                raise

        return policy.run(attempt, self._sleep, self._progress)

    @cached_property
    def login(self) -> str:
        if not self.has_token:
            raise MachineTrouble("GITHUB_TOKEN is not set", TOKEN_REMEDY)
        with self._kit.reading():
            try:
                return str(self._kit.api.users.get_authenticated().json()["login"])
            except Forbidden:  # only GraphQL says whom an Actions or App token acts as
                viewer = self._kit.graphql("query { viewer { login } }")["viewer"]
                # REST always shows an app with this suffix; GraphQL only sometimes.
                return f"{viewer['login'].removesuffix('[bot]')}[bot]"

    def check_token(self) -> str:
        return self.retrying(lambda: f"GITHUB_TOKEN acts as {self.login}")

    def check_can_post(self, issue: str) -> str:
        """Say in one line if the token can post, or raise if a post is sure to fail. It only reads.

        It waits for nothing: GitHub may well be back by the time that there is something to post.
        """
        path = _issue_path(issue)
        unknown = f"could not check that GITHUB_TOKEN may post to {issue}"
        try:  # A post reads these too.
            login = self.login
            next(self.comments(issue), None)
        except (Outage, RateLimited) as error:
            return f"{unknown}: {error.cause}"
        except MachineTrouble as error:
            raise MachineTrouble(f"cannot post to {issue}: {error.cause}", error.remedy) from error
        try:
            with self._kit.reading():
                access = Access.read(self._kit, self._token, login, path)
                obstacle = access.obstacle()
        except MachineTrouble as error:
            return f"{unknown}: {error.cause}"
        if obstacle:
            raise MachineTrouble(f"cannot post to {issue}: {obstacle.cause}", obstacle.remedy)
        if access.scopes is None:
            return f"GITHUB_TOKEN reads {issue} as {login}; only a post can show that it may write"
        return f"GITHUB_TOKEN may post to {issue} as {login}"

    def issue(self, name: str) -> Issue:
        return self.retrying(lambda: self._issue(name), _TRACKER_RETRIES)

    def issues(self, repository: str, labels: Sequence[str]) -> Iterator[Issue]:
        """Yield the open and closed issues that have all the labels, oldest first.

        A page is fetched only when its first issue is wanted. Pull requests are left out.
        """
        path = _repository_path(repository)
        query = {"state": "all", "sort": "created", "direction": "asc"}
        if labels:
            query["labels"] = ",".join(labels)

        def read(item: Any) -> tuple[Issue, bool]:
            return _issue(repository, item), "pull_request" in item

        items = self._kit.pages(self._kit.api.issues.list_for_repo, read, *path, **query)
        while item := self.retrying(partial(next, items, None), _TRACKER_RETRIES):
            issue, is_pull_request = item
            if not is_pull_request:
                yield issue

    def issue_text(self, name: str) -> str:
        """Return an issue's title, body and comments."""

        def read() -> str:
            issue = self._issue(name)
            parts = [issue.title, issue.body, *(comment.body for comment in self.comments(name))]
            return "\n\n".join(filter(None, parts))

        return self.retrying(read)

    def last_change(self, repository: str, path: str) -> str | None:
        """Return who last changed a path on the default branch, by their name in git."""
        names = _repository_path(repository)

        def read() -> str | None:
            with self._kit.reading():
                commits = self._kit.api.repos.list_commits(*names, path=path, per_page=1).json()
                author = commits[0]["commit"]["author"] if commits else None
                return author.get("name") if author else None

        return self.retrying(read, _TRACKER_RETRIES)

    def permission_of(self, repository: str, login: str) -> str:
        """Return `admin`, `write`, `read` or `none`. The role "maintain" counts as `write`."""
        path = _repository_path(repository)
        if not re.fullmatch(r"\w[\w-]*(\[bot\])?", login, re.ASCII):
            raise BadInput(f"{login!r} is not a GitHub login")

        def read() -> str:
            with self._kit.reading():
                reply = self._kit.api.repos.get_collaborator_permission_level(*path, login)
                return str(reply.json()["permission"])

        try:
            return self.retrying(read)
        except Missing:  # the account is gone, or is an app's
            return "none"

    def comments(self, issue: str) -> Iterator[Comment]:
        path = _issue_path(issue)
        return self._kit.pages(self._kit.api.issues.list_comments, _comment, *path)

    def add_comment(self, issue: str, body: str) -> Comment:
        path = _issue_path(issue)
        with self._kit.reading():
            return _comment(self._kit.api.issues.create_comment(*path, body=body).json())

    def edit_comment(self, issue: str, comment: Comment, body: str) -> Comment:
        owner, name, _ = _issue_path(issue)
        with self._kit.reading():
            reply = self._kit.api.issues.update_comment(owner, name, comment.id, body=body)
            return _comment(reply.json())

    def _issue(self, issue: str) -> Issue:
        owner, name, number = _issue_path(issue)
        with self._kit.reading():
            found = _issue(f"{owner}/{name}", self._kit.api.issues.get(owner, name, number).json())
        # An issue that was transferred has another number, which means nothing in this repository.
        return replace(found, name=f"{owner}/{name}#{number}")


def _issue(repository: str, item: Any) -> Issue:
    name, is_closed = f"{repository}#{item['number']}", item["state"] == "closed"
    return Issue(name, item["html_url"], item["title"], _body(item), is_closed)


def _comment(item: Any) -> Comment:
    author = item["user"] and item["user"]["login"]
    return Comment(item["id"], item["html_url"], author, _body(item))


def _body(item: Any) -> str:
    return str(item.get("body") or "").replace("\r\n", "\n")


def _repository_path(repository: str) -> tuple[str, str]:
    if not re.fullmatch(REPOSITORY_NAME, repository, re.ASCII):
        raise BadInput(f"{repository!r} is not a repository; write OWNER/REPO")
    owner, name = repository.split("/")
    return owner, name


def _issue_path(issue: str) -> tuple[str, str, int]:
    try:
        repository, number = check_issue(issue).split("#")
    except ValueError as error:
        raise BadInput(str(error)) from error
    return (*_repository_path(repository), int(number))
