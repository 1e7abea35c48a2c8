"""Writes report.md: the answer first, then the evidence, then everything that was run."""

from collections.abc import Sequence

from tvmbisect.report import explanation, markup
from tvmbisect.report.answer import answer, summary
from tvmbisect.report.evidence import details, evidence, reproduction
from tvmbisect.report.wording import headline, one_line
from tvmbisect.results.result import Result


def render(results: Sequence[Result]) -> str:
    if len(results) == 1:
        return markup.join(pieces(results[0], level=1))
    searches = [piece for result in results for piece in pieces(result, level=2)]
    return markup.join(["# Bisect report", *map(markup.block, summary(results)), *searches])


def pieces(result: Result, level: int, *, with_details: bool = True) -> list[str]:
    """Return the Markdown of a result's title and of each section, most important first."""
    title = markup.heading(level, f"{one_line(result.case, 100)} · {headline(result)}")
    opening, *lists = answer(result)
    parts = [opening, *explanation.sections(result), *lists, *evidence(result)]
    parts += [*(details(result) if with_details else []), *reproduction(result)]
    return [title, *markup.sections(parts, level + 1)]
