"""Ports the strings that name something in TVM, and targets."""

import ast
import re
from fnmatch import fnmatchcase

import libcst as cst

from tvmbisect.porting import targets
from tvmbisect.porting.draft import Draft
from tvmbisect.spec.scripts import parse_quietly

_READS_TEXT = (
    cst.Attribute,
    cst.BinaryOperation,
    cst.Comparison,
    cst.ComparisonTarget,
    cst.FormattedStringExpression,
    cst.Subscript,
)


def port_strings(draft: Draft) -> None:
    needed = draft.needed("string")
    steps = [step for step in needed if step.direction == "forward"]
    steps += [step for step in reversed(needed) if step.direction == "backward"]
    for node in draft.source.nodes(cst.SimpleString) if draft.names else ():
        text, taken = node.raw_value, []
        for step in steps if re.fullmatch(r"[\w.]+", text) else ():
            if fnmatchcase(text, old := step.source.strip('"')):
                text = step.target.strip('"*') + text.removeprefix(old.rstrip("*"))
                taken.append(step)
        if taken and node not in draft.replaced and _is_key_or_argument(draft, node):
            draft.edit(node, [f"{node.prefix}{node.quote}{text}{node.quote}"], taken)


def _is_key_or_argument(draft: Draft, node: cst.CSTNode) -> bool:
    parent = draft.source.parents[node]
    if isinstance(parent, cst.DictElement) and parent.key is node:
        return not _goes_elsewhere(draft, draft.source.parents[parent])
    if isinstance(parent, cst.Index):
        return draft.may_be_tvms(draft.source.parents[draft.source.parents[parent]])
    while isinstance(parent, cst.Element | cst.List | cst.Tuple):
        parent = draft.source.parents[parent]
    origins = draft.source.origins(draft.source.parents[parent])
    return isinstance(parent, cst.Arg) and all(o and draft.changes.is_tvms(o) for o in origins)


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
            if _is_used_as_target(draft, node) and not isinstance(node, cst.FormattedString):
                draft.edit(node, [code], [step])
            elif not _goes_elsewhere(draft, node):
                draft.leave(node, f"{step}, and this one must be rewritten by hand.")


def _is_used_as_target(draft: Draft, node: cst.CSTNode) -> bool:
    """Tell whether a value, or each use of its variable, is only handed on, to TVM perhaps."""
    source = draft.source
    parent = source.parents[node]
    if isinstance(parent, cst.Assign) and isinstance(name := parent.targets[0].target, cst.Name):
        uses = (one for one in source.variables if one.value == name.value)
        return not any(
            isinstance(source.parents[one], _READS_TEXT)
            for one in uses
            if name in source.assignments(name.value, one)
        )
    return isinstance(parent, cst.Arg | cst.Param) and not _goes_elsewhere(draft, node)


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
