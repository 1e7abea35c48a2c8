"""Orders a diff's hunks by how likely they are to matter. It rules none of them out."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from tvmbisect.history.hunks import Hunk
from tvmbisect.verdict.failure import Failure

_BY_INNER_CULPRIT, _QUOTED, _EXECUTED, _NAMED, _MOST_FOR_WORDS = 32, 12, 8, 4, 6
DIRECT = _NAMED
"""The `direct_score` from which a hunk counts as seen to take part in the failure."""


@dataclass(frozen=True)
class Clues:
    failure: Failure | None
    repro_source: str
    executed: Collection[Hunk] = ()
    inner_files: Collection[str] = ()
    """The files that the culprit inside a submodule changes."""

    def direct_score(self, hunk: Hunk) -> int:
        changed, path = hunk.lines(b"+") + hunk.lines(b"-"), hunk.path
        files, quotes = (self.failure.files, self.failure.quotes()) if self.failure else ((), [])
        return (
            _BY_INNER_CULPRIT * (path in self.inner_files)
            + _QUOTED * any(quote in changed for quote in quotes)
            + _EXECUTED * (hunk in self.executed)
            + _NAMED * (PurePosixPath(path).name in files)
        )


def by_suspicion(hunks: Sequence[Hunk], clues: Clues) -> list[Hunk]:
    """Sort hunks, likeliest first. Words shared with the repro count for more if they are rare."""
    said = words_in(f"{clues.repro_source} {clues.failure.summary if clues.failure else ''}")
    in_body = {hunk: words_in(hunk.body.decode(errors="replace")) & said for hunk in hunks}
    in_name = {hunk: words_in(PurePosixPath(hunk.path).stem) & said for hunk in hunks}
    counts = Counter(word for hunk in hunks for word in in_body[hunk] | in_name[hunk])

    def overlap(hunk: Hunk) -> float:
        def rarity(words: set[str]) -> float:
            return sum(math.log((len(hunks) + 1) / counts[word]) for word in sorted(words))

        # A long hunk shares words with anything.
        return 2 * rarity(in_name[hunk]) + rarity(in_body[hunk]) / (1 + len(hunk.body) / 1000)

    overlaps = {hunk: overlap(hunk) for hunk in hunks}
    scale = _MOST_FOR_WORDS / (max(overlaps.values(), default=0) or 1)
    return sorted(hunks, key=lambda hunk: -clues.direct_score(hunk) - scale * overlaps[hunk])


def words_in(text: str) -> set[str]:
    """Split text into lower-case words, so that `ConstIntBound` equals `const_int_bound`."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", text)}
