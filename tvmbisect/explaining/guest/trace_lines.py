"""Records the lines of a tree's or a wheel's Python that a repro runs, other than during imports.

Each line is written at once, since the run may end in a crash.
This file runs under the toolchain's Python, which may be as old as 3.6.
"""

import os
import sys
import threading
from typing import Any, List, Set, Tuple


class LineTracer:
    def __init__(self, path: str, root: str, folders: List[str]) -> None:
        self.root = root
        self.prefixes = tuple(os.path.join(root, folder) for folder in folders)
        self.output = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.seen: Set[Tuple[str, int]] = set()
        self.imports_under_way = 0

    def on_call(self, frame: Any, event: str, argument: Any) -> Any:
        if frame.f_code.co_name == "_find_and_load":
            self.imports_under_way += 1
            return self.on_import_event
        is_wanted = frame.f_code.co_filename.startswith(self.prefixes)
        return self.on_line if is_wanted and not self.imports_under_way else None

    def on_import_event(self, frame: Any, event: str, argument: Any) -> Any:
        self.imports_under_way -= event == "return"
        return self.on_import_event

    def on_line(self, frame: Any, event: str, argument: Any) -> Any:
        place = frame.f_code.co_filename, frame.f_lineno
        if place not in self.seen:
            self.seen.add(place)
            path = os.path.relpath(place[0], self.root)
            os.write(self.output, os.fsencode("{}:{}\n".format(path, place[1])))
        return self.on_line


def install(after_import: List[Any], output: str, root: str, folders: List[str]) -> None:
    tracer = LineTracer(os.path.join(os.environ["WORK"], output), os.environ[root], folders)
    threading.settrace(tracer.on_call)
    sys.settrace(tracer.on_call)
