"""Records a checksum of each of a script's variables as its process ends.

This file runs under the toolchain's Python, which may be as old as 3.6.
"""

import atexit
import os
import sys
import types
import zlib
from typing import Any, Iterator, List, Tuple

DEEPEST = 4
LONGEST = 1000
CODE = (type, types.ModuleType, types.FunctionType)


def described(value: Any, depth: int = DEEPEST) -> Any:
    """Return a value as plain data. An object with no Python state is only its type's name."""
    kind = type(value).__name__
    if isinstance(value, str):
        return value.replace(os.environ["WORK"], "").replace(os.environ["SRC"], "")
    if isinstance(value, (bool, int, float, complex, bytes)):
        return value
    if not depth or isinstance(value, CODE):
        return kind
    if isinstance(value, (list, tuple)):
        return [described(one, depth - 1) for one in value[:LONGEST]]
    if isinstance(value, (dict, set, frozenset)):
        items = list(value.items() if isinstance(value, dict) else value)[:LONGEST]
        return sorted(repr(described(one, depth - 1)) for one in items)
    if kind in ("NDArray", "Tensor") and hasattr(value, "numpy"):
        value = value.numpy()
    if type(value).__module__ == "numpy" and hasattr(value, "tobytes"):
        return value.shape, zlib.crc32(value.tobytes())
    return kind, described(getattr(value, "__dict__", None), depth - 1)


def scopes(script: str) -> Iterator[Tuple[str, Any]]:
    """Yield the script's globals, and the locals of its functions that an exception ended."""
    main = vars(sys.modules["__main__"])
    if os.path.basename(main.get("__file__", "")) == script:
        yield "<module>", main
    step = getattr(sys, "last_traceback", None)
    while step:
        frame, step = step.tb_frame, step.tb_next
        if os.path.basename(frame.f_code.co_filename) == script:
            yield frame.f_code.co_name, frame.f_locals


def record(script: str, path: str) -> None:
    for scope, variables in scopes(script):
        for name, value in list(variables.items()):
            if name.startswith(("__", "@")) or isinstance(value, CODE):  # pytest adds those with @
                continue
            try:
                checksum = zlib.crc32(ascii(described(value)).encode())
            except Exception:  # a traceback from here would be taken for the repro's failure
                continue
            with open(path, "a", encoding="utf-8") as output:
                output.write("{} {} {}\n".format(scope, name, checksum))


def install(after_import: List[Any], script: str, output: str) -> None:
    atexit.register(record, script, os.path.join(os.environ["WORK"], output))
