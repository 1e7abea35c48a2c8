"""The outcome of each test, as the plugin reads it from real releases of pytest."""

import pytest

from tests.suites.conftest import raises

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
