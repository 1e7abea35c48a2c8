"""Answers questions about how commits relate, in a repository or in its submodules."""

from dataclasses import dataclass

from tvmbisect.errors import Unavailable
from tvmbisect.history.model import Change, Kind, Range, short
from tvmbisect.history.repository import Repository


@dataclass(frozen=True)
class Graph:
    repository: Repository

    def merge_base(self, one: str, other: str) -> str | None:
        return self.repository.ask("merge-base", one, other)

    def is_ancestor(self, ancestor: str, commit: str) -> bool:
        return self.repository.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def first_parents(self, commit: str) -> list[str]:
        """List a commit and its first-parent ancestors, newest first."""
        return self.repository.git("rev-list", "--first-parent", commit).split()

    def ages(self, *tips: str) -> dict[str, int]:
        """Number the tips and all their ancestors from the newest: by ancestry, else by date.

        First parents cannot give this order. When a branch becomes main, they follow that branch,
        and miss the commits that main had in the meantime.
        """
        commits = self.repository.git("rev-list", "--date-order", *tips).split()
        return {commit: age for age, commit in enumerate(commits)}

    def line_through(self, commit: str, tip: str) -> list[str]:
        """List a line of parents from the tip, through one of its ancestors, to the root."""
        return [*self._path(commit, tip)[:0:-1], *self.first_parents(commit)]

    def between(self, good: str, bad: str, main: str | None = None) -> Range:
        """Return the range from good to bad. On two branches, their bases on `main` order them."""
        if not (base := self.merge_base(good, bad)):
            raise Unavailable(
                f"{short(good)} and {short(bad)} share no history",
                "Pick ends from one project. If the repository is a shallow clone, deepen it.",
            )
        back, forward = self._path(base, good)[::-1], self._path(base, bad)
        commits = (*back, *forward[1:])
        kind: Kind = "fix" if base == bad else "break"
        bases = [self.merge_base(end, main) if main else None for end in (good, bad)]
        if base not in (good, bad) and main and bases[0] and bases[1]:
            ages = self.ages(main)
            kind = "fix" if ages[bases[0]] < ages[bases[1]] else "break"
        inner = [commit for commit in (base, *bases) if commit and commit in commits[1:-1]]
        return Range(commits, len(back) - 1, kind, tuple(dict.fromkeys(inner)))

    def branch_base(self, head: str, main: str) -> str | None:
        """Return the commit at which a branch left `main`, even if it has been merged since."""
        if (base := self.merge_base(head, main)) != head:
            return base
        on_main = set(self.first_parents(main))
        merge = next(commit for commit in self._path(head, main) if commit in on_main)
        return self.merge_base(head, f"{merge}^")

    def diff(self, old: str, new: str) -> bytes:
        return self.repository.output("diff-tree", "-p", "--binary", "--full-index", old, new)

    def changed_paths(self, old: str, new: str) -> list[str]:
        listing = self.repository.git("diff-tree", "-r", "-z", "--name-only", old, new)
        return listing.split("\0")[:-1]

    def has_text(self, commit: str, text: str) -> bool:
        return self.repository.ask("grep", "-qF", "-e", text, commit) is not None

    def describe(self, commit: str) -> Change:
        fields = "--format=%s%x00%an%x00%cs%x00%b%x00"
        listing = self.repository.git(
            "log", "-1", "-z", fields, "--first-parent", "-m", "--root", "--name-only", commit
        )
        title, author, date, message, *names = listing.split("\0")
        files = tuple(name.lstrip("\n") for name in names if name.strip())
        return Change(commit, title, author, date, files=files, message=message.strip())

    def _path(self, ancestor: str, commit: str) -> list[str]:
        """List the commits from an ancestor to a descendant, preferring first parents."""
        span = f"{ancestor}..{commit}"
        rows = self.repository.git("rev-list", "--ancestry-path", "--parents", span).splitlines()
        parents = {row[0]: row[1:] for row in map(str.split, [ancestor, *rows])}
        path = [commit]
        while path[-1] != ancestor:
            path.append(next(parent for parent in parents[path[-1]] if parent in parents))
        return path[::-1]
