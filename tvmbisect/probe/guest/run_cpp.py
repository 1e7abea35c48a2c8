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
COMPILER = shlex.split(os.environ.get("CXX", "g++"))
OLDEST_STANDARD = 17
STANDARD = re.compile(r"(?:CXX_STANDARD +|cxx_std_|-std=(?:c|gnu)\+\+)([12]\d)\b")
CRASH_RECORDER = Path(__file__).with_name("record_crash.cc")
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
        *("-O2", "-g1", "-fno-optimize-sibling-calls"),  # the last two keep a crash's stack whole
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


def exit_code(finished: "subprocess.CompletedProcess[bytes]") -> int:
    return finished.returncode if finished.returncode >= 0 else 128 - finished.returncode


def print_stack(program: str, addresses: List[str]) -> None:
    """Print where the program crashed, in the form in which Python reports a crash of its own."""
    addr2line = subprocess.check_output([*COMPILER, "-print-prog-name=addr2line"]).strip()
    command = ["env", os.fsdecode(addr2line), "--inlines", "--exe", program, *addresses]
    listing = subprocess.run(command, stdout=subprocess.PIPE).stdout
    sys.stdout.buffer.write(b"\nStack (most recent call first):\n")
    for place in re.findall(rb"(?m)^(/.*):(\d+)", listing):
        sys.stdout.buffer.write(b'  File "%s", line %s\n' % place)


def main(source: str, *args: str) -> None:
    tree, build, site, work = (Path(os.environ[name]) for name in ("SRC", "BUILD", "SITE", "WORK"))
    wheels = [] if any(tree.iterdir()) else [site / package for package in PACKAGES]
    program, stack = str(work / ".repro"), work / ".stack"
    command = [
        *COMPILER,
        *compiler_flags(wheels or [tree]),
        *shlex.split(os.environ.get("CXXFLAGS", "")),
        *("-x", "c++", source, "-x", "none", str(CRASH_RECORDER), "-o", program),
        *linker_flags(wheels or [build]),
        *shlex.split(os.environ.get("LDFLAGS", "")),
    ]
    # env reports a missing compiler as a shell would, where Python would print a traceback.
    compiled = subprocess.run(["env", *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if compiled.returncode:  # warnings are not shown otherwise, or they would pass for the bug
        sys.stdout.buffer.write(compiled.stdout)
        sys.exit(exit_code(compiled))
    stack.write_text("")
    os.environ["TVMBISECT_STACK"] = str(stack)
    ran = subprocess.run([Path(source).stem, *args], executable=program)
    if ran.returncode < 0 and stack.exists() and stack.stat().st_size:
        print_stack(program, stack.read_text().split())
    sys.exit(exit_code(ran))


if __name__ == "__main__":
    main(*sys.argv[1:])
