"""A function must get one name from its source and from the symbol that a compiler gives it."""

import re
import subprocess

import pytest

from tvmbisect.executed.outline import native_functions, python_functions
from tvmbisect.executed.symbols import function_name
from tvmbisect.spec.load import load_config
from tvmbisect.util import shipped

TOOLCHAIN = load_config(shipped.CONFIG).shared["toolchain-2025"].packages

NATIVE = r"""
#include <string>
#define TVM_DLL
#define TVM_ATTRIBUTE(x)
#define TVM_STATIC_INIT_BLOCK() void Registers()
#define BLOCK_IN_A_MACRO \
  {
int Global() { return '}'; }                                          // is Global
namespace tvm::arith {
enum class Kind { kOne, kTwo };
struct Options { int level; };
const int kTable[] = {1, 2};
namespace {
int Hidden() { return 0; /* } */ }                                    // is arith::Hidden
}
static int Local() { return Hidden(); }                               // is arith::Local
std::string Tagged() { return R"x(" } )x" "}"; }                      // is arith::Tagged
TVM_ATTRIBUTE(cold) int Marked(Options o = {}) { return Local(); }    // is arith::Marked
class TVM_DLL Bound final : public Options {
 public:
  int size;
  Bound() : Options({1}) {}                                           // is Bound::Bound
  ~Bound() {}                                                         // is Bound::Bound
  bool operator<(const Bound&) const { return true; }                 // is Bound::operator
  struct Impl { int Visit() const&; };
};
int Bound::Impl::Visit() const& { return Bound() < Bound(); }         // is Impl::Visit
struct IR final { static int Run() { return 0; } };                   // is IR::Run
template <class T, int n, Kind kind>
struct Pattern {
  template <class F> static int Match(F f) { return f(); }            // is Pattern::Match
};
template <class F> int Apply(F f) {                                   // is arith::Apply
  return Pattern<F, 12, Kind::kTwo>::Match(f);
}
int Branches(int n) {                                                 // is arith::Branches
#if 1
  if (n) {
#else
  if (!n) {
#endif
    return Apply([] { return IR::Run(); });
  }
  return 0;
}
TVM_STATIC_INIT_BLOCK() {}
struct Other { virtual int Second() = 0; };
struct First { virtual int Base() = 0; };
struct Both : First, Other { int Base(), Second(); };
int Both::Base() { return 0; }                                        // is Both::Base
int Both::Second() { return 0; }                                      // is Both::Second
}
extern "C" {
int TVMPlain() { return 0; }                                          // is TVMPlain
}
"""
PYTHON = '''\
LIMIT = "def quoted():"

@register("#")
def first(
    a,
) -> tuple[
    int
]:
    text = """
def quoted():
"""
# a comment

    def inner():
        pass

class Visitor:
    size = 1

    async def visit(self):
        pass
    other = 2
'''


def marked():
    lines = enumerate(NATIVE.splitlines(), 1)
    return [
        (number, found[1]) for number, line in lines if (found := re.search("// is (.+)", line))
    ]


def test_native_functions_are_found_on_their_lines():
    functions = native_functions(NATIVE)
    assert [function.name for function in functions] == [name for _, name in marked()]
    assert all(number in f.lines for f, (number, _) in zip(functions, marked(), strict=True))
    assert {f.name: len(f.lines) for f in functions if len(f.lines) > 1} == {
        "arith::Apply": 3,
        "arith::Branches": 10,
    }


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_their_symbols_give_the_same_names(tmp_path, conda_programs, compiler):
    programs, output = conda_programs(*TOOLCHAIN), tmp_path / "a.o"
    command = [programs / compiler, "-std=c++17", "-c", "-xc++", "-", "-o", output]
    subprocess.run(command, input=NATIVE, text=True, check=True)
    listing = subprocess.check_output(["nm", output], text=True)
    symbols = re.findall(r" [TtW] (\S*(?:tvm|TVM|Global)\S*)", listing)
    unwritten = {"arith::Registers", "First::First", "Other::Other", "Both::Both"}
    assert set(map(function_name, symbols)) - unwritten == {name for _, name in marked()}


def test_a_clone_has_the_name_of_its_original():
    clones = ["TVMPlain.part.0", "_ZN3tvm5arith5LocalEv.cold"]
    assert list(map(function_name, clones)) == ["TVMPlain", "arith::Local"]


def test_python_functions_are_found_on_their_lines():
    found = [(f.name, f.lines[0], f.lines[-1]) for f in python_functions(PYTHON)]
    assert found == [("first", 3, 15), ("visit", 20, 21)]
