"""Ports the changes whose forms are code, such as a call whose arguments have moved."""

import re
from collections.abc import Iterator

import libcst as cst

from tvmbisect.porting.changes import Step, is_under
from tvmbisect.porting.draft import Draft, no_port
from tvmbisect.porting.imports import NameTaken
from tvmbisect.porting.patterns import Captures, match
from tvmbisect.porting.source import Binding, Span
from tvmbisect.spec.api_changes import PLACEHOLDER, ApiChange

_SLOT = re.compile(r"(, \*\$\w+|\*\$\w+(?:, )?|\$\w+|\bpytest\.[\w.]+)")
_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.List, cst.Dict, cst.SimpleString)
_STORES = (cst.AssignTarget, cst.Del)


def port_code(draft: Draft) -> None:
    steps = draft.needed("code")
    without_port = [
        change
        for change in draft.changes.all
        if change.kind == "code"
        and not (change.new and change.same_meaning)
        and not draft.api.accepts(change)[0]
    ]
    for node in _expressions(draft):
        if not any(_rewrite(draft, step, node) for step in steps):
            for change in without_port:
                if _match(draft, change, change.old, node) is not None:
                    draft.leave(node, no_port(change.old, change))


def _expressions(draft: Draft) -> Iterator[cst.CSTNode]:
    for node in draft.source.nodes(cst.Call | cst.Subscript | cst.Attribute | cst.Name):
        is_plain = isinstance(node, cst.Name) and node not in draft.source.references
        if draft.names and not (is_plain or node in draft.replaced):
            yield node


def _match(draft: Draft, change: ApiChange, form: str, node: cst.CSTNode) -> Captures | None:
    if (captures := match(form, node, draft.source, draft.changes)) is None:
        return None
    if not draft.changes.names_in(form):  # it starts with a placeholder, such as `$x.dtype`
        is_tvms = draft.is_made_by(node, change) if change.made_by else draft.may_be_tvms(node)
        owned = draft.source.own_attributes.intersection(re.findall(r"\.(\w+)", form)[:1])
        if not is_tvms or owned or draft.is_in_module(node):
            return None
        if isinstance(draft.source.parents[node], _STORES):
            return None
    quoted = (one for name in change.quoted for one in captures.get(name, ()))
    if not all(isinstance(one, cst.BaseString) for one in quoted):
        return None
    return captures if _is_in_place(draft, change, node) else None


def _is_in_place(draft: Draft, change: ApiChange, node: cst.CSTNode) -> bool:
    """Tell whether a node is in the kind of file, function and position that a change is for."""
    parent = draft.source.parents[node]
    if change.as_statement and not isinstance(parent, cst.Expr):
        return False
    if change.passed_to:
        if not isinstance(parent, cst.Arg):
            return False
        called = draft.source.origins(draft.source.parents[parent])
        if not all(one and is_under(one, change.passed_to) for one in called):
            return False
    if change.in_files_with and not any(is_under(n, change.in_files_with) for n in draft.names):
        return False
    function = draft.source.function_of(node)
    taken = {one.name.value for one in function.params.params} if function else set()
    if not taken.issuperset(change.in_functions_taking):
        return False
    if change.in_functions_with:
        uses = (r for r in draft.references if is_under(r.name, change.in_functions_with))
        return bool(function) and any(draft.source.function_of(r.node) is function for r in uses)
    return True


def _rewrite(draft: Draft, step: Step, node: cst.CSTNode) -> bool:
    if (captures := _match(draft, step.change, step.source, node)) is None:
        return False
    kept = {one for nodes in captures.values() for one in nodes}
    gone = list(_descendants(node, kept))
    used = next((r.binding for r in draft.references if r.node in gone), None)
    if not all(map(draft.spell, draft.changes.names_in(step.target))):
        return False
    keywords = (one.keyword for one in kept if isinstance(one, cst.Arg))
    if any(one and re.search(rf"\b{one.value}=", step.target) for one in keywords):
        return False  # it already says what the port would add
    if "[*$" in step.target and any(isinstance(one, cst.Arg) and one.keyword for one in kept):
        return False  # a list has no place for a keyword
    if _is_ported(draft, step, node):
        return True
    if obstacle := _obstacle(draft, step, node, captures):
        draft.leave(node, f"{step}, but {obstacle}")
        return True
    try:
        pieces = list(_fill(draft, step.target, captures, node, used))
    except NameTaken as error:
        draft.leave(node, f"{step}, but {error}")
        return True
    if not draft.source.is_guarded(node):
        draft.replaced.update(gone)
    draft.edit(node, pieces, [step])
    return True


def _obstacle(draft: Draft, step: Step, node: cst.CSTNode, captures: Captures) -> str:
    """Say what keeps code that fits a step from being rewritten, or return an empty string."""
    is_tvms = draft.changes.names_in(step.source) or draft.is_made_by(node, step.change)
    if not (is_tvms or step.is_unique):
        return "this may not be one of TVM's objects."
    for name, nodes in captures.items():
        is_repeated = PLACEHOLDER.findall(step.target).count(name) > 1
        if is_repeated and not all(_repeats(draft, one) for one in nodes):
            return f"`{name}` cannot be written twice here. Put it in a variable first."
    if re.search("[\"']", step.target) and draft.source.is_in_f_string(node):
        return "before Python 3.12 its quotes would end this f-string."
    return ""


def _is_ported(draft: Draft, step: Step, node: cst.CSTNode) -> bool:
    """Tell whether a node is part of the step's result, as `x.dtype` is of `x.ty.dtype`."""
    if draft.changes.names_in(step.source) or len(step.target) < len(step.source):
        return False
    around = node, draft.source.parents[node]
    return any(match(step.target, one, draft.source, draft.changes) is not None for one in around)


def _repeats(draft: Draft, node: cst.CSTNode) -> bool:
    """Tell whether code can be written twice: it calls nothing, and is on one line."""
    span = _span_of(draft, node)
    return not re.search(r"[\r\n]|[\w\])]\(", draft.source.text[span.start : span.end])


def _descendants(node: cst.CSTNode, kept: set[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    if node not in kept:
        yield node
        for child in node.children:
            yield from _descendants(child, kept)


def _fill(
    draft: Draft, form: str, captures: Captures, at: cst.CSTNode, used: Binding | None
) -> Iterator[str | Span]:
    for piece, is_name in draft.changes.split(form.removeprefix("@")):
        if is_name:
            spelling = draft.spell(piece)
            yield draft.imports.write(spelling.name if spelling else piece, at, used)
            continue
        words = _SLOT.split(piece)
        for word, following in zip(words, [*words[1:], ""], strict=True):
            if not _SLOT.fullmatch(word):
                yield word
            elif word == "$line":
                yield str(draft.source.line(at))
            elif word.startswith("pytest."):
                yield draft.imports.write(word, at, used)
            else:
                nodes = captures[word.strip(", *$")]
                for number, node in enumerate(nodes):
                    yield ", " if number or word.startswith(",") else ""
                    span = _span_of(draft, node)
                    is_loose = (word == form or following[:1] in tuple(".[(")) and not _is_atom(
                        node
                    )
                    yield from ("(", span, ")") if is_loose else (span,)
                yield ", " if nodes and word.endswith(", ") else ""


def _span_of(draft: Draft, node: cst.CSTNode) -> Span:
    if isinstance(node, cst.Arg):  # without its comma
        return Span(draft.source.span(node).start, _span_of(draft, node.value).end)
    return draft.source.span(node, parentheses=True)


def _is_atom(node: cst.CSTNode) -> bool:
    return isinstance(node, _ATOMS) or bool(getattr(node, "lpar", None))
