"""Reads the Python packages that a tree declares, without running its code."""

import ast
import re
import tomllib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tvmbisect.history.tree import Tree
from tvmbisect.spec.scripts import parse

_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_MALFORMED = (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError)


def declared_requirements(tree: Tree) -> list[str]:
    """Return a tree's PEP 508 requirements, optional ones included. A package may recur."""
    readers: dict[str, Callable[[str], Iterator[str]]] = {
        "pyproject.toml": _in_pyproject,
        "gen_requirements.py": _in_gen_requirements,
        "setup.py": _in_setup,
        "requirements*.txt": _in_requirements,
    }
    found: list[str] = []
    for folder in filter(None, [tree, tree.folder("python")]):
        names = sorted(folder.repository.entries(folder.sha))
        for pattern, read in readers.items():
            for name in (name for name in names if fnmatchcase(name, pattern)):
                try:
                    found += list(read(folder.read(name).removeprefix("\ufeff")))
                except _MALFORMED:
                    continue
    return list(dict.fromkeys(filter(None, map(_from_an_index, found))))


def _from_an_index(text: str) -> str | None:
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement:
        return None
    return None if requirement.url or requirement.name.endswith(_ARCHIVES) else str(requirement)


def _in_pyproject(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    project = document.get("project", {})
    extras = project.get("optional-dependencies", {}).values()
    building = document.get("build-system", {}).get("requires", [])
    for listed in [project.get("dependencies", []), *extras, building]:
        if isinstance(listed, list):
            yield from (item for item in listed if isinstance(item, str))


def _in_setup(text: str) -> Iterator[str]:
    module = parse(text.encode())
    assigned = _assignments(module)

    def literals(node: ast.expr | None) -> Iterator[str]:
        match node:
            case ast.Constant(str(requirements)):
                yield from requirements.splitlines()
            case ast.Name(name):
                yield from literals(assigned.pop(name, None))  # once, so that a cycle ends
            case ast.BinOp(left, ast.Add(), right) if not isinstance(left, ast.Constant):
                yield from literals(left)
                yield from literals(right)
            case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items):
                for item in items:
                    yield from literals(item)

    for node in ast.walk(module):
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "extras_require"):
            yield from literals(node.value)


def _in_gen_requirements(text: str) -> Iterator[str]:
    """Read TVM's own format: `(piece, (description, names))`, and a list of version bounds."""
    assigned = _assignments(parse(text.encode()))
    pieces, constraints = (
        ast.literal_eval(assigned.get(name, "[]"))
        for name in ("REQUIREMENTS_BY_PIECE", "CONSTRAINTS")
    )
    bounds = {canonicalize_name(name): bound or "" for name, bound in constraints}
    for _, (_, names) in pieces:
        for name in names if isinstance(names, list | tuple) else []:
            yield name + _without_caret(bounds.get(canonicalize_name(name), ""))


def _without_caret(bound: str) -> str:
    """Turn a bound like `^0.4.1` into one that keeps the first non-zero number fixed."""
    if caret := re.fullmatch(r"\^((?:0\.)*\d+)[\d.]*", bound):
        return f">={bound[1:]},=={caret[1]}.*"
    return bound


def _in_requirements(text: str) -> Iterator[str]:
    for line in text.replace("\\\n", " ").splitlines():
        yield re.split(r"(?:^|\s)(?:#|--)", line)[0]


def _assignments(module: ast.Module) -> dict[str, ast.expr]:
    assigned: dict[str, ast.expr] = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                assigned[name] = value
            case ast.AnnAssign(ast.Name(name), value=ast.expr() as value):
                assigned[name] = value
    return assigned
