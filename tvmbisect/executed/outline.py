"""Finds the functions of a source file, and the lines that each one spans.

It must read thousands of files in seconds, from any era and without their headers. So it goes by
braces and indentation alone, and a mistake costs only a hint.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tvmbisect.executed.symbols import short_name

_PYTHON_TEXT = re.compile(r"#.*|\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''")
_PYTHON_FUNCTION = re.compile(
    r"^(?P<indent> *)(?:@.*\n(?P=indent))*(?:async )?def (?P<name>\w+).*"
    r"(?:\s*\n(?P=indent)[ \t)].*)*",
    re.MULTILINE,
)
_NATIVE_TEXT = re.compile(
    r"//.*|/\*[\s\S]*?\*/|R\"(\w*)\([\s\S]*?\)\1\"|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])'"
    r"|#(?:.*\\\n)*.*"
)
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


def python_functions(source: str) -> list[Function]:
    """The outermost ones: TVMScript inside a function takes part without being called."""
    code = _without(_PYTHON_TEXT, source)
    spans = ((found["name"], *found.span()) for found in _PYTHON_FUNCTION.finditer(code))
    return _numbered(code, spans)


def native_functions(source: str) -> list[Function]:
    """Named as their symbols are. What a macro defines, such as a registration, is left out."""
    code = _without(_NATIVE_TEXT, source)
    return _numbered(code, _native_spans(code))


def _native_spans(code: str) -> Iterator[tuple[str, int, int]]:
    scopes: list[list[str]] = []
    marks, after = re.finditer(r"[{};]", code), 0
    for mark in marks:
        head, after = code[after : mark.start()].lstrip(), mark.end()
        if mark[0] == "}":
            del scopes[-1:]
        elif mark[0] == "{":
            plain = _plain(head)
            if scope := _SCOPE.search(plain):
                scopes.append(re.findall(r"\w+", scope["name"] or ""))
                continue
            after = _end_of_block(marks, len(code))
            called = (name for name in _CALLED.findall(plain) if not _NO_FUNCTION.fullmatch(name))
            if name := next(called, None):
                outer = [] if "extern" in plain.split() else [n for one in scopes for n in one]
                names = [*outer, *re.findall(r"\w+", name)]
                yield short_name(names), mark.start() - len(head), after


def _plain(head: str) -> str:
    """Without template arguments, and with `operator` for the name of any operator."""
    head, changes = _OPERATOR.sub("operator", head), 1
    while changes:
        head, changes = _TEMPLATE_ARGUMENTS.subn("", head)
    return head


def _end_of_block(marks: Iterator[re.Match[str]], otherwise: int) -> int:
    depth = 1
    for mark in marks:
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.end()
    return otherwise


def _without(text: re.Pattern[str], source: str) -> str:
    """Comments and strings may look like code. Their line breaks stay."""
    return text.sub(lambda found: "\n" * found[0].count("\n"), source)


def _numbered(code: str, spans: Iterator[tuple[str, int, int]]) -> list[Function]:
    functions, line, counted = [], 1, 0
    for name, start, end in spans:
        first = line + code.count("\n", counted, start)
        line, counted = first + code.count("\n", start, end), end
        functions.append(Function(name, range(first, line + 1)))
    return functions
