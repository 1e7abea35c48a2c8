"""Turns pydantic's findings into file, line, cause and remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tvmbisect.errors import BadInput
from tvmbisect.spec.document import Document, Location

_MOST_SHOWN = 10
_EXPECTED = {
    "string_type": ("text", "Quote it if it holds ': ' or starts with a bracket."),
    "path_type": ("a path", "Give one path."),
    "list_type": ("a list", "Write [a, b], or one '- item' a line."),
    "dict_type": ("a mapping", "Write {key: value}, or one 'key: value' a line."),
    "model_type": ("a mapping", "Write one 'key: value' a line, with a space after the colon."),
}


def explain(
    document: Document, model: type[BaseModel], error: ValidationError, flags: dict[str, str]
) -> BadInput:
    """`flags` names the keys that came from the command line instead of the document."""
    # A misspelt key also shows up as a missing one, and the misspelling is the cause.
    details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    problems = [_problem(document, model, detail, flags) for detail in details[:_MOST_SHOWN]]
    *others, last = problems
    return BadInput("\n".join([*map(str, others), last.cause]), last.remedy)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"Did you mean {by_lower_case[close[0]]!r}?" if close else otherwise


def _problem(
    document: Document, model: type[BaseModel], detail: ErrorDetails, flags: dict[str, str]
) -> BadInput:
    location, kind = detail["loc"], detail["type"]
    keys = [part for part in location if isinstance(part, str) and part != "[key]"]
    place = document.place(location)
    if kind == "extra_forbidden":
        known = _model_at(model, location[:-1]).model_fields
        remedy = did_you_mean(keys[-1], known, f"Known keys: {', '.join(known)}.")
        return BadInput(f"{place}: unknown key {keys[-1]!r}", remedy)
    if kind == "missing":
        return BadInput(f"{place}: {keys[-1]!r} is missing", f"Add '{keys[-1]}: ...'.")
    if keys:
        place = flags.get(keys[0], f"{place}: {'.'.join(keys)}")
    if kind in _EXPECTED:
        expected, remedy = _EXPECTED[kind]
        return BadInput(f"{place}: expected {expected}, found {_show(detail['input'])}", remedy)
    if kind == "value_error":  # our own validators say "cause; remedy"
        cause, _, remedy = detail["msg"].removeprefix("Value error, ").partition("; ")
        return BadInput(f"{place}: {cause}", remedy and f"{remedy[0].upper()}{remedy[1:]}.")
    return BadInput(f"{place}: {_show(detail['input'])} is not valid", f"{detail['msg']}.")


def _show(value: object) -> str:
    if value is None:
        return "nothing"
    return {dict: "a mapping", list: "a list"}.get(type(value), f"{value!r:.60}")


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
