"""Matches code against a form such as `tvm.f($x, key=$y, *$rest)`."""

from collections.abc import Sequence
from functools import cache

import libcst as cst

from tvmbisect.porting.changes import Changes
from tvmbisect.porting.source import Source, code_fields, dotted
from tvmbisect.spec.api_changes import PLACEHOLDER

Captures = dict[str, Sequence[cst.CSTNode]]
"""The nodes that each placeholder stands for. Only `*$rest` has more or fewer than one."""

_MARK = "placeholder__"


@cache
def parse_form(form: str) -> cst.BaseExpression:
    return cst.parse_expression(PLACEHOLDER.sub(rf"{_MARK}\1", form.removeprefix("@")))


def match(form: str, node: cst.CSTNode, source: Source, changes: Changes) -> Captures | None:
    """Match a node. A TVM name in the form stands for all its spellings, under any alias."""
    if form.startswith("@"):
        decorator = source.parents[node]
        if not isinstance(decorator, cst.Decorator):
            return None
        if not isinstance(source.parents[decorator], cst.FunctionDef):
            return None
    matcher = _Matcher(source, changes)
    return matcher.captures if matcher.fits(parse_form(form), node) else None


class _Matcher:
    def __init__(self, source: Source, changes: Changes) -> None:
        self.source, self.changes = source, changes
        self.captures: Captures = {}

    def fits(self, form: object, node: object) -> bool:
        if isinstance(form, tuple | list) and isinstance(node, tuple | list):
            return len(form) == len(node) and all(map(self.fits, form, node))
        if not (isinstance(form, cst.CSTNode) and isinstance(node, cst.CSTNode)):
            return form == node
        if name := _placeholder(form):
            earlier = self.captures.setdefault(name, [node])[0]
            return earlier is node or earlier.deep_equals(node)
        if (name := dotted(form)) and self.changes.is_tvms(name) and _MARK not in name:
            return self._name_of(node) in self.changes.spellings(name)
        if isinstance(form, cst.SimpleString) and isinstance(node, cst.SimpleString):
            return form.evaluated_value == node.evaluated_value
        if isinstance(form, cst.Call) and isinstance(node, cst.Call):
            return self.fits(form.func, node.func) and self._arguments_fit(form.args, node.args)
        return type(form) is type(node) and all(
            self.fits(getattr(form, field), getattr(node, field))
            for field in code_fields(type(form))
        )

    def _name_of(self, node: cst.CSTNode) -> str:
        if reference := self.source.references.get(node):
            return reference.name
        parent = self.source.parents[node]
        is_start = isinstance(parent, cst.Attribute) and parent.value is node
        return self._name_of(parent).rpartition(".")[0] if is_start else ""

    def _arguments_fit(self, wanted: Sequence[cst.Arg], given: Sequence[cst.Arg]) -> bool:
        left = list(given)
        for form in (one for one in wanted if not one.star):
            if form.keyword:
                fitting = [one for one in left if self.fits(form.keyword, one.keyword)]
            else:
                fitting = [one for one in left[:1] if not (one.keyword or one.star)]
            if not (fitting and self.fits(form.value, fitting[0].value)):
                return False
            left.remove(fitting[0])
        rest = [_placeholder(one.value) for one in wanted if one.star]
        self.captures |= dict.fromkeys(rest, left)
        return bool(rest) or not left


def _placeholder(node: cst.CSTNode) -> str:
    is_marked = isinstance(node, cst.Name) and node.value.startswith(_MARK)
    return dotted(node).removeprefix(_MARK) if is_marked else ""
