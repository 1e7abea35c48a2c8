"""Splits a Python script into statements that can be left out, and finds what each needs."""

import ast
import io
import tokenize
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source

from tvmbisect.explaining.dependencies import reachable
from tvmbisect.spec.scripts import parse_quietly

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Global, ast.Nonlocal)
_IMPORTS = (ast.Import, ast.ImportFrom)
_DECLARATIONS = (*_FUNCTIONS, ast.ClassDef, *_IMPORTS)
_VIEWS = ("reshape", "view", "ravel", "transpose", "squeeze", "asarray", "enumerate", "zip")
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


@dataclass(eq=False)
class Statement:
    """A statement with the lines that it spans. Statements that share a line count as one."""

    node: ast.stmt
    lines: range
    parent: "Statement | None"
    own: list[ast.AST]
    """The statement's nodes, less those of the statements in its blocks."""
    blocks: list[list["Statement"]] = field(default_factory=list)

    @property
    def ancestors(self) -> list["Statement"]:
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def functions(self) -> list["Statement"]:
        """The functions that contain the statement, innermost first."""
        return [outer for outer in self.ancestors if isinstance(outer.node, _FUNCTIONS)]

    @cached_property
    def declarations(self) -> dict[str, type[ast.AST]]:
        found: dict[str, type[ast.AST]] = {}
        waiting = list(ast.iter_child_nodes(self.node))
        while waiting:
            if isinstance(node := waiting.pop(), ast.Global | ast.Nonlocal):
                found |= dict.fromkeys(node.names, type(node))
            elif not isinstance(node, _FUNCTIONS):
                waiting += ast.iter_child_nodes(node)
        return found


Variable = tuple[Statement | None, str]
"""A variable, as the function that it is local to (None for a global) and its name."""


@dataclass(frozen=True)
class Excerpt:
    text: str
    origins: tuple[int, ...]
    """The number that each line of the excerpt has in the whole script."""
    statements: frozenset[Statement]
    bypassed: frozenset[Statement]


class Script:
    def __init__(self, source: bytes) -> None:
        """Parse a script, and raise `SyntaxError` or `ValueError` if it is not Python."""
        text = decode_source(source)
        module = parse_quietly(text)
        self.lines = text.removesuffix("\n").split("\n")
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        self._code_lines = {
            line
            for token in tokens
            if token.type not in (*_LAYOUT, tokenize.ENDMARKER)
            for line in range(token.start[0], token.end[0] + 1)
        }
        constants = (node.value for node in ast.walk(module) if isinstance(node, ast.Constant))
        self.strings = [value for value in constants if isinstance(value, str)]
        self.statements: list[Statement] = []
        self._add_block(module.body, None)
        self._binders: dict[Variable, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for variable in _bound_by(statement):
                self._binders[variable].append(statement)
        self._reads = {one: self._variables(one, one.own) for one in self.statements}

    def at_line(self, line: int) -> Statement | None:
        return next((one for one in reversed(self.statements) if line in one.lines), None)

    def feeding(self, check: Sequence[Statement]) -> set[Statement]:
        """Return the statements that lead to a check, and all that may give it its values."""
        last = [check[0], *check[0].ancestors][-1].lines.stop
        earlier = {one for one in self.statements if one.lines.start < last}
        return reachable(earlier.intersection(check), lambda one: self._sources[one] & earlier)

    def unaffected(self, kept: Collection[Statement]) -> set[Statement]:
        """Return the kept statements whose values do not depend on any that were dropped."""
        return self._survivors(kept, lambda one, alive: self._earlier_sources[one] <= alive)

    def excerpt(self, kept: Collection[Statement], bypassed: Collection[Statement] = ()) -> Excerpt:
        """Return the kept statements, less comments, blank lines and reads of unbound names.

        The uses of a binding that is `bypassed` get its first operand instead.
        """
        renamed: dict[Variable, Variable] = {}
        for statement in self.statements:
            if statement in bypassed and (bypass := self.bypass(statement)):
                renamed[bypass[0]] = renamed.get(bypass[1], bypass[1])
        alive = self._survivors(kept, lambda one, alive: self._can_stay(one, alive, renamed))
        lines = dict(enumerate(self.lines, 1))
        for statement in alive:
            self._rename(statement, renamed, lines)
        numbers = set(self._code_lines)
        for statement in self.statements:
            if statement not in alive:
                numbers -= set(statement.lines)
        for block in (block for statement in alive for block in statement.blocks):
            first = self.lines[block[0].lines.start - 1]
            if alive.isdisjoint(block) and not first.lstrip().startswith("elif"):
                numbers.add(block[0].lines.start)
                lines[block[0].lines.start] = f"{first[: len(first) - len(first.lstrip())]}pass"
        origins = tuple(sorted(numbers))
        text = "".join(f"{lines[number]}\n" for number in origins)
        return Excerpt(text, origins, frozenset(alive), frozenset(bypassed))

    def bypass(self, statement: Statement) -> tuple[Variable, Variable] | None:
        """Return `y` and `x` if the statement is `y = f(x, ...)` and nothing else binds `y`."""
        node, bound = statement.node, list(_bound_by(statement))
        is_binding = isinstance(node, ast.Assign | ast.AnnAssign) and len(bound) == 1
        if not (is_binding and len(self._binders[bound[0]]) == 1):
            return None
        operands = (v for v in self._reads[statement] if self._holds_data(v) and v != bound[0])
        return next(((bound[0], operand) for operand in operands), None)

    @cached_property
    def _sources(self) -> dict[Statement, set[Statement]]:
        """Map each statement to those that may give it its values or decide whether it runs."""
        changers: dict[Variable, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for variable in reachable(self._may_change(statement), self._aliased):
                changers[variable].append(statement)
        sources = {one: {*one.ancestors, *self._essentials(one)} for one in self.statements}
        for statement, found in sources.items():
            parameters = [v for v in _bound_by(statement) if v[0] is statement]
            for variable in [*self._reads[statement], *parameters]:
                for source in [*self._binders[variable], *changers[variable]]:
                    found.update([source, *self._callers(source, variable)])
        return sources

    @cached_property
    def _earlier_sources(self) -> dict[Statement, set[Statement]]:
        """Map each statement to the statements that it depends on and that can run before it."""
        ends = {one: [one, *one.ancestors][-1].lines.stop for one in self.statements}
        return {
            one: {s for s in sources if one.functions or s.lines.start < ends[one]}
            for one, sources in self._sources.items()
        }

    def _aliased(self, variable: Variable) -> Iterator[Variable]:
        """Yield what a variable may alias: after `row = table[0]`, `row` aliases `table`."""
        for binder in self._binders[variable]:
            if isinstance(binder.node, ast.Assign | ast.AnnAssign | ast.For):
                calls = (one.func for one in binder.own if isinstance(one, ast.Call))
                if all(ast.unparse(func).rpartition(".")[2] in _VIEWS for func in calls):
                    yield from filter(self._holds_data, self._reads[binder])

    def _add_block(self, nodes: Sequence[ast.stmt], parent: Statement | None) -> list[Statement]:
        block: list[Statement] = []
        for node in nodes:
            first = min(one.lineno for one in [node, *getattr(node, "decorator_list", ())])
            lines = range(first, (node.end_lineno or first) + 1)
            if block and first in block[-1].lines:
                block[-1].lines = range(block[-1].lines.start, lines.stop)
                block[-1].own += ast.walk(node)
                continue
            bodies = [body for body in _bodies(node) if self._starts_a_line(body[0])]
            inner = {id(one) for body in bodies for child in body for one in ast.walk(child)}
            own = [one for one in ast.walk(node) if id(one) not in inner]
            block.append(statement := Statement(node, lines, parent, own))
            self.statements.append(statement)
            statement.blocks = [self._add_block(body, statement) for body in bodies]
        return block

    def _starts_a_line(self, node: ast.stmt) -> bool:
        return not self.lines[node.lineno - 1].encode()[: node.col_offset].strip()

    def _variables(self, statement: Statement, nodes: Iterable[ast.AST]) -> list[Variable]:
        """Return the script's own variables that the nodes read, in the order of the text."""
        names = sorted(_loads(nodes), key=lambda name: (name.lineno, name.col_offset))
        return list(dict.fromkeys(filter(None, (self._resolve(statement, n.id) for n in names))))

    def _resolve(self, statement: Statement, name: str) -> Variable | None:
        variables = [(scope, name) for scope in [*statement.functions, None]]
        return next((variable for variable in variables if self._binders.get(variable)), None)

    def _holds_data(self, variable: Variable) -> bool:
        binders = self._binders[variable]
        return any(b is variable[0] or not isinstance(b.node, _DECLARATIONS) for b in binders)

    def _may_change(self, statement: Statement) -> list[Variable]:
        """Return the variables that a statement may change in place.

        `x[0] = 1`, `x.run()` and `f(x)` may change `x`. `y = module.f(x)` and `print(x)` do not.
        """
        stores = (one for one in statement.own if _is_store_into(one))
        changed = self._variables(statement, (one for store in stores for one in ast.walk(store)))
        if isinstance(statement.node, ast.AugAssign):
            changed += _bound_by(statement)
        for call in (one for one in statement.own if isinstance(one, ast.Call)):
            callee = ast.unparse(call.func).rpartition(".")[2]
            if callee.startswith(("print", "assert")) or isinstance(statement.node, ast.Assert):
                break
            homes = self._variables(statement, ast.walk(call.func))[:1]
            is_own = homes and not isinstance(self._binders[homes[0]][0].node, _IMPORTS)
            if is_own or isinstance(statement.node, ast.Expr):
                changed += filter(self._holds_data, self._variables(statement, ast.walk(call)))
        return changed

    def _essentials(self, statement: Statement) -> list[Statement]:
        """Return what a statement cannot lose: a class's members, or a block's jumps and yields."""
        if isinstance(statement.node, ast.ClassDef):
            return statement.blocks[0] if statement.blocks else []
        inside = (one for one in self.statements if statement in one.ancestors)
        return [
            one
            for one in inside
            if any(isinstance(node, (*_JUMPS, ast.Yield, ast.YieldFrom)) for node in one.own)
        ]

    def _callers(self, source: Statement, variable: Variable) -> list[Statement]:
        """Return the callers of the function in which `source` sets an outer scope's variable."""
        if not source.functions or source.functions[0] is variable[0]:
            return []
        names = set(_bound_by(source.functions[0]))
        return [one for one in self.statements if names.intersection(self._reads[one])]

    def _survivors(
        self, kept: Collection[Statement], can_stay: Callable[[Statement, set[Statement]], bool]
    ) -> set[Statement]:
        """Drop each statement that needs a dropped one, until none is left to drop."""
        alive, size = set(kept), -1
        while len(alive) != size:
            size = len(alive)
            for statement in self.statements:
                if statement in alive and not can_stay(statement, alive):
                    alive.remove(statement)
        return alive

    def _can_stay(
        self, statement: Statement, alive: set[Statement], renamed: dict[Variable, Variable]
    ) -> bool:
        reads = (renamed.get(variable, variable) for variable in self._reads[statement])
        has_names = all(not alive.isdisjoint(self._binders[variable]) for variable in reads)
        return has_names and (statement.parent is None or statement.parent in alive)

    def _rename(
        self, statement: Statement, renamed: dict[Variable, Variable], lines: dict[int, str]
    ) -> None:
        for name in sorted(_loads(statement.own), key=lambda name: -name.col_offset):
            if (variable := self._resolve(statement, name.id)) and variable in renamed:
                line, new = lines[name.lineno].encode(), renamed[variable][1].encode()
                changed = line[: name.col_offset] + new + line[name.end_col_offset :]
                lines[name.lineno] = changed.decode(errors="replace")


def _bodies(node: ast.stmt) -> list[list[ast.stmt]]:
    clauses = [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    later = (getattr(node, name, []) for name in ("orelse", "finalbody"))
    bodies = [getattr(node, "body", []), *(clause.body for clause in clauses), *later]
    return [body for body in bodies if body]


def _loads(nodes: Iterable[ast.AST]) -> Iterator[ast.Name]:
    return (one for one in nodes if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Load))


def _is_store_into(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)


def _home_of(name: str, functions: Sequence[Statement]) -> Statement | None:
    """Return the function that owns a name assigned within these, or None for a global."""
    for function in functions:
        declared = function.declarations.get(name)
        if declared is not ast.Nonlocal:
            return None if declared is ast.Global else function
    return None


def _bound_by(statement: Statement) -> Iterator[Variable]:
    scope = next(iter(statement.functions), None)
    loops = (node for node in statement.own if isinstance(node, ast.comprehension))
    private = {id(name) for loop in loops for name in ast.walk(loop.target)}
    for node in statement.own:
        match node:
            case ast.Name(name, ast.Store()) if id(node) not in private:
                yield _home_of(name, statement.functions), name
            case ast.alias(name, other):
                yield scope, other or name.partition(".")[0]
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield scope, name
            case ast.arg(name) if isinstance(statement.node, _FUNCTIONS):
                yield statement, name
