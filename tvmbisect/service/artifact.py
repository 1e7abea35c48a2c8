"""The files that the job which runs a report leaves for the job which answers."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from tvmbisect.results.result import Result, Trial

TRIAGE = "triage/triage.json"
FOLLOW_UP = "follow-up.json"
_MOST_BYTES = 20_000_000

Model = TypeVar("Model", bound=BaseModel)


class FollowUp(BaseModel):
    """What `explain` or `try` made of a triaged report."""

    results: list[Result] = []
    trial: Trial | None = None
    problem: str = ""
    """Why the command did not start or did not finish."""


def read(model: type[Model], folder: Path, name: str) -> Model | None:
    """Return a file's content, or None if it is missing. It may have been tampered with."""
    path = folder.resolve() / name
    if not path.exists():
        return None
    if path.resolve() != path or not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{name} is a link, a folder, or too large")
    return model.model_validate_json(path.read_bytes())
