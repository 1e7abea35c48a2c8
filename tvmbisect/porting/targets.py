"""Converts a target between its string, `llvm -mcpu=x`, and its dict."""

import json
import re
import shlex
from collections.abc import Sequence

_OPTION = re.compile(r"--?([A-Za-z][\w-]*)(?:=(.*))?")
# A string does not say what type an option has, and a dict must have the right one.
_LISTS = {"cl-opt", "keys", "libs", "mattr"}
_TEXTS = {"arch", "device", "mabi", "march", "mcpu", "model", "mtriple", "tag"}
_SWITCH = re.compile(r"fast-math.*|supports_.*|system-lib|link-params|unpacked-api")


def as_dict(text: object, kinds: Sequence[str]) -> str | None:
    """Return the code of a target string's dict, or None if the text is no target with options."""
    try:
        kind, *words = shlex.split(text) if isinstance(text, str) else [""]
    except ValueError:
        return None
    options = [_OPTION.fullmatch(word) for word in words]
    if kind not in kinds or not options or not all(options):
        return None
    values = {"kind": kind} | {one[1]: _typed(one[1], one[2]) for one in options if one}
    items = (f"{json.dumps(key)}: {_code(value)}" for key, value in values.items())
    return "{" + ", ".join(items) + "}"


def as_string(target: object, kinds: Sequence[str]) -> str | None:
    """Return the code of a target dict's string, or None if it is no target, or has no string."""
    if not isinstance(target, dict) or target.get("kind") not in kinds:
        return None
    words = [target["kind"]]
    for key, value in target.items():
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str | int) for item in items):
            return None
        text = ",".join(str(int(item) if isinstance(item, bool) else item) for item in items)
        words += [] if key == "kind" else [f"-{key}={shlex.quote(text)}"]
    return json.dumps(" ".join(words))


def _typed(key: str, text: str | None) -> object:
    if text is None or _SWITCH.fullmatch(key):
        return (text or "1").lower() not in ("0", "false")
    if key in _LISTS:
        return text.split(",")
    return int(text) if key not in _TEXTS and re.fullmatch(r"-?[0-9]+", text) else text


def _code(value: object) -> str:
    return repr(value) if isinstance(value, bool) else json.dumps(value)
