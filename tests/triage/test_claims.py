"""Which failures are taken for the one that a report describes."""

import pytest

from tests.triage.inbox import calling, report
from tvmbisect.draft.reading import read_report
from tvmbisect.triaging.caught import showing_caught_errors
from tvmbisect.triaging.claims import may_be_reported
from tvmbisect.verdict.failure import Failure

CHECK = Failure("InternalError", "Check failed: (ptr) is false", files=("expr.cc",))


@pytest.mark.parametrize(
    ("actual", "failure", "expected"),
    [
        ("```\nCheck failed: (ptr) is false\n```", CHECK, True),
        ("```\nCheck failed: (opt) is false\n```", CHECK, False),
        ("```\nSegmentation fault (core dumped)\n```", Failure("SIGSEGV"), True),
        ("```\nORT: [nan]\nTVM: [0.0]\n```", CHECK, False),
        ("The result is wrong.", CHECK, False),
        ("The result is wrong.", Failure("exit 1"), True),
        ("No InternalError is raised.", CHECK, False),
        ("It does not compile.", CHECK, True),
    ],
)
def test_which_failure_is_the_reported_one(actual, failure, expected):
    contents = read_report(report(calling("work"), actual=actual))
    assert may_be_reported(contents, failure, failure.summary) == expected


@pytest.mark.parametrize(
    ("handler", "is_shown"),
    [
        ("except Exception as e: print(e)", True),
        ("except Exception as e:\r\n\tif e:\r\n\t\tprint(e)", True),
        ("except Exception as e:\n    pass", False),
        ("except Exception:\n    print('no version')", False),
    ],
)
def test_an_error_that_a_script_reports_gets_its_traceback(handler, is_shown, capsys):
    exec(showing_caught_errors(f"try: 1 / 0\n{handler}\n".encode()), {})
    assert ("ZeroDivisionError" in capsys.readouterr().err) == is_shown


@pytest.mark.parametrize(
    ("lead_in", "second", "others"),
    [
        ("And also:", calling("b"), 1),
        ("This works:", calling("b"), 0),
        ("My version:", "import tvm\nprint(tvm.__version__)\n", 0),
    ],
)
def test_which_other_scripts_may_show_a_bug(lead_in, second, others):
    text = report(f"{calling('work', 'long')}```\n\n{lead_in}\n\n```python\n{second}")
    assert read_report(text).other_scripts == others
