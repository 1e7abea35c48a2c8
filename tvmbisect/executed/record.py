"""How to ask for a record of what a run executes, and how to read it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tvmbisect.executed.symbols import function_name
from tvmbisect.probe.model import Instrumentation, Request

_GUEST = Path(__file__).parent / "guest"
_FOLDER = ".executed"
_FILES = tuple(f"{_FOLDER}/{name}" for name in ("lines", "symbols", "problems"))


@dataclass(frozen=True)
class Executed:
    """The code under test that ran, other than while it was imported."""

    lines: frozenset[tuple[str, int]] = frozenset()
    """Of Python, each with its path in the tree."""
    python: frozenset[tuple[str, str]] = frozenset()
    """The names of functions, each with its path."""
    native: frozenset[str] = frozenset()
    """As `function_name` gives them. A build without debug information does not tell the files."""
    problem: str = ""
    """Why native functions may be missing."""

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> "Executed":
        """From those of an observation of `recording`."""
        lines, symbols, problems = (files.get(f, b"").decode(errors="replace") for f in _FILES)
        places = re.findall(r"^(.+):(\d+):(.+)$", lines, re.MULTILINE)
        return cls(
            frozenset((path, int(number)) for path, number, _ in places),
            frozenset((path, function) for path, _, function in places),
            frozenset(map(function_name, set(symbols.split()))),
            problems.partition("\n")[0],
        )

    def __bool__(self) -> bool:
        return bool(self.python or self.native)

    def __or__(self, other: "Executed") -> "Executed":
        return Executed(
            self.lines | other.lines,
            self.python | other.python,
            self.native | other.native,
            self.problem or other.problem,
        )


def recording(request: Request) -> Request:
    """On the same builds. Its runs are stored apart, so they never count as the request's own."""
    recorder, helper = ((_GUEST / name).read_text() for name in ("recorder.py", "breakpoints.c"))
    source = f"{recorder}\ninstall(AFTER_IMPORT, {_FOLDER!r}, {helper!r})\n"
    return replace(request, control=None, instrumentation=Instrumentation(source, _FILES))
