"""Checks the stand-in's replies against githubkit's models, which come from GitHub's schema."""

import json
import re
from datetime import datetime
from functools import cache
from typing import Literal, get_args, get_origin

from githubkit.graphql import GraphQLResponse
from githubkit_schemas.v2022_11_28 import models
from pydantic import BaseModel, TypeAdapter

_REPOSITORY = "/repos/[^/]+/[^/]+"
_SUCCESSES = {
    "200 GET /user": lambda: models.PublicUser,
    "200 GET /user/memberships/orgs/[^/]+": lambda: models.OrgMembership,
    "200 POST /graphql": lambda: GraphQLResponse,
    f"200 GET {_REPOSITORY}": lambda: models.FullRepository,
    f"200 GET {_REPOSITORY}/commits": lambda: list[models.Commit],
    f"200 GET {_REPOSITORY}/collaborators/[^/]+/permission": lambda: (
        models.RepositoryCollaboratorPermission
    ),
    f"200 GET {_REPOSITORY}/issues": lambda: list[models.Issue],
    rf"200 GET {_REPOSITORY}/issues/\d+": lambda: models.Issue,
    rf"200 GET {_REPOSITORY}/issues/\d+/comments": lambda: list[models.IssueComment],
    rf"201 POST {_REPOSITORY}/issues/\d+/comments": lambda: models.IssueComment,
    rf"200 PATCH {_REPOSITORY}/issues/comments/\d+": lambda: models.IssueComment,
}
"""Each model is loaded on first use, since most tests need only a few."""
_PLACEHOLDERS = {str: "", int: 0, bool: False, datetime: "2020-01-01T00:00:00Z"}
_adapter = cache(TypeAdapter)


def check(method, path, status, data):
    """Raise ValueError if a field is missing, has the wrong type, or is not in the schema."""
    adapter = _adapter(_model(method, path, status))
    parsed = adapter.validate_json(data, strict=True)
    _check_names(json.loads(data), parsed)


def filled(model, **fields):
    """Return the JSON of the named model, with placeholders in its other required fields."""
    return _required(getattr(models, model)) | fields


def _model(method, path, status):
    if status >= 300:
        return models.ValidationError if status == 422 else models.BasicError
    for pattern, model in _SUCCESSES.items():
        if re.fullmatch(pattern, f"{status} {method} {path}"):
            return model()
    raise ValueError(f"no model is listed for the status {status}")


def _check_names(given, parsed):
    if isinstance(parsed, list):
        for pair in zip(given, parsed, strict=True):
            _check_names(*pair)
    elif isinstance(parsed, BaseModel):
        names = {field.alias or name: name for name, field in type(parsed).model_fields.items()}
        for name, value in given.items():
            if name not in names:
                raise ValueError(f"{type(parsed).__name__} has no field {name}")
            _check_names(value, getattr(parsed, names[name]))


@cache
def _required(model):
    fields = model.model_fields.items()
    return {f.alias or name: _placeholder(f.annotation) for name, f in fields if f.is_required()}


def _placeholder(kind):
    if type(None) in get_args(kind):
        return None
    if get_origin(kind) is list:
        return []
    if get_origin(kind) is Literal:
        return get_args(kind)[0]
    return _PLACEHOLDERS[kind] if kind in _PLACEHOLDERS else _required(kind)
