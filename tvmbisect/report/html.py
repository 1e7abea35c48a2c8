"""Writes report.html, one page that needs no script and no other file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from tvmbisect import __version__
from tvmbisect.report import charts, explanation, grid, probes, suite, wording
from tvmbisect.report.answer import answer, summary
from tvmbisect.report.document import LogLink
from tvmbisect.report.evidence import details, evidence, reproduction
from tvmbisect.report.wording import excerpt
from tvmbisect.results.result import Probe, Result
from tvmbisect.results.suite import Suite
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count, show_size

_HEAD_BYTES = 8_000
_TAIL_BYTES = 32_000
_MOST_RESULTS_WITH_ALL_LOGS = 4
_MARGIN = 300
"""How much more to drop next to a cut, where half of a secret token would escape masking."""


def render(results: Sequence[Result], folder: Path, suites: Sequence[Suite] = ()) -> str:
    """Return the page, with the logs that it reads from the run's `folder`."""
    page = templates().get_template("page.html")
    parts = suite.arrange(results, suites)
    filled = [_part(part, folder) for part in parts]
    return page.render(parts=filled, summary=summary(parts), version=__version__)


def _part(part: Result | suite.Overview, folder: Path) -> dict[str, object]:
    if isinstance(part, Result):
        return {"case": part.case, "kind": part.kind, "search": _search(part, folder)}
    has_room = len(part.results) <= _MOST_RESULTS_WITH_ALL_LOGS
    return {
        "case": part.suite.case,
        "kind": "suite",
        "overview": part,
        "grid": grid.grid(part),
        "searches": [_search(result, folder, all_logs=has_room) for result in part.results],
    }


def _search(result: Result, folder: Path, *, all_logs: bool = True) -> dict[str, object]:
    opening, *lists = answer(result)
    return {
        "result": result,
        "opening": opening,
        "explanation": explanation.sections(result),
        "timeline": charts.timeline(result),
        "close_up": charts.close_up(result),
        "plot": charts.plot(result),
        "sections": [*evidence(result), *lists, *details(result), *reproduction(result)],
        "logs": _attachments(_logged(result, all_logs), folder),
    }


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tvmbisect.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(VERDICTS=wording.VERDICTS, CELLS=grid.CELLS)
    environment.tests["a"] = lambda value, name: type(value).__name__ == name
    environment.filters.update(
        counted=count,
        culprit_noun=wording.culprit_noun,
        described=suite.blocks,
        excerpt=wording.excerpt,
        headline=wording.headline,
        line=wording.one_line,
        number=wording.number,
        percent=lambda coordinate: f"{coordinate:.2f}%",
        short=wording.revision,
    )
    return environment


@dataclass(frozen=True)
class Attachment:
    probe: Probe
    log: LogLink
    text: str


def _logged(result: Result, all_logs: bool) -> list[Probe]:
    """Choose the probes whose logs go on the page: all, or the one that shows the failure."""
    if all_logs:
        return [*result.probes, *result.checks]
    failing = result.parent if result.kind == "fix" else result.culprit
    probe = probes.find(result, failing or result.bad)
    return [probe.model_copy(update={"build_log": None})] if probe else []


def _attachments(logged: Sequence[Probe], folder: Path) -> dict[str, Attachment]:
    found: dict[str, Attachment] = {}
    for probe in logged:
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
