"""What goes into a verdict, and what comes out."""

from dataclasses import dataclass, field
from typing import Literal

from tvmbisect.verdict.failure import Failure

Verdict = Literal["good", "bug", "other", "unbuildable"]


@dataclass(frozen=True)
class Run:
    """One finished attempt: the repro's, or the build's if that failed."""

    output: str
    """Both streams, with variables such as `$SRC` in place of the sandbox's paths."""
    exit_code: int = 0
    """As a shell reports it: 128 + N for signal N."""
    timed_out: bool = False
    built: bool = True
    trouble: str = ""
    """What about the machine ended it, if anything. Such a run says nothing about the commit."""
    control: str | None = None
    """For a measurement: the output of the good end, run right afterwards."""
    searched_for: tuple[str, ...] | None = None
    """If the middle of the output was dropped: the texts whose lines were kept from it."""
    written: bytes | None = field(default=None, repr=False)
    """The file that the case compares, if the repro wrote it."""
    seconds: float = field(default=0, compare=False)

    @property
    def exited_cleanly(self) -> bool:
        return self.built and self.exit_code == 0 and not self.timed_out


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    summary: str = ""
    reworded: Failure | None = None
    """The failure, if it is the bug by type and place but has another message."""
    value: float | None = None
    """The metric, as the run printed it."""
    level: float | None = None
    """The same, corrected for the machine's speed at the time."""
    is_trouble: bool = False
    by_person: bool = False
