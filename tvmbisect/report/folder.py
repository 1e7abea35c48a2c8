"""Writes every report of a run."""

from dataclasses import dataclass
from pathlib import Path

from tvmbisect.events import Event
from tvmbisect.report import html, markdown, replay
from tvmbisect.results.events import RunAdvanced
from tvmbisect.results.result import Results
from tvmbisect.util.files import as_filename, write_text


@dataclass(frozen=True)
class ReportWriter:
    """The listener that keeps a folder's reports up to date."""

    folder: Path

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunAdvanced):
            write_reports(event.results, self.folder)


def write_reports(run: Results, folder: Path) -> None:
    write_text(folder / "result.json", run.model_dump_json(indent=2) + "\n")
    write_text(folder / "report.md", markdown.render(run.results))
    write_text(folder / "report.html", html.render(run.results, folder))
    for number, result in enumerate(run.results):
        name = f"bisect.{result.case}.{result.kind}" if len(run.results) > 1 else "bisect"
        if any((r.case, r.kind) == (result.case, result.kind) for r in run.results[:number]):
            name += f".{number}"
        write_text(folder / f"{as_filename(name)}.log", replay.render(result))
