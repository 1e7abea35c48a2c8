"""Finds the files that a repro needs: those that it names, imports, includes or downloads."""

import ast
import os
import re
import shlex
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from string import Template

from tvmbisect.errors import Error
from tvmbisect.events import Progress
from tvmbisect.probe.pytest_paths import folders_given_to_pytest
from tvmbisect.spec.case import Case
from tvmbisect.spec.folders import files_of_tests, is_package
from tvmbisect.spec.scripts import parse
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import download
from tvmbisect.util.files import sha256_of

_PIECE = r"""[^\s'"`;&|<>(),=:\[\]]+"""
_NAME = rf"""(?:"([^"]+)"|'([^']+)'|({_PIECE}))"""
_WRITTEN = re.compile(
    rf"(?:>|\b(?:touch|mkdir|tee)(?: -\w+)* |\s-o )\s*{_NAME}|\bopen\({_NAME}, *['\"][wax]"
)
_RUN_FROM = re.compile(
    r"""(?:\b(?:cd|pushd) +|PATH=|\b(?:pytest|python3?) +(?=/))"""
    r"""(?:"([^"]+)"|'([^']+)'|([^\s;&|)'"]+))"""
)
_ASSIGNED = re.compile(r"""(?<![\w-])(\w+)=["']?(/[^\s;&|)'"]*)""")
# Only whole words, and none that could match anywhere on the machine.
_WILDCARD = re.compile(r"""(?:^|[\s=<(])["']?/((?:[\w.+-]+/)+[\w.+-]*[*?][\w.+*?/-]*)""")
_INCLUDE = re.compile(rb'''#\s*include\s*"([^"\n]+)"''')
_IMPORTED = re.compile(r"^\s*(?:from|import) +(\w+)", re.MULTILINE)
_CODE = re.compile(r"\.(?:py|sh|so(?:\.\d+)*)$")
_NOT_STORED = ("/dev/", "/proc/", "/sys/")
# Unlike those of a Path, these do not raise for a word that is too long to be a name.
_is_file, _is_folder = os.path.isfile, os.path.isdir


def files_beside(case: Case, folder: Path) -> list[Path]:
    """Return the files beside a case that its command names, as in `run: python repro.py`.

    A folder counts only if the command runs from it, since `import tvm` does not name one.
    """
    files = filter(_is_file, _inside(folder, _names(case)))
    return [*files, *filter(_is_folder, _inside(folder, _run_from(case)))]


def folders_of_tests(case: Case, folder: Path) -> list[Path]:
    """Return the folders of tests that a case has as its script, or hands to pytest."""
    if case.script:
        return [case.script] if case.script.is_dir() else []
    return folders_given_to_pytest(case, folder)


def files_for_tests(tests: Path, base: Path, installed: Collection[str]) -> list[Path]:
    """Return a folder's files, and what its tests need from the folders above, up to `base`."""
    above = [folder for folder in tests.parents if folder.is_relative_to(base)]
    packages = takewhile(is_package, above)
    files = files_of_tests(top := [tests, *packages][-1])
    files += filter(_is_file, (folder / "conftest.py" for folder in above))
    beside = {path.stem for path in base.iterdir()} - {top.name} if above else set()
    # Parsing every file of a large suite would take many seconds.
    for file in [one for one in files if beside and one.suffix == ".py"]:
        if beside.intersection(_IMPORTED.findall(file.read_text(errors="replace"))):
            files += modules_beside(file, installed, base)
    return files


def checksums_outside(case: Case) -> dict[str, str]:
    """Return the checksums of the files that a case reads by absolute path."""
    case = _with_paths_filled_in(case)
    written = _captured(_WRITTEN, case)
    names = (_names(case) | _by_wildcards(case)) - written
    folders = {Path(name) for name in _run_from(case) if name.startswith("/")}
    paths = {Path(name) for name in names if name.startswith("/")}
    paths |= {path for folder in folders for path in _inside(folder, names)}
    folders |= {path.parent for path in paths if path.suffix == ".py" and _is_file(path)}
    paths |= {path for folder in folders for path in _code_in(folder)}
    checksums = {}
    for path in paths:
        with suppress(OSError):  # the repro cannot read it either
            if _is_file(path) and not str(path.resolve()).startswith(_NOT_STORED):
                checksums[str(path)] = sha256_of(path)
    return checksums


def _with_paths_filled_in(case: Case) -> Case:
    """Expand variables that the case sets to absolute paths, as in `$DATA/model`."""
    paths = {name: value for name, value in case.env.items() if value.startswith("/")}
    paths |= dict(_ASSIGNED.findall(case.run or ""))
    run, *args = (Template(text).safe_substitute(paths) for text in [case.run or "", *case.args])
    # A quoted variable may begin a longer word, as in "$DATA"/model.
    return case.model_copy(update={"run": re.sub(r'"(/[^"\s]*)"(?=/)', r"\1", run), "args": args})


def _by_wildcards(case: Case) -> set[str]:
    found: set[str] = set()
    for pattern in _captured(_WILDCARD, case):
        with suppress(OSError, ValueError):  # it only looks like a pattern
            found.update(map(str, Path("/").glob(pattern)))
    return found


def _names(case: Case) -> set[str]:
    """Return each word of the command and its pieces, since `--model=a.onnx` names a path too."""
    try:
        words = shlex.split(case.run or "")
    except ValueError:  # such as an apostrophe in a here-document
        words = [case.run or ""]
    words += [*case.args, *case.env.values()]
    values = [word.partition("=")[2] or word for word in words]
    listed = [part.rstrip(";") for value in values for part in value.split(":")]
    return {*words, *listed, *re.findall(_PIECE, " ".join(words))}


def _run_from(case: Case) -> set[str]:
    folders = {part for name in _captured(_RUN_FROM, case) for part in name.split(":")}
    return folders - _captured(_WRITTEN, case)


def _captured(pattern: re.Pattern[str], case: Case) -> set[str]:
    settings = (f"{name}={shlex.quote(value)}" for name, value in case.env.items())
    text = "\n".join([case.run or "", *case.args, *settings])
    return {"".join(groups) for groups in pattern.findall(text)}


def _inside(folder: Path, names: Iterable[str]) -> list[Path]:
    relative = {os.path.normpath(re.sub(r"^\$(WORK|\{WORK\})/", "", name)) for name in names}
    inner = (name for name in relative if name.partition("/")[0] not in ("", ".", ".."))
    return [folder / name for name in sorted(inner)]


def _code_in(folder: Path) -> Iterator[Path]:
    """Yield the code files of a folder. Its other files may be anything, even output."""
    with suppress(OSError):
        for path in folder.iterdir():
            if _CODE.search(path.name):
                yield path
            elif is_package(path):
                yield from (inner for inner in path.rglob("*") if _CODE.search(inner.name))


def modules_beside(script: Path, installed: Collection[str], home: Path) -> list[Path]:
    """Return the modules in `home` that a script imports, directly or not, unless installed.

    A package is taken with all its modules, since it may import them in any way.
    """
    found, unread = {script}, [script]
    while unread:
        for name in _imported_by(unread.pop()):
            top, *inner = name.split(".")
            if top.lower() not in installed and top not in sys.stdlib_module_names:
                new = set(_files_of(home / top, inner)) - found
                found |= new
                unread += new
    return sorted(found - {script})


def headers_beside(source: Path) -> list[Path]:
    """Return the headers in a source's folder that it includes in quotes, directly or not."""
    found, unread = {source}, [source]
    while unread:
        file = unread.pop()
        names = map(os.fsdecode, _INCLUDE.findall(file.read_bytes()))
        paths = {Path(os.path.normpath(file.parent / name)) for name in names} - found
        new = [path for path in paths if path.is_relative_to(source.parent) and path.is_file()]
        found.update(new)
        unread += new
    return sorted(found - {source})


def _imported_by(file: Path) -> Iterator[str]:
    for node in ast.walk(parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _files_of(path: Path, inner: list[str]) -> list[Path]:
    if is_package(path):
        return [file for file in path.rglob("*.py") if file.is_file()]
    if (module := path.with_name(f"{path.name}.py")).is_file():
        return [module]
    return _files_of(path / inner[0], inner[1:]) if inner and path.is_dir() else []


def fetch_downloads(case: Case, cache: Cache, progress: Progress) -> dict[str, Path]:
    try:
        return {
            one.filename: download(
                cache,
                one.url,
                one.sha256,
                mirrors=one.mirrors,
                name=one.filename,
                progress=progress,
            )
            for one in case.downloads
        }
    except Error as error:
        if not case.without_downloads:
            raise
        other = f"Or run {case.without_downloads}, which needs no downloads."
        raise type(error)(error.cause, f"{error.remedy}\n  {other}") from error
