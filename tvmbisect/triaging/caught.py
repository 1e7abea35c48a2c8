"""Makes a script show the errors that it catches, so that they are judged like any other."""

import ast
from typing import TypeGuard

from tvmbisect.spec.scripts import parse

_SHOW = b'__import__("traceback").print_exc()'


def showing_caught_errors(source: bytes) -> bytes:
    """Print the traceback in each handler that uses its error and does not raise one.

    Such a script exits 0 whatever TVM does, so a new message would pass for a fix.
    """
    lines = source.splitlines(keepends=True)
    starts = [node.body[0] for node in ast.walk(parse(source)) if _only_reports(node)]
    for start in sorted(starts, key=lambda node: node.lineno, reverse=True):
        line = lines[start.lineno - 1]
        before, rest = line[: start.col_offset], line[start.col_offset :]
        end = b"; " if before.strip() else b"  # added by tvmbisect\n" + before
        lines[start.lineno - 1] = before + _SHOW + end + rest
    return b"".join(lines)


def _only_reports(node: ast.AST) -> TypeGuard[ast.ExceptHandler]:
    if not isinstance(node, ast.ExceptHandler):
        return False
    inside = list(ast.walk(node))
    uses_error = any(isinstance(one, ast.Name) and one.id == node.name for one in inside)
    return uses_error and not any(isinstance(one, ast.Raise) for one in inside)
