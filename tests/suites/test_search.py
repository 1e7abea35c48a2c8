"""Searches of whole suites, on synthetic histories."""

import json
from xml.etree import ElementTree

import pytest

from tests.suites.conftest import WORKS, calling, raises

CRASHES = "import os\ndef run():\n    os.kill(os.getpid(), 11)\n"
EXITS = "import os\ndef run():\n    os._exit(0)\n"


def every(period, counter):
    """An operator that fails in every `period`th call, at whichever commit."""
    return f"""\
import os
def run():
    with open({str(counter)!r}, "a") as file:
        file.write(".")
    assert os.path.getsize({str(counter)!r}) % {period}, "a race"
"""


def test_each_culprit_is_one_result_with_its_tests(scene, toy):
    wrong = raises("no such layout")
    scene.history(
        12,
        add={3: wrong},
        sub={3: raises("another error")},
        mul={8: wrong},
        div={0: wrong, 6: WORKS},
        mod={0: wrong},
        neg={},
    )
    scene.suite(test_ops=calling("add", "mul", "div", "mod", "neg", "sub"))
    assert scene.run() == {("break", 3): ["add", "sub"], ("break", 8): ["mul"], ("fix", 6): ["div"]}
    assert scene.outcome.code == 0
    assert {result["cure"]["outcome"] for result in scene.outcome.results} == {"cures"}
    assert (scene.statuses["mod"], scene.statuses["neg"]) == ("fails", "passes")
    [suite] = scene.outcome.json["suites"]
    assert suite["last_passing"] == scene.commits[2]
    rows = {scene.commits.index(row["commit"]): row["outcomes"] for row in suite["revisions"]}
    assert (rows[0], rows[2], rows[11]) == ("..FF..", "..FF..", "FF.F.F")
    assert scene.outcome.results[0]["tests"][0] == "suite/test_ops.py::test_add"
    assert len(ElementTree.parse(toy.folder / "out/junit.xml").findall(".//testcase")) == 6
    assert json.loads((toy.folder / "out/result.json").read_text()) == scene.outcome.json
    logs = [probe["log"] for result in scene.outcome.results for probe in result["probes"]]
    assert len(logs) == len(set(logs))


def test_tests_that_break_together_cost_no_more_than_one_and_passing_ones_are_left_out(scene, toy):
    names, ledger = [f"op{n}" for n in range(6)], toy.folder / "calls"
    scene.history(16, **{name: {9: raises(name)} for name in names})
    counted = f"def test_fine():\n    open({str(ledger)!r}, 'a').write('.')\n"
    scene.suite(test_ops=calling(*names) + counted)
    assert scene.run() == {("break", 9): names}
    assert toy.builds <= 2 + 4 + 1  # the ends, the search and the cure
    assert scene.outcome.stderr.count("searching for the commit") == 1
    assert ledger.read_text() == "..."  # at the ends, and to see that all passes before the break


def test_a_test_that_breaks_with_another_but_for_a_later_cause_is_not_put_with_it(scene):
    scene.history(10, add={3: raises("one")}, mul={3: raises("two"), 5: WORKS, 7: raises("two")})
    scene.suite(test_ops=calling("add", "mul"))
    assert scene.run() == {("break", 3): ["add"], ("break", 7): ["mul"]}


@pytest.mark.parametrize("ending", [CRASHES, EXITS], ids=["signal", "exit"])
def test_a_test_that_ends_the_process_takes_no_other_with_it(scene, ending):
    scene.history(6, add={2: ending}, mul={4: raises("no")}, neg={})
    scene.suite(test_ops=calling("add", "mul", "neg"))
    assert scene.run() == {("break", 2): ["add"], ("break", 4): ["mul"]}
    assert scene.statuses["neg"] == "passes"
    assert ("SIGSEGV" in scene.outcome.results[0]["error"]) == (ending == CRASHES)


def test_a_hang_takes_no_other_test_with_it(scene):
    hangs = "import time\ndef run():\n    time.sleep(900)\n"
    scene.history(3, add={0: hangs}, mul={1: raises("no")}, neg={})
    scene.suite(test_ops=calling("add", "mul", "neg"))
    assert scene.run("--timeout=5") == {("break", 1): ["mul"]}
    assert scene.statuses == {"add": "fails", "mul": "broken", "neg": "passes"}


def test_a_file_that_no_longer_imports_breaks_its_own_tests(scene):
    scene.history(6, old={2: "import gone\n"}, worse={4: CRASHES + "run()\n"}, neg={})
    tests = "def test_{0}1(): pass\nclass Test{0}:\n    def test_2(self): pass\n".format
    scene.suite(
        test_a="import old\n" + tests("a"),
        test_b="import worse\n" + tests("b"),
        test_c=calling("neg"),
        test_d="import never_there\n",
    )
    assert scene.run() == {
        ("break", 2): ["Testa::test_2", "a1"],
        ("break", 4): ["Testb::test_2", "b1"],
    }
    assert (scene.statuses["neg"], scene.statuses["suite/test_d.py"]) == ("passes", "fails")
    assert len(scene.statuses) == 6


def test_a_name_that_went_before_its_module_did_is_the_break(scene):
    scene.history(4, old={1: "", 3: None})
    scene.suite(test_ops="from old import run\ndef test_a(): pass\ndef test_b(): pass\n")
    assert scene.run() == {("break", 1): ["a", "b"]}
    assert "the error becomes: ModuleNotFoundError" in scene.outcome.result["notes"][-1]


def test_a_conftest_that_no_longer_imports_breaks_every_test(scene):
    scene.history(5, old={3: "raise RuntimeError('cannot load')\n"}, add={}, mul={})
    scene.suite(conftest="import old\n", test_ops=calling("add", "mul"))
    assert scene.run() == {("break", 3): ["add", "mul"]}


def test_a_crash_at_exit_is_found_too(scene):
    scene.history(
        5, add={2: "import atexit, os\ndef run():\n    atexit.register(os.abort)\n"}, mul={}
    )
    scene.suite(test_ops=calling("add", "mul"))
    assert scene.run() == {("break", 2): ["(outside the tests)"]}


def test_a_test_that_fails_only_after_another_is_found(scene):
    leaks = "import os\ndef run():\n    os.environ['TARGET'] = 'cuda'\n"
    needs = "import os\ndef run():\n    assert 'TARGET' not in os.environ\n"
    scene.history(8, add={}, mul={5: leaks}, neg={}, div={0: needs}, sub={})
    scene.suite(test_ops=calling("add", "mul", "neg", "div", "sub"))
    assert scene.run() == {("break", 5): ["div"]}
    assert "was run with suite/test_ops.py::test_mul." in " ".join(scene.outcome.result["notes"])


def test_a_test_that_passes_only_after_another_is_found(scene):
    scene.history(6, mul={4: raises("no")})
    scene.suite(
        test_ops="""
        made = []
        def test_make(): made.append(1)
        def test_use():
            import mul
            assert made and mul.run()
        """
    )
    assert scene.run() == {("break", 4): ["use"]}


def test_a_test_that_is_flaky_at_both_ends_blames_nobody(scene, toy):
    scene.history(6, add={0: every(2, toy.folder / "calls")}, mul={4: raises("no")})
    scene.suite(test_ops=calling("add", "mul"))
    assert scene.run() == {("break", 4): ["mul"]}
    assert scene.statuses["add"] == "flaky"
    assert scene.run(bad=3) == {("break", "bad_endpoints"): []}
    assert "test_add both passed and failed" in scene.outcome.result["reason"]


@pytest.mark.parametrize("first", ["", "."], ids=["passes_first", "fails_first"])
def test_a_commit_that_makes_a_test_flaky_is_found(scene, toy, first):
    scene.history(4, add={2: every(2, toy.write("calls", first))}, mul={})
    scene.suite(test_ops=calling("add", "mul"))
    assert scene.run() == {("break", 2): ["add"]}


def test_a_commit_that_does_not_build_leaves_candidates_for_all_its_tests(scene):
    scene.history(3, add={}, mul={})
    scene.commits += scene.toy.repo.commits([{"src/core.py": "(", "src/add.py": raises("x")}])
    scene.history(2, mul={4: raises("y")}, add={4: raises("z")})
    scene.suite(test_ops=calling("add", "mul"))
    answers = scene.run()
    assert sorted(name for names in answers.values() for name in names) == ["add", "mul"]
    assert all(scene.commits[4] in result["candidates"] for result in scene.outcome.results)


def test_without_a_good_end_each_failing_test_is_searched_for(scene, toy):
    scene.history(6, add={4: raises("no")}, mod={0: raises("never")}, neg={})
    toy.repo.git("tag", "v0.1.0", scene.commits[1])
    scene.suite(test_ops=calling("add", "mod", "neg"))
    assert scene.run(good=None) == {("break", 4): ["add"], ("break", "no_good_version"): ["mod"]}
    assert scene.statuses == {"add": "broken", "mod": "fails", "neg": "passes"}


def test_a_command_runs_every_test_whatever_its_flags_and_its_own_failure_counts(scene):
    scene.history(7, add={2: raises("one")}, mul={3: raises("two")}, neg={5: raises("three")})
    scene.suite(test_ops=calling("add", "mul"))
    command = "--run=pytest -x suite && python3 -c 'import neg; neg.run()'", "--file=suite"
    assert scene.run(command=command) == {
        ("break", 2): ["add"],
        ("break", 3): ["mul"],
        ("break", 5): ["(outside the tests)"],
    }


def test_a_search_that_the_budget_stops_goes_on_to_the_same_answers(scene):
    scene.history(4, add={1: raises("one")}, mul={3: raises("two")})
    scene.suite(test_ops=calling("add", "mul"))
    assert [*scene.run("--budget=0.001s")] == [("break", "incomplete")]
    assert scene.run() == {("break", 1): ["add"], ("break", 3): ["mul"]}


def test_a_secret_in_a_tests_id_or_output_is_neither_stored_nor_reported(scene, toy):
    scene.history(
        3, add={1: "import os\ndef run():\n    raise ValueError(os.environ['MY_TOKEN'])\n"}
    )
    scene.suite(
        test_ops="""
        import add, os, pytest
        @pytest.mark.parametrize("token", [os.environ["MY_TOKEN"], "none"])
        def test_add(token): add.run()
        """
    )
    toy.cli.env["MY_TOKEN"] = secret = "s3cr3t-t0k3n-value"
    assert scene.run("--env=MY_TOKEN") == {("break", 1): ["add[***]", "add[none]"]}
    kept = [toy.folder / "out", *(toy.cli.cache / name for name in ("journals", "files", "logs"))]
    files = [file for folder in kept for file in folder.rglob("*") if file.is_file()]
    assert not [file for file in files if secret.encode() in file.read_bytes()]


def test_tests_of_the_tree_keep_their_ids_when_their_file_moves(scene, toy):
    scene.history(1, add={}, mul={})
    source = calling("add", "mul")
    scene.commits = toy.repo.commits([{"tests/unit/test_ops.py": source}])
    scene.history(2, add={2: raises("one")})
    scene.commits += toy.repo.commits(
        [{"tests/unit/test_ops.py": None, "tests/test_ops.py": source}]
    )
    scene.history(2, mul={5: raises("two")})
    case = toy.write("case.yaml", {"test": "test_ops.py", "bad": "main"})
    assert scene.run(command=[case]) == {("break", 2): ["add"], ("break", 5): ["mul"]}
    assert scene.outcome.results[0]["tests"] == ["test_ops.py::test_add"]


def test_a_test_that_comes_with_a_new_feature_is_no_fix(scene, toy):
    scene.history(1, add={})
    scene.commits = toy.repo.commits([{"tests/test_ops.py": calling("add")}])
    scene.commits += toy.repo.commits(
        [{"tests/test_ops.py": calling("add", "new"), "src/new.py": WORKS}]
    )
    scene.history(2, add={3: raises("one")})
    case = toy.write("case.yaml", {"test": "tests/test_ops.py", "bad": "main"})
    assert scene.run(command=[case]) == {("break", 3): ["add"]}
    assert scene.statuses == {"add": "broken", "new": "not_run"}


def test_explain_cuts_down_the_test_of_each_culprit(scene, toy):
    scene.history(4, add={1: raises("one")}, mul={3: raises("two")})
    toy.write("test_ops.py", calling("add", "mul"))
    ends = f"--good={scene.commits[0]}", f"--bad={scene.commits[-1]}"
    outcome = toy.cli("explain", "test_ops.py", *ends, "--only=repro", "--json", "--out=out")
    paths = [result["explanation"]["repro"]["script"] for result in outcome.results]
    add, mul = ((toy.folder / "out" / path).read_text() for path in paths)
    assert ("add.run" in add, "mul" in add, "mul.run" in mul, "add" in mul) == (True, False) * 2


def test_a_test_that_was_added_and_later_broken_is_found(scene, toy):
    scene.history(1, add={})
    scene.commits = toy.repo.commits([{"tests/test_ops.py": calling("add")}])
    added = {"tests/test_ops.py": calling("add", "new", "absent"), "src/new.py": WORKS}
    scene.commits += toy.repo.commits([added])
    scene.history(2, new={2: raises("one")}, add={3: raises("two")})
    case = toy.write("case.yaml", {"test": "tests/test_ops.py", "bad": "main"})
    assert scene.run(command=[case]) == {("break", 2): ["new"], ("break", 3): ["add"]}
    assert scene.statuses["absent"] == "fails"
    assert scene.outcome.json["suites"][0]["last_passing"] == scene.commits[1]


def test_a_test_that_is_always_refused_a_connection_is_broken(scene):
    refused = "def run():\n    raise ConnectionRefusedError(111, 'Connection refused')\n"
    noisy = "def run():\n    print('No space left on device')\n"
    scene.history(2, rpc={1: refused}, disk={0: noisy})
    scene.suite(test_ops=calling("disk", "rpc"))
    assert scene.run() == {("break", 1): ["rpc"]}


def test_an_error_that_another_test_causes_does_not_hide_the_culprit(scene):
    leaks = "import os\ndef run():\n    os.environ['LEAK'] = '1'\n    raise ValueError('one')\n"
    reads = "import os\ndef run():\n    assert 'LEAK' not in os.environ\n"
    scene.history(4, add={1: leaks}, mul={0: reads, 3: raises("two")})
    scene.suite(test_ops=calling("add", "mul"))
    assert scene.run() == {("break", 1): ["add"], ("break", 3): ["mul"]}


def test_a_break_that_was_fixed_again_leaves_the_newest_end_passing(scene):
    scene.history(3, add={1: raises("one"), 2: WORKS}, mul={})
    scene.suite(test_ops=calling("add", "mul"))
    answers = scene.run(f"--fixed={scene.commits[2]}", bad=1)
    assert answers == {("break", 1): ["add"], ("fix", 2): ["add"]}
    assert scene.outcome.json["suites"][0]["last_passing"] == scene.commits[2]
