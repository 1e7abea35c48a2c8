"""Defines a change to TVM's Python API, as the shipped list and a config write it."""

import ast
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from tvmbisect.spec.values import Filled, Many, StrictModel, Text, shaped

Kind = Literal["name", "attribute", "keyword", "string", "target", "code"]

DOTTED = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
PLACEHOLDER = re.compile(r"\$([A-Za-z]\w*)")
_KINDS: dict[Kind, str] = {
    "name": DOTTED,
    "attribute": r"\.[A-Za-z_]\w*",
    "keyword": r"[A-Za-z_]\w*=",
    "string": r'"[\w.]+(\.\*)?"',
}


def _check_expression(text: str) -> str:
    try:
        ast.parse(PLACEHOLDER.sub(r"\1", text.removeprefix("@")), mode="eval")
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"{text!r} is not a Python expression") from error
    if "\n" in text:
        raise ValueError(f"{text!r} has a line break; write it on one line")
    return text


def _as_pairs(names: object) -> object:
    listed = [names] if isinstance(names, str) else names
    is_list = isinstance(listed, list) and all(isinstance(name, str) for name in listed)
    return {name: name for name in listed} if is_list else names  # type: ignore[attr-defined]


def _kind_of(form: str) -> Kind:
    return next((kind for kind, shape in _KINDS.items() if re.fullmatch(shape, form)), "code")


Dotted = Annotated[str, shaped(DOTTED, "tvm.tir.Var")]
Expression = Annotated[str, AfterValidator(_check_expression)]


class ApiChange(StrictModel):
    """One change to the API: its two forms, and how to tell which of them a build has."""

    why: Filled
    """What changed. It is shown wherever the change cannot be ported."""
    since: Text = ""
    """The release or month of the change. Builds are tested for the change, not dated."""
    old: Filled
    """The old form: a dotted name, `.attribute`, `keyword=`, `"string"`, or code with `$x`."""
    new: Filled | None = None
    """The new form, of the same kind. Omitted: the old one is gone, and there is no port."""
    names: Annotated[
        dict[Dotted, Dotted],
        BeforeValidator(_as_pairs, json_schema_input_type=dict[str, str] | list[str]),
    ] = {}
    """The members of `old` that moved to `new`, as a list or with their new names. Omitted: all."""
    target_kinds: Many[Filled] = []
    """The kinds of target whose strings became dicts. `old` and `new` are then only examples."""

    has_old: Expression | None = None
    """An expression that is true in a build that accepts the old form."""
    has_new: Expression | None = None
    """An expression that is true in a build that accepts the new form."""
    of: Many[Dotted] = []
    """The classes that have the attribute, or the functions that take the keyword."""

    only: Literal["forward", "backward"] | None = None
    """The one direction in which to port. Omitted: both."""
    same_meaning: bool = True
    """False if the forms can behave differently. Their uses are then listed, and never ported."""
    reused: bool = False
    """True if the new names already existed before the change, with another meaning."""
    made_by: Many[Dotted] = []
    """The names from which a value must come for its attribute, or `$x.y`, to be ported."""
    unique: Many[Literal["old", "new"]] = []
    """The forms, such as `.y` or `$x.y`, that only TVM has, and so are ported on any value."""
    quoted: Many[Dotted] = []
    """Code is ported only if these placeholders, named without `$`, stand for string literals."""
    passed_to: Many[Dotted] = []
    """Code is ported only as an argument of a function that comes from one of these names."""
    as_statement: bool = False
    """True to port code only where it is a whole statement."""
    in_functions_with: Many[Dotted] = []
    """Code is ported only in a function that uses one of these names, spelled just so."""
    in_functions_taking: Many[Dotted] = []
    """Code is ported only in a function that has all these parameters, such as fixtures."""
    in_files_with: Many[Dotted] = []
    """Code is ported only in a file that uses one of these names, spelled just so."""

    @property
    def kind(self) -> Kind:
        if self.target_kinds:
            return "target"
        kinds = {_kind_of(form) for form in (self.old, self.new) if form}
        return kinds.pop() if len(kinds) == 1 else "code"

    @property
    def pairs(self) -> list[tuple[str, str | None]]:
        """List each old form with its new one, after expanding `names`."""
        members = [(f".{old}", f".{new}") for old, new in self.names.items()] or [("", "")]
        return [(self.old + old, self.new and self.new + new) for old, new in members]

    @property
    def keeps_its_name(self) -> bool:
        return self.old == self.new and not self.names

    @property
    def leading_name(self) -> str:
        """Return the dotted name that the old form calls or is, or an empty string."""
        found = re.match(rf"@?({DOTTED})(\(|$)", self.old)
        return found[1] if found else ""

    def goes(self, direction: Literal["forward", "backward"]) -> bool:
        return bool(self.new) and self.same_meaning and self.only in (None, direction)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        kind, has_test = self.kind, bool(self.has_old or self.has_new)
        if kind == "code":
            old, new = _check_expression(self.old), _check_expression(self.new or "None")
            for direction, source, target in (("forward", old, new), ("backward", new, old)):
                unfilled = {*PLACEHOLDER.findall(target)} - {"line", *PLACEHOLDER.findall(source)}
                if unfilled and self.goes(direction):  # type: ignore[arg-type]
                    raise ValueError(f"${min(unfilled)} is in only one form; add it, or set 'only'")
                if PLACEHOLDER.fullmatch(source) and self.goes(direction):  # type: ignore[arg-type]
                    raise ValueError(f"{source} alone would match everything; set 'only'")
        if self.names and kind != "name":
            raise ValueError("names lists the members of a module; make old and new dotted names")
        if not self.new and kind in ("keyword", "string", "target"):
            raise ValueError(f"a {kind} needs its new form; give new")
        is_found_alone = {"name": True, "keyword": True, "code": self.leading_name}.get(
            kind, kind == "attribute" and self.of
        )
        if not (has_test or (is_found_alone and not self.keeps_its_name and not self.reused)):
            raise ValueError("nothing detects this change in a build; give has_old or has_new")
        return self
