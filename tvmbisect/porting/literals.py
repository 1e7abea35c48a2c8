"""Ports the strings that name something in TVM, and targets."""

import ast
import re
from fnmatch import fnmatchcase

import libcst as cst

from tvmbisect.porting import targets
from tvmbisect.porting.draft import Draft
from tvmbisect.porting.source import dotted
from tvmbisect.spec.scripts import parse_quietly

_FILE = re.compile(r".*\.(a|c|cc|cpp|csv|cu|dll|dylib|json|ll|npy|npz|o|pkl|ptx|py|so|tar|txt)")
# A device is looked up by the text, and a test's parameter is handed back as it is.
_KEEPS_TEXT = re.compile(r"\.(context|device)$|^tvm\.testing\.")
_MAPS = {"annotations", "attrs", "config"}  # the attributes in which TVM keeps such keys
_METHODS = {"with_attr", "with_attrs", "without_attr"}  # the methods that take them


def port_strings(draft: Draft) -> None:
    needed = draft.needed("string")
    steps = [step for step in needed if step.direction == "forward"]
    steps += [step for step in reversed(needed) if step.direction == "backward"]
    for node in draft.source.nodes(cst.SimpleString) if draft.names else ():
        text, taken = node.raw_value, []
        for step in steps if re.fullmatch(r"[\w.]+", text) and not _FILE.fullmatch(text) else ():
            if fnmatchcase(text, old := step.source.strip('"')):
                text = step.target.strip('"*') + text.removeprefix(old.rstrip("*"))
                taken.append(step)
        if not taken or node in draft.replaced or _goes_elsewhere(draft, _holder(draft, node)):
            continue
        # "tir.log" is an operator, and a likely name for a file.
        if _is_key_or_argument(draft, node) and not text.endswith(".log"):
            draft.edit(node, [f"{node.prefix}{node.quote}{text}{node.quote}"], taken)
        else:
            draft.leave(node, f'"{node.raw_value}" must become "{text}" if it is meant for TVM.')


def _is_key_or_argument(draft: Draft, node: cst.CSTNode) -> bool:
    parents = draft.source.parents
    if not isinstance(parents[node], cst.Index):
        holder = _holder(draft, node)
        uses = _uses_of_value(draft, holder)
        # A container may also be filled or printed. A string's other uses may read its text.
        return bool(uses) and (all if holder is node else any)(_is_passed(draft, u) for u in uses)
    owner = cst.ensure_type(parents[parents[parents[node]]], cst.Subscript).value
    if isinstance(owner, cst.Attribute) and owner.attr.value in _MAPS:
        return draft.may_be_tvms(owner)
    if isinstance(owner, cst.Name):
        given = draft.source.assignments(owner.value, owner)
        uses = [u for one in given if isinstance(one, cst.Name) for u in draft.source.uses(one)]
        if any(_is_passed(draft, one) for one in uses):
            return True
    return _is_tvms(draft, owner)


def _holder(draft: Draft, node: cst.CSTNode) -> cst.CSTNode:
    """Return the outermost list or dict that has a string as an item or a key, or the string."""
    parents = draft.source.parents
    parent = parents[node]
    if isinstance(parent, cst.DictElement) and parent.value is node:
        return node
    while isinstance(parents[node], cst.Element | cst.DictElement):
        node = parents[parents[node]]
    return node


def _uses_of_value(draft: Draft, node: cst.CSTNode) -> list[cst.CSTNode]:
    """List the uses of the variable that gets a value, or else just the value."""
    parent = draft.source.parents[node]
    if isinstance(parent, cst.Assign) and len(parent.targets) == 1:
        target = parent.targets[0].target
    elif isinstance(parent, cst.AnnAssign | cst.Param):
        target = parent.name if isinstance(parent, cst.Param) else parent.target
    else:
        return [node]
    return [*draft.source.uses(target)] if isinstance(target, cst.Name) else []


def _is_passed(draft: Draft, node: cst.CSTNode) -> bool:
    """Tell whether a value is an argument of one of TVM's functions or methods."""
    argument = draft.source.parents[node]
    call = draft.source.parents[argument]
    if not (isinstance(argument, cst.Arg) and isinstance(call, cst.Call)):
        return False
    is_method = isinstance(call.func, cst.Attribute) and call.func.attr.value in _METHODS
    return draft.may_be_tvms(call) if is_method else _is_tvms(draft, call)


def _is_tvms(draft: Draft, node: cst.CSTNode) -> bool:
    return all(one and draft.changes.is_tvms(one) for one in draft.source.origins(node))


def _goes_elsewhere(draft: Draft, node: cst.CSTNode) -> bool:
    """Tell whether a literal is passed to a function that is known not to be TVM's."""
    parent = draft.source.parents[node]
    return isinstance(parent, cst.Arg) and not draft.may_be_tvms(draft.source.parents[parent])


def port_targets(draft: Draft) -> None:
    for step in draft.needed("target") if draft.names else ():
        is_forward = step.direction == "forward"
        convert = targets.as_dict if is_forward else targets.as_string
        for node in draft.source.nodes(cst.BaseString if is_forward else cst.Dict):
            if isinstance(draft.source.parents[node], cst.ConcatenatedString):
                continue
            value = _literal(node)
            if not (code := convert(value, step.change.target_kinds)):
                continue
            # Any other use may read the text, as `"llvm" in target` does.
            uses = _uses_of_value(draft, node)
            is_plain = not (
                isinstance(node, cst.FormattedString) or draft.source.is_in_f_string(node)
            )
            if is_plain and uses and all(_takes_either_form(draft, one) for one in uses):
                draft.edit(node, [code], [step])
            elif not _goes_elsewhere(draft, node):
                draft.leave(
                    node, f"{step}. If this target goes to TVM, it must be rewritten by hand."
                )


def _takes_either_form(draft: Draft, target: cst.CSTNode) -> bool:
    """Tell whether a target goes to a function of TVM's that makes a `Target` of it."""
    if not _is_passed(draft, target):
        return False
    call = cst.ensure_type(draft.source.parents[draft.source.parents[target]], cst.Call)
    names = [*filter(None, draft.source.origins(call)), dotted(call.func)]
    return not any(map(_KEEPS_TEXT.search, names))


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
