"""The operations that every kind of history offers to a search."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from tvmbisect.history.model import Change, Range, Step
from tvmbisect.history.tree import Tree


@dataclass(frozen=True)
class Wheel:
    """A release that is installed from its wheels, with no build."""

    package: str
    version: str
    uploaded: datetime | None
    pythons: tuple[str, ...]
    """The Python versions that the release installs on, most preferred first."""
    python_files: Callable[[], Tree] = field(compare=False, repr=False)
    """Downloads the wheel, and returns its `.py` files by their paths in `$SITE`."""


@dataclass(frozen=True)
class Source:
    """The source tree of a revision, which must be built."""

    tree: Tree
    uploaded: datetime | None = None
    """The upload time of a source release. Its dependencies are resolved as of that time."""


class ReleaseList(Protocol):
    """The published releases that were built from a history of commits."""

    @property
    def versions(self) -> list[str]: ...

    def describe(self, revision: str) -> Change: ...

    def source_commit(self, version: str) -> str | None: ...


class History(Protocol):
    """A sequence of commits or of releases. A search does not need to know which.

    The defaults are for a history with no merges, no checkout and no yanked releases.
    """

    has_commits: bool
    """Whether the revisions are commits, whose diffs are small enough to read."""

    @property
    def public_address(self) -> str | None:
        """The address at which others can get the repository, if one is known."""

    def resolve(self, text: str) -> str:
        """Return the full hash or the version that the user's text means."""

    def tip(self) -> str:
        """Return the newest commit of main, or the latest release."""

    def fetch(self, revision: str) -> None:
        """Make a revision that another machine resolved usable on this one."""

    def stop_processes(self) -> None:
        """Stop the background git processes. They start again when they are needed."""

    def between(self, good: str, bad: str) -> Range:
        """Return the range from good to bad. Raise `Unavailable` if they share no history."""

    def before(self, revision: str) -> list[str]:
        """List a revision's first-parent ancestors, or the earlier releases, nearest first."""

    def releases_around(self, revision: str) -> tuple[list[str], list[str]]:
        """List the older and the newer revisions in which to seek a good one, nearest first."""

    def yanked_within(self, step: Step) -> list[str]:
        """List the yanked releases between a step's parent and child, oldest first."""
        return []

    def yanked_beside(self, revision: str) -> list[str]:
        """List the yanked releases that a user may have meant by a version, likeliest first."""
        return []

    def describe(self, revision: str) -> Change: ...

    def first_release(self, revision: str) -> str | None:
        """Return the name of the earliest release that contains a revision."""

    def content(self, revision: str) -> Source | Wheel: ...

    def is_ancestor(self, ancestor: str, revision: str) -> bool:
        """Tell whether one revision is an ancestor of another, or is the same revision."""

    def diff(self, old: str, new: str, paths: Sequence[str] = ()) -> bytes | None:
        """Return the diff between two revisions for `git apply`, or None if they have no source."""

    def proposed(self, text: str) -> bytes:
        """Return the diff of one commit, of `A..B`, or of a whole branch or pull request."""

    def uncommitted_at(self, revision: str) -> list[str]:
        """List the modified files in the user's checkout, if the checkout is on this revision."""
        return []

    def changing(self, span: Range, paths: Sequence[str], text: str = "") -> set[str] | None:
        """Return the revisions that change `paths` (git pathspecs), or add or remove `text` there.

        Return None if finding out would mean downloading every revision.
        """
        return None

    def last_author(self, revision: str, path: str) -> str:
        """Return the name of whoever last changed a file up to a revision, if that is known."""
        return ""

    def has_text(self, revision: str, text: str) -> bool:
        """Tell whether the revision's source is known to contain `text`."""

    def texts_in_release(self, revision: str, file: str | None, texts: Collection[str]) -> set[str]:
        """Return those `texts` that a release has in a file of this name, or in any file if None.

        Where the file is compiled, the libraries that name it stand for it.
        """
        return set()

    def merged_parents(self, step: Step) -> list[str]:
        """List the parents of a step's child other than the step's own parent."""
        return []

    def through_merge(self, step: Step, merged: str) -> Range:
        """Return the range from a step's parent to its child by way of a merged parent."""
        raise ValueError(f"{step.child} has no merged parent {merged}")

    def with_merged_sides(self, steps: Sequence[Step], cleared: str) -> list[str]:
        """List each step's child after the commits it merged, omitting `cleared` and ancestors."""
        return [step.child for step in steps]

    def place_releases(self, releases: ReleaseList, span: Range) -> dict[float, str]:
        """List the versions that were built from this history, by the position where each branched.

        One from a merged side lies at a fraction, between the merge and its parent in the range.
        """
        return {}

    def explain_date(self, moment: datetime, revision: str) -> str:
        """Say which revision a date resolved to, in words that follow the date."""
