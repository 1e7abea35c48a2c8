"""report.html: one page that needs no script and no other file."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from tvmbisect import __version__
from tvmbisect.report import charts, explanation, logs, wording
from tvmbisect.report.answer import answer, summary
from tvmbisect.report.evidence import details, evidence, reproduction
from tvmbisect.results.result import Result
from tvmbisect.util.units import count


def render(results: Sequence[Result], folder: Path) -> str:
    """`folder` is the run's: the logs are read from it."""
    return (
        _templates()
        .get_template("page.html")
        .render(
            searches=[_search(result, folder) for result in results],
            summary=summary(results),
            version=__version__,
        )
    )


def _search(result: Result, folder: Path) -> dict[str, object]:
    opening, *lists = answer(result)
    return {
        "result": result,
        "opening": opening,
        "explanation": explanation.sections(result),
        "timeline": charts.timeline(result),
        "close_up": charts.close_up(result),
        "plot": charts.plot(result),
        "sections": [*evidence(result), *lists, *details(result), *reproduction(result)],
        "logs": logs.attachments(result, folder),
    }


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tvmbisect.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["VERDICTS"] = wording.VERDICTS
    templates.tests["a"] = lambda value, name: type(value).__name__ == name
    templates.filters.update(
        counted=count,
        culprit_noun=wording.culprit_noun,
        excerpt=wording.excerpt,
        headline=wording.headline,
        line=wording.one_line,
        number=wording.number,
        percent=lambda coordinate: f"{coordinate:.2f}%",
        short=wording.revision,
    )
    return templates
