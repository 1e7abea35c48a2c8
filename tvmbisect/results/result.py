"""The outcome of one search. `result.json` is these models, so fields are only ever added."""

from typing import Literal

from pydantic import BaseModel

from tvmbisect.history.model import Change, Kind
from tvmbisect.results.explanation import Explanation
from tvmbisect.spec.case import Profile
from tvmbisect.verdict.model import Verdict

FORMAT = 1

BisectMark = Literal["old", "new", "skip"]
PatchOutcome = Literal["cures", "does_not_cure", "untestable", "no_bug"]
Status = Literal["found", "ambiguous", "bad_endpoints", "no_good_version", "incomplete"]


class Probe(BaseModel):
    """All the runs of the repro on one revision."""

    commit: str
    verdict: Verdict
    title: str = ""
    purpose: str = ""
    """Why it was run, where that was not the search itself."""
    position: int | None = None
    """Its place in the range, counted from the older end. None outside the range."""
    profile: Profile = "fast"
    runs: int = 1
    bug_runs: int = 0
    summary: str = ""
    """One line on how it failed."""
    by_person: bool = False
    """The verdict is a person's, and no run's."""
    values: list[float] = []
    """Each run's `metric`."""
    patches: list[str] = []
    repairs: list[str] = []
    fallback: str = ""
    """Why it was built under upstream's flags, where the fast profile was asked for."""
    build_seconds: float = 0
    """Spent by this run of tvmbisect; zero where the build was stored."""
    test_seconds: float = 0
    log: str | None = None
    """The output of the run that decided the verdict, relative to the run's folder."""
    build_log: str | None = None


class Blocker(BaseModel):
    """A stretch where one failure hides whether the bug is there."""

    verdict: Verdict
    summary: str
    first: str
    last: str


class Submodule(BaseModel):
    path: str
    """Relative to the repository that holds it."""
    culprit: str | None
    submodule: "Submodule | None" = None
    candidates: list[str] = []
    title: str = ""
    files: list[str] = []
    """Those that the culprit inside it changes."""


class SourceRange(BaseModel):
    """The commits between two wheels."""

    repo: str
    old: str
    new: str
    command: str
    """Searches them."""


class Share(BaseModel):
    """One step of a slowdown."""

    culprit: str
    share: float
    """Of the gap between the ends, from 0 to 1."""


class Confirmation(BaseModel):
    faithful: bool
    """Whether the culprit and its parent differ under upstream's flags too."""
    revert: Literal["cures", "does_not_cure", "conflicts", "untestable"]
    """What undoing the break, or applying the fix, does to the bad end."""


class Result(BaseModel):
    """What one search found. docs/reports.md describes each field."""

    case: str
    kind: Kind = "break"
    status: Status = "incomplete"
    culprit: str | None = None
    candidates: list[str] = []
    """Every commit that could still be it, oldest first."""
    submodule: Submodule | None = None
    confidence: float = 0
    profile: Profile = "fast"
    probes: list[Probe] = []

    checks: list[Probe] = []
    """Runs beside the search: in submodules, on wheels, under another profile or toolchain."""
    reason: str = ""
    """Why there is no single answer, and what to do about it."""
    notes: list[str] = []
    repairs: list[str] = []
    """How the recipe was mended on the way, each with the line to add to the config."""
    parent: str | None = None
    change: Change | None = None
    """The culprit's title, author, date, links and files."""
    error: str = ""
    """The bug, as the bad end showed it."""
    blockers: list[Blocker] = []
    failure_rate: float | None = None
    """For a flaky bug: how often it shows where it is present."""
    threshold: float | None = None
    """For a slowdown: the value of `metric` that divides good from bug."""
    steps: list[Share] | None = None
    """For a slowdown: each commit that makes a tenth of it or more, the largest first."""
    unit: str = ""
    """For a slowdown: what follows the number in the repro's output, such as `ms`."""
    ruled_out: list[str] = []
    """What else might have explained the flip, and was shown not to."""
    confirmation: Confirmation | None = None
    first_release: str | None = None
    """The earliest release that has the culprit."""
    source_range: SourceRange | None = None
    traceback: str = ""
    """The end of the bad end's output, from its last traceback on."""
    repro_source: str = ""
    """The repro's script, or its command."""
    explanation: Explanation | None = None

    repo: str = ""
    good: str | None = None
    bad: str | None = None
    span: int = 0
    """The position of the newer end; the older is at 0."""
    issue: str | None = None
    post_to: str | None = None
    environment: dict[str, str] = {}
    command: str = ""
    """Reproduces this search."""
    standalone_command: str = ""
    """The same on another machine: shell lines that first write the case's files."""
    marks: dict[str, BisectMark] = {}
    """The probes as `git bisect` would mark them, less any that a flaky bug misled."""


class Problem(BaseModel):
    """Why a case stopped early, or never began."""

    case: str
    cause: str
    remedy: str
    exit_code: int


class Results(BaseModel):
    format: int = FORMAT
    results: list[Result]
    errors: list[Problem] = []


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
    outcome: PatchOutcome
    without_patch: Probe
    with_patch: Probe
    notes: list[str] = []
