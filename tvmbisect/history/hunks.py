"""Splits a diff into the smallest pieces that git can apply separately, and joins them again."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

_POSITIONS = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_EDIT = re.compile(rb"(?:^[-+].*\n(?:\\.*\n)?)+", re.MULTILINE)  # adjacent changed lines


@dataclass(frozen=True)
class Hunk:
    header: bytes
    """The diff header of the hunk's file, which all hunks of that file share."""
    body: bytes
    """The hunk's own lines. It is empty for a change of mode or a binary file."""

    @cached_property
    def path(self) -> str:
        """The path of the file that the hunk changes, with git's escapes for odd characters."""
        names = self.header.partition(b"\n")[0].removeprefix(b"diff --git ")
        second = names[len(names) // 2 + 1 :]  # renames are not detected, so the two are equal
        return second.decode(errors="replace").strip('"').removeprefix("b/")

    @property
    def old_lines(self) -> range:
        """The line numbers that the hunk covers before the change, including its context."""
        return self._covered(1)

    @property
    def new_lines(self) -> range:
        return self._covered(3)

    def lines(self, sign: bytes) -> str:
        """Return the hunk's added lines for the sign `+`, or its removed lines for `-`."""
        found = (line[1:] for line in self.body.split(b"\n") if line.startswith(sign))
        return b"\n".join(found).decode(errors="replace")

    def without(self, is_unwanted: Callable[["Hunk"], bool]) -> "Hunk | None":
        """Leave out the unwanted runs of changed lines. Return None if no change remains."""

        def unless_unwanted(edit: re.Match[bytes]) -> bytes:
            if not is_unwanted(replace(self, body=edit[0])):
                return edit[0]
            removed = re.sub(rb"(?m)^\+.*\n(?:\\.*\n)?", b"", edit[0])
            return re.sub(rb"(?m)^-", b" ", removed)

        body = _EDIT.sub(unless_unwanted, self.body)
        if body == self.body:
            return self
        old, size = self.old_lines, len(re.findall(rb"(?m)^[ +]", body))
        positions = b"@@ -%d,%d +%d,%d @@" % (old.start, len(old), self.new_lines.start, size)
        return (
            replace(self, body=_POSITIONS.sub(positions, body, 1)) if _EDIT.search(body) else None
        )

    def _covered(self, group: int) -> range:
        if not (found := _POSITIONS.match(self.body)):
            return range(0)
        return range(int(found[group]), int(found[group]) + int(found[group + 1] or 1))


def split(diff: bytes) -> list[Hunk]:
    hunks = []
    for file in re.split(rb"^(?=diff --git )", diff, flags=re.MULTILINE)[1:]:
        header, *bodies = re.split(rb"^(?=@@ -)", file, flags=re.MULTILINE)
        hunks += [Hunk(header, body) for body in bodies or [b""]]
    return hunks


def join(hunks: Iterable[Hunk]) -> bytes:
    """Make a diff out of hunks, which must be in their original order."""
    files = groupby(hunks, lambda hunk: hunk.header)
    return b"".join(header + _renumbered(own) for header, own in files)


def _renumbered(hunks: Iterable[Hunk]) -> bytes:
    """Join hunks with corrected positions, or git might apply one to a similar passage."""
    bodies, shift = [], 0
    for hunk in hunks:
        old, new = hunk.old_lines, hunk.new_lines
        positions = b"@@ -%d,%d +%d,%d @@" % (old.start, len(old), old.start + shift, len(new))
        bodies.append(_POSITIONS.sub(positions, hunk.body, count=1) if old and new else hunk.body)
        shift += len(new) - len(old)
    return b"".join(bodies)
