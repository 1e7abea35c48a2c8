"""Writes the report on a patch that was tried, which also serves as the comment for an issue."""

from pathlib import Path

from tvmbisect.report import document, markup, probes
from tvmbisect.report.document import Code, Section
from tvmbisect.report.wording import one_line, revision
from tvmbisect.results.result import Trial
from tvmbisect.util.files import write_text

_SAYS = {
    "cures": "The patch fixes the bug",
    "does_not_cure": "The patch does not fix the bug",
    "untestable": "The patch could not be tested",
    "no_bug": "There is no bug to fix",
}


def headline(trial: Trial) -> str:
    return f"{_SAYS[trial.outcome]} at {revision(trial.commit)}"


def render(trial: Trial) -> str:
    facts = document.facts(
        ("Patch", [Code(trial.patch)]),
        ("Commit", [Code(trial.commit), trial.without_patch.title]),
        ("Without the patch", probes.verdict(trial.without_patch)),
        ("With the patch", probes.verdict(trial.with_patch)),
        ("Also applied to both", [Code(name) for name in trial.without_patch.patches]),
    )
    notes = document.listing("Notes", [[note] for note in trial.notes])
    sections = [Section("", facts), *notes, *document.files_changed(trial.files)]
    title = markup.heading(3, f"{one_line(trial.case, 100)} · {headline(trial)}")
    return markup.join([title, *markup.sections(sections, level=4)])


def write_trial(trial: Trial, folder: Path) -> None:
    write_text(folder / "trial.json", trial.model_dump_json(indent=2) + "\n")
    write_text(folder / "trial.md", render(trial))
