"""YAML as text: every scalar stays as typed, and every value remembers its line.

`0.10`, `0123456`, `2021-01-15` and `ON` are therefore strings. The models convert what they need.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tvmbisect.errors import BadInput
from tvmbisect.spec.text import read_text

MAX_DEPTH = 32
MAX_VALUES = 20_000  # counted with aliases expanded

Location = tuple[str | int, ...]

_OPENING_CURLY_QUOTES = tuple("\u2018\u2019\u201a\u201c\u201d\u201e\u00ab")
_INVISIBLE = re.compile("[\u00a0\u200b\u202f\ufeff]")
_QUOTE_IT = "Put the value in straight quotes."


@dataclass
class Document:
    path: Path
    lines: dict[Location, int] = field(default_factory=dict)
    data: object = None

    def place(self, location: Location) -> str:
        """`file:line` of a value, or of the nearest thing that encloses it."""
        while location and location not in self.lines:
            location = location[:-1]
        return f"{self.path}:{self.lines.get(location, 1)}"


def read_document(path: Path) -> Document:
    text = read_text(path)
    reader = _Reader(Document(path))
    try:
        reader.check_size(text)
        if root := yaml.compose(text, yaml.BaseLoader):
            reader.document.data = reader.value(root, ())
    except yaml.YAMLError as error:
        raise _explain(path, text, error) from error
    return reader.document


@dataclass
class _Reader:
    document: Document
    values: int = 0

    def check_size(self, text: str) -> None:
        """Walk the events first, since composing a deep document overflows the stack."""
        depth = 0
        for seen, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_limits(event.start_mark.line, depth, seen)

    def value(self, node: yaml.Node, location: Location) -> object:
        line = node.start_mark.line
        self.values += 1
        self._check_limits(line, len(location), self.values)
        self.document.lines.setdefault(location, line + 1)
        if not re.fullmatch(r"tag:yaml.org,2002:(str|seq|map)", node.tag):
            raise self._error(line, f"{node.tag} reads as a YAML tag", _QUOTE_IT)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*location, i)) for i, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        return self._scalar(node)

    def _scalar(self, node: yaml.ScalarNode) -> str | None:
        text: str = node.value
        line = node.start_mark.line
        if "\0" in text:
            raise self._error(line, "the value holds a NUL character", "Remove it.")
        if node.style:
            return text
        if text.startswith(_OPENING_CURLY_QUOTES):
            raise self._error(line, f"{text} is in curly quotes", "Use straight quotes.")
        if _INVISIBLE.search(text):
            cause = f"{text!a} holds a non-breaking or invisible space"
            raise self._error(line, cause, "Retype it with ordinary spaces, or quote it.")
        return None if text in ("", "~", "null") else text

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line
            key = self._scalar(key_node) if isinstance(key_node, yaml.ScalarNode) else None
            if key is None:
                raise self._error(line, "a key must be plain text", _QUOTE_IT)
            if key in own:
                first = self.document.lines[*location, key]
                cause = f"key {key!r} is repeated (first on line {first})"
                raise self._error(line, cause, "Keep one of them.")
            self.document.lines[*location, key] = line + 1
            value = self.value(value_node, (*location, key))
            if key != "<<":
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._error(line, "<< merges mappings only", "Point it at a mapping.")
                merged = source | merged
        return merged | own

    def _check_limits(self, line: int, depth: int, values: int) -> None:
        if depth > MAX_DEPTH:
            cause = f"nested deeper than the limit of {MAX_DEPTH} levels"
            raise self._error(line, cause, "Flatten it, and let no alias contain itself.")
        if values > MAX_VALUES:
            cause = f"more than the limit of {MAX_VALUES:,} values, with aliases expanded"
            raise self._error(line, cause, "Use fewer values or aliases.")

    def _error(self, line: int, cause: str, remedy: str) -> BadInput:
        return BadInput(f"{self.document.path}:{line + 1}: {cause}", remedy)


def _explain(path: Path, text: str, error: yaml.YAMLError) -> BadInput:
    if isinstance(error, yaml.reader.ReaderError):
        number = text.count("\n", 0, error.position) + 1
        cause = f"control character U+{error.character:04X} is not allowed"
        return BadInput(f"{path}:{number}: {cause}", "Remove it.")
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    number = error.problem_mark.line + 1
    line = text.split("\n")[number - 1]
    cause = ", ".join(filter(None, [error.context, error.problem]))
    remedy = "Check the indentation, and quote any value that holds ': ' or starts with a symbol."
    if "\t" in line:
        cause, remedy = "YAML does not allow a tab here", "Use spaces."
    elif _INVISIBLE.search(line):
        cause, remedy = "the line holds a non-breaking or invisible space", "Use ordinary spaces."
    elif any(quote in line for quote in _OPENING_CURLY_QUOTES):
        cause, remedy = "YAML does not understand curly quotes", "Use straight quotes."
    elif "unknown escape" in cause:
        remedy = "Use single quotes: they keep backslashes as they are."
    return BadInput(f"{path}:{number}: {cause}", remedy)
