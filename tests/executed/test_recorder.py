"""The recorder, in real processes that load a real library."""

import signal

import pytest

from tests.executed.project import PACKAGE, PLAIN_BUILD, history
from tests.support.toy import REPRO
from tvmbisect.events import Progress
from tvmbisect.executed.record import Executed, recording
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options

ANSWERING = {"Answer", "Simplifier::Run"}


def record(toy, repro, build=PLAIN_BUILD, files=None):
    toy.configure(build=build)
    [commit] = history(toy, 0, {0: files or {}})
    spec = load_spec(toy.case(None, commit, repro=repro), Overrides())
    runner = Runner(spec, Session(Options(toy.cli.cache, "local"), Progress()))
    runner.ensure([request := recording(Request(runner.history.resolve(commit)))])
    assert not runner.known(Request(commit))
    [observation] = runner.known(request)
    return observation.run, Executed.read(observation.files)


def test_it_holds_what_runs_after_the_import_and_nothing_else(toy):
    run, executed = record(toy, REPRO)
    assert (run.exit_code, run.output, executed.problem) == (0, "", "")
    assert executed.native == ANSWERING
    assert executed.python == {("python/tvm/__init__.py", "work")}
    assert executed.lines == {("python/tvm/__init__.py", 7)}


def test_a_package_that_imports_another_is_still_being_imported(toy):
    inner, outer = PACKAGE.split("def on_import")
    files = {
        "python/tvm_ffi/__init__.py": inner,
        "python/tvm/__init__.py": f"from tvm_ffi import library\ndef on_import{outer}",
    }
    assert record(toy, REPRO, files=files)[1].native == ANSWERING


def test_a_library_that_a_later_package_loads_is_watched_too(toy):
    build = f'{PLAIN_BUILD}; cp "$BUILD/libtvm.so" "$BUILD/libvta.so"'
    files = {"python/vta/__init__.py": PACKAGE.replace("libtvm", "libvta")}
    repro = "import tvm, vta\ntvm.library.OnImport()\nvta.work()"
    assert record(toy, repro, build, files)[1].native == {"OnImport", *ANSWERING}


def test_an_add_on_is_not_watched(toy):
    """Like the real one, it is stripped, which would end the native record."""
    add_on = "libtvm_ffi_orcjit.so"
    build = f'{PLAIN_BUILD}; g++ -shared -s -xc++ /dev/null -o "$BUILD/{add_on}"'
    load = f"import ctypes, os\nctypes.CDLL(os.environ['BUILD'] + '/{add_on}')\n"
    _, executed = record(toy, load + REPRO, build)
    assert (executed.problem, executed.native) == ("", ANSWERING)


def test_the_standard_library_is_left_out(toy):
    source = '#include <vector>\nextern "C" int Grow() { return std::vector<long*>(3).size(); }'
    _, executed = record(toy, "import tvm\ntvm.library.Grow()", files={"src/grow.cc": source})
    assert executed.native == {"Grow"}


def test_it_survives_a_crash(toy):
    run, executed = record(toy, f"{REPRO}tvm.library.Crash(None)")
    assert (run.exit_code, executed.native) == (128 + signal.SIGSEGV, {"Crash", *ANSWERING})


def test_the_repros_own_trap_still_kills_it(toy):
    source = 'extern "C" __attribute__((naked)) void Trap() { asm("int3; ret"); }'
    run, _ = record(toy, f"{REPRO}tvm.library.Trap()", files={"src/trap.cc": source})
    assert (run.exit_code, run.timed_out) == (128 + signal.SIGTRAP, False)


@pytest.mark.parametrize(
    "call",
    [
        "list(concurrent.futures.ThreadPoolExecutor(8).map(lambda _: tvm.work(), range(64)))",
        "os.wait() if os.fork() else tvm.work()",
        "subprocess.run([sys.executable, '-c', 'import tvm; tvm.work()'], check=True)",
    ],
    ids=["threads", "a fork", "a new process"],
)
def test_it_follows(toy, call):
    run, executed = record(toy, f"import concurrent.futures, os, subprocess, sys, tvm\n{call}")
    assert (run.exit_code, executed.native, len(executed.python)) == (0, ANSWERING, 1)


@pytest.mark.parametrize(
    ("flags", "prelude", "problem"),
    [
        ("-s", "", "libtvm.so is stripped of its symbols"),
        ("", "os.environ['PATH'] = '/nowhere'", "the toolchain has no C compiler"),
        (
            "",
            "open('link.h', 'w').write('#undef __x86_64__'); os.environ['CPATH'] = '.'",
            "x86-64 only",
        ),
    ],
    ids=["stripped", "no compiler", "another CPU"],
)
def test_without_breakpoints_the_repro_and_its_python_record_are_whole(
    toy, flags, prelude, problem
):
    run, executed = record(toy, f"import os\n{prelude}\n{REPRO}", f"{PLAIN_BUILD} {flags}")
    assert (run.exit_code, run.output, len(executed.python)) == (0, "", 1)
    assert problem in executed.problem and not executed.native
