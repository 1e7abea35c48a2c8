"""Turns pydantic's validation errors into messages with a file, a line, a cause and a remedy."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tvmbisect.errors import BadInput
from tvmbisect.spec.document import Document, Location

_MOST_SHOWN = 10
_EXPECTED = {
    "string": ("text", "Quote it if it holds ': ' or starts with a bracket."),
    "path": ("a path", "Give one path."),
    "list": ("a list", "Write [a, b], or one '- item' a line."),
    "dict": ("a mapping", "Write {key: value}, or one 'key: value' a line."),
    "model": ("a mapping", "Write one 'key: value' a line, with a space after the colon."),
    "date": ("a date", "Write it as 2021-01-15."),
    "bool": ("true or false", "Write one of them."),
    "int": ("a whole number", "Write it in digits."),
}


def explain(
    document: Document, model: type[BaseModel], error: ValidationError, flags: dict[str, str]
) -> BadInput:
    """Turn a validation error into `BadInput`. `flags` names the keys that came from flags."""
    details = _causes(model, error.errors())[:_MOST_SHOWN]
    problems = [_problem(document, model, detail, flags) for detail in details]
    *others, last = problems
    return BadInput("\n".join([*map(str, others), last.cause]), last.remedy)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    closest = _closest(word, choices)
    return f"Did you mean {closest!r}?" if closest else otherwise


def _closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def _causes(model: type[BaseModel], details: list[ErrorDetails]) -> list[ErrorDetails]:
    """Sort validation errors with unknown keys first, and drop those that follow from another."""
    if newer := [detail for detail in details if detail["loc"] == ("format",)]:
        return newer
    unknown = [detail for detail in details if detail["type"] == "extra_forbidden"]
    meant = set()
    for detail in unknown[:_MOST_SHOWN]:
        *parent, key = detail["loc"]
        meant.add((*parent, _closest(str(key), _model_at(model, tuple(parent)).model_fields)))
    others = [detail for detail in details if detail["type"] != "extra_forbidden"]
    return unknown + [d for d in others if d["type"] != "missing" or d["loc"] not in meant]


def _problem(
    document: Document, model: type[BaseModel], detail: ErrorDetails, flags: dict[str, str]
) -> BadInput:
    location, kind = detail["loc"], detail["type"]
    keys = [part for part in location if isinstance(part, str) and part != "[key]"]
    place = document.place(location)
    if kind == "extra_forbidden":
        known = _model_at(model, location[:-1]).model_fields
        remedy = did_you_mean(str(location[-1]), known, f"Known keys: {', '.join(known)}.")
        return BadInput(f"{place}: unknown key {location[-1]!r}", remedy)
    if kind == "missing":
        return BadInput(f"{place}: {keys[-1]!r} is missing", f"Add '{keys[-1]}: ...'.")
    if keys:
        place = flags.get(keys[0], f"{place}: {'.'.join(keys)}")
    else:  # keys that clash: name those that were flags
        named = [flag for key, flag in flags.items() if key in re.findall(r"\w+", detail["msg"])]
        place = ", ".join(named) or place
    if kind == "string_too_short":
        return BadInput(f"{place}: the value is empty", "Fill it in, or remove it.")
    if (family := kind.partition("_")[0]) in _EXPECTED:
        expected, remedy = _EXPECTED[family]
        return BadInput(f"{place}: expected {expected}, found {_show(detail['input'])}", remedy)
    if kind == "value_error":
        cause, remedy = _cause_and_remedy(detail)
        return BadInput(f"{place}: {cause}", remedy)
    return BadInput(f"{place}: {_show(detail['input'])} is not valid", f"{detail['msg']}.")


def _cause_and_remedy(detail: ErrorDetails) -> tuple[str, str]:
    """Split a validator's "cause; remedy" at its last semicolon, as the cause may quote one."""
    message = detail["msg"].removeprefix("Value error, ")
    cause, _, remedy = message.rpartition("; ")
    if not cause:
        return message, ""
    if detail["loc"][-1:] == (0,) and isinstance(detail["input"], str) and "," in detail["input"]:
        remedy += ", and several as [a, b]"
    return cause, f"{remedy[:1].upper()}{remedy[1:]}."


def _show(value: object) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, dict):
        return "a mapping"
    return "a list" if isinstance(value, list) else f"{value!r:.60}"


def _model_at(model: type[BaseModel], location: Location) -> type[BaseModel]:
    is_mapping_key = False
    for part in location:
        if isinstance(part, str) and not is_mapping_key:
            annotation = model.model_fields[part].annotation
            is_mapping_key = getattr(annotation, "__origin__", None) is dict
            model = _model_in(annotation) or model
        else:
            is_mapping_key = False
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
