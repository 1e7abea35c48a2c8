"""Errors whose own first line is the same for many causes.

The logs are real, with C++ symbols cut short. The last three in the table are of apache-tvm 0.27.0,
and the others of hhb-tvm 2.2.35, a vendor's TVM 0.9.
"""

from pathlib import Path

import pytest

from tests.support.toy import GOOD
from tvmbisect.probe.model import Observation
from tvmbisect.probe.observations import Observations
from tvmbisect.store.cache import Cache
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.parse import Reader

BROADCAST = (
    "Incompatible broadcast type TensorType([2, 3], float32) and TensorType([4, 5], float32)"
)
NOTE = "note: run with `TVM_BACKTRACE=1` environment variable to display a backtrace."

HIDES_TRACEBACKS = f"""\
import os, sys
class DiagnosticError(Exception):
    pass
if os.environ.get("TVM_BACKTRACE") != "1":
    sys.excepthook = lambda *_: print({NOTE!r})
ERRORS = {{"layout": "conv2d: this layout is not supported", "shape": {BROADCAST!r}}}
def work():
    print(ERRORS[%r])
    raise DiagnosticError("one or more error diagnostics were emitted, please check.")
"""


def log(name):
    return (Path(__file__).with_name("error_logs") / f"{name}.txt").read_text()


def message(output, repro=""):
    return Judge(reader=Reader(files={"repro.py": repro.encode()})).failure(Run(output, 1)).message


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("type_error", BROADCAST),
        ("type_error_in_pytest", BROADCAST),
        ("type_error_in_worker", BROADCAST),
        ("type_error_with_place", BROADCAST),
        ("after_a_caught_error", BROADCAST),
        ("before_an_atexit_error", BROADCAST),
        ("two_tests_fail", "data types float32 and int32 do not match in BroadcastRel"),
        (
            "types_differ",
            "In particular `Tensor[(4, 5), float32]` does not match `Tensor[(4, 3), float32]`",
        ),
        ("tvmscript", "Unknown identifier nothing."),
        ("tvmscript_chained", "Check failed: (condition.dtype().is_bool()) is false:"),
        ("schedule", "...Error message: Only one factor can be specified as -1 or none"),
        (
            "ill_formed",
            '...undefined variable V at <root>.functions[I.GlobalVar("f")].body.indices[0].',
        ),
        ("shapes_differ", "Not equal to tolerance rtol=1e-07, atol=0 (shapes (3,), (4,) mismatch)"),
    ],
)
def test_the_message_gives_the_cause(name, words):
    for output in (log(name), "error: an earlier one, which was caught\n" + log(name)):
        found = message(output)
        assert found.endswith(words[3:]) if words.startswith("...") else found == words


@pytest.mark.parametrize(
    "line", ["it failed on 3 inputs", "Fit failed", "[04:52:00] a.cc:6: Warning"]
)
def test_other_output_is_not_taken_for_a_diagnostic(line):
    output = log("type_error").replace("Traceback", f"{line}\nTraceback", 1)
    assert message(output, 'print(f"it failed on {count} inputs")') == BROADCAST


def test_a_diagnostic_that_pytest_captured_is_found():
    printed, failures = log("type_error_in_pytest").split("\nF\n")
    traceback, summary = failures.split("=========================== short")
    captured = f"------- Captured stdout call -------\n{printed}\n"
    assert message(f"collected 1 item\nF\n{traceback}{captured}=== short{summary}") == BROADCAST


def test_the_generic_message_stays_where_no_cause_is_printed():
    output = log("type_error").removeprefix(BROADCAST)
    assert message(output) == "The type inference pass was unable to infer a type"
    assert message(output[output.index("Traceback") :]).startswith("one or more error diagnostics")


def test_another_type_error_before_the_bug_is_not_blamed(toy):
    other, bug = HIDES_TRACEBACKS % "layout", HIDES_TRACEBACKS % "shape"
    commits = toy.history((1, GOOD), (1, other), (1, bug))
    result = toy.bisect(commits[0], commits[2]).result
    assert result["culprit"] != commits[1] and commits[2] in result["candidates"]
    assert BROADCAST in result["error"]


def test_a_stored_run_with_a_hidden_traceback_is_made_again(tmp_path):
    cache = Cache(tmp_path)
    for plan, output in {"hidden": NOTE, "whole": log("type_error")}.items():
        Observations(cache, "repro").add("abc", plan, Observation(Run(output, 1)), replaces=False)
    stored = Observations(cache, "repro")
    assert (len(stored.under("hidden")), len(stored.under("whole"))) == (0, 1)


@pytest.mark.parametrize(
    "what",
    [
        'Traceback (most recent call last):\n  File "$SRC/ir.cc", line 9, in f\nValueError: {}',
        "[10:01:02] $SRC/ir.cc:9: \n-----\nAn error occurred.\n-----\n  Check failed: {}",
    ],
)
def test_an_uncaught_cpp_exception_whose_words_begin_on_a_later_line(what):
    start = "terminate called after throwing an instance of 'Error'\n  what():  "
    failure = Judge().failure(Run(start + what.format("no such axis\n"), exit_code=134))
    assert (failure.kind, failure.origin) == ("SIGABRT", "ir.cc")
    assert failure.message.endswith("no such axis")
