"""Answers questions.json in answers.json: which names a build has, and which tests hold in it.

It runs inside a build, under any Python from 3.6.
"""

import difflib
import importlib
import inspect
import json
import sys
import warnings
from typing import Any, Dict, List, Tuple

_UNREADABLE: Any = object()  # a module that exists but does not import, as for lack of torch
_PARSER_WORD = object()
_MOST_SIMILAR = 3


def find(name: str, may_import: bool = True) -> Tuple[Any, str]:
    """Return what a dotted name stands for, and the last module that had to be imported for it."""
    path, *members = name.split(".")
    value: Any = sys.modules[path]
    imported = ""
    for member in members:
        path += "." + member
        if value is _UNREADABLE:
            break
        if hasattr(value, member):
            value = getattr(value, member)
        elif is_parser_word(path):
            value = _PARSER_WORD
        elif may_import and inspect.ismodule(value):
            is_real = path.rpartition(".")[0] in sys.modules
            imported = path if is_real else value.__name__ + "." + member
            value = import_module(imported)
        else:
            raise LookupError(name)
    return value, imported


def import_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except BaseException as error:
        missing = getattr(error, "name", None) if isinstance(error, ModuleNotFoundError) else None
        # An alias, such as tvm.script.tirx, reports what it lacks under its real name.
        if missing and missing.rpartition(".")[2] == name.rpartition(".")[2]:
            raise LookupError(name) from error
        return _UNREADABLE


def is_parser_word(name: str) -> bool:
    """Tell whether TVMScript's first parser knows a name. Most of its words are no attributes."""
    registry = sys.modules.get("tvm.script.registry")
    word = name[len("tvm.script.") :] if name.startswith("tvm.script.tir.") else None
    known = registry.Registry.registrations if registry and word else ()
    return any((one + ".").startswith(str(word) + ".") for one in known)


def parameters(value: Any) -> Dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(value).parameters)
    except Exception:
        return {}


def describe(names: List[str]) -> Dict[str, Any]:
    at_hand = set()
    for name in names:  # before any import below makes more of them reachable
        try:
            find(name, may_import=False)
            at_hand.add(name)
        except Exception:
            continue
    found: Dict[str, Any] = {}
    for name in sorted(names):
        try:
            value, _ = find(name)
        except Exception:
            continue
        module, taken = "", parameters(value)
        if inspect.ismodule(value) or (value is _UNREADABLE and find(name)[1] == name):
            module = name if name in sys.modules or value is _UNREADABLE else value.__name__
        found[name] = {
            "module": module,
            "needs_import": bool(module) and name not in at_hand,
            "parameters": list(taken),
            "has_fixed_keywords": bool(taken)
            and not hasattr(value, "__wrapped__")  # a wrapper may take more than it shows
            and all(one.kind is not one.VAR_KEYWORD for one in taken.values()),
        }
    return found


def similar_to(name: str, packages: List[str]) -> List[str]:
    """List the same name in other modules, then the names beside it that are spelled alike."""
    parent, _, member = name.rpartition(".")
    modules = sorted((one for one in sys.modules if one.split(".")[0] in packages), key=len)
    homes = [one for one in modules if "._" not in one and member in vars(sys.modules[one])]
    close = difflib.get_close_matches(member, dir(find(parent)[0]), _MOST_SIMILAR, 0.75)
    similar = [one + "." + member for one in homes[:1]] + [parent + "." + one for one in close]
    return similar[:_MOST_SIMILAR]


def holds(test: str, spellings: Dict[str, List[str]], found: Dict[str, Any]) -> bool:
    def api(name: str) -> Any:
        return find(next(one for one in spellings[name] if one in found))[0]

    try:
        return bool(eval(test, {"api": api, "parameters": parameters}))
    except Exception:
        return False


def answer(questions: Dict[str, Any]) -> Dict[str, Any]:
    packages = questions["packages"]
    for package in packages:
        try:
            importlib.import_module(package)
        except ModuleNotFoundError as error:
            if error.name != package:
                raise
    if not any(package in sys.modules for package in packages):
        sys.exit("error: none of these packages is there: " + ", ".join(packages))
    found = describe(questions["names"])
    vanished = (
        name
        for name in questions["names"]
        if name not in found and found.get(name.rpartition(".")[0], {}).get("module")
    )
    return {
        "names": found,
        "similar": {name: similar_to(name, packages) for name in vanished},
        "tests": {test: holds(test, questions["spellings"], found) for test in questions["tests"]},
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with open("questions.json") as file:
        answers = answer(json.load(file))
    with open("answers.json", "w") as file:
        json.dump(answers, file)
