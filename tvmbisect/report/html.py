"""Writes report.html, one page that needs no script and no other file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from tvmbisect import __version__
from tvmbisect.report import charts, explanation, probes, wording
from tvmbisect.report.answer import answer, summary
from tvmbisect.report.document import LogLink
from tvmbisect.report.evidence import details, evidence, reproduction
from tvmbisect.report.wording import excerpt
from tvmbisect.results.result import Probe, Result
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count, show_size

_HEAD_BYTES = 8_000
_TAIL_BYTES = 32_000
_MARGIN = 300
"""How much more to drop next to a cut, where half of a secret token would escape masking."""


def render(results: Sequence[Result], folder: Path) -> str:
    """Return the page, with the logs that it reads from the run's `folder`."""
    page = _templates().get_template("page.html")
    searches = [_search(result, folder) for result in results]
    return page.render(searches=searches, summary=summary(results), version=__version__)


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
        "logs": _attachments(result, folder),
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


@dataclass(frozen=True)
class Attachment:
    probe: Probe
    log: LogLink
    text: str


def _attachments(result: Result, folder: Path) -> dict[str, Attachment]:
    found: dict[str, Attachment] = {}
    for probe in (*result.probes, *result.checks):
        for log in probes.logs(probe):
            if log.path not in found and (text := _read(folder, log)) is not None:
                found[log.path] = Attachment(probe, log, text)
    return found


def _read(folder: Path, log: LogLink) -> str | None:
    if not log.stays_inside:
        return None
    try:
        path = Path(os.path.realpath(folder / log.path, strict=True))
        return (
            _both_ends(path) if path.is_relative_to(folder.resolve()) and path.is_file() else None
        )
    except OSError:
        return None


def _both_ends(path: Path) -> str:
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= _HEAD_BYTES + _TAIL_BYTES:
            return excerpt(file.read().decode(errors="replace"), _HEAD_BYTES + _TAIL_BYTES)
        head = printable(file.read(_HEAD_BYTES).decode(errors="replace"))
        file.seek(-_TAIL_BYTES, os.SEEK_END)
        tail = printable(file.read(_TAIL_BYTES).decode(errors="replace"))
    return f"{head[:-_MARGIN]}…\n[cut: the whole file has {show_size(size)}]\n…{tail[_MARGIN:]}"
