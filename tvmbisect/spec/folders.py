"""Reads a folder of tests: which of its files belong to the tests, and pytest's settings."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tvmbisect.errors import BadInput
from tvmbisect.spec.scripts import is_named_as_test

_MOST_FILES, _MOST_MIB = 20_000, 200  # they are held in memory, and written out for each run
_PYTEST_SETTINGS = {  # in pytest's own order, each with the section that it must have
    "pytest.toml": b"",
    ".pytest.toml": b"",
    "pytest.ini": b"",
    ".pytest.ini": b"",
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}
_GENERATED = re.compile(r"\..*|__pycache__|node_modules|tvmbisect-(runs|state)|.*\.egg-info")
# These mark an environment, a cache, a build, a clone, and the reports of an earlier run.
_MARKS = (
    "pyvenv.cfg",
    "conda-meta",
    "CACHEDIR.TAG",
    "v1/builds",
    "CMakeCache.txt",
    ".git/HEAD",
    "journal.jsonl",
)


def files_of_tests(folder: Path) -> list[Path]:
    """Return the files to copy from a folder of tests, or raise if it is too large."""
    files, size = [], 0
    for file in _walk(folder, frozenset()):
        files.append(file)
        size += file.stat().st_size
        if len(files) > _MOST_FILES or size > _MOST_MIB << 20:
            raise BadInput(
                f"{folder} is too large to copy: the limit is {_MOST_FILES:,} files"
                f" and {_MOST_MIB} MiB",
                "Give the folder that holds only the tests, and add large files with --file.",
            )
    return files


def holds_tests(folder: Path) -> bool:
    if any(map(is_named_as_test, files_of_tests(folder))):
        return True
    settings = pytest_settings(folder)
    return bool(settings and b"python_files" in settings.read_bytes())


def is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")  # noqa: PTH113 (raises on a name that is too long)


def pytest_settings(folder: Path) -> Path | None:
    files = ((folder / name, section) for name, section in _PYTEST_SETTINGS.items())
    return next((f for f, section in files if f.is_file() and section in f.read_bytes()), None)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link to a folder that contains it
        return
    for path in sorted(folder.iterdir()):
        is_generated = _GENERATED.fullmatch(path.name) and path.name not in _PYTEST_SETTINGS
        if is_generated or not os.access(path, os.R_OK):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not any(os.path.lexists(path / mark) for mark in _MARKS):
            yield from _walk(path, above | {real, *real.parents})
