"""Finds a report's code blocks, sections, tables and links, with a CommonMark parser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from tvmbisect.draft.code_lines import is_code
from tvmbisect.draft.report import LONGEST_LINE
from tvmbisect.draft.syntax import syntax_fault

ACTUAL = re.compile(
    r"(?:the )?(?:actual|observed|current) (?:behaviou?rs?|results?|outputs?|outcome)"
    r"|actual|observed|what (?:actually )?happen(?:ed|s)(?: instead)?",
    re.I,
)
EXPECTED = re.compile(r"expected(?: behaviou?rs?| results?| outputs?)?", re.I)
ENVIRONMENT = re.compile(
    r"(?:my |test )?(?:env(?:ironment)?|system|setup|versions?)(?: info\w*| details)?", re.I
)
STEPS = re.compile(r".{0,40}\b(?:repro|reproduc\w+)\b.{0,40}", re.I)
_OTHER_SECTION = re.compile(
    rf"{EXPECTED.pattern}|triage|description|additional \w+"
    r"|(?:(?:steps|how|code|script) )?to reproduce|(?:minimal )?repro\w*(?: steps| script)?",
    re.I,
)
_LABEL = re.compile(
    r"(?:<\w+>|[\W\d_])*+(?P<name>[^:*_<?]*+)(?:</\w+>|[*_?])*+(?::[*_]*+(?P<rest>.*))?"
)
_LABEL_LEVEL = 7  # below every Markdown heading
_URL = re.compile(r"""https?://(?:[^\s<>"'`()\[\]|]|\([^\s()]*+\))++""", re.I)
_MOST_TOKENS = 30_000
_MOST_WITH_LINKS = 30_000  # characters; the parser is slow on nested brackets


@dataclass(frozen=True)
class Passage:
    """A code block, or the text between two."""

    start: int
    lines: list[str]
    info: str | None = None
    """What follows the opening fence. It is empty for indented code, and None for other text."""
    may_overrun: bool = False
    """True if a code fence was left open, so that prose may follow the code."""

    @property
    def language(self) -> str | None:
        return self.info and re.split(r"[\s:{,]", self.info.lower())[0]


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    name: str
    rest: str = ""
    """The text after a label such as "Actual result:", on the same line."""


class Document:
    """A report that `clean` has been through."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        """The lines, with the fences blanked and the code taken out of any list or quotation."""
        self._tokens = _block_parser().parse(text)
        self.passages = list(self._split())
        self.headings = sorted(self._headings(), key=lambda heading: heading.line)

    @property
    def title(self) -> str:
        """The first line, unless that is code or the heading of a usual section."""
        first = next((passage for passage in self.passages if any(passage.lines)), None)
        if not first or first.info is not None:
            return ""
        line = next(filter(None, map(str.strip, first.lines)), "")[:LONGEST_LINE]
        label = _LABEL.fullmatch(line)
        return "" if label and _is_usual(label["name"]) else re.sub(r"^#+ +", "", line)

    def section(self, name: re.Pattern[str]) -> range:
        """Return the lines of the most prominent section with this name, its heading included."""
        named = [one for one in self.headings if name.fullmatch(one.name)]
        if not named:
            return range(0)
        # A lone # begins the report's title, or a comment in a script with no fence.
        first = min(named, key=lambda one: (one.level == 1, one.level))
        ends = (
            one.line
            for one in self.headings
            if one.line > first.line
            and (one.level <= first.level or (one.level < _LABEL_LEVEL and _is_usual(one.name)))
        )
        return range(first.line, next(ends, len(self.lines)))

    def text_of(self, name: re.Pattern[str]) -> str:
        """Return the text of a section without its heading, or "" if there is no such section."""
        if not (section := self.section(name)):
            return ""
        rest = next(one.rest for one in self.headings if one.line == section.start)
        return "\n".join([rest, *self.lines[section.start + 1 : section.stop]]).strip()

    def code_in(self, name: re.Pattern[str]) -> str:
        """Return the text of a section's code blocks, or "" if it has none."""
        section = self.section(name)
        blocks = (one for one in self.passages if one.info is not None and one.start in section)
        return "\n".join(line for block in blocks for line in block.lines)

    def rows(self) -> dict[int, str]:
        """Return each row of a table by its line, with the column's name before each cell."""
        rows: dict[int, str] = {}
        names, cells = list[str](), list[str]()
        for token, following in pairwise(self._tokens):
            if token.type == "thead_open":
                names = []
            elif token.type == "th_open":
                names.append(following.content[:80])
            elif token.type == "td_open" and following.map:
                name = names[len(cells)]
                cells.append(f"{name}: {following.content}" if name else following.content)
                if len(cells) == len(names):
                    rows[following.map[0]], cells = " | ".join(cells), []
        return rows

    def links(self) -> list[str]:
        """Return the target of each link and image, and every bare URL."""
        parser = MarkdownIt()
        texts = [t.content for t in self._tokens if t.type == "inline" and "](" in t.content]
        lines = [line for text in texts for line in text.split("\n") if "](" in line]
        targets = [
            str(target)
            for line, total in zip(lines, accumulate(map(len, lines)), strict=True)
            if total <= _MOST_WITH_LINKS
            for token in parser.parseInline(line)[0].children or ()
            if (target := token.attrGet("href") or token.attrGet("src"))
        ]
        urls = (url.rstrip(".,:;!?*_~") for url in _URL.findall("\n".join(self.lines)))
        return list(dict.fromkeys([*targets, *map(parser.normalizeLink, urls)]))

    def _split(self) -> Iterator[Passage]:
        blocks = [token for token in self._tokens if token.type in ("fence", "code_block")]
        overrunning = _overrunning(blocks)
        done = 0
        for block in blocks:
            start, end = block.map or (0, 0)
            code = block.content.removesuffix("\n").split("\n") if block.content else []
            if block.type == "code_block" and not self._stands_alone(block, start):
                continue
            yield Passage(done, self.lines[done:start])
            first = start + (block.type == "fence")
            self.lines[start:end] = ([""] * (first - start) + code + [""])[: end - start]
            yield Passage(first, code, block.info.strip(), start in overrunning)
            done = end
        yield Passage(done, self.lines[done:])

    def _stands_alone(self, block: Token, start: int) -> bool:
        """Tell indented code from the body of a function in a script that has no fence."""
        above = next(filter(str.strip, reversed(self.lines[max(start - 5, 0) : start])), "")
        goes_on = above[:1].isspace() or (above[:1] not in "#" and is_code(above[:LONGEST_LINE]))
        return not goes_on and not syntax_fault(block.content)

    def _headings(self) -> Iterator[Heading]:
        levels = {}
        for token in self._tokens:
            if token.type == "heading_open" and token.map:
                start, end = token.map
                if token.markup in "=-":  # the underline
                    start, self.lines[end - 1] = end - 2, ""
                levels[start] = int(token.tag[1])
        # A page that was copied from a browser has its headings as plain lines.
        for passage in self.passages:
            if passage.info is None or passage.may_overrun:
                for number, line in enumerate(passage.lines, passage.start):
                    if not (text := line.strip()[:LONGEST_LINE]):
                        continue
                    label = _LABEL.fullmatch(text)
                    name = label["name"].strip(" #") if label else text
                    is_bold = text[:2] == text.rstrip(":")[-2:] == "**"
                    if number in levels or is_bold or _is_usual(name):
                        rest = (label and label["rest"]) or ""
                        yield Heading(number, levels.get(number, _LABEL_LEVEL), name, rest)


def _is_usual(name: str) -> bool:
    return any(section.fullmatch(name) for section in (ACTUAL, ENVIRONMENT, _OTHER_SECTION))


def _overrunning(blocks: list[Token]) -> set[int]:
    """Return the first lines of the code blocks that a missing fence may have made too long."""
    found, is_in_doubt = set(), False
    for block in reversed(blocks):
        if block.type == "fence" and block.map:
            start, end = block.map
            is_open = len(block.content.splitlines()) == end - start - 1
            has_next = re.search(rf"^ *{block.markup}\w", block.content, re.M)
            if is_in_doubt or is_open or has_next:
                found.add(start)
                # A fence that names no language may have been meant to close the one before.
                is_in_doubt = not block.info.strip()
    return found


def _block_parser() -> MarkdownIt:
    # HTML would hide a fence that follows <details>, and references take quadratic time.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable(["reference", "inline"])
    parser.block.ruler.before("table", "limit", _limit_work, {"alt": ["blockquote", "list"]})
    return parser


def _limit_work(state: StateBlock, start: int, end: int, is_asking: bool) -> bool:
    """Keep parsing linear: stop after many blocks, and end a quotation at a line with no `>`."""
    if len(state.tokens) <= _MOST_TOKENS:
        return is_asking and state.parentType == "blockquote"
    if not is_asking:
        state.line = end
    return True
