"""Ports one source to one build."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import libcst as cst

from tvmbisect.porting import targets
from tvmbisect.porting.changes import Changes, Step, is_under
from tvmbisect.porting.detection import BuildApi, Spelling
from tvmbisect.porting.edits import Edit, apply
from tvmbisect.porting.imports import Imports, NameTaken
from tvmbisect.porting.patterns import Captures, match
from tvmbisect.porting.source import (
    LINE_END,
    Binding,
    Import,
    Reference,
    Source,
    Span,
    Unreadable,
    imported_by,
    module_of,
    parse,
)
from tvmbisect.spec.api_changes import PLACEHOLDER, ApiChange, Kind
from tvmbisect.spec.scripts import parse_quietly

_SLOT = re.compile(r"(, \*\$\w+|\*\$\w+(?:, )?|\$\w+|\bpytest\.[\w.]+)")
_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.List, cst.Dict, cst.SimpleString)
_STORES = (cst.AssignTarget, cst.Del)
_READS_TEXT = (
    cst.Attribute,
    cst.BinaryOperation,
    cst.Comparison,
    cst.ComparisonTarget,
    cst.FormattedStringExpression,
    cst.Subscript,
)


@dataclass(frozen=True, order=True)
class Note:
    line: int
    text: str


@dataclass(frozen=True)
class PortedSource:
    text: str
    ports: list[Note]
    """Each change that was applied, at each line where it was."""
    unported: list[Note]
    """The uses that the build does not accept, or takes in another sense, and that were left."""


def names_in(source: Source, changes: Changes) -> set[str]:
    """Return the names of TVM's that a source imports or uses."""
    statements = source.nodes(Import)
    imported = {name for one in statements for _, name in imported_by(one)}
    used = {reference.name for reference in source.references.values()}
    return set(filter(changes.is_tvms, {*imported, *used, *map(module_of, statements)}))


def port_source(source: Source, api: BuildApi) -> PortedSource:
    """Port a source. `api` must come from questions that covered the source's names."""
    return _Rewriter(source, api).run()


class _Rewriter:
    def __init__(self, source: Source, api: BuildApi) -> None:
        self.source, self.api, self.changes = source, api, api.changes
        self.references = [r for r in source.references.values() if self.changes.is_tvms(r.name)]
        self.names = names_in(source, self.changes)
        self.imports = Imports(source, api, lambda name: (one := self._spell(name)) and one.name)
        self.edits: list[Edit] = []
        self.taken: list[tuple[int, Step]] = []
        self.unported: set[Note] = set()
        self.replaced: set[cst.CSTNode] = set()
        """The nodes that a rewritten piece of code no longer contains."""
        self.stuck: set[str] = set()
        """The names that are still in use, though the build lacks them."""

    def run(self) -> PortedSource:
        self._port_code()
        self._port_references()
        self._port_keywords()
        self._port_attributes()
        self._port_strings()
        self._port_targets()
        self._port_imports()
        self._list_other_meanings()
        before = self.source.text
        if (text := apply(before, self.edits)) != before:
            _check(before, text)
        ports = {Note(line, str(step)) for line, step in self.taken}
        return PortedSource(text, sorted(ports), sorted(self.unported))

    def _port_code(self) -> None:
        steps = self._needed("code")
        without_port = [
            change
            for change in self.changes.all
            if change.kind == "code"
            and not (change.new and change.same_meaning)
            and not self.api.accepts(change)[0]
        ]
        for node in self._expressions():
            if not any(self._rewrite(step, node) for step in steps):
                for change in without_port:
                    if self._match(change, change.old, node) is not None:
                        self._leave(node, _no_port(change.old, change))

    def _expressions(self) -> Iterator[cst.CSTNode]:
        for node in self.source.nodes(cst.Call | cst.Subscript | cst.Attribute | cst.Name):
            is_plain = isinstance(node, cst.Name) and node not in self.source.references
            if self.names and not (is_plain or node in self.replaced):
                yield node

    def _match(self, change: ApiChange, form: str, node: cst.CSTNode) -> Captures | None:
        if (captures := match(form, node, self.source, self.changes)) is None:
            return None
        if not self.changes.names_in(form):  # it starts with a placeholder, such as `$x.dtype`
            is_tvms = self._is_made_by(node, change) if change.made_by else self._may_be_tvms(node)
            owned = self.source.own_attributes.intersection(re.findall(r"\.(\w+)", form)[:1])
            if not is_tvms or owned or self._is_in_module(node):
                return None
            if isinstance(self.source.parents[node], _STORES):
                return None
        if change.in_files_with and not any(is_under(n, change.in_files_with) for n in self.names):
            return None
        function = self.source.function_of(node)
        taken = {one.name.value for one in function.params.params} if function else set()
        if not taken.issuperset(change.in_functions_taking):
            return None
        if change.in_functions_with:
            uses = (r for r in self.references if is_under(r.name, change.in_functions_with))
            if not (function and any(self.source.function_of(r.node) is function for r in uses)):
                return None
        return captures

    def _rewrite(self, step: Step, node: cst.CSTNode) -> bool:
        if (captures := self._match(step.change, step.source, node)) is None:
            return False
        kept = {one for nodes in captures.values() for one in nodes}
        gone = list(self._descendants(node, kept))
        used = next((r.binding for r in self.references if r.node in gone), None)
        if not all(map(self._spell, self.changes.names_in(step.target))):
            return False
        keywords = (one.keyword for one in kept if isinstance(one, cst.Arg))
        if any(one and re.search(rf"\b{one.value}=", step.target) for one in keywords):
            return False  # it already says what the port would add
        if "[*$" in step.target and any(isinstance(one, cst.Arg) and one.keyword for one in kept):
            return False  # a list has no place for a keyword
        if self._is_ported(step, node):
            return True
        for name, nodes in captures.items():
            if PLACEHOLDER.findall(step.target).count(name) > 1 and not all(
                map(self._repeats, nodes)
            ):
                self._leave(node, f"{step}, but ${name} cannot be written twice here.")
                return True
        try:
            pieces = list(self._fill(step.target, captures, node, used))
        except NameTaken as error:
            self._leave(node, f"{step}, but {error}")
            return True
        self.replaced.update(gone)
        self._edit(node, pieces, [step])
        return True

    def _is_ported(self, step: Step, node: cst.CSTNode) -> bool:
        """Tell whether a node is part of the step's result, as `x.dtype` is of `x.ty.dtype`."""
        if self.changes.names_in(step.source) or len(step.target) < len(step.source):
            return False
        around = node, self.source.parents[node]
        return any(match(step.target, one, self.source, self.changes) is not None for one in around)

    def _repeats(self, node: cst.CSTNode) -> bool:
        """Tell whether code can be written twice: it calls nothing, and is on one line."""
        span = self._span_of(node)
        return not re.search(r"[\r\n]|[\w\])]\(", self.source.text[span.start : span.end])

    def _descendants(self, node: cst.CSTNode, kept: set[cst.CSTNode]) -> Iterator[cst.CSTNode]:
        if node not in kept:
            yield node
            for child in node.children:
                yield from self._descendants(child, kept)

    def _fill(
        self, form: str, captures: Captures, at: cst.CSTNode, used: Binding | None
    ) -> Iterator[str | Span]:
        for piece, is_name in self.changes.split(form.removeprefix("@")):
            if is_name:
                spelling = self._spell(piece)
                yield self.imports.write(spelling.name if spelling else piece, at, used)
                continue
            words = _SLOT.split(piece)
            for word, following in zip(words, [*words[1:], ""], strict=True):
                if not _SLOT.fullmatch(word):
                    yield word
                elif word == "$line":
                    yield str(self.source.line(at))
                elif word.startswith("pytest."):
                    yield self.imports.write(word, at, used)
                else:
                    nodes = captures[word.strip(", *$")]
                    for number, node in enumerate(nodes):
                        yield ", " if number or word.startswith(",") else ""
                        span = self._span_of(node)
                        is_loose = following[:1] in tuple(".[(") and not _is_atom(node)
                        yield from ["(", span, ")"] if is_loose else [span]
                    yield ", " if nodes and word.endswith(", ") else ""

    def _span_of(self, node: cst.CSTNode) -> Span:
        if isinstance(node, cst.Arg):  # without its comma
            return Span(self.source.span(node).start, self._span_of(node.value).end)
        return self.source.span(node, parentheses=True)

    def _port_references(self) -> None:
        for reference in self.references:
            if reference.node not in self.replaced:
                try:
                    self._port_reference(reference)
                except NameTaken as error:
                    self.stuck.add(reference.name)
                    self._leave(reference.node, f"{reference.name} has moved, but {error}")

    def _port_reference(self, reference: Reference) -> None:
        node, name, binding = reference.node, reference.name, reference.binding
        if not (spelling := self._spell(name)):
            if not isinstance(self.source.parents[node], cst.AssignTarget):
                self.stuck.add(name)
                self._leave(node, self._why_missing(name))
            return
        if spelling.steps or self.imports.alters(binding):
            written = binding.variable + name.removeprefix(binding.name)
            if (code := self.imports.write(spelling.name, node, binding)) != written:
                self._edit(node, [code], spelling.steps)

    def _spell(self, name: str) -> Spelling | None:
        if not self.changes.is_tvms(name):
            return None
        for step in self._reused:
            if is_under(name, [step.source]):
                return Spelling(step.target + name.removeprefix(step.source), (step,))
        return self.api.spell(name)

    @cached_property
    def _reused(self) -> list[Step]:
        """List the renames to undo although the build has the new names, in their older sense."""
        steps = [s for s in self.changes.steps("name") if s.change.reused and self.api.needs(s)]
        # A source that has any of the old names is from before the change, and means that sense.
        dated = [s.change for s in steps if any(is_under(n, [s.target]) for n in self.names)]
        return [s for s in steps if s.direction == "backward" and s.change not in dated]

    def _why_missing(self, name: str) -> str:
        vanished = self.api.vanished(name)
        if change := self.changes.without_port(name):
            return _no_port(".".join(name.split(".")[: vanished.count(".") + 1]), change)
        similar = self.api.similar.get(vanished)
        hint = f" Similar names: {', '.join(similar)}." if similar else ""
        return f"{vanished} is not in this revision, and no known change covers it.{hint}"

    def _port_keywords(self) -> None:
        steps = self.changes.steps("keyword")
        for call in self.source.nodes(cst.Call):
            reference = self.source.references.get(call.func)
            spelling = reference and self._spell(reference.name)
            if not (spelling and (member := self.api.members.get(spelling.name))):
                continue
            # A deprecated alias hands its keywords on to its successor, which has the signature.
            aliases = self.changes.spellings(spelling.name)
            signatures = (one.parameters for one in map(self.api.members.get, aliases) if one)
            taken = next((one for one in signatures if one != ["args", "kwargs"]), [])
            given = {one.keyword.value: one.keyword for one in call.args if one.keyword}
            for step in steps:
                old, new, functions = step.source[:-1], step.target[:-1], step.change.of
                if (
                    old in given
                    and old not in taken
                    and new in taken
                    and new not in given
                    and given[old] not in self.replaced
                    and (not functions or aliases.keys() & functions)
                ):
                    self._edit(given.pop(old), [new], [step])
            for word, keyword in given.items() if member.has_fixed_keywords else ():
                if word not in member.parameters and call not in self.replaced:
                    self._leave(keyword, f"{spelling.name} takes no {word}= in this revision.")

    def _port_attributes(self) -> None:
        steps = {step.source[1:]: step for step in self._needed("attribute")}
        without_port = {
            change.old[1:]: change
            for change in self.changes.all
            if change.kind == "attribute"
            and not (change.new and change.same_meaning)
            and not self.api.accepts(change)[0]
        }
        for node in self.source.nodes(cst.Attribute):
            word = node.attr.value
            if word not in steps.keys() | without_port.keys() or node in self.replaced:
                continue
            if self._is_in_module(node) or not self._may_be_tvms(node):
                continue
            if word in without_port:
                self._leave(node.attr, _no_port(f".{word}", without_port[word]))
                continue
            step, is_own = steps[word], word in self.source.own_attributes
            is_unique = ("old" if step.direction == "forward" else "new") in step.change.unique
            if self._is_made_by(node, step.change) or (is_unique and not is_own):
                self._edit(node.attr, [step.target[1:]], [step])
            elif self.names and not (step.change.made_by or (is_own and not is_unique)):
                self._leave(node.attr, f"{step}, but this may not be one of TVM's objects.")

    def _is_made_by(self, node: cst.CSTNode, change: ApiChange) -> bool:
        makers = change.made_by or self.changes.packages
        spellings = (self.changes.spellings(one or "") for one in self.source.origins(node))
        return all(any(is_under(one, makers) for one in listed) for listed in spellings)

    def _is_in_module(self, node: cst.CSTNode) -> bool:
        """Tell whether an attribute is part of a dotted name, as in `relax.struct_info`."""
        while node not in self.source.references:
            if not isinstance(node := self.source.parents[node], cst.Attribute):
                return False
        return True

    def _may_be_tvms(self, node: cst.CSTNode) -> bool:
        return all(one is None or self.changes.is_tvms(one) for one in self.source.origins(node))

    def _port_strings(self) -> None:
        needed = self._needed("string")
        steps = [step for step in needed if step.direction == "forward"]
        steps += [step for step in reversed(needed) if step.direction == "backward"]
        for node in self.source.nodes(cst.SimpleString) if self.names else ():
            text, taken = node.raw_value, []
            for step in steps if re.fullmatch(r"[\w.]+", text) else ():
                if fnmatchcase(text, old := step.source.strip('"')):
                    text = step.target.strip('"*') + text.removeprefix(old.rstrip("*"))
                    taken.append(step)
            if taken and node not in self.replaced and self._is_key_or_argument(node):
                self._edit(node, [f"{node.prefix}{node.quote}{text}{node.quote}"], taken)

    def _is_key_or_argument(self, node: cst.CSTNode) -> bool:
        parent = self.source.parents[node]
        if isinstance(parent, cst.DictElement) and parent.key is node:
            return not self._goes_elsewhere(self.source.parents[parent])
        if isinstance(parent, cst.Index):
            return self._may_be_tvms(self.source.parents[self.source.parents[parent]])
        while isinstance(parent, cst.Element | cst.List | cst.Tuple):
            parent = self.source.parents[parent]
        origins = self.source.origins(self.source.parents[parent])
        return isinstance(parent, cst.Arg) and all(o and self.changes.is_tvms(o) for o in origins)

    def _goes_elsewhere(self, node: cst.CSTNode) -> bool:
        """Tell whether a literal is passed to a function that is known not to be TVM's."""
        parent = self.source.parents[node]
        return isinstance(parent, cst.Arg) and not self._may_be_tvms(self.source.parents[parent])

    def _port_targets(self) -> None:
        for step in self._needed("target") if self.names else ():
            is_forward = step.direction == "forward"
            convert = targets.as_dict if is_forward else targets.as_string
            for node in self.source.nodes(cst.BaseString if is_forward else cst.Dict):
                if isinstance(self.source.parents[node], cst.ConcatenatedString):
                    continue
                value = _literal(node)
                if not (code := convert(value, step.change.target_kinds)):
                    continue
                if self._is_used_as_target(node) and not isinstance(node, cst.FormattedString):
                    self._edit(node, [code], [step])
                elif not self._goes_elsewhere(node):
                    self._leave(node, f"{step}, and this one must be rewritten by hand.")

    def _is_used_as_target(self, node: cst.CSTNode) -> bool:
        """Tell whether a value, or each use of its variable, is only handed on, to TVM perhaps."""
        source = self.source
        parent = source.parents[node]
        if isinstance(parent, cst.Assign) and isinstance(
            name := parent.targets[0].target, cst.Name
        ):
            uses = (one for one in source.variables if one.value == name.value)
            return not any(
                isinstance(source.parents[one], _READS_TEXT)
                for one in uses
                if name in source.assignments(name.value, one)
            )
        return isinstance(parent, cst.Arg | cst.Param) and not self._goes_elsewhere(node)

    def _port_imports(self) -> None:
        used = {reference.name for reference in self.references}
        for statement in self.imports.statements:
            names, dropped = [name for _, name in imported_by(statement)], set()
            for name in filter(self.changes.is_tvms, names or [module_of(statement)]):
                if spelling := self._spell(name):
                    self.taken += [(self.source.line(statement), one) for one in spelling.steps]
                elif _any_under(used, name) and not _any_under(self.stuck, name):
                    dropped.add(name)  # each use has been ported to something else
                else:
                    self._leave(statement, self._why_missing(name))
            self.edits += self.imports.edits(statement, dropped)

    def _list_other_meanings(self) -> None:
        """List the names that meant something else when the source was written.

        The source is older than a change if it needed an earlier one, and newer if it needed a
        later one undone.
        """
        order = {id(change): number for number, change in enumerate(self.changes.all)}
        for change in self.changes.all:
            if change.kind != "name" or not change.keeps_its_name:
                continue
            direction = "forward" if self.api.accepts(change)[1] else "backward"
            if any(
                step.direction == direction
                and (order[id(step.change)] < order[id(change)]) == (direction == "forward")
                for _, step in self.taken
            ):
                for reference in self.references:
                    if change.old in self.changes.spellings(reference.name):
                        self._leave(reference.node, _no_port(reference.name, change))

    def _needed(self, kind: Kind) -> list[Step]:
        return list(filter(self.api.needs, self.changes.steps(kind)))

    def _edit(self, node: cst.CSTNode, pieces: Sequence[str | Span], steps: Sequence[Step]) -> None:
        self.edits.append(Edit(self.source.span(node), pieces))
        self.taken += [(self.source.line(node), step) for step in steps]

    def _leave(self, node: cst.CSTNode, text: str) -> None:
        self.unported.add(Note(self.source.line(node), text))


def _no_port(form: str, change: ApiChange) -> str:
    return f"There is no port for {form}. {change.why}"


def _is_atom(node: cst.CSTNode) -> bool:
    return isinstance(node, _ATOMS) or bool(getattr(node, "lpar", None))


def _any_under(names: set[str], parent: str) -> bool:
    return any(is_under(name, [parent]) for name in names)


def _literal(node: cst.CSTNode) -> object:
    """Return a literal's value. In an f-string, each expression counts as one letter."""
    if isinstance(node, cst.FormattedString):
        return "".join(
            p.value if isinstance(p, cst.FormattedStringText) else "x" for p in node.parts
        )
    try:
        [statement] = parse_quietly(f"({cst.Module([]).code_for_node(node)})").body
        return ast.literal_eval(statement.value)  # type: ignore[attr-defined]
    except (ValueError, SyntaxError, TypeError):
        return None


def _check(before: str, after: str) -> None:
    """Refuse a result that is broken, or whose lines have other numbers."""
    try:
        parse(after)
    except Unreadable as error:
        raise Unreadable(error.line, "the port of this line would not parse") from error
    if len(LINE_END.findall(before)) != len(LINE_END.findall(after)):
        raise Unreadable(1, "the port would change its line numbers")
