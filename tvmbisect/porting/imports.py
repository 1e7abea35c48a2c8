"""Ports a source's imports, and writes dotted names with the variables that they then bind."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import libcst as cst

from tvmbisect.porting.changes import is_under, prefixes
from tvmbisect.porting.detection import BuildApi
from tvmbisect.porting.edits import Edit
from tvmbisect.porting.source import (
    Binding,
    Import,
    Source,
    Span,
    imported_by,
    module_of,
)

_LINE = re.compile(r"(?=[^\r\n])([^#\r\n]*)(#[^\r\n]*)?")


class NameTaken(Exception):
    """A package would have to be imported under a name that the source uses for something else."""


@dataclass(frozen=True)
class _Part:
    """One of the names that an import statement imports."""

    module: str
    """The module after `from`, if the statement has one."""
    text: str

    def __str__(self) -> str:
        return f"from {self.module} import {self.text}" if self.module else f"import {self.text}"


class Imports:
    """Variables keep their names, as in `import tirx as tir`, since other files may use them."""

    def __init__(self, source: Source, api: BuildApi, spell: Callable[[str], str | None]) -> None:
        self._source, self._api, self._spell = source, api, spell
        self.statements: list[Import] = source.nodes(Import)
        self._imported = [pair for one in self.statements for pair in imported_by(one)]
        self._added: dict[Import, set[str]] = defaultdict(set)

    def alters(self, binding: Binding) -> bool:
        """Tell whether a variable is gone, or stands for something else, after the port."""
        return (binding.variable, binding.name) not in self._ported(binding)

    def write(self, name: str, at: cst.CSTNode, used: Binding | None) -> str:
        """Return the code for one of the build's names, and import what that code needs."""
        visible = [
            binding
            for binding in dict.fromkeys(one for one, _ in self._imported)
            if self._source.binding(binding.variable, at) == binding
            and self._is_in_force(binding.statement, at, used)
        ]
        own = [used] if used else []
        options = [(b, *ported) for b in [*own, *visible] for ported in self._ported(b)]
        fitting = [option for option in options if is_under(name, [option[2]])]
        if fitting:
            # The variable that the code had is kept. Failing that, the closest is taken.
            binding, variable, start = max(
                fitting, key=lambda one: (one[0] == used and not one[0].is_package, len(one[2]))
            )
            statement, wanted = binding.statement, []
        else:
            statement = self._statement_for(at, used, visible)
            variable = start = name.partition(".")[0]
            wanted = [start]
        loaded = [self._spell(one) or one for _, one in self._imported]
        for module in self._api.modules_to_import(name)[:1]:
            if not any(is_under(one, [module]) for one in loaded):
                wanted = [module]
        # A guarded use is left as it is, and so needs no import.
        for module in () if self._source.is_guarded(at) else wanted:
            self._check_free(module.partition(".")[0], at)
            self._added[statement].add(module)
        return variable + name.removeprefix(start)

    def edits(self, statement: Import, dropped: set[str]) -> Iterator[Edit]:
        """Yield the edits to one statement. The names in `dropped` are no longer imported."""
        source, module = self._source, module_of(statement)
        whole, added = source.span(statement), self._added[statement]
        extra = [f"import {one}" for one in sorted(added) if not _is_implied(one, added)]
        if isinstance(statement.names, cst.ImportStar):
            ported = self._spell(module) or module
            if statement.module and ported != module and not source.is_guarded(statement):
                yield Edit(source.span(statement.module), [self._importable(ported)])
            return
        pairs = list(imported_by(statement))
        before = [self._part(binding, name, name) for binding, name in pairs]
        after = [
            None if name in dropped else self._part(binding, name, self._spell(name) or name)
            for binding, name in pairs
        ]
        parts = list(filter(None, after))
        is_same = all(name == (self._spell(name) or name) for _, name in pairs) and all(after)
        if is_same or source.is_guarded(statement):
            pass
        elif (
            isinstance(statement, cst.ImportFrom)
            and statement.lpar
            and any(p.module for p in parts)
        ):
            modules = [part.module for part in parts if part.module]
            home = module if module in modules else modules[0]
            yield Edit(source.span(statement.module or statement), [home])
            for alias, old, new in zip(statement.names, before, after, strict=True):
                if not new or new.module != home:
                    yield from self._removal(alias)
                elif new.text != old.text:
                    yield Edit(self._span_of(alias), [new.text])
            extra = [*_joined([part for part in parts if part.module != home]), *extra]
        else:
            yield from self._rewritten(whole, "; ".join([*_joined(parts), *extra]) or "pass")
            return
        if extra:
            yield Edit(Span(whole.end, whole.end), ["".join(f"; {one}" for one in extra)])

    def _ported(self, binding: Binding) -> list[tuple[str, str]]:
        """List the variables that a binding turns into, each with what it stands for."""
        if not self._api.changes.is_tvms(binding.name):
            return [(binding.variable, binding.name)]
        if not binding.is_package:
            return [(binding.variable, name)] if (name := self._spell(binding.name)) else []
        # After the split `import tvm.ir` becomes `import tvm_tirx.ir`, though `tvm` still exists.
        modules = filter(None, (self._spell(name) for b, name in self._imported if b == binding))
        return [(package := name.partition(".")[0], package) for name in modules]

    def _is_in_force(self, statement: Import, at: cst.CSTNode, used: Binding | None) -> bool:
        """Tell whether an import has surely run by the time that a node does."""
        source = self._source
        if used and statement is used.statement:
            return True
        block = source.parents[source.parents[statement]]
        is_earlier = source.span(statement).start < source.span(at).start
        while at is not block and at in source.parents:
            at = source.parents[at]
        return is_earlier and at is block

    def _statement_for(
        self, at: cst.CSTNode, used: Binding | None, visible: list[Binding]
    ) -> Import:
        for binding in [*([used] if used else []), *visible]:
            if self._api.changes.is_tvms(binding.name):
                return binding.statement
        raise NameTaken("there is no import of TVM to add to")

    def _check_free(self, package: str, at: cst.CSTNode) -> None:
        binding = self._source.binding(package, at)
        if self._source.assignments(package, at) and not (binding and binding.name == package):
            raise NameTaken(f"the file has its own {package}")

    def _part(self, binding: Binding, old: str, new: str) -> _Part:
        if binding.is_package:
            return _Part("", self._importable(new) if new != old else old)
        parent, _, member = new.rpartition(".")
        if isinstance(binding.statement, cst.Import) or not parent:
            parent, member = "", self._importable(new)
        elif parent != old.rpartition(".")[0]:
            parent = self._importable(parent)
        suffix = "" if member == binding.variable else f" as {binding.variable}"
        return _Part(parent, member + suffix)

    def _importable(self, name: str) -> str:
        """Return the name to import a module by. `tvm.nd`, for one, is only an attribute."""
        member = self._api.members.get(name)
        return (member and member.module) or name

    def _rewritten(self, statement: Span, text: str) -> Iterator[Edit]:
        """Put text on a statement's first line, and leave only the comments on its lines."""
        for line in _LINE.finditer(self._source.text, statement.start, statement.end):
            yield Edit(Span(*line.span(1)), [text + "  " * bool(text and line[2])])
            text = ""

    def _span_of(self, alias: cst.ImportAlias) -> Span:
        last = alias.asname.name if alias.asname else alias.name
        return Span(self._source.span(alias.name).start, self._source.span(last).end)

    def _removal(self, alias: cst.ImportAlias) -> Iterator[Edit]:
        yield Edit(self._span_of(alias), [""])
        if isinstance(alias.comma, cst.Comma):
            yield Edit(self._source.span(alias.comma), [""])


def _joined(parts: list[_Part]) -> list[str]:
    texts = defaultdict(list)
    for part in parts:
        texts[part.module].append(part.text)
    return [str(_Part(module, ", ".join(listed))) for module, listed in texts.items()]


def _is_implied(module: str, others: set[str]) -> bool:
    return any(module in prefixes(other)[1:] for other in others)
