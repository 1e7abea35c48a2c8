"""What `explain` adds to a result. Paths are relative to the run's folder."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Part = Literal["hunks", "pass", "repro"]
PassEvidence = Literal["raised", "skipping_cures", "transplant", "first_difference", "slower"]


class Hunks(BaseModel):
    """The hunks of the culprit that change its parent's outcome, and without which it does not."""

    patch: str
    kept: int
    of: int
    diff: str
    """The text of the patch file."""
    is_finished: bool = False
    """True if no hunk can be dropped, and repeated runs have confirmed the change."""
    without_them: Literal["flips_back", "stays", "untestable"] | None = None
    """The outcome of the culprit without these hunks. `flips_back` is its parent's outcome."""
    only_reverted: bool = False
    """True if the evidence is only that reverting the hunks in a wheel changes its outcome."""


class PassTime(BaseModel):
    """The CPU seconds of all the runs of one pass, without the passes inside it."""

    name: str
    without_bug: float
    with_bug: float
    is_slower: bool
    """True if it took clearly longer in every run with the slowdown than in any run without."""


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
    times: list[PassTime] = []
    """For a slowdown, the time of every pass on both sides, the largest increase first."""


class Model(BaseModel):
    """A smaller ONNX model."""

    path: str
    nodes: int
    of: int


class RegressionTest(BaseModel):
    """The small repro as a pytest test, and the revisions at which that was run."""

    path: str
    source: str
    fails_at: list[str]
    passes_at: list[str]
    passes_with_cure: bool = False
    """True if it also passed at the bad revision with the result's cure."""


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
    test: RegressionTest | None = None
    why_no_test: str = ""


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
