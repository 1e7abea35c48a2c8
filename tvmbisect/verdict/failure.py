"""What identifies a failure, and when two are the same."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

Likeness = Literal["same", "reworded", "different"]
TIMEOUT = "timeout"

_NOISE = re.compile(
    r"(?:\$[A-Z]+)?(?:/[\w.+-]+){2,}"  # paths
    r"|0x[0-9a-f]+|\b[0-9a-f]{8,}\b"  # addresses and hashes
    r"|-?\b(?:\d+(?:\.\d+)*(?:e[+-]?\d+)?|nan|inf)\b"  # line numbers, times, uninitialised values
    r"|[^\x20-\x7e]+|(?:\\x[0-9a-f]{2})+",
    re.IGNORECASE,
)
_ALIKE, _RELATED = 0.85, 0.4
_SHORTEST_QUOTE = 12


@dataclass(frozen=True)
class Failure:
    kind: str
    """An exception's type, a signal, an exit code or a timeout."""
    message: str = ""
    site: str | None = None
    """Where in the repro it happened."""
    files: tuple[str, ...] = ()
    """The names of the TVM source files it passed through, innermost last."""

    @property
    def origin(self) -> str | None:
        return self.files[-1] if self.files else None

    @property
    def summary(self) -> str:
        text = f"{self.kind}: {self.message}" if self.message else self.kind
        place = self.origin or self.site
        return f"{text[:300]} (in {place})" if place and place not in text else text[:300]

    def likeness(self, other: "Failure") -> Likeness:
        if self.kind == other.kind == TIMEOUT:  # a loop is somewhere else each time it is stopped
            return "same"
        if self.site != other.site:
            return "different"
        same_kind, same_origin = self.kind == other.kind, self.origin == other.origin
        words, other_words = gist(self.message), gist(other.message)
        similarity = SequenceMatcher(None, words, other_words, autojunk=False).ratio()
        if similarity >= _ALIKE:
            if same_kind and same_origin:
                return "same"
            # Files move and exception types are renamed, but then the message must vouch for it.
            return "reworded" if words and (same_kind or same_origin) else "different"
        # An exit code alone says too little: with no place to go by, some words must survive.
        is_anchored = self.site or self.origin or similarity >= _RELATED
        return "reworded" if same_kind and same_origin and is_anchored else "different"

    def quotes(self) -> list[str]:
        """Pieces of the message that probably stand as they are in the source, longest first."""
        if self.site and not self.files:  # the repro's own assertion
            return []
        text = _NOISE.sub("\n", self.message.replace("Check failed", "\n"))
        pieces = {piece.strip(" .") for piece in re.split(r"""[\n:,'"`()\[\]{}]""", text)}
        long_enough = (piece for piece in pieces if len(piece) >= _SHORTEST_QUOTE)
        return sorted(long_enough, key=lambda piece: (-len(piece), piece))[:2]


def gist(message: str) -> list[str]:
    """The words of a message, less paths, addresses, numbers and garbage."""
    return re.findall(r"[A-Za-z_]\w*", _NOISE.sub(" ", message[:1000]))
