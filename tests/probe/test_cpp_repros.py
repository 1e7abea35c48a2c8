"""C++ repros on synthetic trees, compiled by this machine's g++."""

import pytest

import tvmbisect

pytestmark = pytest.mark.real

HEADER = "include/tvm/answer.h"
REPRO = "#include <tvm/answer.h>\n\nint main() {\n  return Box().answer() != 1;\n}\n"
# As until 2026: the compiler's library has a copy of the runtime, and loading both aborts.
RUNTIME = """\
#include <stdlib.h>
static int registered = getenv("REGISTERED") ? (abort(), 0) : setenv("REGISTERED", "1", 1);
int answer() {{ return {}; }}
"""
LIBRARIES = """
g++ -shared -fPIC src/runtime.cc -o "$BUILD/libtvm_runtime.so"
g++ -shared -fPIC src/runtime.cc src/compiler.cc -o "$BUILD/libtvm.so"
"""


def box(member):
    return f"struct Box {{\n  {member}\n}};\n"


WORKS, RENAMED = (box(f"int {name}() {{ return 1; }}") for name in ("answer", "reply"))


@pytest.fixture
def headers_only(toy):
    toy.configure(build=None, inputs=["include", "3rdparty"])
    toy.write("repro.cc", REPRO)
    return toy


def bisect(toy, commits, **keywords):
    ends = {"good": commits[0], "bad": commits[-1]}
    [result] = tvmbisect.bisect(toy.folder / "repro.cc", **ends, **toy.machine, **keywords)
    return result


def test_the_failure_is_the_compilers_first_error(headers_only):
    toy = headers_only
    commits = toy.repo.commits([{HEADER: WORKS}, {"a": ""}, {HEADER: RENAMED}, {"b": ""}])
    outcome = toy.cli.run("repro.cc", "--good", commits[0], "--bad", commits[-1])
    assert outcome.culprit == commits[2]
    error = outcome.result["error"]
    assert error.startswith("does not compile: repro.cc:4:") and "no member named" in error


@pytest.mark.parametrize("other", [None, box("int answer() { return 2; }"), "#error for now\n"])
def test_another_failure_before_the_bug_is_not_blamed(headers_only, other):
    changes = [{HEADER: WORKS}, {HEADER: other, "include/tvm/x.h": ""}, {HEADER: RENAMED}]
    commits = headers_only.repo.commits(changes)
    result = bisect(headers_only, commits)
    assert result.culprit != commits[1] and commits[2] in result.candidates


TWO_CALLS = """\
#include <assert.h>
#include <tvm/answer.h>
int main() {
  assert(first() == 1);
  assert(second() == 1);
}
"""
FAULTS = {
    "SIGABRT": "inline int {}() {{ return 0; }}",
    "SIGSEGV": "inline int {}() {{ int* volatile nowhere = 0; return *nowhere; }}",
    "does not compile": "// {} is gone",
    "does not link": "int {}();",
}


@pytest.mark.parametrize("kind", FAULTS)
def test_the_same_kind_of_failure_on_another_line_is_not_blamed(headers_only, kind):
    def header(broken):
        names, works = ("first", "second"), "inline int {}() {{ return 1; }}"
        lines = [(FAULTS[kind] if name == broken else works).format(name) for name in names]
        return {HEADER: "\n".join(lines)}

    toy = headers_only
    repro = toy.write("my repro (1).CC", TWO_CALLS)
    commits = toy.repo.commits([header(None), header("first"), header("second")])
    [result] = tvmbisect.bisect(repro, good=commits[0], bad=commits[2], **toy.machine)
    assert result.error.startswith(kind)
    assert result.culprit != commits[1] and commits[2] in result.candidates
    assert {p.verdict for p in result.probes if p.commit == commits[1]} == {"other"}


def test_it_is_linked_and_run_with_its_arguments_and_own_headers(toy):
    toy.configure(build=LIBRARIES, inputs=["src", "include", "3rdparty"])
    toy.write("expect.h", '#include "inner.h"\n')
    toy.write("inner.h", "#include <assert.h>\n#include <stdlib.h>\n#warning a harmless one\n")
    toy.write(
        "repro.cpp",
        '#include <tvm/answer.h>\n#include "expect.h"\n'
        "int main(int, char** args) { assert(answer() == atoi(args[1])); }\n",
    )
    tree = {
        HEADER: "#include <dlpack/dlpack.h>\nint answer();\n",
        "3rdparty/dlpack/include/dlpack/dlpack.h": "",
        "3rdparty/libc/include/stdlib.h": "#error it hides the system's\n",
        "src/compiler.cc": "char padding[9000] = {1};\n",
        "src/runtime.cc": RUNTIME.format(7),
    }
    commits = toy.repo.commits([tree, {"src/runtime.cc": RUNTIME.format(8)}])
    case = toy.write("case.yaml", {"script": "repro.cpp", "args": ["7"], "bad": commits[1]})
    [result] = tvmbisect.bisect(case, good=commits[0], **toy.machine)
    assert result.culprit == commits[1]
    assert result.error.startswith("SIGABRT") and "answer() == atoi(args[1])" in result.error


@pytest.mark.parametrize(
    ("cmake", "env", "verdict"),
    [
        ("set(CMAKE_CXX_STANDARD 14)", {}, "bug"),
        ("target_compile_features(tvm INTERFACE cxx_std_20)", {}, "good"),
        ("", {"CXXFLAGS": "-std=c++20"}, "good"),
    ],
)
def test_the_standard_is_the_one_that_the_revision_asks_for(toy, cmake, env, verdict):
    toy.configure(build="true")
    header = f"static_assert(__cplusplus > 201703L);\n{WORKS}"
    commit = toy.repo.commit({HEADER: header, "CMakeLists.txt": cmake})
    repro = toy.write("repro.cc", REPRO)
    assert tvmbisect.check(repro, at=commit, env=env, **toy.machine).verdict == verdict


def test_a_command_that_ends_in_a_compilers_diagnostics_has_its_first_error(headers_only):
    toy = headers_only
    commit = toy.repo.commit({HEADER: RENAMED})
    case = toy.case(None, commit, run="g++ -I$SRC/include repro.cc")
    assert "no member named" in tvmbisect.check(case, at=commit, **toy.machine).summary
    case = toy.case(None, commit, run="g++ -I$SRC/include repro.cc; echo wrong result; exit 1")
    assert tvmbisect.check(case, at=commit, **toy.machine).summary == "exit 1: wrong result"
