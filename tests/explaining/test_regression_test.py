"""The pytest test that `explain` makes of a small repro."""

import os
import subprocess
import sys

import pytest

from tests.explaining.test_shrink import shrink
from tests.support.toy import BUG, GOOD, REPRO
from tvmbisect.explaining.regression_test import in_function, in_own_process

SCRIPT = '''\
from math import *
SIZE = 4
@script
class Module:
    def main(x: Buffer(SIZE)):
        return x * factor
factor = 2
text = """a
b"""
if __name__ == "__main__":
    check(Module, text)
'''
SEGFAULT = "import os\ndef work():\n    os.kill(os.getpid(), 11)\n"
FALSE = GOOD.replace("1", "0")


def test_definitions_stay_in_the_module_and_strings_keep_their_text():
    lines = in_function(SCRIPT, "test_it", 11).text.splitlines()
    assert lines[:6] == SCRIPT.splitlines()[:6]
    assert lines[8:] == [
        "def test_it():",
        "    global factor",
        "    factor = 2",
        '    text = """a',
        'b"""',
        "    check(Module, text)",
    ]


def test_a_definition_that_fails_goes_inside_the_test():
    text = in_function(SCRIPT, "test_it", 4).text
    assert text.startswith("from math import *\n\n\ndef test_it():\n    SIZE = 4\n    @script\n")


def test_a_future_import_stays_first():
    source = "from __future__ import annotations\nfrom math import *\n"
    text = in_own_process(source, "test_it", ["it's"], ['a"b'], 5).text
    assert compile(text, "test_it.py", "exec").co_names[0] == "__future__"


@pytest.mark.parametrize(
    ("bad", "repro", "has_own_process"),
    [
        (
            BUG,
            "from tvm import *\ndef main():\n    work()\nif __name__ == '__main__':\n    main()\n",
            False,
        ),
        (BUG, "import tvm\ndef test_work():\n    tvm.work()\n", False),
        (FALSE, "import sys, tvm\nsys.exit(0 if tvm.work() else 3)\n", True),
        (SEGFAULT, REPRO, True),
    ],
    ids=["guard", "pytest", "exit", "crash"],
)
def test_the_saved_test_fails_with_the_bug_and_passes_without(toy, bad, repro, has_own_process):
    found = shrink(toy, [GOOD, bad], repro)
    assert found.test, found.why_no_test
    assert (found.test.path, "subprocess" in found.test.source) == ("test_case.py", has_own_process)
    assert "A test: Under pytest, it fails at" in toy.cli("report", "out").stdout

    def exit_code(core):
        toy.write("tvm.py", core)
        env = os.environ | {"PYTHONPATH": str(toy.folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        env["PYTHONDONTWRITEBYTECODE"] = "1"
        command = [sys.executable, "-m", "pytest", "out/test_case.py"]
        return subprocess.run(command, cwd=toy.folder, env=env, capture_output=True).returncode

    assert (exit_code(bad), exit_code(GOOD)) == (1, 0)


def test_there_is_none_if_it_cannot_be_seen_to_pass(toy):
    found = shrink(toy, [BUG], REPRO, has_good=False)
    assert (found.is_finished, found.test) == (True, None)
    assert "No revision is known" in found.why_no_test
    assert not (toy.folder / "out/test_case.py").exists()
