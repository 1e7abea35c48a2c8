"""Writes the report on a patch that was tried, which also serves as the comment for an issue."""

from pathlib import Path

from tvmbisect.report import document, markup, probes
from tvmbisect.report.document import Code, Section
from tvmbisect.report.wording import one_line, revision
from tvmbisect.results.result import Trial
from tvmbisect.util.files import write_text
from tvmbisect.util.units import count

_SAYS = {
    "cures": "The patch fixes the bug",
    "partly_cures": "The patch wins back {share:.0%} of the slowdown",
    "fails_otherwise": "The patch removes the bug's error, but the repro fails in another way",
    "does_not_cure": "The patch does not fix the bug",
    "untestable": "The patch could not be tested",
    "no_bug": "There is no bug to fix",
}


def headline(trial: Trial) -> str:
    where = f"at {revision(trial.commit)}"
    is_partial = (trial.cured and trial.outcome != "cures") or (
        trial.still_failing and trial.outcome == "partly_cures"
    )
    if trial.broken or is_partial or len(trial.cured) > 1:
        rest = f", with {len(trial.still_failing):,} still failing" if trial.still_failing else ""
        cured, broken = count(len(trial.cured), "test"), len(trial.broken) or "none"
        return f"The patch fixes {cured} and breaks {broken} {where}{rest}"
    return f"{_SAYS[trial.outcome].format(share=trial.share)} {where}"


def groups_of_tests(trial: Trial) -> dict[str, list[str]]:
    groups = {"Fixed": trial.cured, "Broken": trial.broken, "Still failing": trial.still_failing}
    return {f"{title} ({count(len(ids), 'test')})": ids for title, ids in groups.items() if ids}


def ports_of(trial: Trial) -> list[str]:
    return list(dict.fromkeys([*trial.without_patch.ports, *trial.with_patch.ports]))


def render(trial: Trial) -> str:
    facts = document.facts(
        ("Patch", [Code(trial.patch)]),
        ("Commit", [Code(trial.commit), trial.without_patch.title]),
        ("Without the patch", probes.verdict(trial.without_patch)),
        ("With the patch", probes.verdict(trial.with_patch)),
        ("Also applied to both", [Code(name) for name in trial.without_patch.patches]),
        ("Ports of the repro", [Code(port) for port in ports_of(trial)]),
    )
    notes = document.listing("Notes", [[note] for note in trial.notes])
    tests = [
        section
        for title, ids in groups_of_tests(trial).items()
        for section in document.listing(title, [[Code(one_line(test, 200))] for test in ids])
    ]
    sections = [Section("", facts), *tests, *notes, *document.files_changed(trial.files)]
    title = markup.heading(3, f"{one_line(trial.case, 100)} · {headline(trial)}")
    return markup.join([title, *markup.sections(sections, level=4)])


def write_trial(trial: Trial, folder: Path) -> None:
    write_text(folder / "trial.json", trial.model_dump_json(indent=2) + "\n")
    write_text(folder / "trial.md", render(trial))
