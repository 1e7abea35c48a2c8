"""Notes the Python lines and native functions under test that a repro executes, once imported.

Each is written at once, since the run may end in a crash.
It runs under the toolchain's Python, which may be as old as 3.6.
"""

import os
import sys
import threading
from typing import Any, Callable, List, Set, Tuple

SOURCE = os.path.join(os.environ["SRC"], "")
COMPILERS = ("gcc", "cc", "clang")


def append_to(folder: str, name: str) -> int:
    return os.open(os.path.join(folder, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)


class NativeRecorder:
    def __init__(self, folder: str, helper_source: str) -> None:
        self.folder, self.helper_source = folder, helper_source
        self.symbols, self.problems = append_to(folder, "symbols"), append_to(folder, "problems")
        self.tried: Set[str] = set()

    def watch_new_libraries(self) -> None:
        new = set(sys.modules["sitecustomize"].libraries_under_test()) - self.tried
        self.tried |= new
        try:
            for path in sorted(new):
                self.watch(path)
        except Exception as error:  # the repro must go on as if nobody were looking
            os.write(self.problems, os.fsencode("{}\n".format(error)))

    def watch(self, library: str) -> None:
        import ctypes

        watch = ctypes.CDLL(self.compiled_helper()).watch
        watch.restype = ctypes.c_char_p
        problem = watch(os.fsencode(library), self.symbols)
        if problem:
            raise OSError("{} {}".format(os.path.basename(library), problem.decode()))

    def compiled_helper(self) -> str:
        import shutil
        import subprocess

        helper = os.path.join(self.folder, "breakpoints.so")
        if os.path.exists(helper):
            return helper
        compiler = next(filter(None, map(shutil.which, COMPILERS)), None)
        if not compiler:
            raise OSError("the toolchain has no C compiler")
        own = "{}.{}".format(helper, os.getpid())  # the repro may have several processes
        done = subprocess.run(
            [
                compiler,
                "-std=gnu99",
                "-O1",
                "-w",
                "-shared",
                "-fPIC",
                "-xc",
                "-",
                "-ldl",
                "-o",
                own,
            ],
            input=self.helper_source.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode:
            said = done.stdout.decode(errors="replace").partition("\n")[0]
            raise OSError("the recorder does not compile: {}".format(said))
        os.rename(own, helper)
        return helper


class PythonRecorder:
    def __init__(self, folder: str) -> None:
        self.lines = append_to(folder, "lines")
        self.seen: Set[Tuple[str, int]] = set()
        self.importing = 0
        self.after_imports: List[Callable[[], None]] = []
        """To call once, when no import is under way."""

    def on_call(self, frame: Any, event: str, argument: Any) -> Any:
        if frame.f_code.co_name == "_find_and_load":
            self.importing += 1
            return self.on_import_event
        is_wanted = not self.importing and frame.f_code.co_filename.startswith(SOURCE)
        return self.on_line if is_wanted else None

    def on_import_event(self, frame: Any, event: str, argument: Any) -> Any:
        self.importing -= event == "return"
        while self.after_imports and not self.importing:
            self.after_imports.pop()()
        return self.on_import_event

    def on_line(self, frame: Any, event: str, argument: Any) -> Any:
        place = frame.f_code.co_filename, frame.f_lineno
        if place not in self.seen:
            self.seen.add(place)
            path = os.path.normpath(place[0])
            if path.startswith(SOURCE):  # its name may have led out again
                line = "{}:{}:{}\n".format(path[len(SOURCE) :], place[1], frame.f_code.co_name)
                os.write(self.lines, os.fsencode(line))
        return self.on_line


def install(after_import: List[Any], folder: str, helper_source: str) -> None:
    folder = os.path.join(os.environ["WORK"], folder)
    os.makedirs(folder, exist_ok=True)
    python, native = PythonRecorder(folder), NativeRecorder(folder, helper_source)
    # One package imports another, and the outer one's static initialisers must not count either.
    after_import.append(lambda _: python.after_imports.append(native.watch_new_libraries))
    threading.settrace(python.on_call)
    sys.settrace(python.on_call)
