import pytest
from hypothesis import given
from hypothesis import strategies as st

from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.metric import Metric
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.sequential import Split, differ


def traceback(error, line=3, inner="$SRC/python/tvm/relay/op.py", echo="tvm.work()", code=1):
    frames = f'  File "$WORK/repro.py", line {line}, in <module>\n    {echo}\n'
    frames += f'  File "{inner}", line 88, in work\n    raise error\n' if inner else ""
    return Run(f"Traceback (most recent call last):\n{frames}{error}\n", code)


def crash(file, code=139):
    stack = f'  File "{file}", line 9 in get\n  File "$WORK/repro.py", line 3 in <module>\n'
    return Run(
        f"Fatal Python error: x\n\nCurrent thread 0x7f (most recent call first):\n{stack}", code
    )


def relay_error(file, words):
    """The shape of TVM's errors in 2020: a C++ stack inside the Python exception's message."""
    return traceback(
        "tvm._ffi.base.TVMError: Traceback (most recent call last):\n"
        "  [bt] (1) $BUILD/libtvm.so(TVMFuncCall+0x65) [0x7fd9125f2095]\n"
        '  File "$SRC/src/relay/analysis/type_solver.cc", line 622\n'
        "TVMError: \n"
        f"  Check failed: false == false: [00:55:37] $SRC/src/relay/op/{file}:703: \n"
        f"  Check failed: {words}"
    )


BUG = traceback("ValueError: not zeros: [1.5e-38, 0x7ffe01] in /tmp/a/b")
RESHAPE = relay_error("transform.cc", "a == b (172380 vs. 173056) : the shapes are not compatible")


@pytest.mark.parametrize(
    ("bad_end", "run", "verdict", "reworded"),
    [
        (BUG, Run("fine"), "good", False),
        (BUG, traceback("ValueError: not zeros: [1.5e-38, 0x55aa] in /var/c/d"), "bug", False),
        (BUG, traceback("ValueError: not zeros: [nan, -7] in /var/c/d"), "bug", True),
        (BUG, traceback("ValueError: uninitialised result"), "bug", True),
        (BUG, traceback("RuntimeError: not zeros: [2] in /a/b"), "bug", True),
        (BUG, traceback("ValueError: not zeros: [2] in /a/b", inner="$SRC/moved.py"), "bug", True),
        (BUG, traceback("ValueError: not zeros: [2] in /a/b", line=1), "other", False),
        (BUG, traceback("ValueError: no target", inner="$SRC/target.py"), "other", False),
        (BUG, traceback("KeyError: 'x'"), "other", False),
        (BUG, traceback("KeyError: 'x'", code=0), "other", False),
        (BUG, Run("", 137, timed_out=True), "other", False),
        (BUG, Run("x.cc:1:1: error: no", 1, built=False), "unbuildable", False),
        (traceback("AttributeError: dtype"), traceback("AttributeError: dtype"), "bug", False),
        (traceback("ImportError: x", code=0), traceback("ImportError: x", code=0), "bug", False),
        (crash("$SRC/array.py"), crash("$SRC/array.py"), "bug", False),
        (crash("$SRC/array.py"), crash("$SRC/map.py"), "other", False),
        (crash("$SRC/array.py"), crash("$SRC/array.py", code=134), "other", False),
        (Run("", 134, timed_out=True), Run(crash("$SRC/a.py").output, 137, True), "bug", False),
        (
            RESHAPE,
            relay_error("transform.cc", "a == b (1 vs. 2) : the shapes are not compatible"),
            "bug",
            True,
        ),
        (RESHAPE, relay_error("pad.cc", "ndim > 0"), "other", False),
        (Run("wrong sum: 3", 1), Run("wrong sum: 4", 1), "bug", True),
        (Run("wrong sum: 3", 1), Run("error: wrong total sum", 1), "bug", True),
        (Run("wrong sum: 3", 1), Run("cannot open the config", 1), "other", False),
        (Run("wrong sum: 3", 1), Run("bash: tool: command not found", 127), "other", False),
    ],
)
def test_a_learned_bug(bad_end, run, verdict, reworded):
    judgement = Judge().learning([bad_end])(run)
    assert (judgement.verdict, bool(judgement.reworded)) == (verdict, reworded)


@pytest.mark.parametrize(
    ("run", "verdict"),
    [
        (Run("warning: bound is wrong\n"), "bug"),
        (traceback("AssertionError: bound is wrong"), "bug"),
        (Run("E   AssertionError: bound is wrong", 1), "bug"),
        (Run("\x1b[31mbound\x1b[0m is wrong", 1), "bug"),
        (traceback("AssertionError: the bound is off"), "other"),
        (traceback("NameError: b", echo='assert b, "bound is wrong"'), "other"),
        (traceback("NameError: b", echo='assert b, (\n        "bound is wrong")'), "other"),
        (Run('  File "$WORK/r.py", line 1\n    x("bound is wrong"\nSyntaxError: (', 1), "other"),
        (
            Run(
                '____ test_b ____\n>       assert b, "bound is wrong"\nE   NameError',
                1,
            ),
            "other",
        ),
        (Run('t.py:3: in test_b\n    assert b, "bound is wrong"\nE   NameError', 1), "other"),
        (Run('r.py:3: DeprecationWarning: old\n  check(b, "bound is wrong")\n'), "good"),
        (Run("error: bound is wrong", 1, built=False), "unbuildable"),
    ],
)
def test_match_reads_output_but_not_echoed_source(run, verdict):
    assert Judge(match=("something else", "bound is wrong"))(run).verdict == verdict


def test_a_traceback_is_harmless_only_if_the_good_end_prints_it_too():
    noise = traceback("ImportError: no readline", code=0)
    judge = Judge().trusting([noise]).learning([Run(noise.output + BUG.output + noise.output)])
    assert judge.bug.kind == "ValueError"
    assert judge(noise).verdict == "good"
    assert judge(traceback("ImportError: the library was renamed", code=0)).verdict == "other"


def test_a_relay_era_error_points_at_the_check_that_fired():
    bug = Judge().learning([RESHAPE]).bug
    assert (bug.kind, bug.site, bug.origin) == ("TVMError", "repro.py:3", "transform.cc")
    assert bug.quotes()[0] == "the shapes are not compatible"


def test_only_the_same_build_failure_is_the_bug():
    def failed(file):
        return Run(
            f"[1/2] Building\n$SRC/src/{file}:3:1: error: no member in {file[0]}", 1, built=False
        )

    judge = Judge(in_build=True).learning([failed("a.cc")])
    runs = [
        failed("a.cc"),
        Run("CMake Error at x:1 (message):\n  No LLVM", 1, built=False),
        Run("error: x"),
    ]
    assert [judge(run).verdict for run in runs] == ["bug", "unbuildable", "good"]


def test_a_threshold_ignores_outliers_and_needs_a_real_difference():
    steady = [10, 11, 9, 10, 12, 10, 9, 11, 10, 10]
    good, bad = [*steady, 500], [20 + value for value in steady]
    learned = Metric(r"time: (\S+)", Split.between(good, bad))
    assert (differ(good, bad), learned.threshold) == (True, 20)
    assert not differ(steady, steady[::-1])
    outputs = ["time: 1\ntime: 25", "time: 19", "time: nan", "time: soon", ""]
    assert [learned.judge(text).verdict for text in outputs] == ["bug", "good", *["other"] * 3]


@given(
    st.lists(st.sampled_from(RESHAPE.output.splitlines()) | st.text()),
    st.integers(0, 255),
    st.booleans(),
)
def test_whatever_fails_at_the_bad_end_is_the_bug_there(lines, code, timed_out):
    run = Run("\n".join(lines), code, timed_out)
    judge = Judge().learning([run])
    assert judge(run).verdict == ("bug" if code or timed_out or judge.bug else "good")
