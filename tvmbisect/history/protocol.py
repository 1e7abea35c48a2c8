"""The operations that every kind of history offers to a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from tvmbisect.history.model import Change, Range, Step
from tvmbisect.history.tree import Tree


@dataclass(frozen=True)
class Wheel:
    package: str
    version: str
    uploaded: datetime | None
    pythons: tuple[str, ...]
    """The versions it installs on, most preferred first."""


@dataclass(frozen=True)
class Source:
    tree: Tree
    uploaded: datetime | None = None
    """For a release: its dependencies are taken as of this moment."""


class ReleaseList(Protocol):
    """The published releases that were built from a history of commits."""

    @property
    def versions(self) -> list[str]: ...

    def describe(self, revision: str) -> Change: ...

    def source_commit(self, version: str) -> str | None: ...


class History(Protocol):
    """Commits or releases. A search never needs to know which."""

    has_commits: bool
    """Whether a step is one person's change, small enough for its diff to be read."""

    @property
    def public_address(self) -> str | None:
        """Where others can get it, if that is known to differ from where it was read."""

    def resolve(self, text: str) -> str:
        """The full hash or version that `text` means."""

    def tip(self) -> str:
        """The newest revision of main, or the latest release."""

    def fetch(self, revision: str) -> None:
        """Make a revision that another machine resolved usable on this one."""

    def stop_processes(self) -> None:
        """End those that it keeps for reading. They start again when they are needed."""

    def between(self, good: str, bad: str) -> Range:
        """Raises `Unavailable` if the two share no history."""

    def before(self, revision: str) -> list[str]:
        """Its first parents, or the earlier releases, nearest first."""

    def releases_around(self, revision: str) -> tuple[list[str], list[str]]:
        """Older and newer places to look for a good version, nearest first."""

    def yanked_within(self, step: Step) -> list[str]:
        """The releases between its two that a search leaves out, oldest first."""

    def yanked_beside(self, revision: str) -> list[str]:
        """List the yanked releases that someone may have had in its place, likeliest first."""

    def describe(self, revision: str) -> Change: ...

    def first_release(self, revision: str) -> str | None:
        """The name of the earliest release that has it."""

    def content(self, revision: str) -> Source | Wheel: ...

    def is_ancestor(self, ancestor: str, revision: str) -> bool:
        """A revision is its own ancestor."""

    def diff(self, old: str, new: str) -> bytes | None:
        """For `git apply`. None where there is no source to compare."""

    def proposed(self, text: str) -> bytes:
        """The diff of one commit, of `A..B`, or of all that a branch or a pull request adds."""

    def uncommitted_at(self, revision: str) -> list[str]:
        """The files that differ from it in the user's checkout, if that is on this revision."""

    def changing(self, span: Range, paths: Sequence[str], text: str = "") -> set[str] | None:
        """The revisions that change `paths` (git pathspecs), or add or remove `text` in them.

        None if only fetching every revision could tell.
        """

    def has_text(self, revision: str, text: str) -> bool:
        """Whether `text` is known to stand in the revision's source."""

    def merged_parents(self, step: Step) -> list[str]:
        """The child's parents, other than the step's own."""

    def through_merge(self, step: Step, merged: str) -> Range:
        """The way from the step's parent to its child that leads through a merged parent."""

    def with_merged_sides(self, steps: Sequence[Step], cleared: str) -> list[str]:
        """Each step's child, after all that it merged in, less `cleared` and its ancestors."""

    def place_releases(self, releases: ReleaseList, span: Range) -> dict[float, str]:
        """List the versions that were built from this history, by the position where each branched.

        One from a merged side lies at a fraction, between the merge and its parent in the range.
        """

    def explain_date(self, moment: datetime, revision: str) -> str:
        """Say which revision a date resolved to, in words that follow the date."""
