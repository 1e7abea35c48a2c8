"""Rewrites Markdown tables as one line for each revision, with its owner and its verdict."""

import re
from collections.abc import Iterator
from itertools import groupby

from tvmbisect.draft.roles import OPPOSITE, role_of
from tvmbisect.draft.wheels import name_pattern

_RULE = re.compile(r"[-:| ]+")
_REVISION = re.compile(r"\d\.\d|\b[0-9a-f]{7,40}\b")
_GENERIC = re.compile(r"\W*(?:(?:version|release|commit|revision|value|installed|tag)s?\W*)*", re.I)
_ANSWER = re.compile(r"\W*(?:(?P<yes>yes|true)|no|false)\W*", re.I)
_MOST_CELLS = 1000  # a larger table holds measurements


def flatten_tables(lines: list[str]) -> Iterator[str]:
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
