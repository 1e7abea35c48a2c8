"""What `watch` remembers of a case. It is kept apart from the cache, which may be dropped."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tvmbisect.errors import BadInput
from tvmbisect.util.files import as_filename, write_text


class State(BaseModel):
    format: Literal[1] = 1
    repo: str
    revision: str | None = None
    """The newest tip that was good or had the bug."""
    has_bug: bool = False
    bug: str = ""
    """The words of the failure there, by which it is known again. Empty if they are unknown."""
    obstacle: str = ""
    """The other failure at the tip, if that has been reported already."""


def state_path(folder: Path, case: str) -> Path:
    return folder / f"{as_filename(case)}.json"


def save_state(path: Path, state: State) -> None:
    write_text(path, state.model_dump_json(indent=2) + "\n")


def load_state(path: Path, repo: str) -> State:
    if not path.exists():
        return State(repo=repo)
    try:
        state = State.model_validate_json(path.read_bytes())
    except ValidationError as error:
        cause = f"{path} is damaged, or from a newer tvmbisect"
        raise BadInput(cause, "Restore it, or delete it to start from the tip.") from error
    return state if state.repo == repo else State(repo=repo)
