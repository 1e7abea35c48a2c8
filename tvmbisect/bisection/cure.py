"""Checks that a culprit explains the bad revision, by reverting it there or applying the fix."""

from dataclasses import dataclass

from tvmbisect.results.result import CureOutcome


@dataclass(frozen=True)
class TriedCure:
    outcome: CureOutcome
    commits: tuple[str, ...]
    diff: bytes = b""
    """The change that cures the bad revision, if one was found."""
