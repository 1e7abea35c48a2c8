"""Finds the functions of a source file, and the lines that each one spans.

It must read thousands of files in seconds, from any era and without their headers. So it goes by
braces and indentation alone, and a mistake costs only a hint.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from tvmbisect.executed.symbols import short_name

_STRING = r"\"(?:\\.|[^\"\\\n])*\""
_PYTHON_TEXT = re.compile(rf"#.*|\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|{_STRING}|'(?:\\.|[^'\\\n])*'")
_PYTHON_FUNCTION = re.compile(
    r"^(?P<indent>[ \t]*)(?:@.*\n(?P=indent))*(?:async )?def (?P<name>\w+).*"
    r"(?:\s*\n(?P=indent)[ \t)\]].*)*",
    re.MULTILINE,
)
_NATIVE_TEXT = re.compile(
    rf"//.*|/\*[\s\S]*?\*/|R\"(\w*)\([\s\S]*?\)\1\"|{_STRING}|'(?:\\.|[^'\\\n])'|#(?:.*\\\n)*.*"
)
_ELSE_BRANCH = re.compile(r"^#el.*\n(?:(?!#).*\n)*", re.MULTILINE)
_DEEP_LINE_BREAK = "\n" + " " * 16
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_OPERATOR = re.compile(r"\boperator\b\s*(?:\(\)|[^(]*)")
_SCOPE = re.compile(
    r"\b(?:namespace|class|struct|union)\b\s*(?:[A-Z_]+\s+(?=\w)(?!final))?(?P<name>(?:\w|::)*)[^()]*$"
    r"|\bextern\s*$"
)
_CALLED = re.compile(r"(?<![\w:~.])((?:\w+::)*~?\w+)\s*\(")
_NO_FUNCTION = re.compile(r"[A-Z0-9]*_[A-Z0-9_]*|__attribute__|alignas|decltype")  # macros mostly


@dataclass(frozen=True)
class Function:
    name: str
    lines: range
    inner: frozenset[str] = frozenset()
    """The Python functions within it. A decorator's run long after it has, on import."""


def python_functions(source: str) -> list[Function]:
    """The outermost ones: TVMScript inside a function takes part without being called."""
    code = _without(_PYTHON_TEXT, source)
    spans = ((found["name"], *found.span()) for found in _PYTHON_FUNCTION.finditer(code))
    return _numbered(code, spans)


def native_functions(source: str) -> list[Function]:
    """Named as their symbols are. What a macro defines, such as a registration, is left out."""
    code = _without(_NATIVE_TEXT, _ELSE_BRANCH.sub(_if_balanced, source))
    return _numbered(code, _native_spans(code))


def _if_balanced(branch: re.Match[str]) -> str:
    """Otherwise it opens or closes the same block as the `#if` before it."""
    text = branch[0]
    return text if text.count("{") == text.count("}") else "\n" * text.count("\n")


def _native_spans(code: str) -> Iterator[tuple[str, int, int]]:
    scopes: list[list[str]] = []
    marks, start = re.finditer(r"[{};]", code), 0
    for mark in marks:
        head, end = code[start : mark.start()].lstrip(), mark.end()
        if mark[0] == "}":
            del scopes[-1:]
        elif mark[0] == "{":
            if head.count("(") > head.count(")"):  # an argument, after which the head goes on
                _end_of_block(marks)
                continue
            if scope := _SCOPE.search(plain := _plain(head)):
                scopes.append(re.findall(r"\w+", scope["name"] or ""))
            else:
                end = _end_of_block(marks) or len(code)
                if name := _defined_by(plain):
                    yield short_name([*chain(*scopes), *name]), mark.start() - len(head), end
        start = end


def _defined_by(head: str) -> list[str]:
    """The parts of a function's name, if this is the head of one."""
    called = (name for name in _CALLED.findall(head) if not _NO_FUNCTION.fullmatch(name))
    return re.findall(r"\w+", next(called, ""))


def _plain(head: str) -> str:
    """Without template arguments, and with `operator` for the name of any operator."""
    head, changes = _OPERATOR.sub("operator", head), 1
    while changes:
        head, changes = _TEMPLATE_ARGUMENTS.subn("", head)
    return head


def _end_of_block(marks: Iterator[re.Match[str]]) -> int | None:
    depth = 1
    for mark in marks:
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.end()
    return None


def _without(text: re.Pattern[str], source: str) -> str:
    """Comments and strings may look like code. Their line breaks stay, deeply indented."""
    return text.sub(lambda found: _DEEP_LINE_BREAK * found[0].count("\n"), source)


def _numbered(code: str, spans: Iterator[tuple[str, int, int]]) -> list[Function]:
    functions, line, counted = [], 1, 0
    for name, start, end in spans:
        first = line + code.count("\n", counted, start)
        line, counted = first + code.count("\n", start, end), end
        inner = frozenset(re.findall(r"\bdef (\w+)", code[start:end])) - {name}
        functions.append(Function(name, range(first, line + 1), inner))
    return functions
