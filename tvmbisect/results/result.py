"""The models of `result.json` and `trial.json`. Users read those, so fields are only ever added."""

from typing import Literal

from pydantic import BaseModel

from tvmbisect.history.model import Change, Kind
from tvmbisect.results.explanation import Explanation
from tvmbisect.results.suite import Suite
from tvmbisect.spec.case import Profile
from tvmbisect.verdict.model import Verdict

FORMAT = 1

BisectMark = Literal["old", "new", "skip"]
CureOutcome = Literal["cures", "does_not_cure", "conflicts", "untestable", "not_tried"]
PatchOutcome = Literal[
    "cures", "partly_cures", "fails_otherwise", "does_not_cure", "untestable", "no_bug"
]
Status = Literal["found", "ambiguous", "bad_endpoints", "no_good_version", "incomplete"]


class Probe(BaseModel):
    """All the runs of the repro on one revision."""

    commit: str
    verdict: Verdict
    title: str = ""
    purpose: str = ""
    """The reason for the runs. It is empty if they were part of the search itself."""
    position: int | None = None
    """The revision's place in the range, counted from the older end. None outside the range."""
    profile: Profile = "fast"
    runs: int = 1
    bug_runs: int = 0
    summary: str = ""
    """One line that says how the repro failed."""
    by_person: bool = False
    """True if a person gave the verdict."""
    values: list[float] = []
    """The value of the case's `metric` in each run."""
    patches: list[str] = []
    repairs: list[str] = []
    ports: list[str] = []
    """The changes to TVM's API that the repro was ported across to run here."""
    fallback: str = ""
    """The reason why upstream's flags were used instead of the fast profile."""
    build_seconds: float = 0
    """The time that this run of tvmbisect spent building. It is zero for a stored build."""
    test_seconds: float = 0
    log: str | None = None
    """The output of the run that decided the verdict, relative to the run's folder."""
    build_log: str | None = None


class Blocker(BaseModel):
    """A range of commits where another failure hides whether the bug is there."""

    verdict: Verdict
    summary: str
    first: str
    last: str


class Submodule(BaseModel):
    path: str
    """The submodule's path, relative to the repository that holds it."""
    culprit: str | None
    submodule: "Submodule | None" = None
    candidates: list[str] = []
    title: str = ""
    files: list[str] = []
    """The files that the culprit inside the submodule changes."""


class SourceRange(BaseModel):
    """The commits between two wheels."""

    repo: str
    old: str
    new: str
    command: str
    """The command that bisects these commits."""


class Share(BaseModel):
    """One step of a slowdown."""

    culprit: str
    share: float
    """The commit's part of the whole slowdown. A gain is negative, and others may then exceed 1."""
    at_parent: float | None = None
    """The value of `metric` before the commit, corrected for the machine's speed."""
    at_culprit: float | None = None


class Confirmation(BaseModel):
    faithful: bool
    """True if the culprit and its parent also differ with upstream's flags."""
    revert: Literal["cures", "does_not_cure", "conflicts", "untestable"]
    """The effect on the bad revision of reverting the break, or of applying the fix."""


class Cure(BaseModel):
    """The effect on the bad revision of reverting the break, or of applying the fix."""

    outcome: CureOutcome
    commits: list[str]
    """The commits that were reverted or applied, oldest first. Some bugs need more than one."""
    patch: str | None = None
    """The diff that cures the bad revision, relative to the run's folder."""


class Stage(BaseModel):
    """Consecutive revisions with the same outcome. Both `first` and `last` were run."""

    first: str
    last: str
    verdict: Verdict
    summary: str = ""
    begins_at_first: bool = False
    """True if the revision before `first` was run too. Otherwise the stage may begin earlier."""


class Result(BaseModel):
    """What one search found. docs/reports.md describes each field."""

    case: str
    kind: Kind = "break"
    status: Status = "incomplete"
    culprit: str | None = None
    candidates: list[str] = []
    """Every commit that could still be the culprit, oldest first."""
    submodule: Submodule | None = None
    confidence: float = 0
    profile: Profile = "fast"
    probes: list[Probe] = []

    checks: list[Probe] = []
    """The runs outside the search itself, such as in submodules, on wheels or for verification."""
    reason: str = ""
    """The reason why there is no single culprit, and what to do about it."""
    next_command: str = ""
    """The command with which `reason` ends, if it suggests one."""
    notes: list[str] = []
    repairs: list[str] = []
    """The repairs that the recipe needed, each with the line to add to the config."""
    ports: list[str] = []
    """The changes to TVM's API that the repro was ported across, at any revision."""
    ported: list[str] = []
    """The repro's Python files as ported to the bad revision, relative to the run's folder."""
    parent: str | None = None
    change: Change | None = None
    """The culprit's title, author, date, links and files."""
    error: str = ""
    """The bug's error at the bad revision."""
    blockers: list[Blocker] = []
    failure_rate: float | None = None
    """The fraction of runs that show a flaky bug at a revision that has it."""
    threshold: float | None = None
    """The value of `metric` that separates good revisions from slow ones."""
    baseline: float | None = None
    """The median of `metric` at the good revision, over its own runs and its runs as a control."""
    steps: list[Share] | None = None
    """Each commit that causes or wins back a tenth of a slowdown or more, the largest first."""
    unit: str = ""
    """The unit that follows the metric in the repro's output, such as `ms`."""
    ruled_out: list[str] = []
    """The other possible causes of the change in outcome that verification excluded."""
    confirmation: Confirmation | None = None
    cure: Cure | None = None
    stages: list[Stage] = []
    """The distinct outcomes that were seen between the ends, oldest first."""
    still_fails: str = ""
    """For a fix, the other error with which the repro fails at the culprit as it was committed."""
    first_release: str | None = None
    """The earliest release that has the culprit."""
    source_range: SourceRange | None = None
    traceback: str = ""
    """The bad revision's output, from its last traceback on."""
    repro_source: str = ""
    """The repro's script, or its command."""
    explanation: Explanation | None = None
    tests: list[str] = []
    """The pytest ids of the tests that this result is about. `error` is that of the first."""

    case_id: str = ""
    """The name that identifies the case's comment. Two commands may share `case`, but not this."""
    repo: str = ""
    good: str | None = None
    bad: str | None = None
    span: int = 0
    """The number of steps from the older end of the range to the newer."""
    issue: str | None = None
    post_to: str | None = None
    environment: dict[str, str] = {}
    command: str = ""
    """The command that repeats this search."""
    standalone_command: str = ""
    """Shell lines that write the case's files and repeat this search on another machine."""
    marks: dict[str, BisectMark] = {}
    """The probes as `git bisect` would mark them, except where a flaky bug did not show."""


class Problem(BaseModel):
    """The error that stopped a case early, or kept it from starting."""

    case: str
    cause: str
    remedy: str
    exit_code: int


class Results(BaseModel):
    format: int = FORMAT
    results: list[Result]
    errors: list[Problem] = []
    suites: list[Suite] = []


class Trial(BaseModel):
    """One revision's outcome without and with a patch. docs/fixes.md describes each field."""

    format: int = FORMAT
    case: str
    repo: str
    commit: str
    patch: str
    """The patch, as the user named it."""
    files: list[str]
    """The files that the patch changes."""
    outcome: PatchOutcome
    share: float | None = None
    """The part of a slowdown that the patch wins back: 0 is none, and 1 is all."""
    without_patch: Probe
    with_patch: Probe
    cured: list[str] = []
    """The tests of a suite that pass only with the patch."""
    broken: list[str] = []
    """The tests that fail only with the patch."""
    still_failing: list[str] = []
    notes: list[str] = []
