"""What tells two failures at one place apart, and what is learned to be noise."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tvmbisect.oracle.protocol import Answer
from tvmbisect.verdict.comparison import Comparison
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.native_stack import native_stack

TRACEBACK = 'Traceback (most recent call last):\n  File "$WORK/r.py", line 4, in <module>\n'
SEGFAULT = "Fatal Python error: Segmentation fault\n\n"


def raised(message, kind="ValueError"):
    return Run(f"{TRACEBACK}{kind}: {message}\n", 1)


def standing(bad_runs, run, start=None):
    """Say how a run compares with the bug, and check that the exact judge agrees."""
    judge = (start or Judge()).learning(bad_runs)
    loose, exact = judge(run), replace(judge, wordings=())(run)
    assert exact.verdict == ("other" if loose.reworded else loose.verdict)
    return "reworded" if loose.reworded else loose.verdict


@pytest.mark.parametrize(
    ("at_bad", "same", "reworded"),
    [
        (["axis 2 of rank 1"] * 2, "axis 2 of rank 1", "axis 1 of rank 2"),
        (["axis 2 in pid 81", "axis 2 in pid 97"], "axis 2 in pid 5", "axis 3 in pid 81"),
        (["got [0, 7e-41]", "got [0, 3e30]"], "got [nan, 0]", "lost [0, 3e30]"),
        (["no Pad, Tile, Cos", "no Cos, Pad, Tile"], "no Tile, Cos, Pad", "no Tile, Cos, Sin"),
        (["no Pad_1, Cos_2", "no Cos_2, Pad_1"], "no Pad_1, Cos_2", "no Pad_1, Cos_3"),
        (["no key qwxz here", "no key jkvp here"], "no key mnrt here", "no value mnrt here"),
        (["no key qwxz", "no key jkvp"], "no key mnrt", "no key of this type"),
        (["no Pad", "no Cos"] * 3, "no Cos", "no Sin"),
    ],
)
def test_only_what_varies_at_the_bad_revision_is_noise(at_bad, same, reworded):
    bad_runs = list(map(raised, at_bad))
    assert standing(bad_runs, raised(same)) == "bug"
    assert standing(bad_runs, raised(reworded)) == "reworded"


def test_a_later_run_of_the_bad_revision_widens_the_noise():
    runs = [raised(f"slot {n} is taken") for n in (3, 3, 5, 8)]
    judge = replace(Judge().learning(runs[:2]), wordings=())
    assert judge(runs[3]).verdict == "other"
    assert judge.learning_noise(runs[:3])(runs[3]).verdict == "bug"
    assert judge.learning_noise([*runs[:2], raised("8", "KeyError")])(runs[3]).verdict == "other"


def test_an_older_wording_is_accepted_with_any_garbage_if_the_bug_has_some():
    old, older = raised("nonzero result: [5e-44]"), raised("nonzero result: [2e19]")
    for values, verdict in [(("1e-9", "4e8"), "bug"), (("1e-9", "1e-9"), "other")]:
        judge = Judge().learning([raised(f"not zeros: [{value}]") for value in values])
        assert replace(judge, wordings=(judge(old).reworded,))(older).verdict == verdict


def not_close(*actual):
    with pytest.raises(AssertionError) as caught:
        np.testing.assert_allclose(actual, [1.0, 2.0])
    return raised(caught.value, "AssertionError")


@pytest.mark.parametrize(
    ("at_bad", "other", "expected"),
    [
        ([(np.nan, 2)], (1.000001, 2), "reworded"),
        ([(np.nan, 2)], (np.inf, 2), "reworded"),
        ([(np.nan, 2)], (np.nan, 2.000001), "bug"),
        ([(4, 2)], (1.000001, 2), "reworded"),
        ([(4, 2)], (4, 3), "reworded"),
        ([(4, 2)], (4.000001, 2), "bug"),
        ([(4, 2), (9, 3)], (6, 2), "bug"),
        ([(4, 2), (9, 3)], (1.000001, 2), "reworded"),
    ],
)
def test_numpys_reason_and_the_size_of_the_mismatch(at_bad, other, expected):
    assert standing([not_close(*values) for values in at_bad], not_close(*other)) == expected


def python_stack(*lines):
    frames = "".join(f'  File "$WORK/r.py", line {line} in f\n' for line in reversed(lines))
    return f"Current thread 0x7f (most recent call first):\n{frames}"


def crash(*functions):
    frames = "".join(f'  File "<unknown>", line 0, in tvm::{name}(int)\n' for name in functions)
    heading = "!!!!!!! Segfault encountered !!!!!!!\n" * bool(functions)
    return Run(f"{SEGFAULT}{python_stack(4)}\n{heading}{frames}", 139)


@pytest.mark.parametrize(
    "printed",
    [
        "!!!!!!! Segfault encountered !!!!!!!\n"
        '  File "./signal/libc_sigaction.c", line 0, in 0x00007f0c5325a04f\n'
        '  File "<unknown>", line 0, in std::vector<int, std::allocator<int> >::size() const\n'
        '  File "a.cc", line 9, in int tvm::tir::(anonymous namespace)::Plan::Size<int>(T) const\n'
        '  File "a.cc", line 70, in tvm::tir::Lower(tvm::IRModule)\n'
        '  File "Python/pythonrun.c", line 1731, in run_mod\n',
        "Segmentation fault: 11\n\nStack trace:\n"
        "  [bt] (0) /lib/x86_64-linux-gnu/libc.so.6(killpg+0x40) [0x7f01]\n"
        "  [bt] (1) $BUILD/libtvm.so(+0x2b64150) [0x7f02]\n"
        "  [bt] (2) $BUILD/libtvm.so(tvm::tirx::Plan::Size(std::function<void ()>)+0x1f) [0x7f03]\n"
        "  [bt] (3) $BUILD/libtvm.so(tvm::tir::Lower(tvm::IRModule)+0x65) [0x7f04]\n"
        "  [bt] (4) $BUILD/libtvm.so(TVMFuncCall+0x65) [0x7f05]\n"
        "  [bt] (5) $TOOLCHAIN/bin/python3(run_mod+0x65) [0x7f06]\n",
        "!!!!!!! TVM encountered a Segfault !!!!!!!\nStack trace:\n"
        "  0: tvm::runtime::(anonymous namespace)::backtrace_handler(int)\n"
        "  1: tvm::tir::Plan::Size()\n        at $SRC/a.cc:9\n"
        "  2: tvm::tir::Lower(tvm::IRModule)\n",
    ],
    ids=["files", "bt", "numbers"],
)
def test_each_form_of_a_cpp_stack(printed):
    lines = f"{printed}the end\n  0: tvm::Later()".splitlines()
    assert native_stack(lines) == ("Plan::Size", "tir::Lower")


@pytest.mark.parametrize(
    ("functions", "expected"),
    [
        (("Get", "Fuse", "Run", "Build"), "bug"),
        (("Get", "Fuse", "Run", "Compile"), "bug"),
        (("Fuse", "Build"), "bug"),  # as an optimised build shows it
        ((), "bug"),
        (("Get", "Emit", "Run", "Build"), "reworded"),
    ],
)
def test_two_crashes_under_one_python_call(functions, expected):
    assert standing([crash("Get", "Fuse", "Run", "Build")], crash(*functions)) == expected


def test_a_crash_that_moves_between_runs_is_one_bug():
    assert standing([crash("Fuse"), crash("Emit")], crash("Fold")) == "bug"


def test_a_crash_handler_that_hangs_or_aborts_does_not_hide_the_crash():
    output = f"{SEGFAULT}{python_stack(4)}\n{python_stack(4)}"
    assert standing([crash("Fuse")], Run(output, 131, timed_out=True)) == "bug"
    assert standing([crash("Fuse")], Run(output, 134)) == "bug"
    later = Run(f"{SEGFAULT}{python_stack(4)}\n{python_stack(5)}", 131, timed_out=True)
    assert standing([crash("Fuse")], later) == "other"


@pytest.mark.parametrize(
    ("at_bad", "other", "expected"),
    [
        ([(9,), (9,)], (9,), "bug"),
        ([(9,), (9,)], (7,), "reworded"),
        ([(9, 2), (9, 3)], (9, 4), "bug"),
        ([(9, 2), (9, 3)], (7, 2), "reworded"),
    ],
)
def test_the_repros_line_in_a_hang(at_bad, other, expected):
    def hang(lines):
        return Run(python_stack(*lines), 131, timed_out=True)

    assert standing(list(map(hang, at_bad)), hang(other)) == expected


def failing(*ids):
    sections = (f"____ test_add[{one}] ____\n{raised('wrong').output}" for one in ids)
    return Run(f"==== FAILURES ====\n{''.join(sections)}", 1)


@pytest.mark.parametrize(
    ("ids", "expected"), [(["8"], "bug"), (["16"], "reworded"), (["4", "8", "16"], "bug")]
)
def test_the_parameters_of_a_test(ids, expected):
    assert standing([failing("8")], failing(*ids)) == expected


def test_a_summary_shows_what_the_message_does_not():
    assert Judge()(failing("8")).summary == "ValueError: wrong (in r.py:4, test_add[8])"
    assert Judge()(crash("Fuse")).summary == "SIGSEGV (in tvm::Fuse)"


def test_a_compilers_first_error_counts_but_not_its_line():
    def rejected(line, size):
        return Run(f"$SRC/a.h:{line}:7: error: size {size} is negative\n   |   ^~~\n", 1)

    assert standing([rejected(3, -1)], rejected(40, -1)) == "bug"
    assert standing([rejected(3, -1)], rejected(3, -8)) == "reworded"


def test_output_after_a_relay_diagnostic_does_not_make_two_of_them_one():
    log = (Path(__file__).with_name("error_logs") / "type_error.txt").read_text()
    output = log.replace("Traceback", "closing the session\nTraceback", 1)
    assert standing([Run(output, 1)], Run(output, 1)) == "bug"
    assert standing([Run(output, 1)], Run(output.replace("[4, 5]", "[6]"), 1)) == "reworded"


@pytest.mark.parametrize(
    ("at_bad", "written", "expected"),
    [
        (["5.0 7.0"], "5.000001 7.0", "bug"),
        (["5.0 7.0"], "5.0 8.0", "reworded"),
        (["5.0 7.0"], "no 1.0", "reworded"),
        (["5.0 7.0"], "1.0 2.0", "good"),
        (["5.0 7.0", "6.0 9.0"], "3.0 4.0", "bug"),
        (["5.0 7.0", "6.0 9.0"], "1.0 2.001", "reworded"),
    ],
)
def test_what_the_compared_file_holds(at_bad, written, expected):
    judge = Judge(comparison=Comparison("out", reference=b"1.0 2.0"))
    bad_runs = [Run("", written=text.encode()) for text in at_bad]
    assert standing(bad_runs, Run("", written=written.encode()), judge) == expected


def test_with_match_nothing_is_reworded():
    assert standing([raised("bad axis 2")], raised("bad axis 3"), Judge(("bad axis",))) == "bug"


def test_harmless_tracebacks_and_set_up_errors_may_differ_in_numbers():
    first, second = (raised(f"port {port} is closed") for port in (9090, 9091))
    trusting = Judge().trusting([replace(first, exit_code=0)])
    assert trusting(replace(second, exit_code=0)).verdict == "good"
    assert Judge(setup_error=Judge().failure(first))(second).verdict == "other"


def test_obstacles_differ_by_shapes_but_not_by_values_that_may_be_garbage():
    judge = Judge().learning([raised("'x'", "KeyError")])

    def obstacle(message):
        return Answer((judge(raised(message)),)).tally().obstacle

    assert obstacle("dims 3 and 64") != obstacle("dims 1 and 64")
    assert obstacle("got 0.25 in 70312") == obstacle("got 1e-9 in 70313")
