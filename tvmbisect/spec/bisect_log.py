"""Reads what `git bisect log` printed."""

import re
import shlex
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal

from tvmbisect.errors import BadInput
from tvmbisect.spec.text import read_text

Side = Literal["old", "new", "skip"]
_USUAL_TERMS: dict[str, Side] = {"good": "old", "old": "old", "bad": "new", "new": "new"}
_TERM_FLAGS: dict[str, Side] = {f"--term-{term}": side for term, side in _USUAL_TERMS.items()}
_SKIP: dict[str, Side] = {"skip": "skip"}
_COMMAND = re.compile(r"git[ -]bisect\s+(.*)")
_START_COMMENT = re.compile(r"# \S+: \[([0-9a-f]{40,})\]")
_REMEDY = "Give the output of git bisect log."


@dataclass(frozen=True)
class LoggedMark:
    side: Side
    revision: str
    place: str


@dataclass(frozen=True)
class BisectLog:
    entries: tuple[LoggedMark, ...]
    is_for_fix: bool
    """Whether the log's terms say that the new side is the one without the bug."""

    def ends(self) -> dict[str, tuple[str, str]]:
        keys = {"old": "bad", "new": "good"} if self.is_for_fix else {"old": "good", "new": "bad"}
        sided = (entry for entry in reversed(self.entries) if entry.side != "skip")
        return {keys[entry.side]: (entry.revision, entry.place) for entry in sided}


def read_bisect_log(path: Path) -> BisectLog:
    entries: list[LoggedMark] = []
    terms: dict[str, Side] = {}
    hashes: list[str] = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        place = f"{path}:{number}"
        if not line or line.startswith("#"):
            hashes += _START_COMMENT.findall(line)
            continue
        verb, *words = _words_of(line, place)
        if verb == "start":
            terms, revisions = _read_start(words)
            # The names may have moved since, but git wrote down what they meant.
            revisions = (
                hashes[-len(revisions) :] if 0 < len(revisions) <= len(hashes) else revisions
            )
            entries = [
                LoggedMark("old" if n else "new", one, place) for n, one in enumerate(revisions)
            ]
        elif verb == "terms" and len(words) == 2:
            terms = {words[0]: "new", words[1]: "old"}
        elif words and (side := (_USUAL_TERMS | terms | _SKIP).get(verb)):
            entries += [LoggedMark(side, revision, place) for revision in words]
        else:
            raise BadInput(f"{place}: cannot replay {line!r}", _REMEDY)
        hashes = []
    if not entries:
        raise BadInput(f"{path}: the log marks no revision", _REMEDY)
    new = next((term for term, side in terms.items() if side == "new"), "")
    return BisectLog(tuple(entries), bool(re.match("fix|work|pass|good|fast", new)))


def _words_of(line: str, place: str) -> list[str]:
    try:
        if (command := _COMMAND.fullmatch(line)) and (words := shlex.split(command[1], True)):
            return words
    except ValueError as error:
        raise BadInput(f"{place}: {error}", _REMEDY) from error
    raise BadInput(f"{place}: {line[:80]!r} is not a git bisect command", _REMEDY)


def _read_start(words: list[str]) -> tuple[dict[str, Side], list[str]]:
    """Parse the arguments of `git bisect start` into its terms and revisions, the new one first."""
    terms: dict[str, Side] = {}
    revisions = []
    remaining = takewhile(lambda word: word != "--", words)
    for word in remaining:
        flag, _, value = word.partition("=")
        if side := _TERM_FLAGS.get(flag):
            terms[value or next(remaining, "")] = side
        elif not word.startswith("--"):
            revisions.append(word)
    return terms, revisions
