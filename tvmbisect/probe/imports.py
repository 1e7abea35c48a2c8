"""Finds the modules that a script imports, or the headers that it includes, from beside it."""

import ast
import os
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from tvmbisect.spec.scripts import parse

_INCLUDE = re.compile(rb'''#\s*include\s*"([^"\n]+)"''')


def modules_beside(script: Path, installed: Collection[str]) -> list[Path]:
    """At any depth of importing. What is `installed` comes from the sandbox, as does Python's own.

    A package is taken with all its modules, since it may import them in any way.
    """
    found, unread = {script}, [script]
    while unread:
        for name in _imported_by(unread.pop()):
            top, *inner = name.split(".")
            if top.lower() not in installed and top not in sys.stdlib_module_names:
                new = set(_files_of(script.parent / top, inner)) - found
                found |= new
                unread += new
    return sorted(found - {script})


def headers_beside(source: Path) -> list[Path]:
    """Return those that it names in quotes, at any depth of inclusion, within its own folder."""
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
    if (path / "__init__.py").is_file():
        return [file for file in path.rglob("*.py") if file.is_file()]
    if (module := path.with_name(f"{path.name}.py")).is_file():
        return [module]
    return _files_of(path / inner[0], inner[1:]) if inner and path.is_dir() else []
