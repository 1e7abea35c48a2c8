"""Reads a report, and writes the case drafted from it beside its script."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tvmbisect.draft.ci_log import find_log
from tvmbisect.draft.entry import render
from tvmbisect.draft.extract import extract
from tvmbisect.errors import BadInput
from tvmbisect.events import Progress
from tvmbisect.github.client import GitHub
from tvmbisect.spec.load import CONFIG_NAME
from tvmbisect.spec.text import MAX_BYTES, read_text
from tvmbisect.spec.values import check_issue

_LARGEST_LOG = 100 * MAX_BYTES


@dataclass(frozen=True)
class Drafted:
    """A case that `new` wrote."""

    files: list[Path]
    """The case's file, then its script and the files that the script uses, if it has any."""
    to_check: list[str]
    """One line for each thing that was guessed or not found."""


def draft_case(name: Path, source: str, progress: Progress | None = None) -> Drafted:
    case = _case_path(name)
    issue = _issue_in(source)
    if issue:
        text = GitHub.from_environment(progress=progress).issue_text(issue)
    else:
        text = _read_report(Path(source))
    if not text.strip():
        raise BadInput(f"{source} is empty", "Give the text of a bug report or a CI log.")
    findings = extract(text, case.stem, issue)
    files = {case: render(findings.entries)}
    files |= {case.parent / path: script for path, script in findings.scripts.items()}
    _create_all(files)
    return Drafted(list(files), [entry.note for entry in findings.entries if entry.note])


def _read_report(path: Path) -> str:
    """Read a report. A log may be far longer, and hold whatever bytes the tests printed."""
    try:
        return read_text(path)
    except BadInput:
        text = read_text(path, _LARGEST_LOG, "replace")
        if not find_log(text):
            raise
        return text


def _case_path(name: Path) -> Path:
    if not name.name or name.name.startswith(".") or not name.name.isprintable():
        raise BadInput(f"{str(name)!r} is not a name for a case", "Give one such as cases/my_bug.")
    is_yaml = name.suffix.lower() in (".yaml", ".yml")
    case = name if is_yaml else name.with_name(f"{name.name}.yaml")
    if case.name == CONFIG_NAME:
        raise BadInput(f"{CONFIG_NAME} is the config's name", "Give the case another name.")
    return case


def _issue_in(source: str) -> str | None:
    is_url = source.lower().startswith(("http://", "https://"))
    if not is_url and Path(source).exists():
        return None
    try:
        return check_issue(source)
    except ValueError as error:
        if is_url:
            remedy = "Save the page as text, and pass that file."
            raise BadInput(f"{source} is not a GitHub issue", remedy) from error
        return None


def _create_all(files: dict[Path, str]) -> None:
    """Create every file or none, and replace nothing."""
    with ExitStack() as undo:
        for path, text in files.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                file = path.open("x", encoding="utf-8")
            except (FileExistsError, NotADirectoryError) as error:
                taken = error.filename if isinstance(error, FileExistsError) else path.parent
                raise BadInput(f"{taken} already exists", "Choose another name.") from error
            undo.callback(path.unlink)
            with file:
                file.write(text)
        undo.pop_all()
