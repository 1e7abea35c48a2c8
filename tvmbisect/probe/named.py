"""Finds the files that a case's `run`, `args` and `env` name, short of reading its scripts."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from string import Template

from tvmbisect.spec.case import Case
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
_CODE = re.compile(r"\.(?:py|sh|so(?:\.\d+)*)$")
_NOT_STORED = ("/dev/", "/proc/", "/sys/")
# Unlike those of a Path, these do not raise for a word that is too long to be a name.
_is_file, _is_folder = os.path.isfile, os.path.isdir


def files_beside(case: Case, folder: Path) -> list[Path]:
    """To be copied: `run: python repro.py` means the repro.py beside the case.

    A folder counts only if the command runs from it, since `import tvm` does not name one.
    """
    files = filter(_is_file, _inside(folder, _names(case)))
    return [*files, *filter(_is_folder, _inside(folder, _run_from(case)))]


def checksums_outside(case: Case) -> dict[str, str]:
    """Of what is named by an absolute path, and read from there. What is written is no input."""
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
    """`$DATA/model` names a file, if the case or its command says where `DATA` is."""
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
    """Whatever could be a path: each word, and its pieces, as in `--model=a.onnx` or `A:B`."""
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
    """What can be imported or loaded from a folder. The rest of it may be anything, even output."""
    with suppress(OSError):
        for path in folder.iterdir():
            if _CODE.search(path.name):
                yield path
            elif _is_file(path / "__init__.py"):
                yield from (inner for inner in path.rglob("*") if _CODE.search(inner.name))
