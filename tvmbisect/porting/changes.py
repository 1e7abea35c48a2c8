"""Holds the known changes, and works out the other spellings of a name from them."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from tvmbisect.spec.api_changes import DOTTED, PLACEHOLDER, ApiChange, Kind
from tvmbisect.spec.config import Config

Direction = Literal["forward", "backward"]
DIRECTIONS: tuple[Direction, ...] = ("forward", "backward")

_NAME_OR_STRING = re.compile(rf"""("[^"]*"|'[^']*')|(?<![\w.$])({DOTTED})""")


@dataclass(frozen=True)
class Step:
    """One change, taken in one direction."""

    change: ApiChange
    direction: Direction
    source: str
    target: str

    @property
    def is_unique(self) -> bool:
        """Tell whether only TVM's objects have the form that this step starts from."""
        return ("old" if self.direction == "forward" else "new") in self.change.unique

    def __str__(self) -> str:
        since = self.change.since
        when = f" {'from' if self.direction == 'forward' else 'before'} {since}" if since else ""
        return f"{readable(self.source)} is {readable(self.target)}{when}"


class Changes:
    """The shipped changes, oldest first, and then a config's own."""

    def __init__(self, changes: Sequence[ApiChange], packages: Sequence[str]) -> None:
        self.all, self.packages = changes, packages
        self._steps = [step for change in changes for step in _steps_of(change)]
        self._renames: dict[tuple[Direction, str], list[Step]] = {}
        for step in reversed(self.steps("name")):  # a config's own take precedence
            self._renames.setdefault((step.direction, step.source), []).append(step)
        self._spellings: dict[str, dict[str, tuple[Step, ...]]] = {}

    @classmethod
    def of(cls, config: Config) -> "Changes":
        return cls([*_shipped(), *config.api_changes], config.under_test.packages)

    def steps(self, kind: Kind) -> list[Step]:
        return [step for step in self._steps if step.change.kind == kind]

    def precedes(self, first: ApiChange, second: ApiChange) -> bool:
        return next(one for one in self.all if one is first or one is second) is not second

    def is_tvms(self, name: str) -> bool:
        return name.partition(".")[0] in self.packages

    def spellings(self, name: str) -> dict[str, tuple[Step, ...]]:
        """Map each spelling of a name to the renames that lead to it. The nearest come first."""
        if name not in self._spellings:
            found: dict[str, tuple[Step, ...]] = {name: ()}
            waiting = deque((name, direction) for direction in DIRECTIONS)
            while waiting:
                current, direction = waiting.popleft()
                for prefix in prefixes(current):
                    for step in self._renames.get((direction, prefix), ()):
                        renamed = step.target + current.removeprefix(prefix)
                        if renamed not in found and step not in found[current]:
                            found[renamed] = (*found[current], step)
                            waiting.append((renamed, direction))
            self._spellings[name] = found
        return self._spellings[name]

    def without_port(self, name: str) -> ApiChange | None:
        """Return the change that removed a name or altered its meaning, if there is one."""
        spellings = self.spellings(name)
        for change in self.all:
            if change.kind == "name" and not (change.new and change.same_meaning):
                olds = [old for old, _ in change.pairs]
                if any(is_under(spelling, olds) for spelling in spellings):
                    return change
        return None

    def split(self, code: str) -> Iterator[tuple[str, bool]]:
        """Cut code into pieces, and say of each whether it is one of TVM's dotted names."""
        start = 0
        for found in _NAME_OR_STRING.finditer(code):
            if found[2] and self.is_tvms(found[2]):
                yield from ((code[start : found.start()], False), (found[2], True))
                start = found.end()
        yield code[start:], False

    def names_in(self, code: str) -> list[str]:
        return [piece for piece, is_name in self.split(code) if is_name]


def readable(form: str) -> str:
    """Return a form as plain Python, without the marks of its placeholders."""
    return PLACEHOLDER.sub(r"\1", form)


def prefixes(name: str) -> list[str]:
    """List a dotted name and each name that it is under, longest first."""
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(len(parts), 0, -1)]


def is_under(name: str, parents: Iterable[str]) -> bool:
    return any(name == parent or name.startswith(f"{parent}.") for parent in parents)


def _steps_of(change: ApiChange) -> Iterator[Step]:
    for old, new in change.pairs:
        if new and change.goes("forward"):
            yield Step(change, "forward", old, new)
        if new and change.goes("backward"):
            yield Step(change, "backward", new, old)


@cache
def _shipped() -> list[ApiChange]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    entries = yaml.load(Path(__file__).with_name("changes.yaml").read_bytes(), loader)
    return [ApiChange.model_validate(entry) for entry in entries]
