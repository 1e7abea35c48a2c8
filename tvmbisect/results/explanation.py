"""What `explain` adds to a result. Paths are relative to the run's folder."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Part = Literal["hunks", "pass", "repro"]
PassEvidence = Literal["raised", "skipping_cures", "transplant", "first_difference"]


class Hunks(BaseModel):
    """The hunks of the culprit that are enough to change its parent's outcome."""

    patch: str
    kept: int
    of: int
    diff: str
    """The text of the patch file."""
    is_finished: bool = False
    """True if no hunk can be dropped, and repeated runs have confirmed the change."""
    without_them: Literal["flips_back", "stays", "untestable"] | None = None
    """The outcome of the culprit without these hunks. `flips_back` is its parent's outcome."""


class Pass(BaseModel):
    """The compiler pass in which the bug happens."""

    name: str
    evidence: PassEvidence
    at: str
    """The revision on which the pass was traced."""
    before: str | None = None
    """The IR before the pass, as text."""
    after: str | None = None
    """The IR after the pass, or None if the pass never returned."""
    after_without_bug: str | None = None
    """The IR after the pass at the revision without the bug, if the two were compared."""
    replay: str | None = None
    """A script that runs only this pass, and was seen to give the same outcome."""
    also_cured_by: list[str] = []
    """Other passes that make the repro pass when they are skipped."""


class Model(BaseModel):
    """A smaller ONNX model."""

    path: str
    nodes: int
    of: int


class SmallRepro(BaseModel):
    script: str
    lines: int
    of: int
    source: str
    """The text of the reduced script."""
    models: list[Model] = []
    tests: int = 0
    """The number of smaller scripts that were tried."""
    is_finished: bool = False
    """True if nothing more can be dropped, and new runs have confirmed the script."""


class Explanation(BaseModel):
    """The culprit's relevant hunks, the compiler pass that has the bug, and a small repro."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    hunks: Hunks | None = None
    pass_: Pass | None = Field(default=None, alias="pass")
    repro: SmallRepro | None = None
    why_not: dict[Part, str] = {}
    """The reason why each requested part is missing."""

    @property
    def has_parts(self) -> bool:
        return bool(self.hunks or self.pass_ or self.repro)
