"""Models of the parts of GitHub's replies that tvmbisect reads."""

from typing import TypeVar

import httpx
from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from tvmbisect.errors import MachineTrouble
from tvmbisect.github.connection import URL_REMEDY

T = TypeVar("T")


class User(BaseModel):
    login: str


class Viewer(BaseModel):
    login: str = Field(validation_alias=AliasPath("data", "viewer", "login"))


class IssueInfo(BaseModel):
    title: str
    body: str | None = None
    locked: bool = False
    repository_url: str = ""


class RepositoryOwner(User):
    type: str


class RepositoryInfo(BaseModel):
    full_name: str
    owner: RepositoryOwner
    private: bool
    archived: bool = False
    permissions: dict[str, bool] = {}


class Comment(BaseModel):
    id: int
    html_url: str
    body: str = ""
    user: User | None = None
    """The author, or None if the account was deleted."""


def parse(shape: type[T], reply: httpx.Response) -> T:
    try:
        return TypeAdapter(shape).validate_json(reply.content)
    except ValidationError as error:
        cause = f"the reply from {reply.url.host}{reply.url.path} is not one of GitHub's"
        raise MachineTrouble(cause, URL_REMEDY) from error
