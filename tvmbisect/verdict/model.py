"""The run that goes into a verdict, and the judgement that comes out."""

from dataclasses import dataclass, field
from typing import Literal

from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.sequential import Split

Verdict = Literal["good", "bug", "other", "unbuildable"]


@dataclass(frozen=True)
class Run:
    """One finished run of the repro, or of the build if the build failed."""

    output: str
    """The run's stdout and stderr, with variables such as `$SRC` in place of sandbox paths."""
    exit_code: int = 0
    """The exit code as a shell reports it, which is 128 + N for signal N."""
    timed_out: bool = False
    built: bool = True
    trouble: str = ""
    """The machine fault that ended the run, if any. Such a run says nothing about the commit."""
    control: str | None = None
    """For a measurement, the output of the good revision when it was run right afterwards."""
    searched_for: tuple[str, ...] | None = None
    """The texts whose lines were kept when the middle of the output was cut. None if uncut."""
    written: bytes | None = field(default=None, repr=False)
    """The content of the file that the case compares, if the repro wrote it."""
    skipped: str = ""
    """For one test of a suite, the reason why it neither passed nor failed."""
    seconds: float = field(default=0, compare=False)
    missing_api: str = ""
    """Set if the repro stopped on a part of TVM's API that has no port. It is for the user."""

    @property
    def exited_cleanly(self) -> bool:
        return self.built and self.exit_code == 0 and not (self.timed_out or self.skipped)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    summary: str = ""
    reworded: Failure | None = None
    """The run's failure, if it is like the bug but has another fingerprint."""
    value: float | None = None
    """The value of the case's metric, as the run printed it."""
    control: float | None = None
    """The value that the control run printed."""
    level: float | None = None
    """The value of the case's metric, corrected for the machine's speed at the time."""
    split: Split | None = None
    """The good and bad values between which `level` was judged."""
    is_trouble: bool = False
    by_person: bool = False
    ran_no_test: bool = False
