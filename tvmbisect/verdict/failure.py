"""Describes a failure, and decides whether two failures are the same."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import combinations
from typing import Literal

Likeness = Literal["same", "reworded", "different"]
TIMEOUT, WRONG_OUTPUT = "timeout", "wrong output"
TEST = "test"
"""The name of the fact that holds pytest's id of the failing test, with its parameters."""

# A pattern that scans a run of characters starts only where the run does, to stay linear.
_NEVER_EVIDENCE = re.compile(
    r"\$[A-Z]+(?:/[\w.+-]+)+|(?:/[\w.+-]+){2,}"  # paths
    r"|(?<![\w.+/-])(?:[\w.+-]++/)++(?=[\w+-]++\.[a-z])"  # the folders of a relative path
    r"|(?:(?<=\.[ch])|(?<=\.(?:cc|cu|py|sh))|(?<=\.(?:cpp|cuh|hpp|inc|pxi|pyx|txt)))(?::\d+)+"
    r"|(?<=\bline )\d+|0x[0-9a-f]+"  # with the above, source lines and addresses
    r"|\b\d{4}-\d\d-\d\dT?|(?<!\d)\d\d?:\d\d:\d\d(?:[.,]\d+)?"  # dates and times
    r"|(?<![\w.])\d++(?:\.\d++)? ?(?:[mun]?s|seconds?)\b"  # durations
    r"|(?<![a-z])tmp(?:\.\w{10}|\w{6,8})\b",  # as mktemp and Python's tempfile name things
    re.IGNORECASE,
)
_GARBAGE = r"[^\t-\r -~\u2018\u2019\u201c\u201d]|\\x[0-9a-f]{2}"  # compilers quote with those four
# Values are evidence too. They are kept apart from the words, which a message's source contains.
_VALUE = re.compile(
    rf"((?<![^\s'\"])[^\s'\"]*?(?:{_GARBAGE})[^\s'\"]*"  # uninitialised text, to the word's ends
    r"|\b[0-9a-f]{8,}(?:-[0-9a-f]{4,})*\b"  # hashes and UUIDs
    r"|-?\b(?:\d(?:\.?e[+-]?\d|\.\d|\w)*|(?:nan|inf|(?-i:True|False))\b)"
    r"|_\d+(?![^\W_])|\b(?:[a-z]|lv|gv|ax|arg|var|tmp)\d+\b)",  # counters in names
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Za-z_]\w*")
_ALIKE, _RELATED = 0.85, 0.4
_MOST_WORDS_ALIGNED = 200  # aligning takes more than linear time
_SHORTEST_QUOTE = 12
_INNERMOST_FRAMES = 3
_FRAMES = "C++ frames"
_MOSTLY = 0.75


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
class Noise:
    """What varies between the failures of one revision, and so cannot tell two bugs apart."""

    failures: tuple["Failure", ...] = ()

    @cached_property
    def has_any_order(self) -> bool:
        """Whether the same words come in several orders, as when a set is printed."""
        wordings = {one._words for one in self.failures}
        return len({tuple(sorted(words)) for words in wordings}) < len(wordings)

    @cached_property
    def steady_words(self) -> set[str] | None:
        """The words that stay, if most runs bring new ones, as with a random name."""
        wordings = {tuple(sorted(one._words)) for one in self.failures}
        if len(wordings) <= max(1, _MOSTLY * len(self.failures)):
            return None
        return set.intersection(*map(set, wordings))

    @cached_property
    def wordings(self) -> set[Hashable]:
        return set(map(self.wording_of, self.failures))

    @cached_property
    def details(self) -> set[str]:
        """The names of the details that vary."""
        pairs = combinations(set(self.failures), 2)
        return {name for one, other in pairs for name in self.differing_details(one, other)}

    def wording_of(self, failure: "Failure") -> Hashable:
        if failure.kind == TIMEOUT:
            return failure.kind  # a loop is in another of TVM's files each time it is stopped
        words = list(map(self._masked, failure._words))
        return failure.kind, failure.origin, *(sorted(words) if self.has_any_order else words)

    def differing_details(self, one: "Failure", other: "Failure") -> set[str]:
        """Name the details in which two failures differ. One that either lacks is unknown."""
        ours, theirs = self._details_of(one), self._details_of(other)
        names = {name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]}
        frames = one.native_stack, other.native_stack
        return names if _is_within(*frames) or _is_within(*frames[::-1]) else {*names, _FRAMES}

    def _details_of(self, failure: "Failure") -> dict[str, object]:
        # An array of garbage varies as a whole, though some of its values repeat by chance.
        groups: dict[str, list[str]] = {}
        for word, values in failure._values_by_word:
            name = "values" if self.has_any_order else f"values after {self._masked(word)}"
            groups.setdefault(name, []).extend(values)
        if self.has_any_order:
            groups["values"].sort()
        return {**groups, **dict(failure.facts)}

    def _masked(self, word: str) -> str:
        return word if self.steady_words is None or word in self.steady_words else "*"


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
    native_stack: tuple[str, ...] = ()
    """The C++ functions that a crash handler printed, innermost first."""
    facts: tuple[tuple[str, Hashable], ...] = ()
    """The evidence outside the message, by name, such as the test's id or a mismatch's size."""
    noise: Noise = field(default=Noise(), compare=False, repr=False)
    """What varies between the runs of the bad revision."""

    @property
    def origin(self) -> str | None:
        return self.files[-1] if self.files else None

    @property
    def test(self) -> str:
        return str(dict(self.facts).get(TEST, ""))

    @property
    def is_plain_exit(self) -> bool:
        """Whether the failure is only an exit code, with no exception or signal behind it."""
        return self.kind.startswith("exit ")

    @property
    def summary(self) -> str:
        text = f"{self.kind}: {self.message}" if self.message else self.kind
        place = next(iter(self.native_stack), self.origin or self.site)
        if "[" in self.test:  # the place does not show the parameters
            place = ", ".join(filter(None, [place, self.test[:100]]))
        return f"{text[:300]} (in {place})" if place and place not in text else text[:300]

    def likeness(self, other: "Failure") -> Likeness:
        """Return "same" for an equal fingerprint, and "reworded" for what may still be one bug."""
        if self.has_wording_of(other):
            noise = self._noise_with(other)
            return "reworded" if noise.differing_details(self, other) - noise.details else "same"
        if self.kind == other.kind and self.kind in (TIMEOUT, WRONG_OUTPUT):
            return "reworded"
        if not self._has_stack_of(other):
            return "different"
        same_kind, same_origin = self.kind == other.kind, self.origin == other.origin
        starts = self._words[:_MOST_WORDS_ALIGNED], other._words[:_MOST_WORDS_ALIGNED]
        similarity = SequenceMatcher(None, *starts, autojunk=False).ratio()
        if similarity >= _ALIKE:
            # Files move and exception types are renamed, but then the message must match.
            return "reworded" if self._words and (same_kind or same_origin) else "different"
        # An exit code alone says too little: with no location, some of the words must match.
        is_anchored = self.site or self.origin or similarity >= _RELATED
        return "reworded" if same_kind and same_origin and is_anchored else "different"

    def has_wording_of(self, other: "Failure") -> bool:
        """Tell whether two failures agree in place, type and words, whatever their details."""
        noise = self._noise_with(other)
        wordings = {noise.wording_of(self), noise.wording_of(other)}
        is_in_place = self.kind == TIMEOUT or self._has_stack_of(other)
        return is_in_place and (len(wordings) == 1 or wordings <= noise.wordings)

    def differs_only_in_details(self, other: "Failure") -> bool:
        """Tell whether only values, C++ frames or other facts set two failures apart."""
        return self.has_wording_of(other) and self.likeness(other) != "same"

    def quotes(self) -> list[str]:
        """Return up to two pieces of the message that are likely to be literals in TVM's source."""
        if self.kind == WRONG_OUTPUT or (self.site and not self.files):  # not TVM's words
            return []
        text = _NEVER_EVIDENCE.sub("\n", self.message.replace("Check failed", "\n"))
        pieces = re.split(r"""[\n:,'"`()\[\]{}]""", _VALUE.sub("\n", text))
        long_enough = {one.strip(" .") for one in pieces if len(one.strip(" .")) >= _SHORTEST_QUOTE}
        return sorted(long_enough, key=lambda piece: (-len(piece), piece))[:2]

    @cached_property
    def _values_by_word(self) -> list[tuple[str, list[str]]]:
        return _values_by_word(f"{self.message} {self.detail}")

    @cached_property
    def _words(self) -> tuple[str, ...]:
        return tuple(word for word, _ in self._values_by_word[1:])

    def _noise_with(self, other: "Failure") -> Noise:
        return max(self.noise, other.noise, key=lambda noise: len(noise.failures))

    def _has_stack_of(self, other: "Failure") -> bool:
        is_as_deep = len(self.stack) == len(other.stack)
        return is_as_deep and all(map(Frame.agrees_with, self.stack, other.stack))


def gist(message: str) -> list[str]:
    """List a message's words, without paths, addresses, numbers, temporary names or garbage."""
    return [word for word, _ in _values_by_word(message)[1:]]


def evidence(message: str) -> list[str]:
    """List a message's words and values, without paths, addresses, times or temporary names."""
    return [one for word, values in _values_by_word(message) for one in (word, *values) if one]


def _values_by_word(message: str) -> list[tuple[str, list[str]]]:
    """Pair each word of a message with the values after it. The first word is empty."""
    pairs: list[tuple[str, list[str]]] = [("", [])]
    for n, piece in enumerate(_VALUE.split(_NEVER_EVIDENCE.sub(" ", message))):
        if n % 2:
            pairs[-1][1].append(piece)
        else:
            pairs += [(word, []) for word in _WORD.findall(piece)]
    return pairs


def _is_within(stack: Sequence[str], other: Sequence[str]) -> bool:
    """Tell whether a stack's innermost frames are in another, which may have less inlined."""
    rest = iter(other)
    return all(function in rest for function in stack[:_INNERMOST_FRAMES])
