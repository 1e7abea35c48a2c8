"""The parts of a report, in no format yet. Strings are raw: each format escapes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import quote

from tvmbisect.spec.values import check_issue
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count
from tvmbisect.verdict.model import Verdict

_LONGEST_LIST = 15


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Link:
    label: str | Code
    url: str
    """The address, which `link` has checked and quoted."""


@dataclass(frozen=True)
class LogLink:
    label: str
    path: str
    """The log's path, relative to the run's folder."""

    @property
    def stays_inside(self) -> bool:
        path = PurePosixPath(self.path)
        return self.path.isprintable() and not path.is_absolute() and ".." not in path.parts


@dataclass(frozen=True)
class Badge:
    verdict: Verdict


Span = str | Code | Link | LogLink | Badge
Line = Sequence[Span]
"""A line of text, whose spans are written with a space between them."""


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Facts:
    rows: Sequence[tuple[str, Line]]


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[Line]


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Line]]


@dataclass(frozen=True)
class Verbatim:
    text: str
    limit: int = 4000
    language: Literal["text", "diff", "python", "sh"] = "text"


@dataclass(frozen=True)
class Folded:
    """Blocks that the reader opens with a click."""

    label: str
    blocks: Sequence["Block"]


Block = Paragraph | Facts | Bullets | Table | Verbatim | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def link(label: str | Code, url: str | None) -> Span:
    """Return a link if `url` is a web address, else the label alone."""
    address = printable(url or "")
    if not re.fullmatch(r"https?://\S{1,500}", address):
        return label
    return Link(label, quote(address, safe="%/:?#=&+,;~"))


def address(url: str) -> Span:
    """Return a link, labelled OWNER/REPO#N if it is to an issue or a pull request on GitHub."""
    try:
        name = check_issue(url) if url.startswith("https://github.com/") else url
    except ValueError:
        name = url
    return link(Code(name), url)


def cut(lines: Sequence[Line]) -> list[Line]:
    left_out = len(lines) - _LONGEST_LIST
    return [*lines[:_LONGEST_LIST], [f"and {left_out:,} more"]] if left_out > 1 else list(lines)


def listing(title: str, lines: Sequence[Line]) -> list[Section]:
    """Return a section with the first lines as bullets, or no section if there are none."""
    return [Section(title, [Bullets(cut(lines))])] if lines else []


def files_changed(names: Sequence[str], where: str = "") -> list[Section]:
    return listing(f"{count(len(names), 'file')} changed{where}", [[Code(name)] for name in names])


def facts(*rows: tuple[str, Line]) -> list[Block]:
    """Return a list of the labelled facts that are not empty, or no block if all are."""
    filled = [(label, line) for label, line in rows if any(line)]
    return [Facts(filled)] if filled else []


def table(headers: Sequence[str], rows: Sequence[Sequence[Line]]) -> list[Block]:
    """Return a table of the columns that are not empty, or no block if all are."""
    kept = [column for column in range(len(headers)) if any(any(row[column]) for row in rows)]
    narrowed = [[row[column] for column in kept] for row in rows]
    return [Table([headers[column] for column in kept], narrowed)] if kept else []
