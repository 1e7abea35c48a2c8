"""The outcome of each test, as the plugin reads it from real releases of pytest."""

import json

import pytest

from tests.suites.conftest import calling, raises

SUITE = """
import subprocess, sys, traceback, unittest
import add, pytest

@pytest.fixture
def early():
    add.run()

@pytest.fixture
def late():
    yield
    add.run()

@pytest.mark.parametrize("dtype", ["int8", "a b::c/d", "\\u00e9"])
def test_parameter(dtype):
    if dtype != "int8":
        add.run()

def test_setup(early): pass
def test_teardown(late): pass
def test_skipped(): pytest.skip("no GPU")

@pytest.mark.xfail(reason="known")
def test_xfail(): add.run()

def test_noisy(capfd):
    try:
        add.run()
    except ValueError:
        traceback.print_exc()
    print("FAILED test_ops.py::test_noisy")
    assert "FAILED" in capfd.readouterr().out

def test_nested(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_inner(): assert 0")
    assert subprocess.call([sys.executable, "-m", "pytest", str(tmp_path)]) == 1

class Old(unittest.TestCase):
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n=n):
                if n == 2:
                    add.run()
"""
OLD = [pytest.param(v, marks=pytest.mark.real) for v in ("6.2.5", "7.4.4", "8.4.2")]


@pytest.mark.parametrize("version", [None, *OLD])
def test_each_kind_of_outcome_is_read(scene, version):
    scene.history(2, add={1: raises("no")}, old={1: "import gone\n"})
    scene.suite(test_ops=SUITE, test_old="import old\ndef test_old(): pass\n")
    answers = scene.run(*[f"--pip=pytest=={version}"] * bool(version))
    subtests = {"Old::test_sub::(n=1)": "passes", "Old::test_sub::(n=2)": "broken"}
    assert scene.statuses == {
        **dict.fromkeys(["parameter[a b::c/d]", "parameter[\\xe9]"], "broken"),
        **dict.fromkeys(["setup", "teardown", "old"], "broken"),
        **dict.fromkeys(["parameter[int8]", "noisy", "nested"], "passes"),
        **dict.fromkeys(["skipped", "xfail"], "not_run"),
        **({"Old::test_sub": "broken"} if version else subtests),  # pytest 9 brought subtests
    }
    broken = sorted(name for name, status in scene.statuses.items() if status == "broken")
    assert answers == {("break", 1): broken}


def test_subtests_have_culprits_of_their_own(scene):
    scene.history(5, add={1: raises("one")}, mul={3: raises("two")})
    scene.suite(
        test_ops="""
        import add, mul, pytest
        def test_all(subtests):
            for op in (add, mul):
                with subtests.test(op.__name__):
                    op.run()
        def test_none(subtests):
            with subtests.test("gpu"):
                pytest.skip("no GPU")
        """
    )
    assert scene.run() == {("break", 1): ["all::[add]"], ("break", 3): ["all::[mul]"]}
    assert "passes" not in scene.statuses.values()


def test_workers_of_xdist_are_not_started(scene):
    scene.history(2, add={1: raises("one")})
    scene.suite(test_ops="import add\ndef test_add(): add.run()\ndef test_fine(): pass\n")
    command = ["--", "pytest", "-p", "xdist.plugin", "-n", "2", "suite"]
    assert scene.run(command=command) == {("break", 1): ["add"]}


def only_for_b(action):
    return f"import os\ndef run():\n    if os.environ['TARGET'] == 'b':\n        {action}\n"


def test_a_crash_in_the_second_run_of_pytest_hides_no_failure_there(scene):
    scene.history(2, add={1: only_for_b("os.abort()")}, mul={1: only_for_b("1 / 0")})
    scene.suite(test_ops=calling("add", "mul"))
    command = "--run=TARGET=a pytest suite && TARGET=b pytest suite", "--file=suite"
    assert scene.run(command=command) == {("break", 1): ["add", "mul"]}


def test_a_failing_test_does_not_hide_that_a_later_pytest_cannot_start(scene, toy):
    scene.history(2, old={1: "import gone\n"})
    scene.suite(test_ops="def test_never(): assert 0\n")
    (toy.folder / "more").mkdir()
    toy.write("more/conftest.py", "import old\n")
    toy.write("more/test_more.py", "def test_more(): pass\n")
    command = "--run=pytest suite && pytest more", "--file=suite", "--file=more"
    assert scene.run(command=command) == {("break", 1): ["(outside the tests)"]}


def outcomes_with_crash(scene, source):
    """Return each test's outcome at one commit, and how often `crash` was called to learn them."""
    toy, ledger = scene.toy, scene.toy.folder / "crashes"
    crash = f"def crash():\n    open({str(ledger)!r}, 'ab', 0).write(b'.')\n    os.abort()\n"
    scene.history(1)
    scene.suite(test_ops=f"import os, pytest\n{crash}def test_fine(): pass\n{source}")
    toy.cli("watch", "suite")
    [state] = (json.loads(file.read_text()) for file in toy.folder.glob("tvmbisect-state/*"))
    return [test["outcome"] for test in state["tests"].values()], len(ledger.read_text())


def test_a_shared_fixture_crashes_once_for_all_its_tests(scene):
    fixture = "@pytest.fixture(scope='session')\ndef board(): crash()\n"
    tests = "@pytest.mark.parametrize('n', range(9))\ndef test_it(board, n): pass\n"
    # The tests that fail are run a second time.
    assert outcomes_with_crash(scene, fixture + tests) == (["passes", *["fails"] * 9], 2)


def test_a_crashing_test_whose_id_keeps_changing_is_not_run_for_ever(scene):
    test = "@pytest.mark.parametrize('x', [os.urandom(8).hex()])\ndef test_it(x): crash()\n"
    outcomes, crashes = outcomes_with_crash(scene, test)
    assert outcomes[0] == "passes" and 0 < crashes <= 9


def test_a_crash_takes_no_other_test_with_it_in_docker(scene, toy, docker_flags, toolchain_cache):
    toy.configure(packages=["python=3.11"], build='cp src/*.py "$BUILD"')
    toy.cli.env["TVMBISECT_CACHE_DIR"] = str(toolchain_cache)
    scene.history(2, add={1: "import os\ndef run():\n    os.abort()\n"}, mul={1: raises("two")})
    scene.suite(test_ops=calling("add", "mul"))
    assert scene.run(*docker_flags, "--fresh") == {("break", 1): ["add", "mul"]}
    assert "SIGABRT" in scene.outcome.result["error"]
