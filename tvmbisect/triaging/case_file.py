"""Turns a report into a case. The report gives the script and its files, and nothing else."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import yaml

from tvmbisect.draft.reading import ReportContents
from tvmbisect.draft.syntax import imported_modules
from tvmbisect.errors import BadInput
from tvmbisect.github import attachments
from tvmbisect.github.archives import is_archive, unpack
from tvmbisect.github.limits import Quota, Refused
from tvmbisect.spec.load import Spec
from tvmbisect.triaging.caught import showing_caught_errors
from tvmbisect.triaging.folder import ReportFolder
from tvmbisect.triaging.sources import MODEL, Report
from tvmbisect.util.files import remove, write_bytes, write_text
from tvmbisect.util.redact import redact

_COMPARISON = Path(__file__).parent / "guest" / "compare_with_onnxruntime.py"
_HEADER = "# Written by tvmbisect triage. The script is the reporter's.\n"


@dataclass(frozen=True)
class CaseFile:
    folder: ReportFolder
    script: Path
    others: int
    """How many more scripts or models the report has, which are not run."""
    match: tuple[str, ...] = ()

    def write(self, base: Spec, bad: str, good: str | None = None) -> None:
        """Write the case, with the repository, packages and limits of `base`."""
        beside = [one for one in sorted(self.folder.attachments.glob("*")) if one != self.script]
        keys = {
            "repo": redact(base.repo),
            "good": good,
            "bad": bad,
            "script": self._relative(self.script),
            "files": list(map(self._relative, beside)),
            "match": list(self.match),
            **base.case.model_dump(include={"untrusted", "pip", "python", "timeout"}),
        }
        given = {key: value for key, value in keys.items() if value}
        write_text(self.folder.case, _HEADER + yaml.safe_dump(given, sort_keys=False))

    def matching(self, texts: Sequence[str]) -> "CaseFile":
        return replace(self, match=tuple(texts))

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self.folder.path)


def gather_files(report: Report, contents: ReportContents, into: Path) -> list[str]:
    """Fill a folder with a report's attachments, and say which were left out and why."""
    left_out = attachments.fetch(contents.links, into)
    quota = Quota(into)
    for file in report.files:
        try:
            quota.count_file()
            with file.open("rb") as source:
                if not (into / file.name).exists():
                    quota.write(into / file.name, iter(source.read1, b""), file.stat().st_size)
        except Refused as reason:
            left_out.append(f"The attachment {file.name} was left out: {reason}.")
    for archive in list(filter(is_archive, sorted(into.iterdir()))):
        before = set(into.iterdir())
        try:
            unpack(archive, into)
        except BadInput as error:
            left_out.append(f"An attachment was left out: {error.cause}.")
        else:
            _lift_out_of_folder(set(into.iterdir()) - before, contents.script or "")
    for name, module in contents.modules.items():
        if (path := into / name).resolve().is_relative_to(into.resolve()) and not path.exists():
            write_text(path, module)
    return left_out


def find_script(
    contents: ReportContents, folder: ReportFolder, under_test: Sequence[str]
) -> CaseFile | None:
    """Choose the script to run, and make it show the errors that it catches."""
    if not (file := _choose_script(contents, folder, under_test)):
        return None
    write_bytes(file.script, showing_caught_errors(file.script.read_bytes()))
    return file


def _choose_script(
    contents: ReportContents, folder: ReportFolder, under_test: Sequence[str]
) -> CaseFile | None:
    """Take the script in the report's text, else an attached one, else one for its model."""

    def in_text(script: str) -> CaseFile:
        return CaseFile(folder, _written(script, folder), contents.other_scripts)

    attached = sorted(filter(Path.is_file, folder.attachments.glob("*")))
    sources = {one: one.read_text(errors="replace") for one in attached if one.suffix == ".py"}
    if contents.script and contents.imports & {*under_test, *(file.stem for file in sources)}:
        return in_text(contents.script)
    imported = {file: set(imported_modules(source)) for file, source in sources.items()}
    helpers = set().union(*imported.values())
    mains = [
        file
        for file, modules in imported.items()
        if file.stem not in helpers and not modules.isdisjoint(under_test)
    ]
    if mains:
        return CaseFile(folder, mains[0], len(mains) - 1)
    if contents.script and set(imported_modules(contents.script)) & set(under_test):
        return in_text(contents.script)
    if models := [one for one in attached if one.suffix.lower() == MODEL]:
        source = _COMPARISON.read_text().replace('"model.onnx"', ascii(models[0].name))
        return CaseFile(folder, _written(source, folder), len(models) - 1)
    return in_text(contents.script) if contents.script else None


def _written(source: str, folder: ReportFolder) -> Path:
    """Write the script under a name that no attachment has, since they will share a folder."""
    names = (f"repro{number or ''}.py" for number in count())
    name = next(name for name in names if not (folder.attachments / name).exists())
    write_text(folder.path / name, source)
    return folder.path / name


def _lift_out_of_folder(unpacked: set[Path], script: str) -> None:
    """Move an archive's files out of its one folder, unless the script names that folder."""
    tops = [path for path in unpacked if path.name != "__MACOSX"]
    if len(tops) != 1 or not (top := tops[0]).is_dir():
        return
    inside = list(top.iterdir())
    is_named = f"{top.name}/" in script or top.name in imported_modules(script)
    if not is_named and not any((top.parent / one.name).exists() for one in inside):
        for path in inside:
            shutil.move(path, top.parent)
        remove(top)
