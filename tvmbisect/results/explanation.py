"""What `explain` adds to a result. Paths are relative to the run's folder."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Part = Literal["hunks", "pass", "repro"]
PassEvidence = Literal["raised", "skipping_cures", "transplant", "first_difference"]


class Hunks(BaseModel):
    """The hunks of the culprit that flip its parent."""

    patch: str
    kept: int
    of: int
    diff: str
    """The text of `patch`."""
    is_finished: bool = False
    """None of them can be dropped, and repeats have confirmed the flip."""
    without_them: Literal["flips_back", "stays", "untestable"] | None = None
    """What the culprit does without them."""


class Pass(BaseModel):
    """The compiler pass in which the bug happens."""

    name: str
    evidence: PassEvidence
    at: str
    """The revision that it was traced on."""
    before: str | None = None
    """The IR, as text."""
    after: str | None = None
    """None if the pass never returned."""
    after_without_bug: str | None = None
    """What the pass gives on the other side of the culprit, where the two were compared."""
    replay: str | None = None
    """A script that runs only this pass, and has been seen to do the same."""
    also_cured_by: list[str] = []
    """Other passes whose skipping makes the repro pass."""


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
    """The text of `script`."""
    models: list[Model] = []
    tests: int = 0
    """How many candidates were run."""
    is_finished: bool = False
    """Nothing more could be dropped, and new runs have confirmed it."""


class Explanation(BaseModel):
    """From the culprit to its hunks, the compiler pass and a small repro."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    hunks: Hunks | None = None
    pass_: Pass | None = Field(default=None, alias="pass")
    repro: SmallRepro | None = None
    why_not: dict[Part, str] = {}
    """For each part that was asked for and is missing."""

    @property
    def has_parts(self) -> bool:
        return bool(self.hunks or self.pass_ or self.repro)
