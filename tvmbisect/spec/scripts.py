"""Inspects a repro's script without running it."""

import ast
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path, PurePath

from tvmbisect.errors import BadInput

_NEWER_SYNTAX = re.compile(  # as of Python 3.12 and 3.14
    r"""\s*(type \w+|(async )?def \w+\[|class \w+\[|except [\w.]+, [\w., ]+:)|.*\bt['"]"""
)
_DECLARATIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign)
_NO_TEST = re.compile(r"\b(prim_func|function|ir_module|register\w*|fixture)\b")
_SET_UP = re.compile(r"seed|sys\.path|environ|warnings|logging|importorskip|printoptions")
_CHECKS = re.compile(r"assert|^_?(?:check|verify|expect)|^(?:_?exit|raises|fail)$", re.IGNORECASE)
_TIMERS = re.compile(rb"\b(?:time|timeit|time_evaluator|perf_counter|datetime)\b")


def is_cpp(path: PurePath | str | None) -> bool:
    return PurePath(path or "").suffix.lower() in (".cc", ".cpp", ".cxx")


def parse(source: bytes) -> ast.Module:
    """Parse Python source, or return an empty module if this Python cannot read it."""
    try:
        return parse_quietly(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def check_syntax(path: Path) -> None:
    """Raise on a syntax error in a script, unless the repro's newer Python might accept it."""
    try:
        parse_quietly(path.read_bytes())
    except SyntaxError as error:
        if not may_be_newer_syntax(error):
            cause = f"{path}:{error.lineno or 1}: syntax error: {error.msg}"
            raise BadInput(cause, "Fix the script.") from error
    except ValueError as error:
        raise BadInput(f"{path}: {error}", "Save the script as UTF-8.") from error


def may_be_newer_syntax(error: SyntaxError) -> bool:
    has_old_f_strings = sys.version_info < (3, 12) and "f-string" in error.msg
    return has_old_f_strings or bool(_NEWER_SYNTAX.match(error.text or ""))


def is_named_as_test(path: PurePath) -> bool:
    return bool(re.fullmatch(r"test_.*\.py|.*_test\.py", path.name))


def needs_pytest(path: Path) -> bool:
    """Tell whether a script has tests that Python alone would define but never call."""
    module = parse(path.read_bytes())
    tests = {
        node.name
        for node in module.body
        if (isinstance(node, ast.FunctionDef) and node.name.startswith("test"))
        or (isinstance(node, ast.ClassDef) and _has_tests(node))
        if not any(_NO_TEST.search(_callee(one)) for one in node.decorator_list)
    }
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    guarded = [inner for node in module.body if is_main_guard(node) for inner in ast.walk(node)]
    calls = [ast.unparse(node.func) for node in guarded if isinstance(node, ast.Call)]
    has_own_main = bool(calls) and not any(call.endswith(".main") for call in calls)
    only_declares = all(
        isinstance(node, _DECLARATIONS) or is_main_guard(node) or _is_set_up(node)
        for node in module.body
    )
    is_test_file = is_named_as_test(path) or only_declares
    return is_test_file and bool(tests) and not (tests & used or has_own_main)


def only_prints(source: bytes) -> bool:
    return bool(re.search(rb"\b(print|show)\(", source)) and checks_nothing(source)


def checks_nothing(source: bytes) -> bool:
    """Tell whether Python source has no way to fail on a wrong result. False if it cannot parse."""
    module = parse(source)
    # The script's own functions are judged by their bodies, not by their names.
    own = {node.name for node in ast.walk(module) if isinstance(node, ast.FunctionDef)}
    nodes: list[ast.AST] = [module]
    for node in nodes:
        if _is_check(node, own):
            return False
        hidden = _without_effect(node, own) if isinstance(node, ast.Try) else []
        nodes += (child for child in ast.iter_child_nodes(node) if child not in hidden)
    return bool(module.body)


def measures_time(source: bytes) -> bool:
    return bool(_TIMERS.search(source))


def _without_effect(node: ast.Try, own_functions: set[str]) -> Sequence[ast.AST]:
    """Return the checks that are caught, or else the handlers that no check can lead to."""
    body = [inner for statement in node.body for inner in ast.walk(statement)]
    calls_own = any(isinstance(one, ast.Name) and one.id in own_functions for one in body)
    if not (calls_own or any(_is_check(one, own_functions) for one in body)):
        return node.handlers
    return node.body if any(map(_catches_asserts, node.handlers)) else []


def _is_check(node: ast.AST, own_functions: set[str]) -> bool:
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.Assert | ast.Raise)
    name = getattr(node.func, "attr", getattr(node.func, "id", ""))
    is_success = name.endswith("exit") and list(map(ast.unparse, node.args)) in ([], ["0"])
    is_of_model = name == "check_model"  # ONNX's check of its input, before TVM sees it
    return bool(_CHECKS.search(name)) and not (name in own_functions or is_success or is_of_model)


def _catches_asserts(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    return bool(re.search(r"\b(?:Base)?Exception\b|AssertionError", caught))


def parse_quietly(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def _has_tests(node: ast.ClassDef) -> bool:
    is_case = any(ast.unparse(base).endswith("TestCase") for base in node.bases)
    methods = [inner.name for inner in node.body if isinstance(inner, ast.FunctionDef)]
    return (is_case or node.name.startswith("Test")) and any(m.startswith("test") for m in methods)


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)


def _is_set_up(node: ast.stmt) -> bool:
    """Tell whether a statement is a docstring or a set-up call, such as seeding a generator."""
    if not isinstance(node, ast.Expr):
        return False
    return isinstance(node.value, ast.Constant) or bool(_SET_UP.search(_callee(node.value)))


def _callee(node: ast.expr) -> str:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node)
