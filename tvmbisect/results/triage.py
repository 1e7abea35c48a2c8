"""The models of `triage.json`. Users read it, so fields are only ever added."""

from typing import Literal

from pydantic import BaseModel

from tvmbisect.verdict.model import Verdict

FORMAT = 1

ReportStatus = Literal[
    "regressed", "still_fails", "fixed", "not_reproduced", "cannot_run", "no_repro"
]


class Outcome(BaseModel):
    """What a report's script did at one revision."""

    revision: str
    verdict: Verdict
    summary: str = ""
    """One line that says how the script failed."""
    ports: list[str] = []
    """The changes of TVM's API that the script had to be ported across."""
    log: str | None = None
    """The script's output, relative to the folder of the page."""


class TriagedReport(BaseModel):
    """What running one report showed. docs/triage.md describes each field."""

    report: str
    """The issue as `OWNER/REPO#N`, or the name of the report's file without its suffix."""
    status: ReportStatus
    culprit: str | None = None
    """The release or commit that broke a `regressed` report, or that fixed a `fixed` one."""
    duplicate_of: str | None = None
    reason: str = ""
    """A sentence or two that say why the report has this status."""

    title: str = ""
    url: str | None = None
    is_closed: bool = False
    """True if the issue is closed on the tracker, so that a failure means the bug is back."""
    is_as_reported: bool = True
    """False if the script fails, but in another way than the report describes."""
    culprit_title: str = ""
    culprit_url: str | None = None
    where: str = ""
    """The frontend and operator, the pass or the file in which the bug shows."""
    last_changed_by: str = ""
    """The name of whoever last changed that code."""
    outcomes: list[Outcome] = []
    """The revisions at which the script was run, oldest first."""
    evidence: str | None = None
    """The report's own page, relative to the folder of the page."""

    @property
    def shows_own_bug(self) -> bool:
        """Whether its bug is there now. A duplicate's original stands for it."""
        fails = self.status in ("regressed", "still_fails")
        return fails and self.is_as_reported and not self.duplicate_of


class Triage(BaseModel):
    """What one pass over the reports found."""

    format: int = FORMAT
    repo: str = ""
    at: str = ""
    """The newest revision."""
    reports: list[TriagedReport] = []
    unfinished: dict[str, str] = {}
    """The reports that the next pass takes up, each with the reason why this one did not finish.

    One that has a status from an older revision is in `reports` too.
    """
    exit_code: int = 0
