"""Reads YAML so that every scalar stays as it was typed, and every value remembers its line.

`0.10`, `0123456`, `2021-01-15` and `ON` are therefore strings. The models convert what they need.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tvmbisect.errors import BadInput
from tvmbisect.spec.text import MAX_BYTES, read_text
from tvmbisect.util.units import show_size

MAX_DEPTH = 32
MAX_VALUES = 20_000  # counted with aliases expanded

Location = tuple[str | int, ...]

_CURLY_QUOTATION = re.compile(r"(?:^|[\s=(])[\u2018\u2019\u201a\u201c-\u201e\u00ab]")
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_ODD_LINE_END = re.compile(r"[\x85\u2028\u2029]")  # YAML breaks a line here, and editors do not
_PULL_AS_COMMENT = re.compile(r"(good|bad|fixed|cherry_pick|since|until) *: +#\d+\b")
_QUOTE_IT = "Put the value in straight quotes."

INVISIBLE = re.compile("[\u00a0\u200b\u202f\ufeff]")

_KEY = r"^ *(?:- +)?[\w.-]+"
_MISTAKES = (
    (r"^\s*(```|~~~)", "the line is a Markdown fence", "Remove it."),
    (r"\t", "YAML does not allow a tab here", "Use spaces."),
    (INVISIBLE.pattern, "the line holds a non-breaking or invisible space", "Use ordinary spaces."),
    ("[\u2018\u201c-\u201e]", "YAML does not understand curly quotes", "Use straight quotes."),
    (rf"{_KEY}\uff1a", "the colon is a full-width one", "Type ': ' instead."),
    (r"^ *[\w.-]+:[^\s/:]", "there is no space after the colon", "Write 'key: value'."),
    (r"^ *[\w.-]+ *=", "YAML does not set keys with '='", "Write 'key: value'."),
    (
        rf"{_KEY}: +[^\s'\"\[{{#][^#]*:( |$)",
        "the value holds a colon",
        "Put it in straight quotes.",
    ),
)
_REMEDIES = {
    "unknown escape": "Use single quotes: they keep backslashes as they are.",
    "another document": "Remove this '---', and give each case a file of its own.",
    "quoted scalar": "Close the quote that opens on this line.",
    "flow": "Close the bracket, and quote any item that holds ': ' or starts with a symbol.",
}
_USUAL_REMEDY = "Check the indentation, and quote any value that starts with a symbol."


@dataclass
class Document:
    path: Path
    lines: dict[Location, int] = field(default_factory=dict)
    data: object = None

    def place(self, location: Location) -> str:
        """Return the `file:line` of a value, or of the nearest value that encloses it."""
        known: Location = ()
        for part in location:
            if (*known, part) in self.lines:
                known = (*known, part)
            elif part != 0:  # a list's only item may be written without the list
                break
        return f"{self.path}:{self.lines.get(known, 1)}"


def read_document(path: Path) -> Document:
    return _Reader(Document(path), read_text(path)).read()


@dataclass
class _Reader:
    document: Document
    text: str
    values: int = 0
    characters: int = 0

    def read(self) -> Document:
        if odd := _ODD_LINE_END.search(self.text):
            line = self.text.count("\n", 0, odd.start())
            raise self._error(line, f"U+{ord(odd[0]):04X} is an invisible line end", "Remove it.")
        try:
            self._check_events()
            root = yaml.compose(self.text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise self._error(*explain_syntax_error(self.text, error)) from error
        if root is None:
            raise self._error(0, "the file is empty", "Write one 'key: value' a line.")
        self.document.data = self._value(root, ())
        return self.document

    def _check_events(self) -> None:
        """Check limits and tags first, since composing a deep file overflows the stack."""
        depth = line = 0
        try:
            for seen, event in enumerate(yaml.parse(self.text, yaml.BaseLoader)):
                line = event.start_mark.line if event.start_mark else line
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                self._check_limits(line, depth, seen)
                # Even the bare tag: `run: ! grep x` would lose its `!`, and so invert the verdict.
                if (tag := getattr(event, "tag", None)) not in (None, "tag:yaml.org,2002:str"):
                    raise self._error(line, f"{tag!r} reads as a YAML tag", _QUOTE_IT)
        except (ValueError, OverflowError) as error:  # PyYAML lets these through from `chr`
            cause = "an escape or directive is out of range"
            raise self._error(line, cause, "Use single quotes, or remove it.") from error

    def _value(self, node: yaml.Node, location: Location) -> object:
        line = node.start_mark.line
        self.values += 1
        self._check_limits(line, len(location), self.values)
        self.document.lines.setdefault(location, line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*location, i)) for i, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        return self._scalar(node)

    def _scalar(self, node: yaml.ScalarNode) -> str | None:
        text: str = node.value
        line = node.start_mark.line
        self.characters += len(text)
        if self.characters > MAX_BYTES:
            cause = f"larger than the limit of {show_size(MAX_BYTES)}, with aliases expanded"
            raise self._error(line, cause, "Use fewer aliases.")
        if odd := _NOT_TEXT.search(text):
            raise self._error(line, f"the value holds {odd[0]!a}, which is not text", "Remove it.")
        if odd := INVISIBLE.search(self.text, node.start_mark.index, node.end_mark.index):
            cause = f"{text!a:.60} holds a non-breaking or invisible space"
            remedy = f"Retype it, or if it is meant, write \\u{ord(odd[0]):04x} in double quotes."
            raise self._error(line, cause, remedy)
        if node.style:
            return text
        if _CURLY_QUOTATION.search(text):
            remedy = (
                "Use straight quotes, or if these are meant, put straight ones around the value."
            )
            raise self._error(line, f"{text:.60} has curly quotes", remedy)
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
            if _PULL_AS_COMMENT.match(self.text, key_node.start_mark.index):
                raise self._error(line, f"{key}: YAML reads #N as a comment", _QUOTE_IT)
            self.document.lines[*location, key] = line + 1
            value = self._value(value_node, (*location, key))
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


def explain_syntax_error(text: str, error: yaml.YAMLError) -> tuple[int, str, str]:
    """Return the zero-based line, cause and remedy of a YAML error, which PyYAML may see late."""
    if isinstance(error, yaml.reader.ReaderError):
        cause = f"control character U+{error.character:04X} is not allowed"
        return text.count("\n", 0, error.position), cause, "Remove it."
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    lines = text.split("\n")
    cause = ", ".join(filter(None, [error.context, error.problem]))
    number = error.problem_mark.line
    if error.context_mark and re.search("simple key|quoted scalar, found unexpected", cause):
        number = error.context_mark.line
    suspects = [number]
    if "mapping values" in cause:  # the line before may have run on into this one
        suspects += [n for n in range(number) if lines[n].strip()[:1] not in ("", "#")][-1:]
    for suspect in suspects:
        for pattern, mistake, remedy in _MISTAKES:
            if re.search(pattern, lines[suspect]):
                return suspect, mistake, remedy
    remedy = next((_REMEDIES[sign] for sign in _REMEDIES if sign in cause), _USUAL_REMEDY)
    return number, cause, remedy
