"""Separates lines of Python from the prose and output around them, where no code fence does."""

import ast
import keyword
import re
from collections.abc import Iterator

from tvmbisect.draft.report import LONGEST_LINE, straighten
from tvmbisect.draft.syntax import syntax_fault
from tvmbisect.spec.scripts import parse_quietly

_START = re.compile(
    r"import [\w.]+(,| as | *[#;]|$)|from [\w.]+ import |def \w+\(|class \w+[(:]|@\w+\.\w"
)
_STATEMENT = re.compile(
    r"""[#@"')\]}]|[\w.]+[(\[]|[\w.]+(, ?[\w.]+)* ?[-+*/|]?=(?!=)"""
    r"|(return|raise|assert|del)\b"
    r"|(pass|break|continue|else:|try:|finally:)$|(elif|except)\b.*:$"
)
OUTPUT = re.compile(r"""^[ \t]*(Traceback \(most|File ["\u201c].*, line \d|diff --git)""", re.M)
_SECTION = re.compile(r"##+ \w")
_PYTEST_ARROW = re.compile(r">\s{3,}\S")
_STRING_OR_COMMENT = re.compile(r""""[^"]*"?|'[^']*'?|#.*""")
_TWO_WORDS = re.compile(r"(\b[A-Za-z]+|\)) (?=([a-z]+)\b)")
_MOST_PARSED = 2000  # lines at a time
_MOST_PARSED_IN_ALL = 1_000_000  # characters


class CodeFinder:
    """Finds the code in one report. It parses only so much, and then goes by how lines look."""

    def __init__(self) -> None:
        self._allowance = _MOST_PARSED_IN_ALL

    def runs(self, lines: list[str], is_python: bool) -> Iterator[tuple[int, list[str]]]:
        """Yield each run of code with its index. With `is_python`, any statement may begin one."""
        run: list[str] = []
        previous, in_string, parsed_until = "", False, 0
        for index, line in enumerate(lines):
            code = straighten(line.strip()[:LONGEST_LINE])
            if run and not OUTPUT.match(code):
                # A report may be indented as a whole, prose and all.
                is_deeper = bool(code) and _indent(line) > _indent(run[0][:LONGEST_LINE])
                is_continued = in_string or previous.endswith(tuple(",([{\\")) or is_deeper
                # Guesses take over where the parser stops, since a script may be damaged.
                if is_continued or (
                    (index < parsed_until or (is_code(code) and not _opens_prose(code, previous)))
                    and not _opens_section(lines[index : index + 3], previous)
                ):
                    run.append(line)
                    in_string, previous = in_string ^ _toggles_string(code), code
                    continue
            if run and not _PYTEST_ARROW.match(line):  # else pytest echoed part of a function
                yield index - len(run), run
            starts = _START.match(code) or (is_python and index == 0 and is_code(code))
            run = [line] if starts and not OUTPUT.match(previous) else []
            in_string, previous = _toggles_string(code), code
            if run and self._allowance > 0:
                parsed_until = index + self._parsed_length(lines[index : index + _MOST_PARSED])
        yield len(lines) - len(run), run

    def _parsed_length(self, lines: list[str]) -> int:
        """Count the first lines that parse as Python, less any at their end that do nothing."""
        margin = lines[0][: _indent(lines[0])]
        lines = [line.removeprefix(margin) for line in lines]
        while self._allowance > 0:
            source = "\n".join(lines)
            self._allowance -= len(source)
            try:
                statements = parse_quietly(source).body
            except SyntaxError as error:
                lines = lines[: min(error.lineno or 1, len(lines)) - 1]
            except (RecursionError, MemoryError):
                break
            else:
                return max((s.end_lineno or 0 for s in statements if _has_effect(s)), default=0)
        return 0


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _toggles_string(line: str) -> bool:
    return (line.count('"""') + line.count("'''")) % 2 == 1


def _opens_section(lines: list[str], previous: str) -> bool:
    """Return whether what looks like a comment is a heading, with another script after it."""
    heading, *rest = (line.strip() for line in lines)
    is_heading = not previous and bool(_SECTION.match(heading))
    return is_heading and next(filter(None, rest), "").startswith(("import ", "from "))


def is_code(line: str) -> bool:
    """Tell whether a line, seen alone and without its indentation, looks like Python."""
    if not line or _START.match(line) or _STATEMENT.match(line):
        return True
    if re.search(r"(?<![=<>!])=(?!=)|\w\(", line) and not syntax_fault(line):
        return True
    # "if I run this:" opens like a block too, but does not parse as one.
    return bool(re.match(r"(if|for|while|with)\b", line)) and not syntax_fault(f"{line}\n pass")


def _opens_prose(line: str, previous: str) -> bool:
    """Return whether prose begins here. In Python, one of any two words in a row is a keyword."""
    pairs = _TWO_WORDS.findall(_STRING_OR_COMMENT.sub("''", line))
    return not previous and any(not any(map(keyword.iskeyword, pair)) for pair in pairs)


def _has_effect(statement: ast.stmt) -> bool:
    """Return whether a statement does something. Prose such as "OS: Linux" parses too."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is not None
    if isinstance(statement, ast.Expr):  # "Ubuntu (x86)" is a call, but not of an attribute
        call = statement.value
        return isinstance(call, ast.Call) and not isinstance(call.func, ast.Name)
    return True
