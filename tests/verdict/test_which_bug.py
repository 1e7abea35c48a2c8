"""Failures that real Pythons print, and which of them are one bug."""

import subprocess
import sys

import pytest

from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.parse import Reader

TWO_CHECKS = """\
import ctypes, os
def expect(name):
    if os.environ["BROKEN"] == name:
        assert "CRASH" in os.environ, "wrong result"
        ctypes.string_at(0)
def test_both():
    expect("first")
    expect("second")
    for name in ["third"]:
        expect(name)
    for name in ["fourth"]:
        expect(name)
    [
        expect(
            name,
        )
        for name in ["fifth"]
    ]
if __name__ == "__main__":
    test_both()
"""
PYTEST = ("-m", "pytest", "--tb=native", "-p", "no:cacheprovider")


@pytest.fixture
def fail(tmp_path):
    def failure(broken, source=TWO_CHECKS, *, command=(sys.executable,), place="$WORK", **options):
        (tmp_path / "test_it.py").write_text(source)
        env = {"BROKEN": broken, "PYTHONFAULTHANDLER": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | (
            {"CRASH": ""} if "crash" in options else {}
        )
        done = subprocess.run(
            ["sh", "-c", 'ulimit -c 0; "$@" test_it.py 2>&1; exit', "sh", *command],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )
        files = {"test_it.py": source.encode()} if options.get("has_source", True) else {}
        reader = Reader(tuple(options.get("test_file", "").split()), files=files)
        output = done.stdout.replace(str(tmp_path), place)
        return Judge(reader=reader).failure(Run(output, done.returncode))

    return failure


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"crash": True},
        {"has_source": False},
        {"has_source": False, "crash": True},
        {"place": "/home/me"},
        {"place": "$SRC/tests"},
        {"place": "$SRC/tests", "test_file": "test_it.py"},
        {"place": "$SRC/tests", "test_file": "test_it.py", "command": (sys.executable, *PYTEST)},
    ],
)
def test_two_checks_behind_one_helper_are_two_bugs(fail, how):
    first = fail("first", **how)
    assert first.kind == ("SIGSEGV" if "crash" in how else "AssertionError")
    assert first.likeness(fail("first", **how)) == "same"
    assert first.likeness(fail("second", **how)) == "different"


@pytest.mark.parametrize("how", [{}, {"crash": True}, {"has_source": False}])
def test_two_checks_that_read_the_same_are_two_bugs(fail, how):
    assert fail("third", **how).likeness(fail("fourth", **how)) == "different"


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"crash": True},
        {"place": "$SRC/tests", "test_file": "test_it.py"},
        {"place": "$SRC/tests", "test_file": "test_it.py", "crash": True},
    ],
)
def test_a_check_that_has_moved_is_the_same(fail, how):
    assert fail("first", **how).likeness(fail("first", f"# new\n{TWO_CHECKS}", **how)) == "same"


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.6", "3.7", "3.14"])
@pytest.mark.parametrize("how", [{}, {"crash": True}])
def test_the_version_of_python_makes_no_difference(fail, conda_programs, version, how):
    other = [conda_programs(f"python={version}") / "python3"]
    assert fail("fifth", **how).likeness(fail("fifth", command=other, **how)) == "same"
    assert fail("first", **how).likeness(fail("second", command=other, **how)) == "different"


def test_the_depth_of_a_recursion_makes_no_difference(fail):
    source = "import os\ndef go(n):\n    go(n - 1 + 0 // n)\ngo(int(os.environ['BROKEN']))"
    assert fail("1", source).likeness(fail("50", source)) == "same"


def test_only_a_signal_inside_an_import_is_at_import(fail, tmp_path):
    (tmp_path / "crashing.py").write_text("import os\nos.abort()")
    (tmp_path / "raising.py").write_text("1 / 0")
    assert fail("", "import crashing").at_import
    assert not fail("", "import raising").at_import
    assert not fail("first", crash=True).at_import
    c_stack = 'Segfault encountered\n  File "dl-init.c", line 70, in call_init\n'
    assert Reader().ending(Run(c_stack, 139)).at_import
    assert not Reader().ending(Run(c_stack, 139, timed_out=True)).at_import


def raised(message):
    start = 'Traceback (most recent call last):\n  File "$WORK/r.py", line 1, in <module>\n'
    return Run(f"{start}TVMError: {message}", 1)


def likeness(*messages):
    return Failure.likeness(*(Judge().failure(raised(message)) for message in messages))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Einsum", "Resize"),
        ("nn.conv2d", "nn.conv3d"),
        ("float16", "float32"),
        ("\u2018this\u2019", "\u2018that\u2019"),
        ("now:\nOp(relax.nn.dropout)", "now:\nOp(relax.nn.conv1d_transpose)"),
        ("1.5 " * 500 + "Einsum", "1.5 " * 500 + "Resize"),
    ],
)
def test_another_name_is_another_wording(one, other):
    start = "The following operators are not supported for frontend ONNX: "
    assert likeness(start + one, start + other) == "reworded"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("[12:00:01] 2021-03-04 after 12ms", "[09:59:59] 2026-01-02 after 3.5 s"),
        ('File "op.cc", line 3', 'File "op.cc", line 40'),
        ("0x7ffe01", "0xdeadbeef00"),
        ("$WORK/a.so", "/var/b/c.so"),
        ("src/relay/a.cc:3", "lib/a.cc:40"),
        ("'tmpab_cd3xy'", "'tmpzzqk_w1e'"),
        ("tmp.AbCdEfGhIj", "tmp.q1W2e3R4t5"),
        ('now:\nir.Op(struct_info_=None, name="add")', 'now:\nir.Op(ty=ir.Type(), name="add")'),
        ("(1 vs. 2) :\nsome output", "(1 vs. 2) :\nother words"),
    ],
)
def test_paths_addresses_and_times_are_never_evidence(one, other):
    assert likeness(f"got {one}", f"got {other}") == "same"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("[1.e-38, nan, 3j] in 12ms", "[-inf, 4.5e+30, 0.] in 3s"),
        ("[True, False]", "[False, False]"),
        ("1.5e-7 " * 300, "2.25 " * 700),
        ("a3bb189e-abcd-4c5e-beef-ace4e6543002", "0f8fad5b-d9cb-469f-a165-70867728950e"),
        ("lv3 of fused_add_1", "lv12 of fused_add"),
        ("'k\\x8fZ\ufffdq'", "'\x01ab'"),
    ],
)
def test_values_are_evidence_unless_they_vary_at_the_bad_revision(one, other):
    unseen = one.replace("3", "4").replace("5", "6").replace("8", "9").replace("False", "True")
    first, second, third = (raised(f"got {value}") for value in (one, other, unseen))
    steady, varying = Judge().learning([first, first]), Judge().learning([first, second])
    assert steady(second).reworded.differs_only_in_details(steady.bug)
    assert (varying(third).verdict, varying(third).reworded) == ("bug", None)


FAILING_DESTRUCTOR = """\
class Handle:
    def __del__(self):
        raise AttributeError("the library is gone")
handle = Handle()
"""
FAILING_THREAD = """\
import threading
def wait():
    threading.main_thread().join()
    try:
        {}["socket"]
    except KeyError:
        raise OSError("the connection is closed")
threading.Thread(target=wait).start()
"""
CATCHING = """\
import os, sys
try:
    int(os.environ["BROKEN"] or None)
except Exception as error:
    %s
"""


@pytest.mark.parametrize("start", [FAILING_DESTRUCTOR, FAILING_THREAD])
def test_an_error_in_the_shutdown_does_not_make_two_failures_one(fail, start):
    first, second = (fail(name, start + TWO_CHECKS) for name in ("first", "second"))
    assert (first.kind, first.likeness(second)) == ("AssertionError", "different")


@pytest.mark.parametrize(
    "handler", ['raise RuntimeError("failed") from error', "assert False", "sys.exit(str(error))"]
)
def test_a_repro_that_catches_two_errors_does_not_make_them_one(fail, handler):
    first, second = (fail(name, FAILING_DESTRUCTOR + CATCHING % handler) for name in ("x", ""))
    assert "invalid literal" in first.message and first.likeness(second) != "same"


def test_a_threads_error_counts_where_there_is_no_other(fail):
    assert fail("none", FAILING_THREAD + "raise SystemExit(1)").kind == "OSError"


def test_an_error_in_the_shutdown_can_itself_be_the_failure(fail):
    assert fail("none", FAILING_DESTRUCTOR).message == "the library is gone"
