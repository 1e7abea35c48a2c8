"""Parses a source with LibCST, and finds out what its names stand for."""

import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import zip_longest
from typing import Any

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import Assignment, MetadataWrapper, PositionProvider, ScopeProvider

LINE_END = re.compile(r"\r\n?|\n")
_NO_CODE = re.compile(r"whitespace|^(lpar|rpar|comma|dot|equal|semicolon|header|footer)$|lines")
_NO_REFERENCE = {"attr", "keyword", "name"}  # fields whose `Name` declares or labels something
_LACKS = {"AttributeError", "ImportError", "ModuleNotFoundError"}  # what a missing name raises
_SCRIPT = re.compile(r"tvm\w*\.script\.")  # its decorators return IR in place of the definition
_MOST_HOPS = 8  # from one variable to the next
_CLAUSE_OR_BLOCK = cst.ExceptHandler | cst.ExceptStarHandler | cst.WithItem | cst.BaseSuite

Import = cst.Import | cst.ImportFrom


class Unreadable(Exception):
    """A source cannot be decoded or parsed."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(line, reason)
        self.line, self.reason = line, reason


@dataclass(frozen=True)
class Span:
    start: int
    end: int


@dataclass(frozen=True)
class Binding:
    """A variable that stands for a dotted name, through an import or a plain assignment."""

    variable: str
    name: str
    statement: Import
    """The import that the name comes from."""
    is_package: bool = False
    """True for the `tvm` of `import tvm.testing`, which changes when the package is renamed."""


@dataclass(frozen=True)
class Reference:
    """A whole dotted expression, such as `T.axis.spatial`, that starts with an imported name."""

    node: cst.BaseExpression
    name: str
    binding: Binding


class Source:
    def __init__(self, content: bytes) -> None:
        self.content = content
        try:
            # The declaration is in the first two lines, which may also end in a lone CR.
            start = io.BytesIO(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
            self.encoding = tokenize.detect_encoding(start.readline)[0]
            self.text = content.decode(self.encoding)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise Unreadable(line, f"it is not valid {error.encoding.upper()}") from error
        except (SyntaxError, LookupError) as error:
            raise Unreadable(1, "it is not UTF-8, and declares no other known encoding") from error
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self.variables: list[cst.Name] = []
        self._line_starts = [0, *(end.end() for end in LINE_END.finditer(self.text))]
        try:
            module = parse(self.text)
            self._wrapper = MetadataWrapper(module, unsafe_skip_copy=True)
            self._walk(module)
            self._scopes = self._wrapper.resolve(ScopeProvider)
            self.references: dict[cst.CSTNode, Reference] = {
                one.node: one for one in self._find_references()
            }
        except RecursionError as error:
            raise Unreadable(1, "it is nested too deeply") from error

    def nodes(self, kind: Any) -> list[Any]:
        """List the nodes of a type, in the order of the text."""
        return [node for node in self.parents if isinstance(node, kind)]

    def span(self, node: cst.CSTNode, *, parentheses: bool = False) -> Span:
        opening, closing = getattr(node, "lpar", None), getattr(node, "rpar", None)
        if parentheses and isinstance(opening, Sequence) and opening and closing:
            return Span(self.span(opening[0]).start, self.span(closing[-1]).end)
        place = self._positions[node]
        if unsure := self._misprinted & {place.start.line, place.end.line}:
            raise Unreadable(min(unsure), "the spacing of this line keeps it from being edited")
        start, end = (self._line_starts[at.line - 1] + at.column for at in (place.start, place.end))
        return Span(start, end)

    def line(self, node: cst.CSTNode) -> int:
        return int(self._positions[node].start.line)

    def function_of(self, node: cst.CSTNode) -> cst.FunctionDef | None:
        """Return the innermost function that a node is part of, counting its decorators."""
        while not isinstance(node, cst.FunctionDef | cst.Module):
            node = self.parents[node]
        return node if isinstance(node, cst.FunctionDef) else None

    def around(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """Yield the nodes that a node is part of, innermost first."""
        while node in self.parents:
            yield (node := self.parents[node])

    def is_guarded(self, node: cst.CSTNode) -> bool:
        """Tell whether a node is in a statement that expects a name to be missing.

        A port there would send the code down the branch that is meant for another version.
        """
        return bool(self._guards) and not self._guards.isdisjoint(self.around(node))

    def guarded_lines(self) -> set[int]:
        places = (self._positions[one] for one in self._guards)
        return {line for one in places for line in range(one.start.line, one.end.line + 1)}

    def is_in_f_string(self, node: cst.CSTNode) -> bool:
        return any(isinstance(one, cst.FormattedString) for one in self.around(node))

    def uses(self, target: cst.Name) -> list[cst.Name]:
        """List the places that may read the value that a target or a parameter gets."""
        declared = target, self.parents[target]
        return [
            one
            for one in self.variables
            if one.value == target.value
            and not self._value_of(one)
            and any(node in declared for node in self.assignments(one.value, one))
        ]

    def binding(self, variable: str, at: cst.CSTNode, hops: int = 0) -> Binding | None:
        """Return what a variable stands for at a node, if every assignment of it agrees."""
        found = [self._binding_of(one, variable, hops) for one in self.assignments(variable, at)]
        bindings = sorted(filter(None, found), key=lambda one: self._order[one.statement])
        is_agreed = len(bindings) == len(found) and len({one.name for one in bindings}) == 1
        return bindings[0] if is_agreed else None

    def assignments(self, variable: str, at: cst.CSTNode) -> list[cst.CSTNode]:
        """List the nodes that give a variable its value: imports, targets, parameters and so on."""
        while (scope := self._scopes.get(at)) is None:
            at = self.parents[at]
        found = [one.node for one in scope[variable] if isinstance(one, Assignment)]
        # A placeholder for a missing package, as in `except ImportError: tvm = None`, is no value.
        return [node for node in found if not _is_none(self._value_of(node))]

    def origins(self, node: cst.CSTNode, hops: int = 0) -> set[str | None]:
        """Return the imported names from which a value is made, following calls and variables.

        A literal's origin is the empty string, and None stands for one that cannot be told.
        """
        if node in self.references:
            return {self.references[node].name}
        if isinstance(node, cst.Call):
            return self.origins(node.func, hops)
        if isinstance(node, cst.Attribute | cst.Subscript):
            return self.origins(node.value, hops)
        if isinstance(node, cst.UnaryOperation | cst.BinaryOperation | cst.Comparison):
            found = [self.origins(one, hops) for one in _operands(node)]
            return set().union(*found) - {""} or {""}
        if isinstance(node, cst.Name) and hops < _MOST_HOPS:
            given = self.assignments(node.value, node)
            values = [self._value_of(one) or self._item_for(one) or one for one in given]
            found = [{None} if one is node else self.origins(one, hops + 1) for one in values]
            return set().union(*found) or {None}
        if isinstance(node, cst.FunctionDef | cst.ClassDef) and node.decorators:
            makers = self.origins(node.decorators[0].decorator, hops)
            return {one if one and _SCRIPT.match(one) else None for one in makers}
        return {"" if isinstance(node, cst.BaseString | cst.BaseNumber | cst.ClassDef) else None}

    @cached_property
    def own_attributes(self) -> set[str]:
        """The attributes that the source's own classes define."""
        found = set()
        for node in self.nodes(cst.FunctionDef | cst.AssignTarget | cst.AnnAssign):
            target = node.name if isinstance(node, cst.FunctionDef) else node.target
            owner = self.parents[node]
            while not isinstance(owner, cst.ClassDef | cst.FunctionDef | cst.Module):
                owner = self.parents[owner]
            if isinstance(target, cst.Name) and isinstance(owner, cst.ClassDef):
                found.add(target.value)
            elif isinstance(target, cst.Attribute) and dotted(target.value) == "self":
                found.add(target.attr.value)
        return found

    @cached_property
    def _guards(self) -> set[cst.CSTNode]:
        """The statements with `except ImportError`, `with raises(AttributeError)` and the like."""
        clauses = (
            next((one for one in self.around(name) if isinstance(one, _CLAUSE_OR_BLOCK)), None)
            for name in self.variables
            if name.value in _LACKS
        )
        named = {self.parents[one] for one in clauses if one and not isinstance(one, cst.BaseSuite)}
        # Where nothing is called, only a missing name can fail, whatever the handler catches.
        calling = {outer for call in self.nodes(cst.Call) for outer in self.around(call)}
        return named | {
            one for one in self.nodes(cst.Try) if one.handlers and one.body not in calling
        }

    @cached_property
    def _positions(self) -> Any:
        return self._wrapper.resolve(PositionProvider)

    @cached_property
    def _misprinted(self) -> set[int]:
        """The lines that LibCST prints otherwise, such as `except X :`, and so miscounts."""
        ours, its = (LINE_END.split(text) for text in (self.text, self._wrapper.module.code))
        pairs = enumerate(zip_longest(ours, its, fillvalue=""), 1)
        return {number for number, (one, other) in pairs if one.rstrip() != other.rstrip()}

    @cached_property
    def _order(self) -> dict[cst.CSTNode, int]:
        return {node: number for number, node in enumerate(self.nodes(Import))}

    def _walk(self, node: cst.CSTNode) -> None:
        for field, child in children(node):
            self.parents[child] = node
            if isinstance(child, cst.Name) and field not in _NO_REFERENCE:
                self.variables.append(child)
            elif not isinstance(child, Import):
                self._walk(child)

    def _find_references(self) -> Iterator[Reference]:
        for variable in self.variables:
            if self._value_of(variable) or not (binding := self.binding(variable.value, variable)):
                continue
            node: cst.BaseExpression = variable
            name = binding.name
            while isinstance(parent := self.parents[node], cst.Attribute):
                node, name = parent, f"{name}.{parent.attr.value}"
            yield Reference(node, name, binding)

    def _binding_of(self, node: cst.CSTNode, variable: str, hops: int) -> Binding | None:
        if isinstance(node, Import):
            return next((one for one, _ in imported_by(node) if one.variable == variable), None)
        value = self._value_of(node)
        root, dot, rest = (dotted(value) if value else "").partition(".")
        if not (value and root and hops < _MOST_HOPS):
            return None
        start = self.binding(root, value, hops + 1)
        return start and Binding(variable, start.name + dot + rest, start.statement)

    def _value_of(self, target: cst.CSTNode) -> cst.BaseExpression | None:
        parent = self.parents.get(target)
        if isinstance(parent, cst.AssignTarget):
            return cst.ensure_type(self.parents[parent], cst.Assign).value
        is_annotated = isinstance(parent, cst.AnnAssign) and parent.target is target
        return parent.value if is_annotated else None  # type: ignore[union-attr]

    def _item_for(self, target: cst.CSTNode) -> cst.BaseExpression | None:
        """Return the value that a target gets in an assignment such as `a, b = x, y`."""
        if not isinstance(element := self.parents[target], cst.Element):
            return None
        targets = self.parents[element]
        values = self._value_of(targets)
        if not (isinstance(targets, cst.Tuple) and isinstance(values, cst.Tuple)):
            return None
        if any(
            isinstance(one, cst.StarredElement) for one in (*targets.elements, *values.elements)
        ):
            return None
        pairs = zip(targets.elements, values.elements, strict=False)
        return next((value.value for one, value in pairs if one is element), None)


def parse(text: str) -> cst.Module:
    try:
        return cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise Unreadable(error.editor_line, "it does not parse as Python") from error
    except cst.CSTValidationError as error:
        raise Unreadable(1, "it does not parse as Python") from error


def children(node: cst.CSTNode) -> Iterator[tuple[str, cst.CSTNode]]:
    """Yield a node's children with their fields' names, apart from spaces and punctuation."""
    for field in code_fields(type(node)):
        value = getattr(node, field)
        for child in value if isinstance(value, tuple | list) else [value]:
            if isinstance(child, cst.CSTNode):
                yield field, child


@cache
def code_fields(kind: Any) -> list[str]:
    return [field.name for field in fields(kind) if not _NO_CODE.search(field.name)]


def dotted(node: cst.CSTNode) -> str:
    """Return the text of a plain dotted name, or an empty string for any other expression."""
    if isinstance(node, cst.Attribute):
        return (start := dotted(node.value)) and f"{start}.{node.attr.value}"
    return node.value if isinstance(node, cst.Name) else ""


def module_of(statement: Import) -> str:
    """Return the module after `from`. A relative one keeps a dot, and so is never TVM's."""
    if isinstance(statement, cst.Import):
        return ""
    name = get_full_name_for_node(statement.module) if statement.module else ""
    return "." * len(statement.relative) + (name or "")


def imported_by(statement: Import) -> Iterator[tuple[Binding, str]]:
    """Yield what each part of an import binds, with the whole name that it imports."""
    if isinstance(statement.names, cst.ImportStar):
        return
    module = module_of(statement)
    for alias in statement.names:
        name = f"{module}.{alias.evaluated_name}" if module else alias.evaluated_name
        if variable := alias.evaluated_alias or (module and alias.evaluated_name):
            yield Binding(variable, name, statement), name
        else:
            package = name.partition(".")[0]
            yield Binding(package, package, statement, is_package=True), name


def _operands(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    for _, child in children(node):
        if isinstance(child, cst.ComparisonTarget):
            yield child.comparator
        elif isinstance(child, cst.BaseExpression):
            yield child


def _is_none(node: cst.CSTNode | None) -> bool:
    return isinstance(node, cst.Name) and node.value == "None"
