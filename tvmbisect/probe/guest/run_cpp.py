"""Compiles a C++ repro against the revision under test, and runs it: run_cpp.py SOURCE [ARG...]

Headers and libraries have moved many times, so they are looked for instead of being listed.
It runs under the toolchain's Python, which may be as old as 3.6.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import List

PACKAGES = os.environ["TVMBISECT_PACKAGES"].split()
LIBRARIES = tuple(os.environ["TVMBISECT_LIBRARIES"].split())
OLDEST_STANDARD = 17
STANDARD = re.compile(r"(?:CXX_STANDARD +|cxx_std_|-std=(?:c|gnu)\+\+)([12]\d)\b")
NOT_PUBLIC = {"apps", "examples", "src", "tests"}


def include_folders(roots: List[Path]) -> List[Path]:
    """Return each folder named `include`, the outermost first."""
    found = []
    for root in roots:
        for parent, folders, _ in os.walk(root):
            found += [Path(parent, "include")] if "include" in folders else []
            folders[:] = set(folders) - NOT_PUBLIC - {"include"}
    return sorted(found, key=lambda folder: (len(folder.parts), folder))


def standard_of(projects: List[Path]) -> int:
    """Return the newest C++ standard that these projects' cmake files ask for."""
    files = [file for one in projects for file in one.glob("CMakeLists.txt")]
    files += [file for one in projects for file in one.glob("cmake/**/*.cmake")]
    texts = (file.read_text(errors="replace") for file in files)
    return max([OLDEST_STANDARD, *(int(n) for text in texts for n in STANDARD.findall(text))])


def compiler_flags(roots: List[Path]) -> List[str]:
    folders = include_folders(roots)
    own = [one for one in folders if any((one / package).is_dir() for package in PACKAGES)]
    standard = standard_of([folder.parent for folder in own])
    return [
        "-std=c++{}".format("2a" if standard == 20 else standard),  # the name that g++ 9 knows
        "-O2",
        *(f"-I{folder}" for folder in own),
        # Those of third parties come last, so that none can hide a header of the system's.
        *(f"-idirafter{folder}" for folder in folders if folder not in own),
    ]


def linker_flags(roots: List[Path]) -> List[str]:
    """Link the largest library for the functions that it registers, and the others as needed.

    Loading all of them fails where `libtvm.so` has a copy of `libtvm_runtime.so` in it.
    """
    found = {path.resolve() for root in roots for path in root.rglob("lib*.so") if path.is_file()}
    libraries = [path for path in sorted(found) if path.name.startswith(LIBRARIES)]
    libraries.sort(key=lambda path: -path.stat().st_size)
    paths = list(map(str, libraries))
    folders = dict.fromkeys(str(path.parent) for path in libraries)
    return [
        *("-Wl,--no-as-needed", *paths[:1], "-Wl,--as-needed", *paths[1:]),
        *(word for folder in folders for word in ("-Xlinker", f"-rpath={folder}")),
        *("-Wl,--allow-shlib-undefined", "-pthread", "-ldl"),
    ]


def main(source: str, *args: str) -> None:
    tree, build, site, work = (Path(os.environ[name]) for name in ("SRC", "BUILD", "SITE", "WORK"))
    wheels = [] if any(tree.iterdir()) else [site / package for package in PACKAGES]
    program = str(work / ".repro")
    command = [
        *shlex.split(os.environ.get("CXX", "g++")),
        *compiler_flags(wheels or [tree]),
        *shlex.split(os.environ.get("CXXFLAGS", "")),
        *(source, "-o", program),
        *linker_flags(wheels or [build]),
        *shlex.split(os.environ.get("LDFLAGS", "")),
    ]
    # env reports a missing compiler as a shell would, where Python would print a traceback.
    compiled = subprocess.run(["env", *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if compiled.returncode:  # warnings are not shown otherwise, or they would pass for the bug
        sys.stdout.buffer.write(compiled.stdout)
        sys.exit(compiled.returncode if compiled.returncode > 0 else 128 - compiled.returncode)
    os.execv(program, [program, *args])


if __name__ == "__main__":
    main(*sys.argv[1:])
