"""Describes a failure, and decides whether two failures are the same."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

Likeness = Literal["same", "reworded", "different"]
TIMEOUT = "timeout"

# A pattern that scans a run of characters starts only where the run does, to stay linear.
_GARBAGE = r"[^\t-\r -~\u2018\u2019\u201c\u201d]|\\x[0-9a-f]{2}"  # compilers quote with those four
_NOISE = re.compile(
    rf"(?<![^\s'\"])[^\s'\"]*?(?:{_GARBAGE})[^\s'\"]*"  # uninitialised text, to the word's ends
    r"|\$[A-Z]+(?:/[\w.+-]+)+|(?:/[\w.+-]+){2,}"  # paths
    r"|(?<![\w.+/-])(?:[\w.+-]++/)++(?=[\w+-]++\.\w)"  # the folders of a relative path
    r"|\b[0-9a-f]{8,}(?:-[0-9a-f]{4,})*\b|0x[0-9a-f]+"  # hashes, UUIDs and addresses
    r"|-?\b(?:\d(?:\.?e[+-]?\d|\.\d|\w)*|(?:nan|inf|(?-i:True|False))\b)"  # values
    r"|(?<![a-z])tmp(?:\.\w{10}|\w{6,8})\b"  # as mktemp and Python's tempfile name things
    r"|_\d+(?![^\W_])|\b(?:[a-z]|lv|gv|ax|arg|var|tmp)\d+\b",  # counters in names
    re.IGNORECASE,
)
_ALIKE, _RELATED = 0.85, 0.4
_MOST_WORDS_ALIGNED = 200  # aligning takes more than linear time
_SHORTEST_QUOTE = 12


@dataclass(frozen=True)
class Frame:
    """One call in the repro's own code. A field is None if it is unknown or varies by commit."""

    file: str
    function: str
    source: str | None
    line: int | None

    def agrees_with(self, other: "Frame") -> bool:
        pairs = (self.source, other.source), (self.line, other.line)
        is_same_function = (gist(self.file), self.function) == (gist(other.file), other.function)
        return is_same_function and all(None in pair or pair[0] == pair[1] for pair in pairs)


@dataclass(frozen=True)
class Failure:
    kind: str
    """The type of the exception, or else the signal, the exit code or `timeout`."""
    message: str = ""
    site: str | None = None
    """The innermost file and line of the repro at the failure, for display."""
    files: tuple[str, ...] = ()
    """The names of the TVM source files in the failure's stack, innermost last."""
    stack: tuple[Frame, ...] = ()
    """The calls in the repro that led to the failure, innermost last."""
    at_import: bool = False
    """Whether the failure is a signal that arrived while a module was being imported."""
    detail: str = ""
    """The line after a message that ends in a colon. TVM names operators there."""

    @property
    def origin(self) -> str | None:
        return self.files[-1] if self.files else None

    @property
    def is_plain_exit(self) -> bool:
        """Whether the failure is only an exit code, with no exception or signal behind it."""
        return self.kind.startswith("exit ")

    @property
    def summary(self) -> str:
        text = f"{self.kind}: {self.message}" if self.message else self.kind
        place = self.origin or self.site
        return f"{text[:300]} (in {place})" if place and place not in text else text[:300]

    def likeness(self, other: "Failure") -> Likeness:
        if self.kind == other.kind == TIMEOUT:  # a loop is somewhere else each time it is stopped
            return "same"
        if not self._has_stack_of(other):
            return "different"
        same_kind, same_origin = self.kind == other.kind, self.origin == other.origin
        words, other_words = self._words, other._words
        if same_kind and same_origin and words == other_words:
            return "same"
        starts = words[:_MOST_WORDS_ALIGNED], other_words[:_MOST_WORDS_ALIGNED]
        similarity = SequenceMatcher(None, *starts, autojunk=False).ratio()
        if similarity >= _ALIKE:
            # Files move and exception types are renamed, but then the message must match.
            return "reworded" if words and (same_kind or same_origin) else "different"
        # An exit code alone says too little: with no location, some of the words must match.
        is_anchored = self.site or self.origin or similarity >= _RELATED
        return "reworded" if same_kind and same_origin and is_anchored else "different"

    def quotes(self) -> list[str]:
        """Return up to two pieces of the message that are likely to be literals in TVM's source."""
        if self.site and not self.files:  # the repro's own assertion
            return []
        text = _NOISE.sub("\n", self.message.replace("Check failed", "\n"))
        pieces = {piece.strip(" .") for piece in re.split(r"""[\n:,'"`()\[\]{}]""", text)}
        long_enough = (piece for piece in pieces if len(piece) >= _SHORTEST_QUOTE)
        return sorted(long_enough, key=lambda piece: (-len(piece), piece))[:2]

    @cached_property
    def _words(self) -> list[str]:
        return gist(f"{self.message} {self.detail}")

    def _has_stack_of(self, other: "Failure") -> bool:
        is_as_deep = len(self.stack) == len(other.stack)
        return is_as_deep and all(map(Frame.agrees_with, self.stack, other.stack))


def gist(message: str) -> list[str]:
    """List a message's words, without paths, addresses, numbers, temporary names or garbage."""
    return re.findall(r"[A-Za-z_]\w*", _NOISE.sub(" ", message))
