"""Puts back the indentation that mail archives strip, where the code shows how each block ends.

A function ends at its `return`, at the next method, or where the script starts using it; an `if`
whose first statement leaves it ends there. A `with` is held open to the end of what encloses it,
which keeps its resources usable. Loops and other branches could end anywhere, so unless they end
the script, it is left alone: a wrong guess would run, and test something else.
"""

import io
import re
import tokenize
from dataclasses import dataclass, field

from tvmbisect.draft.syntax import syntax_fault

_INDENT = "    "
_DEEPEST = 20  # no script nests further, and indenting one that did would take quadratic time
_HEADER = re.compile(r"(?:async )?(\w+) *(\w*)")
_METHOD = re.compile(r"@ (static|class)method|def \w+ \( (self|cls)\b")
_MAIN_GUARD = re.compile(r"if __name__ == .__main__. :")
_LEAVES = re.compile(r"(return|raise)\b")


class _Ambiguous(Exception):
    pass


@dataclass
class _LogicalLine:
    lines: list[str]
    """The statement's lines, with the comments and decorators above it."""
    code: str
    """The statement's tokens, joined by single spaces."""
    decorators: str


@dataclass
class _Block:
    kind: str
    name: str = ""
    size: int = 0
    has_methods: bool = False


@dataclass
class _Nesting:
    blocks: list[_Block] = field(default_factory=lambda: [_Block("module")])

    def place(self, statement: _LogicalLine, is_last: bool) -> int:
        """Add the next statement, and return how deeply it is nested."""
        if self.blocks[-1].size:
            self._close_before(statement, is_last)
        if (depth := len(self.blocks) - 1) > _DEEPEST:
            raise _Ambiguous
        self.blocks[-1].size += 1
        if _MAIN_GUARD.match(statement.code):
            self.blocks.append(_Block("module"))
        elif statement.code.endswith(":") and (header := _HEADER.match(statement.code)):
            self.blocks[-1].has_methods |= header[1] == "def"
            self.blocks.append(_Block(header[1], header[2]))
        elif _LEAVES.match(statement.code) and self._innermost().kind in ("def", "if"):
            self._close_innermost()
        if is_last and any(block.kind == "def" and block.size > 1 for block in self.blocks):
            raise _Ambiguous
        return depth

    def _close_before(self, statement: _LogicalLine, is_last: bool) -> None:
        code, block = statement.code, self._innermost()
        is_method = _METHOD.match(code) or _METHOD.search(statement.decorators)
        if block.kind not in ("module", "class", "def") or re.match(r"(else|elif)\b", code):
            raise _Ambiguous
        if _MAIN_GUARD.match(code) or (is_last and code.startswith(f"{block.name} (")):
            del self.blocks[1:]
        elif block.kind == "def" and is_method:
            self._close_innermost()
        elif block.kind == "def":
            names = [outer.name for outer in self.blocks if outer.kind in ("def", "class")]
            if re.match(r"(def|class) ", code) or any(f" {n} (" in f" {code}" for n in names):
                raise _Ambiguous
        elif block.kind == "class" and not is_method:
            if statement.decorators or not block.has_methods:
                raise _Ambiguous
            self._close_innermost()

    def _innermost(self) -> _Block:
        return next(block for block in reversed(self.blocks) if block.kind != "with")

    def _close_innermost(self) -> None:
        while self.blocks.pop().kind == "with":
            pass


def restore_indentation(source: str) -> str | None:
    """Indent a script that has no indentation. Return None if a block's end would be a guess."""
    if re.search(r"^[ \t]+\S", source, re.M):
        return None
    nesting, lines = _Nesting(), []
    try:
        statements = _statements(source)
        for statement in statements:
            indent = _INDENT * nesting.place(statement, statement is statements[-1])
            lines += [line and indent + line for line in statement.lines]
    except (_Ambiguous, tokenize.TokenError):
        return None
    restored = "\n".join(lines) + "\n"
    return None if syntax_fault(restored) else restored


def _statements(source: str) -> list[_LogicalLine]:
    lines = source.split("\n")
    found: list[_LogicalLine] = []
    start, decorators, words = 0, "", list[str]()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.NEWLINE:
            code, words = " ".join(words), []
            if code.startswith("@"):
                decorators += code
                continue
            found.append(_LogicalLine(lines[start : token.end[0]], code, decorators))
            start, decorators = token.end[0], ""
        elif token.type not in (tokenize.COMMENT, tokenize.NL):
            words.append(token.string)
    return found
