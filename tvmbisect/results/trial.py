"""The outcome of trying a patch. `trial.json` is this model, so fields are only ever added."""

from typing import Literal

from pydantic import BaseModel

from tvmbisect.results.result import FORMAT, Probe

Outcome = Literal["cures", "does_not_cure", "untestable", "no_bug"]


class Trial(BaseModel):
    """One revision, without and with a patch. docs/fixes.md describes each field."""

    format: int = FORMAT
    case: str
    repo: str
    commit: str
    patch: str
    """As it was named."""
    files: list[str]
    """Those that it changes."""
    outcome: Outcome
    without_patch: Probe
    with_patch: Probe
    notes: list[str] = []
