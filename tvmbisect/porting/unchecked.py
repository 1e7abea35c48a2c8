"""Lists the lines that use TVM in a way that a port cannot follow."""

import re

import libcst as cst

from tvmbisect.porting.draft import Draft
from tvmbisect.porting.source import dotted, imported_by, module_of

_LOOKUPS = {"delattr", "getattr", "hasattr", "setattr"}
_IMPORTERS = {"__import__", "import_module", "importorskip", "patch"}
_DECORATOR = re.compile(r"""(?:^|\\n|["'])\s*@(\w+\.)+(prim_func|function|ir_module)\b""", re.M)
_SCRIPT = "the TVMScript in this string"


def list_unchecked(draft: Draft) -> None:
    _list_imports(draft)
    for call in draft.source.nodes(cst.Call):
        if call.args and (what := _unchecked_in(draft, call)):
            _leave(draft, call, what)
    for node in draft.source.nodes(cst.SimpleString | cst.FormattedStringText):
        is_docstring = isinstance(draft.source.parents[node], cst.Expr)
        if draft.names and not is_docstring and _DECORATOR.search(node.value):
            _leave(draft, node, _SCRIPT)


def _list_imports(draft: Draft) -> None:
    for statement in draft.imports.statements:
        module = module_of(statement)
        if isinstance(statement.names, cst.ImportStar) and draft.changes.is_tvms(module):
            _leave(draft, statement, "the names that this import brings in. Import them by name")
        for binding, name in imported_by(statement):
            variable = binding.variable
            if draft.changes.is_tvms(name) and not draft.source.binding(variable, statement):
                _leave(draft, statement, f"the uses of {variable}, which also gets another value")


def _unchecked_in(draft: Draft, call: cst.Call) -> str:
    """Describe what a call looks up in TVM while it runs, or return an empty string."""
    references = draft.source.references
    called = references[call.func].name if call.func in references else dotted(call.func)
    word = called.rpartition(".")[2]
    first, second, *_ = [*(one.value for one in call.args), None]
    if word in _LOOKUPS and first in references and draft.changes.is_tvms(references[first].name):
        return f"the name that {word} looks for in {references[first].name}"
    if word in _LOOKUPS and first and draft.names and draft.may_be_tvms(first):
        attribute = f".{_text(second)}"
        if any(step.source == attribute for step in draft.needed("attribute")):
            return f"{word} for {attribute}, which has another name in this revision"
    if word in _IMPORTERS | _LOOKUPS and "." in (name := _text(first)):
        return f"{name}, which is named in a string" if draft.changes.is_tvms(name) else ""
    # What the build has just printed is in its own dialect.
    method = first.func if isinstance(first, cst.Call) else None
    is_printed = isinstance(method, cst.Attribute) and method.attr.value == "script"
    is_parsed = word == "from_source" and draft.changes.is_tvms(called)
    return _SCRIPT if is_parsed and not is_printed else ""


def _text(node: cst.CSTNode | None) -> str:
    return node.raw_value if isinstance(node, cst.SimpleString) else ""


def _leave(draft: Draft, node: cst.CSTNode, what: str) -> None:
    draft.leave(node, f"Not checked: {what}.")
