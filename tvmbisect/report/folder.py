"""Writes every report of a run, from its journal."""

from tvmbisect.files import as_filename, write_text
from tvmbisect.record.folder import RunFolder
from tvmbisect.record.result import Results
from tvmbisect.report import html, markdown, replay


def write_reports(folder: RunFolder) -> Results:
    run = folder.read()
    write_text(folder.path / "result.json", run.model_dump_json(indent=2) + "\n")
    write_text(folder.path / "report.md", markdown.render(run.results))
    write_text(folder.path / "report.html", html.render(run.results, folder.path))
    for number, result in enumerate(run.results):
        name = f"bisect.{result.case}.{result.kind}" if len(run.results) > 1 else "bisect"
        if any((r.case, r.kind) == (result.case, result.kind) for r in run.results[:number]):
            name += f".{number}"
        write_text(folder.path / f"{as_filename(name)}.log", replay.render(result))
    return run
