"""Reads the command in a comment from the event file of Actions, and checks who gave it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tvmbisect.errors import BadInput
from tvmbisect.github.client import GitHub

Command = Literal["bisect", "explain", "try", "malformed"]
_MEANT_FOR_US = re.compile(r"/(bisect|explain|try)(\s.*)?", re.DOTALL)


@dataclass(frozen=True)
class Request:
    command: Command
    repository: str
    issue: str
    comment_id: int
    author: str
    pull_request: str = ""
    """For `/try`, the pull request as `OWNER/REPO#N`."""


class _User(BaseModel):
    login: str


class _Comment(BaseModel):
    id: int
    body: str
    user: _User | None


class _Issue(BaseModel):
    number: int
    pull_request: object = None


class _Repository(BaseModel):
    full_name: str


class _Event(BaseModel):
    action: str
    comment: _Comment
    issue: _Issue
    repository: _Repository


def read_request() -> Request | None:
    """Return what the comment that started the workflow asks for, or None if it is no command."""
    event = _read_event()
    # Someone else can edit a comment, which then still names its first author.
    if event.action != "created" or event.issue.pull_request or not event.comment.user:
        return None
    first_line = event.comment.body.strip().partition("\n")[0]
    if not _MEANT_FOR_US.fullmatch(first_line):
        return None
    repository, pull_request = event.repository.full_name, ""
    command: Command
    match first_line.split():
        case ["/bisect"]:
            command = "bisect"
        case ["/explain"]:
            command = "explain"
        case ["/try", number] if re.fullmatch(r"#[1-9][0-9]{0,8}", number):
            command, pull_request = "try", repository + number
        case _:
            command = "malformed"
    issue, author = f"{repository}#{event.issue.number}", event.comment.user.login
    return Request(command, repository, issue, event.comment.id, author, pull_request)


def has_write_access(github: GitHub, request: Request) -> bool:
    """Ask GitHub. The event's `author_association` also counts members who can only read."""
    return github.permission_of(request.repository, request.author) in ("admin", "write")


def _read_event() -> _Event:
    remedy = "This step belongs in a workflow that runs on issue_comment."
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        raise BadInput("GITHUB_EVENT_PATH is not set", remedy)
    try:
        return _Event.model_validate_json(Path(path).read_bytes())
    except ValidationError as error:
        raise BadInput(f"{path} is not the event of a comment", remedy) from error
