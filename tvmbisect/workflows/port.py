"""Ports files to the API of one revision."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tvmbisect.errors import BadInput, UnknownRevision
from tvmbisect.history.model import short
from tvmbisect.oracle.calibration import answer_on, raise_trouble, uncalibrated
from tvmbisect.porting.changes import Changes
from tvmbisect.porting.detection import ANSWERS, INSPECTOR, QUESTIONS, BuildApi, questions_for
from tvmbisect.porting.draft import Note, names_in
from tvmbisect.porting.rewriter import port_source
from tvmbisect.porting.source import Source, Unreadable
from tvmbisect.porting.writing import rewrite
from tvmbisect.probe.model import Instrumentation
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Spec
from tvmbisect.workflows.case import OpenCase, open_case

_RELEASE = re.compile(r"v?\d+\.\d+\.\d+(rc\d+|\.post\d+)?")
_NOT_OWN = re.compile(r"\..+|__pycache__|site-packages")  # folders of tools and of other projects


@dataclass(frozen=True)
class PortedFile:
    """What `port` did to one file, or would do."""

    path: str
    diff: str = ""
    ports: list[Note] = field(default_factory=list)
    """Each change that was applied, at each line where it was."""
    unported: list[Note] = field(default_factory=list)
    """What is left to do by hand. For a file that does not parse, this says so."""
    written: bool = False


def python_files(paths: Sequence[Path]) -> list[Path]:
    """Expand folders into the Python files under them, and list each file once."""
    if not paths:
        raise BadInput("there is no file to port", "Give Python files, or folders of them.")
    found: dict[Path, Path] = {}
    for path in paths:
        if not (files := list(_files_at(path))):
            raise BadInput(f"{path}: no Python files here", "Check the path.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def open_revision(spec: Spec, session: Session) -> OpenCase:
    """Open a case at its bad end. An upstream release comes from its wheel, to save a build."""
    package, revision = spec.config.releases, spec.case.bad
    wheels = spec.config.wheels.get(package or "")
    if wheels and wheels.repo == spec.repo and not spec.case.repo and _RELEASE.fullmatch(revision):
        try:
            return open_case(replace(spec, repo=f"pypi:{package}"), session)
        except UnknownRevision:
            session.progress.say(f"{package} has no wheel of {revision}, so it is built")
    return open_case(spec, session)


def port(case: OpenCase, files: Sequence[Path], *, write: bool) -> list[PortedFile]:
    """Port files to a case's bad end. None is written unless the build could be inspected."""
    changes, names = Changes.of(case.spec.config), set()
    sources: dict[Path, Source | Unreadable] = {}
    for file in files:
        case.progress.step(f"reading {file}")
        try:
            sources[file] = source = Source(_read(file))
            names |= names_in(source, changes)
        except Unreadable as error:
            sources[file] = error
    questions = {QUESTIONS: questions_for(changes, names)}
    api = BuildApi(changes, run_in_build(case, INSPECTOR, ANSWERS, questions))
    case.progress.step("porting")
    return [_port_file(file, source, api, write) for file, source in sources.items()]


def run_in_build(
    case: OpenCase, script: Path, output: str, inputs: dict[str, bytes], *args: str
) -> bytes:
    """Run one of our scripts at a case's bad end, and return the file that it writes."""
    runner, repro = case.runner, case.runner.repro
    for name, content in inputs.items():
        repro = repro.with_file(name, content)
    repro = repro.with_script(script.name, script.read_text(), *args)
    start = uncalibrated(runner, None, case.bad)
    request = replace(start.bad_end, repro=repro, instrumentation=Instrumentation("", (output,)))
    runner.ensure_built(request)
    if output not in runner.known(request)[-1].files:
        runner.recheck_failure(request, None)
    raise_trouble(case.bad, answer_on(runner, start, request))
    seen = runner.known(request)[-1]
    if output not in seen.files:
        trouble = "cannot be imported" if seen.run.built else "does not build"
        cause = f"{short(case.bad)} {trouble}:\n{seen.run.output[-2000:].strip()}"
        raise BadInput(cause, "Pick another revision.")
    return seen.files[output]


def _files_at(path: Path) -> Iterator[Path]:
    if os.path.isfile(path):  # noqa: PTH113 (raises on a name that is too long)
        yield path
    elif not os.path.isdir(path):  # noqa: PTH112
        problem = "is not a file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        raise BadInput(f"{path} {problem}", "Give Python files, or folders of them.")
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not _NOT_OWN.fullmatch(name))
        files = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        # A link may lead out of the folder that was given.
        yield from (file for file in files if file.is_file() and not file.is_symlink())


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise Unreadable(1, f"it cannot be read ({error.strerror})") from error


def _port_file(file: Path, source: Source | Unreadable, api: BuildApi, write: bool) -> PortedFile:
    try:
        if isinstance(source, Unreadable):
            raise source
        ported = port_source(source, api)
        if written := write and ported.text != source.text:
            _replace(file, source, ported.text)
    except Unreadable as error:
        note = Note(error.line, f"The file is left as it is, because {error.reason}.")
        return PortedFile(str(file), unported=[note])
    diff = _diff(file, source, ported.text)
    return PortedFile(str(file), diff, ported.ports, ported.unported, written)


def _replace(file: Path, source: Source, text: str) -> None:
    try:
        content = text.encode(source.encoding)
        if (found := _read(file)) == source.content:
            rewrite(file.resolve(), content)
        elif found != content:  # it may have been ported under another of its hard links
            raise Unreadable(1, "it was edited in the meantime")
    except (OSError, UnicodeEncodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.reason
        raise Unreadable(1, f"it cannot be written ({reason})") from error


def _diff(file: Path, source: Source, text: str) -> str:
    """Return a diff for `git apply`. Bytes that are not UTF-8 are kept as lone surrogates."""
    before, after = (
        re.findall(r"[^\n]*\n|[^\n]+", one.encode(source.encoding).decode(errors="surrogateescape"))
        for one in (source.text, text)
    )
    name = os.path.relpath(file)
    end = "\t" * (" " in name)  # or patch takes the first word for the name
    lines = difflib.unified_diff(before, after, f"a/{name}{end}", f"b/{name}{end}")
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
