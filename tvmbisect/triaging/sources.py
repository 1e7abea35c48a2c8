"""Lists the reports that the sources name: files, folders of them, issues and whole trackers."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tvmbisect.errors import BadInput
from tvmbisect.spec.text import read_text
from tvmbisect.spec.values import check_issue
from tvmbisect.util.units import natural_order

if TYPE_CHECKING:
    from tvmbisect.github.client import GitHub
    from tvmbisect.github.model import Issue

_TEXTS, MODEL = (".md", ".markdown", ".txt"), ".onnx"
_REPOSITORY = re.compile(r"(?:https://github\.com/)?(\w[\w.-]*/\w[\w.-]*?)(?:/issues)?/?", re.ASCII)
_REMEDY = "Give a report's file, a folder of them, OWNER/REPO#N, or OWNER/REPO with --label."


@dataclass(frozen=True)
class Report:
    name: str
    text: str
    url: str | None = None
    """The issue's address. A report that is a file has none."""
    is_closed: bool = False
    files: tuple[Path, ...] = ()
    """The attachments that lie beside a report's file."""
    fault: str = ""
    """The reason why the report's file cannot be read."""


def list_reports(
    sources: Sequence[str], labels: Sequence[str], github: Callable[[], "GitHub"]
) -> Iterator[Report]:
    """Check every source at once, and then read the reports one at a time."""
    readers = [_reader(source, labels, github) for source in sources]
    if labels and not any(map(_repository_in, sources)):
        raise BadInput("--label picks among a tracker's issues", "Give OWNER/REPO as a source.")
    return (report for read in readers for report in read())


def _reader(
    source: str, labels: Sequence[str], github: Callable[[], "GitHub"]
) -> Callable[[], Iterator[Report]]:
    path = Path(source)
    if os.path.isdir(source):  # noqa: PTH112 (raises on a name that is too long)
        if not (files := _reports_in(path)):
            raise BadInput(f"{source} has no reports", "Reports end in .md, .txt or .onnx.")
        return partial(_read_files, files)
    if os.path.isfile(source):  # noqa: PTH113
        return partial(_read_files, [path])
    if repository := _repository_in(source):
        if not labels:
            cause = f"{source} is no file or folder, and as a tracker it needs --label"
            raise BadInput(cause, "Check the path, or add a label such as --label needs-triage.")
        return lambda: map(_of_issue, github().issues(repository, labels))
    try:
        issue = check_issue(source)
    except ValueError as error:
        raise BadInput(f"{source} does not exist", _REMEDY) from error
    return lambda: iter([_of_issue(github().issue(issue))])


def _repository_in(source: str) -> str | None:
    found = _REPOSITORY.fullmatch(source)
    return found[1] if found and not os.path.exists(source) else None  # noqa: PTH110


def _of_issue(issue: "Issue") -> Report:
    return Report(issue.name, f"# {issue.title}\n\n{issue.body}", issue.url, issue.is_closed)


def _reports_in(folder: Path) -> list[Path]:
    """List a folder's reports. A model or a text that another report names is its attachment."""
    files = [
        file
        for file in _plain_files(folder)
        if file.suffix.lower() in (*_TEXTS, MODEL) and file.stem.upper() != "README"
    ]
    maybe_attached = [file for file in files if file.suffix.lower() in (".txt", MODEL)]
    texts = (file for file in files if maybe_attached and file.suffix.lower() != MODEL)
    attached = {one for file in texts for one in _read_file(file, maybe_attached).files}
    return sorted(set(files) - attached, key=lambda file: natural_order(file.name))


def _read_files(files: Sequence[Path]) -> Iterator[Report]:
    others = sorted(set(_plain_files(files[0].parent)) - set(files))
    return (_read_file(file, others) for file in files)


def _read_file(path: Path, beside: Sequence[Path]) -> Report:
    if path.suffix.lower() == MODEL:
        return Report(path.stem, "", files=(path,))
    try:
        text = read_text(path)
    except BadInput as error:
        return Report(path.stem, "", fault=f"{error.cause}. {error.remedy}")
    words = {word.rstrip(".") for word in re.findall(r"[\w.+-]+", text)}

    def is_attached(file: Path) -> bool:
        has_same_name = file.stem == path.stem and file.suffix.lower() not in _TEXTS
        return file != path and (has_same_name or file.name in words)

    own = path.with_suffix("")
    inside = _plain_files(own) if own.is_dir() and not own.is_symlink() else []
    return Report(path.stem, text, files=(*filter(is_attached, beside), *inside))


def _plain_files(folder: Path) -> list[Path]:
    """Leave out links, since a report must not get at a file elsewhere by naming one."""
    visible = (file for file in folder.iterdir() if not file.name.startswith("."))
    return sorted(file for file in visible if file.is_file() and not file.is_symlink())
