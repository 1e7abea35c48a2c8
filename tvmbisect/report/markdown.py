"""Writes report.md: the answer first, then the evidence, then everything that was run."""

from collections.abc import Iterator, Sequence

from tvmbisect.report import explanation, markup
from tvmbisect.report.answer import answer, summary
from tvmbisect.report.evidence import details, evidence, reproduction
from tvmbisect.report.wording import headline, one_line
from tvmbisect.results.result import Result


def render(results: Sequence[Result]) -> str:
    if len(results) == 1:
        return markup.join(_search(results[0], level=1))
    searches = [piece for result in results for piece in _search(result, level=2)]
    return markup.join(["# Bisect report", *map(markup.block, summary(results)), *searches])


def title(result: Result, level: int) -> str:
    return markup.heading(level, f"{one_line(result.case, 100)} · {headline(result)}")


def _search(result: Result, level: int) -> Iterator[str]:
    yield title(result, level)
    opening, *lists = answer(result)
    parts = [opening, *explanation.sections(result), *lists, *evidence(result)]
    parts += [*details(result), *reproduction(result)]
    yield from markup.sections(parts, level + 1)
