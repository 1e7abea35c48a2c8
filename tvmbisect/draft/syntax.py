"""Answers questions about Python source without running it."""

import ast
import builtins
import re
import symtable
import warnings

from tvmbisect.spec.scripts import parse_quietly

_IMPORT = re.compile(
    r"^[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+)(?:[#;].*)?$)", re.ASCII | re.M
)
_CHECKS = re.compile(r"assert|^_?(?:check|verify|expect)|^(?:_?exit|raises|fail)$", re.I)
_ALWAYS_DEFINED = {*dir(builtins), "__file__"}


def syntax_fault(source: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "script", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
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
    statements = parse_quietly(source).body
    kinds = {type(statement) for statement in statements}
    return ast.FunctionDef in kinds and kinds <= {ast.FunctionDef, ast.Import, ast.ImportFrom}


def asserts_nothing(source: str) -> bool:
    """Return whether the source parses and has no way to fail on a wrong result."""
    if syntax_fault(source):
        return False
    nodes = list(ast.walk(parse_quietly(source)))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    names = {getattr(function, "attr", getattr(function, "id", "")) for function in called}
    # The script's own functions are judged by their bodies, not by their names.
    names -= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    has_statement = any(isinstance(node, ast.Assert | ast.Raise) for node in nodes)
    return not has_statement and not any(map(_CHECKS.search, names))


def undefined_names(source: str) -> list[str]:
    """Return the global names that valid source reads and never binds."""
    if re.search(r"import +\*", source):
        return []
    with warnings.catch_warnings(action="ignore"):
        scopes = [symtable.symtable(source, "script", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    return sorted({symbol.get_name() for symbol in symbols} - bound - _ALWAYS_DEFINED)
