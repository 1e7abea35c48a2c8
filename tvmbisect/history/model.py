"""What every kind of history offers to a search."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from tvmbisect.history.tree import Tree

Kind = Literal["break", "fix"]


@dataclass(frozen=True)
class Change:
    """A commit or a release, for people."""

    id: str
    title: str
    author: str = ""
    date: str = ""
    url: str | None = None
    pull_request: str | None = None
    """Its URL."""
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    child: str
    parent: str
    kind: Kind
    """What the child did, if the bug begins or ends here."""


@dataclass(frozen=True)
class Line:
    """A walk from the good end to the bad one, where neighbours are parent and child.

    It goes back in time as far as `turn`, then forward. A break turns at the start, a fix at the
    end, and two branches at their merge base, so one search serves all three.
    """

    stops: tuple[str, ...]
    turn: int
    kind: Kind
    """What the order of the ends suggests."""
    landmarks: tuple[str, ...] = ()
    """Stops to test before any other, such as the bases of release branches."""

    def step(self, position: int) -> Step:
        """The step between `position - 1` and `position`."""
        good_side, bad_side = self.stops[position - 1 : position + 1]
        if position > self.turn:
            return Step(bad_side, good_side, "break")
        return Step(good_side, bad_side, "fix")

    def oldest_first(self) -> tuple[str, ...]:
        return self.stops if self.kind == "break" else self.stops[::-1]


@dataclass(frozen=True)
class Wheel:
    package: str
    version: str
    uploaded: datetime | None
    pythons: tuple[str, ...]
    """The versions it installs on, most preferred first."""


@dataclass(frozen=True)
class Source:
    tree: "Tree"
    uploaded: datetime | None = None
    """For a release: its dependencies are taken as of this moment."""


class History(Protocol):
    def resolve(self, text: str) -> str:
        """The full hash or version that `text` means."""

    def tip(self) -> str: ...

    def line(self, good: str, bad: str) -> Line: ...

    def releases_around(self, revision: str) -> tuple[list[str], list[str]]:
        """Older and newer places to look for a good version, nearest first."""

    def describe(self, revision: str) -> Change: ...

    def content(self, revision: str) -> Source | Wheel: ...


def short(revision: str) -> str:
    """Hashes abbreviated; versions as they are."""
    return revision[:10] if len(revision) >= 40 else revision
