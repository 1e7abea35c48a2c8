"""Ports dotted names, keywords, attributes and imports."""

import libcst as cst

from tvmbisect.porting.changes import is_under
from tvmbisect.porting.draft import Draft, no_port
from tvmbisect.porting.imports import NameTaken
from tvmbisect.porting.source import Reference, imported_by, module_of


def port_references(draft: Draft) -> None:
    for reference in draft.references:
        if reference.node not in draft.replaced:
            try:
                _port_reference(draft, reference)
            except NameTaken as error:
                draft.stuck.add(reference.name)
                draft.leave(reference.node, f"{reference.name} has moved, but {error}")


def _port_reference(draft: Draft, reference: Reference) -> None:
    node, name, binding = reference.node, reference.name, reference.binding
    if not (spelling := draft.spell(name)):
        if not isinstance(draft.source.parents[node], cst.AssignTarget):
            draft.stuck.add(name)
            draft.leave(node, draft.why_missing(name))
        return
    if spelling.steps or draft.imports.alters(binding):
        written = binding.variable + name.removeprefix(binding.name)
        if (code := draft.imports.write(spelling.name, node, binding)) != written:
            if draft.source.is_guarded(node):
                draft.stuck.add(name)
            draft.edit(node, [code], spelling.steps)


def port_keywords(draft: Draft) -> None:
    steps = draft.changes.steps("keyword")
    for call in draft.source.nodes(cst.Call):
        reference = draft.source.references.get(call.func)
        spelling = reference and draft.spell(reference.name)
        if not (spelling and (member := draft.api.members.get(spelling.name))):
            continue
        # A deprecated alias hands its keywords on to its successor, which has the signature.
        aliases = draft.changes.spellings(spelling.name)
        signatures = (one.parameters for one in map(draft.api.members.get, aliases) if one)
        taken = next((one for one in signatures if one != ["args", "kwargs"]), [])
        given = {one.keyword.value: one.keyword for one in call.args if one.keyword}
        for step in steps:
            old, new, functions = step.source[:-1], step.target[:-1], step.change.of
            if (
                old in given
                and old not in taken
                and new in taken
                and new not in given
                and given[old] not in draft.replaced
                and (not functions or aliases.keys() & functions)
            ):
                draft.edit(given.pop(old), [new], [step])
        for word, keyword in given.items() if member.has_fixed_keywords else ():
            if word not in member.parameters and call not in draft.replaced:
                draft.leave(keyword, f"{spelling.name} takes no {word}= in this revision.")


def port_attributes(draft: Draft) -> None:
    steps = {step.source[1:]: step for step in draft.needed("attribute")}
    without_port = {
        change.old[1:]: change
        for change in draft.changes.all
        if change.kind == "attribute"
        and not (change.new and change.same_meaning)
        and not draft.api.accepts(change)[0]
    }
    for node in draft.source.nodes(cst.Attribute):
        word = node.attr.value
        if word not in steps.keys() | without_port.keys() or node in draft.replaced:
            continue
        if draft.is_in_module(node) or not draft.may_be_tvms(node):
            continue
        if word in without_port:
            draft.leave(node.attr, no_port(f".{word}", without_port[word]))
            continue
        step, is_own = steps[word], word in draft.source.own_attributes
        if draft.is_made_by(node, step.change) or (step.is_unique and not is_own):
            draft.edit(node.attr, [step.target[1:]], [step])
        elif draft.names and not (step.change.made_by or (is_own and not step.is_unique)):
            draft.leave(node.attr, f"{step}, but this may not be one of TVM's objects.")


def port_imports(draft: Draft) -> None:
    used = {reference.name for reference in draft.references}
    for statement in draft.imports.statements:
        names, dropped = [name for _, name in imported_by(statement)], set()
        is_guarded = draft.source.is_guarded(statement)
        for name in filter(draft.changes.is_tvms, names or [module_of(statement)]):
            if spelling := draft.spell(name):
                draft.record(statement, spelling.steps)
            elif _any_under(used, name) and not (is_guarded or _any_under(draft.stuck, name)):
                dropped.add(name)  # each use has been ported to something else
            else:
                draft.leave(statement, draft.why_missing(name))
        draft.edits += draft.imports.edits(statement, dropped)


def _any_under(names: set[str], parent: str) -> bool:
    return any(is_under(name, [parent]) for name in names)
