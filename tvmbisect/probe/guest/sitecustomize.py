"""Loaded by every Python process of a repro: notes which TVM it imports, and locates crashes.

It runs under the toolchain's Python, which may be as old as 3.6.
"""

import faulthandler
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

# Importing `typing` and `signal` would double the time that each Python process takes to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Callable, List, Optional
SIGQUIT = 3

PACKAGES = os.environ.get("TVMBISECT_PACKAGES", "").split()
LIBRARIES = os.environ.get("TVMBISECT_LIBRARIES", "").split()
ADD_ONS = os.environ.get("TVMBISECT_ADD_ONS", "").split()
AFTER_IMPORT: "List[Callable[[ModuleType], None]]" = []
"""An instrumentation adds functions here, to be called with each package under test."""


def is_under_test(library: str) -> bool:
    """Tell a library under test from an add-on by the longest prefix. A tie is under test."""
    name = os.path.basename(library)
    fitting = (prefix for prefix in LIBRARIES + ADD_ONS if name.startswith(prefix))
    return max(fitting, key=len, default=None) in LIBRARIES


def libraries_under_test() -> "List[str]":
    """Return the paths of the libraries under test that this process has loaded."""
    with open("/proc/self/maps") as maps:
        mapped = {line[line.index("/") :].strip() for line in maps if "/" in line}
    return sorted(filter(is_under_test, mapped))


def note_what_is_loaded(origin: str) -> None:
    paths = [origin, *libraries_under_test()]
    with open(os.environ["TVMBISECT_LOADED"], "a") as record:
        record.write("".join(path + "\n" for path in paths))


class NotingLoader(SourceFileLoader):
    def exec_module(self, module: "ModuleType") -> None:
        try:
            super().exec_module(module)
        finally:
            note_what_is_loaded(self.path)
            # TVM installs a crash handler of its own, which does not show the Python stack.
            faulthandler.disable()
            faulthandler.enable(2)
        for function in AFTER_IMPORT:
            function(module)


class Finder:
    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Optional[ModuleSpec]":
        if name not in PACKAGES:
            return None
        others = [finder for finder in sys.meta_path if finder is not self]
        specs = (getattr(finder, "find_spec", lambda *_: None)(name, path) for finder in others)
        spec = next(filter(None, specs), None)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = NotingLoader(name, spec.origin)
        return spec


faulthandler.enable(2)
faulthandler.register(SIGQUIT, 2, chain=True)  # sent at the timeout
if "TVMBISECT_LOADED" in os.environ:
    sys.meta_path.insert(0, Finder())
if "TVMBISECT_INSTRUMENTATION" in os.environ:
    with open(os.environ["TVMBISECT_INSTRUMENTATION"], "rb") as source:
        code = compile(source.read(), "<instrumentation>", "exec")
    exec(code, {"__name__": "instrumentation", "AFTER_IMPORT": AFTER_IMPORT})
