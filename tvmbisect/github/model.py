"""The parts of issues and comments that tvmbisect uses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Issue:
    name: str
    """The issue as `OWNER/REPO#N`."""
    url: str
    title: str
    body: str
    is_closed: bool


@dataclass(frozen=True)
class Comment:
    id: int
    url: str
    author: str | None
    """The author's login, or None if the account was deleted."""
    body: str
