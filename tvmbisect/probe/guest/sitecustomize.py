"""Loaded by every Python process of a repro: notes which TVM it imports, and locates crashes.

It runs under the toolchain's Python, which may be as old as 3.6.
"""

import faulthandler
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

import tvmbisect_bytecode  # type: ignore[import-not-found]

# Importing `typing` and `signal` would double the time that each Python process takes to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Callable, Dict, List, Mapping, Optional
SIGQUIT, SIGSEGV = 3, 11
HANDLER_STACK_BYTES = 8 << 20

PACKAGES = os.environ.get("TVMBISECT_PACKAGES", "").split()
LIBRARIES = os.environ.get("TVMBISECT_LIBRARIES", "").split()
ADD_ONS = os.environ.get("TVMBISECT_ADD_ONS", "").split()
GUEST = os.fsencode(os.path.dirname(__file__))
SETTINGS = b"LOADED PACKAGES LIBRARIES ADD_ONS BYTECODE SOURCES".split()
FOR_CHILDREN = {
    name: os.environb.get(name, b"") for name in (b"TVMBISECT_" + one for one in SETTINGS)
}
# A child's imports say nothing for the smoke test, since its crash at exit would not be seen.
IMPORT_NOTES = os.environ.pop("TVMBISECT_IMPORTED", os.devnull)
LOADED_NOTES = os.environ.get("TVMBISECT_LOADED", "")
IMPORTED: "List[ModuleType]" = []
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


def note(path: str, lines: "List[str]") -> None:
    with open(path, "a") as record:
        record.write("".join(line + "\n" for line in lines))


def show_python_stack_first() -> None:
    """Put faulthandler back in front of TVM's crash handler, which shows only the C++ stack."""
    import ctypes

    libc = ctypes.CDLL(None)
    current, ours = ((ctypes.c_size_t * 64)() for _ in range(2))  # each starts with the handler
    libc.sigaction(SIGSEGV, None, current)
    faulthandler.disable()
    faulthandler.enable(2)
    libc.sigaction(SIGSEGV, None, ours)
    if current[0] == ours[0]:
        return
    faulthandler.disable()
    libc.sigaction(SIGSEGV, current, None)
    faulthandler.enable(2)  # it calls the handler that it replaces
    # That handler then runs on faulthandler's stack, which is too small for reading symbols.
    libc.malloc.restype = ctypes.c_size_t
    stack = libc.malloc(HANDLER_STACK_BYTES)
    libc.sigaltstack((ctypes.c_size_t * 3)(stack, 0, HANDLER_STACK_BYTES), None)


class NotingLoader(SourceFileLoader):
    def exec_module(self, module: "ModuleType") -> None:
        try:
            super().exec_module(module)
        finally:
            note(LOADED_NOTES, [self.path, *libraries_under_test()])
            if libraries_under_test():
                show_python_stack_first()
            else:  # only a library prints a C++ stack, and importing ctypes takes time
                faulthandler.disable()
                faulthandler.enable(2)
        note(IMPORT_NOTES, [self.name])
        IMPORTED.append(module)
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


def watched(env: "Mapping[Any, Any]") -> "Dict[bytes, bytes]":
    """Return a child's environment with whatever it needs to load this file too."""
    own = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    path = own.get(b"PYTHONPATH")
    if not (path and GUEST in path.split(b":")):
        own[b"PYTHONPATH"] = path + b":" + GUEST if path else GUEST
    return {**FOR_CHILDREN, **own}


def watch_children() -> None:
    """Keep this file in Python children that get a PYTHONPATH or an environment of their own."""
    import _posixsubprocess

    fork_exec: "Any" = _posixsubprocess.fork_exec
    spawn: "Any" = getattr(os, "posix_spawn", None)
    system = os.system

    def watched_fork_exec(*args: "Any") -> "Any":
        given = os.environb if args[5] is None else dict(one.split(b"=", 1) for one in args[5])
        env = watched(given)
        if env == given:  # a library's setenv() is inherited, though os.environ lacks it
            return fork_exec(*args)
        return fork_exec(*args[:5], [b"=".join(pair) for pair in env.items()], *args[6:])

    def watched_spawn(path: "Any", argv: "Any", env: "Any", **options: "Any") -> "Any":
        return spawn(path, argv, watched(os.environb if env is None else env), **options)

    def watched_system(command: "Any") -> int:
        os.putenv(b"PYTHONPATH", watched(os.environb)[b"PYTHONPATH"])
        return system(command)

    vars(_posixsubprocess).update(fork_exec=watched_fork_exec)
    vars(os).update(system=watched_system, **({"posix_spawn": watched_spawn} if spawn else {}))
    if "subprocess" in sys.modules:  # a .pth file has imported it, and it keeps its own reference
        vars(sys.modules["subprocess"]).update(_fork_exec=watched_fork_exec)


faulthandler.enable(2)
faulthandler.register(SIGQUIT, 2, chain=True)  # sent at the timeout
if LOADED_NOTES:
    sys.meta_path.insert(0, Finder())
    watch_children()
    tvmbisect_bytecode.install(LOADED_NOTES + ".uncompiled")
if "TVMBISECT_PRELOAD" in os.environ:
    import tvmbisect_forks  # type: ignore[import-not-found]

    tvmbisect_forks.serve(os.environ.pop("TVMBISECT_PRELOAD").split())
    note(LOADED_NOTES, [*(str(package.__file__) for package in IMPORTED), *libraries_under_test()])
    note(IMPORT_NOTES, [package.__name__ for package in IMPORTED])
if "TVMBISECT_INSTRUMENTATION" in os.environ:
    with open(os.environ["TVMBISECT_INSTRUMENTATION"], "rb") as source:
        code = compile(source.read(), "<instrumentation>", "exec")
    exec(code, {"__name__": "instrumentation", "AFTER_IMPORT": AFTER_IMPORT})
    for package in list(IMPORTED):  # in a fork, these were imported before the instrumentation
        for function in AFTER_IMPORT:
            function(package)
