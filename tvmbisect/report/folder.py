"""Writes every report of a run."""

from dataclasses import dataclass
from pathlib import Path

from tvmbisect.events import Event
from tvmbisect.report import html, junit, markdown, replay
from tvmbisect.results.events import RunAdvanced
from tvmbisect.results.folder import stem_for
from tvmbisect.results.result import Results
from tvmbisect.util.files import write_text


@dataclass(frozen=True)
class ReportWriter:
    """The listener that keeps a folder's reports up to date."""

    folder: Path

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunAdvanced):
            write_reports(event.results, self.folder)


def write_reports(run: Results, folder: Path) -> None:
    write_text(folder / "result.json", run.model_dump_json(indent=2) + "\n")
    write_text(folder / "report.md", markdown.render(run.results, run.suites))
    write_text(folder / "report.html", html.render(run.results, folder, run.suites))
    write_text(folder / "junit.xml", junit.render(run))
    stems = list(map(stem_for, run.results))
    for number, (result, stem) in enumerate(zip(run.results, stems, strict=True)):
        name = f"bisect.{stem}" if len(stems) > 1 else "bisect"
        if stem in stems[:number]:
            name += f".{number}"
        write_text(folder / f"{name}.log", replay.render(result))
