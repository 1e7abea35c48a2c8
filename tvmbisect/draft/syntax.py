"""Answers questions about Python source without running it."""

import ast
import builtins
import re
import symtable
import warnings
from dataclasses import dataclass, replace
from functools import lru_cache

from tvmbisect.spec.scripts import may_be_newer_syntax, parse_quietly

_IMPORT = re.compile(
    r"^[ \t]*(?:from +(\w+)[\w.]* +import\b|import ++([\w., ]++)(?:[#;].*)?$)", re.ASCII | re.M
)
_ALWAYS_DEFINED = {*dir(builtins), "__file__", "__builtins__"}
_MOST_LOOKUPS = 1_000_000


# Several questions are asked of each script.
_tree = lru_cache(maxsize=1)(parse_quietly)


@lru_cache(maxsize=2)
def syntax_fault(source: str, allows_newer: bool = False) -> str | None:
    """Say why the source does not compile. `allows_newer` excuses what a later Python accepts."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "script", "exec", dont_inherit=True)
    except SyntaxError as error:
        is_excused = allows_newer and may_be_newer_syntax(error)
        return None if is_excused else f"line {error.lineno}: {error.msg}"
    except (RecursionError, MemoryError):
        return "it is nested too deeply"
    return None


def imported_modules(source: str) -> list[str]:
    """Return the top-level modules that the source imports. It need not parse."""
    clauses = (part for one, many in _IMPORT.findall(source) for part in (one or many).split(","))
    names = (re.match(r" *([A-Za-z]\w*)", clause) for clause in clauses)
    return list(dict.fromkeys(name[1] for name in names if name))


def only_defines(source: str) -> bool:
    """Return whether valid source only imports and defines, and so would pass by doing nothing."""
    statements = _tree(source).body
    kinds = {type(statement) for statement in statements}
    return ast.FunctionDef in kinds and kinds <= {ast.FunctionDef, ast.Import, ast.ImportFrom}


def required_modules(source: str) -> list[str]:
    """Return the modules imported outside any `if`, `try` or function that nothing refers to."""
    if syntax_fault(source):
        return imported_modules(source)
    tree = _tree(source)
    used = {getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(tree)}
    statements, found = list(tree.body), []
    for node in statements:
        match node:
            case ast.Import():
                found += [alias.name for alias in node.names]
            case ast.ImportFrom(module=str(module), level=0):
                found.append(module)
            case ast.FunctionDef() if node.name in used or node.name.startswith(("test", "__")):
                statements += node.body
            case ast.With() | ast.ClassDef() | ast.Try(handlers=[]):
                statements += node.body
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
                statements += node.body
    return [module.partition(".")[0] for module in found]


@dataclass(frozen=True)
class Names:
    """The global names of a piece of source."""

    imported: frozenset[str]
    defined: frozenset[str]
    updated: frozenset[str]
    """The names that get a new value from their old one, as in `mod = fuse(mod)`."""
    undefined: frozenset[str]
    undefined_at_top: frozenset[str]
    """The undefined names that are read outside any function or class."""

    def continues(self, first: "Names") -> bool:
        """Tell whether this source builds on `first`, and is no other version of a part of it."""
        needed = self.undefined | self.updated
        # TVM prints modules that need only a script's imports, so those alone show nothing.
        return (
            bool(needed & (first.defined or first.imported))
            and needed <= first.defined | first.imported
            and not (self.defined - self.updated) & first.defined
            and not first.undefined
        )

    def followed_by(self, other: "Names") -> "Names":
        imported, defined = self.imported | other.imported, self.defined | other.defined
        return replace(self, imported=imported, defined=defined)


@lru_cache(maxsize=1)
def names_in(source: str) -> Names | None:
    """Return the source's global names, or None if it does not parse."""
    if syntax_fault(source):
        return None
    with warnings.catch_warnings(action="ignore"):
        scopes = [symtable.symtable(source, "script", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    # `Symbol` looks through every child scope when it is made, which is quadratic.
    if len(scopes) * len(scopes[0].get_identifiers()) > _MOST_LOOKUPS:
        return Names(*[frozenset[str]()] * 5)
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    imported = frozenset(symbol.get_name() for symbol in symbols if symbol.is_imported())
    defined = frozenset(symbol.get_name() for symbol in symbols if symbol.is_assigned())
    read = frozenset(() if re.search(r"import +\*", source) else (s.get_name() for s in symbols))
    undefined = read - imported - defined - _ALWAYS_DEFINED
    at_top = undefined.intersection(scopes[0].get_identifiers())
    return Names(imported, defined, _updated(source) & defined, undefined, at_top)


def _updated(source: str) -> frozenset[str]:
    seen, updated = set[str](), set[str]()
    for statement in _tree(source).body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        written = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if isinstance(statement, ast.Assign):
            updated |= written & {n.id for n in names if isinstance(n.ctx, ast.Load)} - seen
        seen |= written | {getattr(statement, "name", "")}
    return frozenset(updated)
