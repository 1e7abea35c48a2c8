"""Writes the keys of a drafted case as YAML, with a comment on each that needs checking."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

import yaml

_HEADER = "# Drafted from a bug report. Read the repro before you run it: it is not your code.\n"


@dataclass(frozen=True)
class CaseKey:
    key: str
    value: str | bool | list[str] | dict[str, str] | None
    """The key's value. None leaves the key empty, which a case reads as omitted."""
    doubt: str = ""
    """A remark for the user on what was guessed, or on how to fill in a missing value."""

    @property
    def note(self) -> str:
        """The remark for the user as one printable line, whatever text of the report it quotes."""
        label = "NOT FOUND" if self.value is None else "CHECK"
        printable = "".join(char if char.isprintable() else " " for char in self.doubt)
        return printable and f"{label} {self.key}: {printable}"


def render(entries: Iterable[CaseKey]) -> str:
    return _HEADER + "".join(_comment(entry.note) + _pair(entry) for entry in entries)


def _comment(note: str) -> str:
    lines = textwrap.wrap(note, width=98, break_long_words=False, break_on_hyphens=False)
    return "".join(["\n" * bool(lines), *(f"# {line}\n" for line in lines)])


def _pair(entry: CaseKey) -> str:
    if entry.value is None:
        return f"{entry.key}:\n"
    flow = None if isinstance(entry.value, list) and entry.key != "test" else False
    return yaml.safe_dump({entry.key: entry.value}, default_flow_style=flow, width=math.inf)
