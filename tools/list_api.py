"""Writes the public names of the packages under test to api.json, for compare_api.py.

It runs inside a build, under any Python from 3.6.
"""

import importlib
import inspect
import json
import pkgutil
import re
import sys
from collections import deque
from pathlib import Path
from typing import Any, Dict, List

# These start servers, need other frameworks, or register thousands of objects when imported.
_SKIPPED = re.compile(
    r"\.(_|libtvm|(exec|cli|tvmc|config|tensor_intrin|dlight|tuning|relay)\b)"
    r"|\.(frontend|contrib\.\w+|meta_schedule|auto\w+|backend|topi|\w+\.testing)\."
)


def describe(value: Any) -> Dict[str, Any]:
    kind = "module" if inspect.ismodule(value) else "class" if inspect.isclass(value) else "value"
    try:
        parameters = list(inspect.signature(value).parameters)
    except Exception:
        parameters = []
    has_own_text = inspect.isroutine(value) or isinstance(value, (type, property))
    text = (value.__doc__ or "") if has_own_text else ""
    return {"kind": kind, "parameters": parameters, "summary": str(text).strip().split("\n")[0]}


def is_exported(owner: Any, member: Any) -> bool:
    """Tell a member from what a module of one file imports only for its own use."""
    if not inspect.ismodule(owner) or hasattr(owner, "__path__"):
        return True
    home = getattr(member, "__module__", owner.__name__)
    return not inspect.ismodule(member) and home == owner.__name__


def import_all(name: str) -> None:
    try:
        module = importlib.import_module(name)
    except BaseException:
        return
    for found in pkgutil.iter_modules(getattr(module, "__path__", []), name + "."):
        if not _SKIPPED.search(found.name):
            import_all(found.name)


def list_api(packages: List[str]) -> Dict[str, Any]:
    """Describe each name. A module or class that has several is entered only by one of them."""
    for package in packages:
        import_all(package)
    names, entered = {}, set()
    waiting = deque((name, sys.modules[name], True) for name in packages if name in sys.modules)
    while waiting:
        name, value, exported = waiting.popleft()
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        if isinstance(home, str) and home.split(".")[0] not in [*packages, "builtins"]:
            continue
        names[name] = dict(describe(value), exported=exported)
        is_dialect = inspect.ismodule(value) and name.count(".") == 2 and ".script." in name
        is_new_class = inspect.isclass(value) and home != "builtins" and id(value) not in entered
        if is_new_class or is_dialect or (inspect.ismodule(value) and name == home):
            entered.add(id(value))
            for member in sorted({*dir(value), *getattr(value, "_DIALECT_REGISTRY", ())}):
                try:
                    inner = getattr(value, member)
                except Exception:
                    continue
                if not member.startswith("_"):
                    waiting.append((name + "." + member, inner, is_exported(value, inner)))
    return names


if __name__ == "__main__":
    Path("api.json").write_text(json.dumps(list_api(sys.argv[1:])))
