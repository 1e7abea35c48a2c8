"""Holds a port while it is made, with what its stages ask about the source and the build."""

from collections.abc import Sequence
from dataclasses import dataclass

import libcst as cst

from tvmbisect.porting.changes import Changes, Step, is_under, readable
from tvmbisect.porting.detection import BuildApi, Spelling
from tvmbisect.porting.edits import Edit
from tvmbisect.porting.imports import Imports
from tvmbisect.porting.source import Import, Source, Span, imported_by, module_of
from tvmbisect.spec.api_changes import ApiChange, Kind


@dataclass(frozen=True, order=True)
class Note:
    line: int
    text: str


def names_in(source: Source, changes: Changes) -> set[str]:
    """Return the names of TVM's that a source imports or uses."""
    statements = source.nodes(Import)
    imported = {name for one in statements for _, name in imported_by(one)}
    used = {reference.name for reference in source.references.values()}
    return set(filter(changes.is_tvms, {*imported, *used, *map(module_of, statements)}))


class Draft:
    def __init__(self, source: Source, api: BuildApi, undone: Sequence[Step] = ()) -> None:
        self.source, self.api, self.changes = source, api, api.changes
        self.reuses = [
            step
            for step in self.changes.steps("name")
            if step.change.reused and step.direction == "backward" and api.needs(step)
        ]
        """The renames whose new name means something else in the build."""
        self.undone = undone
        """Those of them that are ported. The others' names stay as they are."""
        self.references = [r for r in source.references.values() if self.changes.is_tvms(r.name)]
        self.names = names_in(source, self.changes)
        self.imports = Imports(
            source, api, lambda name: one.name if (one := self.spell(name)) else None
        )
        self.edits: list[Edit] = []
        self.taken: list[tuple[int, Step]] = []
        self.unported: set[Note] = set()
        self.replaced: set[cst.CSTNode] = set()
        """The nodes that a rewritten piece of code no longer contains."""
        self.stuck: set[str] = set()
        """The names that are still in use, though the build lacks them."""

    def spell(self, name: str) -> Spelling | None:
        if not self.changes.is_tvms(name):
            return None
        for step in self.reuses:
            if is_under(name, [step.source]):
                if step not in self.undone:
                    return Spelling(name)
                return Spelling(step.target + name.removeprefix(step.source), (step,))
        return self.api.spell(name)

    def why_missing(self, name: str) -> str:
        vanished = self.api.vanished(name)
        if change := self.changes.without_port(name):
            return no_port(".".join(name.split(".")[: vanished.count(".") + 1]), change)
        similar = self.api.similar.get(vanished)
        hint = f" Similar names: {', '.join(similar)}." if similar else ""
        return f"{vanished} is not in this revision, and no known change covers it.{hint}"

    def needed(self, kind: Kind) -> list[Step]:
        return list(filter(self.api.needs, self.changes.steps(kind)))

    def edit(self, node: cst.CSTNode, pieces: Sequence[str | Span], steps: Sequence[Step]) -> None:
        if self.record(node, steps):
            self.edits.append(Edit(self.source.span(node), pieces))

    def record(self, node: cst.CSTNode, steps: Sequence[Step]) -> bool:
        """Note the steps as taken at a node, or as left to do if it must stay. Tell which."""
        if is_free := not self.source.is_guarded(node):
            self.taken += [(self.source.line(node), step) for step in steps]
        for step in () if is_free else steps:
            self.leave(
                node, f"{step}, but this code catches the error, perhaps to tell versions apart."
            )
        return is_free

    def leave(self, node: cst.CSTNode, text: str) -> None:
        self.unported.add(Note(self.source.line(node), text))

    def is_made_by(self, node: cst.CSTNode, change: ApiChange) -> bool:
        makers = change.made_by or self.changes.packages
        spellings = (self.changes.spellings(one or "") for one in self.source.origins(node))
        return all(any(is_under(one, makers) for one in listed) for listed in spellings)

    def is_in_module(self, node: cst.CSTNode) -> bool:
        """Tell whether an attribute is part of a dotted name, as in `relax.struct_info`."""
        while node not in self.source.references:
            if not isinstance(node := self.source.parents[node], cst.Attribute):
                return False
        return True

    def may_be_tvms(self, node: cst.CSTNode) -> bool:
        return all(one is None or self.changes.is_tvms(one) for one in self.source.origins(node))


def no_port(form: str, change: ApiChange) -> str:
    return f"There is no port for {readable(form)}. {change.why}"
