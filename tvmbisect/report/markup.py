"""Writes a document as GitHub's Markdown, escaping whatever in its text would act as markup."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from tvmbisect.report import document
from tvmbisect.report.document import Badge, Block, Code, Line, Link, LogLink, Section, Span
from tvmbisect.report.wording import VERDICTS, excerpt, one_line

_SYNTAX = re.compile(
    r"[\\`*\[\]<>&~$#]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is harmless
    r"|:(?=//)|(?<=www)\."  # bare addresses
    r"|^[-+]",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds @names and #numbers after it has undone the escapes, so these need a character
# between. The word joiner has no width.
_REFERENCE = re.compile(r"@|#(?=\d)|GH-(?=\d)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def heading(level: int, text: str) -> str:
    return f"{'#' * level} {line([text])}"


def sections(parts: Iterable[Section], level: int) -> Iterator[str]:
    """Yield the Markdown of each section. Each stands alone, so any can be left out."""
    for section in parts:
        title = [heading(level, section.title)] if section.title else []
        if section.blocks:
            yield join([*title, *map(block, section.blocks)])


def join(pieces: Iterable[str]) -> str:
    return "\n\n".join(piece.strip("\n") for piece in pieces) + "\n"


def block(part: Block) -> str:
    match part:
        case document.Paragraph():
            return line(part.line)
        case document.Facts():
            return "\n".join(f"- **{line([label])}:** {line(spans)}" for label, spans in part.rows)
        case document.Bullets():
            return "\n".join(f"- {line(spans)}" for spans in part.lines)
        case document.Table():
            rows = [part.headers, ["---"] * len(part.headers)]
            rows += [[line(cell).replace("|", r"\|") for cell in row] for row in part.rows]
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
        case document.Verbatim():
            text = _shorten_runs(excerpt(part.text, part.limit))
            fence = _backticks(text, at_least=3)
            return f"{fence}{part.language}\n{text}\n{fence}"
        case document.Folded():
            return folded(part.label, map(block, part.blocks))


def folded(label: str, pieces: Iterable[str]) -> str:
    """Fold Markdown under a label. Markdown's escapes do not work there, so give no user's text."""
    return f"<details><summary>{label}</summary>\n\n{join(pieces)}\n</details>"


def line(spans: Line) -> str:
    return " ".join(filter(None, map(_span, spans)))


def _span(span: Span) -> str:
    match span:
        case str():
            text = _SYNTAX.sub(r"\\\g<0>", one_line(span).strip())
            return _REFERENCE.sub(rf"\g<0>{_WORD_JOINER}", _LIST_NUMBER.sub(r"\1\\\2", text))
        case Code():
            return _code(_shorten_runs(one_line(span.text, 500).strip()))
        case Link():
            return f"[{_span(span.label)}]({span.url})"
        case LogLink():
            return f"[{span.label}]({quote(one_line(span.path))})" if span.stays_inside else ""
        case Badge():
            return f"**{VERDICTS[span.verdict]}**"


def _code(text: str) -> str:
    ticks, padding = _backticks(text, at_least=1), " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _shorten_runs(text: str) -> str:
    """Shorten long runs of backticks, since GitHub's parser does not accept very long fences."""
    return re.sub("`{40,}", "`" * 39 + "…", text)
