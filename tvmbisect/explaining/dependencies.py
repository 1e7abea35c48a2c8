"""Guesses which hunks need which others, from the names that they declare, use and remove."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from tvmbisect.history.hunks import Hunk
from tvmbisect.history.tree import Tree

T = TypeVar("T")
_NAME = re.compile(r"[A-Za-z_]\w+")
_COMMENT = re.compile(r"(?://|#\s|^\s*/?\*).*", re.MULTILINE)
_DECLARATION = re.compile(
    r"\b(?:def|class|struct|enum|using|define|as)\s+(\w+)"
    r"|^\s*(?:from \S+ )?c?import ([\w, ]+)"
    r"|^\s*(\w+)\s*(?::[^=\n]+)?(?:=(?!=)|,$)"  # a variable, or an entry of an enum or an import
    r"|\b(?!(?:return|else|new|in|not|and|or|if)\b)\w++[>*&]* [*&]*(?:\w+::)*(\w+) ?[(=;{]"  # C++
    r'|"(?:\w+\.)+(\w+)"',  # a function of the FFI
    re.MULTILINE,
)
_CODE = ("*.py", "*.pyx", "*.pxi", "*.h", "*.cc", "*.c", "*.cu", "*.cmake", "*CMakeLists.txt")


class Dependencies:
    """The hunks that each hunk needs. A wrong guess only costs a build that fails."""

    def __init__(self, hunks: Sequence[Hunk], old: Tree, new: Tree) -> None:
        self._needs: dict[Hunk, set[Hunk]] = defaultdict(set)
        for user, declarer in _links(hunks, b"+", b"\nnew file", old):
            self._needs[user].add(declarer)
        for user, declarer in _links(hunks, b"-", b"\ndeleted file", new):
            self._needs[declarer].add(user)  # a declaration goes only with its uses

    def with_needed(self, hunks: Iterable[Hunk]) -> set[Hunk]:
        return reachable(hunks, lambda hunk: self._needs.get(hunk, ()))

    def with_users(self, hunks: Iterable[Hunk]) -> set[Hunk]:
        return reachable(hunks, lambda hunk: (h for h, its in self._needs.items() if hunk in its))


def reachable(start: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    found, waiting = set(), list(start)
    while waiting:
        if (item := waiting.pop()) not in found:
            found.add(item)
            waiting += neighbours(item)
    return found


def _links(
    hunks: Sequence[Hunk], sign: bytes, whole_file: bytes, other_side: Tree
) -> Iterator[tuple[Hunk, Hunk]]:
    """Pair each hunk that uses a name with the one that declares it, if one side lacks the name."""
    texts = {hunk: _COMMENT.sub("", hunk.lines(sign)) for hunk in hunks}
    declarers, files = defaultdict(list), defaultdict(list)
    for hunk, text in texts.items():
        for name in _NAME.findall(" ".join(map(" ".join, _DECLARATION.findall(text)))):
            declarers[name].append(hunk)
        if whole_file in hunk.header:
            files[PurePosixPath(hunk.path).stem].append(hunk)
    anywhere = _names_in(other_side)
    in_file = {path: {*_NAME.findall(other_side.read(path))} for path in {h.path for h in hunks}}
    for hunk, text in texts.items():
        for name in set(_NAME.findall(text)) - in_file[hunk.path]:
            found = declarers.get(name, [])
            beside = [declarer for declarer in found if declarer.path == hunk.path]
            if hunk not in beside:
                elsewhere = [] if name in anywhere else found
                yield from ((hunk, declarer) for declarer in beside or elsewhere)
        mentions = "\n".join(re.findall(r".*(?:include|import|\.cc\b).*", text))
        for name in _NAME.findall(mentions):
            yield from ((hunk, file) for file in files.get(name, ()))


def _names_in(tree: Tree) -> set[str]:
    code = tree.repository.ask("grep", "-hI", "-e", "", tree.sha, "--", *_CODE)
    return set(_NAME.findall(code or ""))
