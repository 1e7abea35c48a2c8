"""A stand-in for TVM whose Python calls a library of C++, with synthetic histories."""

import uuid

from tvmbisect.spec.load import load_config
from tvmbisect.util import shipped

CMAKE = """\
cmake_minimum_required(VERSION 3.18)
project(toy CXX)
file(GLOB sources src/*.cc)
add_library(tvm SHARED ${sources})
"""
PLAIN_BUILD = 'echo built >> "$LEDGER"; g++ -shared -fPIC src/*.cc -o "$BUILD/libtvm.so"'
PACKAGE = """\
import ctypes, os
library = ctypes.CDLL(os.environ["BUILD"] + "/libtvm.so")
def on_import():
    return library.OnImport()
on_import()
def work():
    assert library.Answer() == 1, "the answer is wrong"
"""
ANSWER = """\
namespace tvm {
int OffsetAtLoad();
static const int offset = OffsetAtLoad();
struct Simplifier {
  static int Run() {
    return %s;
  }
};
extern "C" int Answer() { return Simplifier::Run() + offset; }
extern "C" int OnImport() { return 0; }
extern "C" int Crash(int* address) { return *address; }
}
"""
AT_LOAD = "namespace tvm {\nint OffsetAtLoad() {\n  return %d;\n}\n}\n"
IDLE = "int Idle() {\n  return %d;\n}\n"
FILES = {
    "CMakeLists.txt": CMAKE,
    "python/tvm/__init__.py": PACKAGE,
    "src/answer.cc": ANSWER % "1",
    "src/at_load.cc": AT_LOAD % 0,
    "src/idle.cc": IDLE % 0,
}
BREAKS_WHAT_RUNS = {"src/answer.cc": ANSWER % "2"}
BREAKS_AT_LOAD = {"src/at_load.cc": AT_LOAD % 1}


def history(toy, length, changes):
    """Each commit needs a build of its own. `changes` are by position."""
    first = FILES | {"src/unique": uuid.uuid4().hex}  # so that a lasting cache has no such build
    later = ({"src/idle.cc": IDLE % at} | changes.get(at, {}) for at in range(1, length + 1))
    return toy.repo.commits([first | changes.get(0, {}), *later])


def use_cmake(toy, toolchain_cache):
    toy.cli.env |= {"TVMBISECT_CACHE_DIR": str(toolchain_cache), "TVMBISECT_FRESH": "1"}
    toy.configure(
        packages=load_config(shipped.CONFIG).shared["toolchain-2025"].packages,
        build=None,
        inputs=["CMakeLists.txt", "src"],
        env={"PYTHONPATH": "$SRC/python"},
    )
