"""Gives each line of a report its context: its heading, its table, or the outcome below it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from tvmbisect.draft.report import LONGEST_LINE
from tvmbisect.draft.roles import OPPOSITE, bare_verdict, role_of
from tvmbisect.draft.wheels import name_pattern

_VERSION = re.compile(r"\d\.\d")
_HEADING = re.compile(r"#+ .*|\*\*.*\*\*|.*[:?][*_]*|Name: \S+|.*<summary>.*")
_SENTENCE = re.compile(r"\w.* .*[.!]")
_UNFINISHED = re.compile(r"(?:\b(?:with|on|in|at|and|but|to|from|since|using)| \\)$")
_CONTINUES = re.compile(r"(?:with|on|in|at|and|but|since) ")
_INSTALL = re.compile(r"\b(?:pip\d?|uv|conda|poetry) +(?:install|add)\b")
_OUTCOME_LINES, _OUTCOME_WORDS = 6, 4

_RULE = re.compile(r"[-:| ]+")
_REVISION = re.compile(r"\d\.\d|\b[0-9a-f]{7,40}\b")
_GENERIC = re.compile(r"\W*(?:(?:version|release|commit|revision|value|installed|tag)s?\W*)*", re.I)
_ANSWER = re.compile(r"\W*(?:(?P<yes>yes|true)|no|false)\W*", re.I)
_MOST_CELLS = 1000  # a larger table holds measurements


@dataclass(frozen=True)
class ReportLine:
    text: str
    heading: str
    """The heading, question or lead-in that the line stands under."""
    role: str | None
    """The role that nearby lines give to a revision, if this line gives it none."""


def lay_out(report: list[str]) -> Iterator[ReportLine]:
    lines = [line for line in _flatten_tables(_unwrapped(report)) if line]
    heading, role, is_answer = "", None, False
    for index, text in enumerate(lines):
        if _is_heading(text) or (bare_verdict(text) and not is_answer):
            is_title = index == 0 and text.startswith("# ")  # of the bug, and not of a version
            heading, role = text, None if is_title else role_of(text)
        elif _SENTENCE.fullmatch(text):
            heading, role = "", None
        following = lines[index + 1 : index + 1 + _OUTCOME_LINES]
        # A verdict on a line of its own is of the version above, unless that has one already.
        is_open = bool(following and _VERSION.search(text)) and not role and not role_of(text)
        answer = bare_verdict(following[0]) if is_open and not _is_heading(following[0]) else None
        is_answer = bool(answer)
        outcome = _outcome(following) if _INSTALL.search(text) else None
        yield ReportLine(text, heading, outcome or answer or role)


def _is_heading(text: str) -> bool:
    return bool(_HEADING.fullmatch(text)) and not text.startswith("Traceback")


def _unwrapped(lines: list[str]) -> list[str]:
    joined: list[str] = []
    for line in lines:
        if joined and len(joined[-1]) < LONGEST_LINE and _is_wrapped(joined[-1], line):
            joined[-1] = joined[-1].removesuffix("\\") + " " + line
        else:
            joined.append(line)
    return joined


def _is_wrapped(line: str, following: str) -> bool:
    if _UNFINISHED.search(line) or (line and _CONTINUES.match(following)):
        return True
    ends_in_name = name_pattern().fullmatch(line.rpartition(" ")[2])
    return bool(ends_in_name and _VERSION.match(following))


def _outcome(lines: list[str]) -> str | None:
    """Tell from the next command, or its output, whether an installed version had the bug."""
    for line in lines:
        if _INSTALL.search(line) or _is_heading(line):
            break
        if line.startswith("Traceback"):
            return "bad"
        remark = line.partition(" # ")[2]
        is_output = len(line.split()) <= _OUTCOME_WORDS and not re.search(r"\.py\b", line)
        if not _VERSION.search(line) and (role := role_of(remark or line * is_output)):
            return role
    return None


def _flatten_tables(lines: list[str]) -> Iterator[str]:
    """Rewrite Markdown tables as one line for each revision, with its package and verdict."""
    for has_cells, group in groupby(lines, lambda line: "|" in line):
        block = list(group)
        is_table = has_cells and len(block) > 2 and _RULE.fullmatch(block[1])
        if is_table and sum(line.count("|") for line in block) <= _MOST_CELLS:
            yield from _flattened([_cells(line) for line in block if not _RULE.fullmatch(line)])
        else:
            yield from block


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]


def _flattened(rows: list[list[str]]) -> Iterator[str]:
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            if not _REVISION.search(cell):
                continue
            column = [other[x] if x < len(other) else "" for other in rows]
            labels = [column[0] * bool(y), row[0] * bool(x)]
            # A table runs either way, so a verdict is beside its revision or below it.
            verdicts = [role_of(cell), *map(role_of, labels), _verdict(row, rows[0])]
            if not y or not any(map(_REVISION.search, column[:y] + column[y + 1 :])):
                verdicts.append(_verdict(column, [other[0] for other in rows]))
            owner = (
                _owner(labels, [*row, rows[0][0]]) if _REVISION.match(cell.lstrip("`*v")) else ""
            )
            yield f"{owner} {cell} {next(filter(None, verdicts), '')}".strip()


def _owner(labels: list[str], others: list[str]) -> str:
    names = [label for label in labels if not _GENERIC.fullmatch(label)]
    names = [name for name in names if not _REVISION.search(name)]
    foreign = [name for name in names if not role_of(name)]
    for text in names if foreign else names + others:
        if found := name_pattern().search(text):
            return found[0]
    return f"{foreign[0]} ==" if foreign else "version"


def _verdict(cells: list[str], questions: list[str]) -> str | None:
    for cell, question in zip(cells, questions, strict=False):
        if (answer := _ANSWER.fullmatch(cell)) and (asked := role_of(question)):
            return asked if answer["yes"] else OPPOSITE[asked]
        if not _REVISION.search(cell) and (role := role_of(cell)):
            return role
    return None
