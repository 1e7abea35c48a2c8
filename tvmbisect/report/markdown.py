"""Writes report.md: the answer first, then the evidence, then everything that was run."""

from collections.abc import Sequence

from tvmbisect.report import explanation, markup, suite
from tvmbisect.report.answer import answer, summary
from tvmbisect.report.evidence import details, evidence, reproduction
from tvmbisect.report.wording import headline, one_line
from tvmbisect.results.result import Result
from tvmbisect.results.suite import Suite


def render(results: Sequence[Result], suites: Sequence[Suite] = ()) -> str:
    parts = suite.arrange(results, suites)
    if len(parts) == 1:
        return markup.join(_part(parts[0], level=1))
    searches = [piece for part in parts for piece in _part(part, level=2)]
    return markup.join(["# Bisect report", *map(markup.block, summary(parts)), *searches])


def _part(part: Result | suite.Overview, level: int) -> list[str]:
    if isinstance(part, Result):
        return pieces(part, level)
    opening = [title_of(part, level), *markup.sections(suite.sections(part), level + 1)]
    return [*opening, *(piece for result in part.results for piece in pieces(result, level + 1))]


def title_of(overview: suite.Overview, level: int) -> str:
    return markup.heading(level, f"{one_line(overview.suite.case, 100)} · {overview.headline}")


def pieces(result: Result, level: int, *, with_details: bool = True) -> list[str]:
    """Return the Markdown of a result's title and of each section, most important first."""
    title = markup.heading(level, f"{one_line(result.case, 100)} · {headline(result)}")
    opening, *lists = answer(result)
    parts = [opening, *explanation.sections(result), *lists, *evidence(result)]
    parts += [*(details(result) if with_details else []), *reproduction(result)]
    return [title, *markup.sections(parts, level + 1)]
