"""Revisions and ranges as plain values, which can be used without loading git."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["break", "fix"]


@dataclass(frozen=True)
class Change:
    """A description of a commit or a release, for reports."""

    id: str
    title: str
    author: str = ""
    date: str = ""
    url: str | None = None
    pull_request: str | None = None
    """The URL of the pull request that added the commit."""
    files: tuple[str, ...] = ()
    message: str = ""
    """The commit message without its title."""


@dataclass(frozen=True)
class Step:
    """A revision and its parent, between which the outcome may change."""

    child: str
    parent: str
    kind: Kind
    """Whether the child broke or fixed the repro, if the outcome changes at this step."""


@dataclass(frozen=True)
class Range:
    """The revisions from the good end to the bad one, where neighbours are parent and child.

    They go back in time as far as the position `oldest`, then forward. For a break that is the
    first, for a fix the last, and for two branches their merge base, so one search serves all.
    """

    revisions: tuple[str, ...]
    oldest: int
    kind: Kind
    """Whether the order of the good and the bad revision suggests a break or a fix."""
    branch_points: tuple[str, ...] = ()
    """The commits where the ends' branches leave each other or main. They are tested first."""

    @property
    def last(self) -> int:
        """The position of the bad revision in the range."""
        return len(self.revisions) - 1

    def step(self, position: int) -> Step:
        """Return the step between the revisions at `position - 1` and `position`."""
        good_side, bad_side = self.revisions[position - 1 : position + 1]
        if position > self.oldest:
            return Step(bad_side, good_side, "break")
        return Step(good_side, bad_side, "fix")

    def steps(self) -> list[Step]:
        return [self.step(position) for position in range(1, len(self.revisions))]

    def part(self, low: int, high: int) -> "Range":
        """Return the sub-range between two positions, both included."""
        oldest = min(max(self.oldest - low, 0), high - low)
        kind: Kind = "break" if oldest == 0 else "fix" if oldest == high - low else self.kind
        return Range(self.revisions[low : high + 1], oldest, kind)

    def oldest_first(self) -> tuple[str, ...]:
        return self.revisions if self.kind == "break" else self.revisions[::-1]


def short(revision: str) -> str:
    """Abbreviate a commit hash. A version is returned unchanged."""
    return revision[:10] if len(revision) >= 40 else revision
