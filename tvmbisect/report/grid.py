"""Lays out a suite's tests against its revisions, for the page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tvmbisect.report.suite import Group, Overview, by_file
from tvmbisect.results.suite import (
    FAILED,
    FLAKY,
    NOT_RUN,
    PASSED,
    SKIPPED,
    SuiteRevision,
    SuiteTest,
)

_MOST_SINGLE_ROWS = 25
"""A larger suite has one row for all the tests of a group that have the same outcomes."""
_MOST_ROWS, _MOST_COLUMNS = 8, 32
_MIXED, _NO_TESTS = "?", "!"
CELLS = {
    PASSED: ("good", "passed"),
    FAILED: ("bug", "failed"),
    FLAKY: ("other", "flaky"),
    SKIPPED: ("skipped", "skipped"),
    _NO_TESTS: ("unbuildable", "no test could run"),
    _MIXED: ("mixed", "the tests differ"),
    NOT_RUN: ("absent", "not run"),
}
"""The style and the meaning of each character of a row."""


@dataclass(frozen=True)
class Row:
    tests: Sequence[SuiteTest]
    cells: str

    @property
    def files(self) -> dict[str, list[SuiteTest]]:
        return by_file(self.tests)


@dataclass(frozen=True)
class Grid:
    columns: Sequence[SuiteRevision]
    groups: Sequence[tuple[Group, Sequence[Row]]]

    @property
    def legend(self) -> list[tuple[str, str]]:
        used = {cell for _, rows in self.groups for row in rows for cell in row.cells}
        return [CELLS[cell] for cell in CELLS if cell in used]


def grid(overview: Overview) -> Grid:
    tests, columns = overview.suite.tests, _columns(overview)
    filled = [_cells(column, len(tests)) for column in columns]
    cells = {test.id: "".join(one[at] for one in filled) for at, test in enumerate(tests)}

    def rows(group: Group) -> list[Row]:
        each = [Row([test], cells.get(test.id, NOT_RUN * len(columns))) for test in group.tests]
        return each if len(tests) <= _MOST_SINGLE_ROWS else _collapsed(each)

    return Grid(columns, [(group, rows(group)) for group in overview.groups if group.tests])


def _cells(column: SuiteRevision, tests: int) -> str:
    cells = column.outcomes.ljust(tests, NOT_RUN)
    return cells.replace(NOT_RUN, _NO_TESTS) if column.why_no_tests else cells


def _columns(overview: Overview) -> list[SuiteRevision]:
    """Choose every revision, or, of too many, the ends and those around each answer."""
    suite = overview.suite
    if len(suite.revisions) <= _MOST_COLUMNS:
        return suite.revisions
    wanted = {suite.good, suite.bad, suite.last_passing}
    for result in overview.results:
        wanted |= {result.parent, result.culprit}
        candidates = set(result.candidates)
        among = [at for at, one in enumerate(suite.revisions) if one.commit in candidates]
        if among and not result.culprit:
            edges = max(among[0] - 1, 0), among[0], among[-1]
            wanted |= {suite.revisions[at].commit for at in edges}
    return [one for one in suite.revisions if one.commit in wanted]


def _collapsed(rows: Sequence[Row]) -> list[Row]:
    """Join equal rows. If too many are left, the rarest share the last one."""
    equal: dict[str, list[SuiteTest]] = defaultdict(list)
    for row in rows:
        equal[row.cells] += row.tests
    joined = sorted((Row(t, cells) for cells, t in equal.items()), key=lambda r: -len(r.tests))
    if len(joined) <= _MOST_ROWS:
        return joined
    common, rare = joined[: _MOST_ROWS - 1], joined[_MOST_ROWS - 1 :]
    columns = zip(*(row.cells for row in rare), strict=True)
    cells = "".join(column[0] if len(set(column)) == 1 else _MIXED for column in columns)
    return [*common, Row([test for row in rare for test in row.tests], cells)]
