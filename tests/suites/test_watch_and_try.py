"""`watch` and `try` on suites, with synthetic histories."""

import json
import shutil

import pytest

from tests.github.server import GitHubServer
from tests.suites.conftest import WORKS, calling, raises

ISSUE = "me/watch#3"


def test_watch_reports_only_the_tests_that_changed_in_one_comment(scene, toy):
    scene.history(1, add={}, mul={}, mod={0: raises("never")})
    scene.suite(test_ops=calling("add", "mul", "mod"))
    case = toy.write("case.yaml", {"script": "suite", "bad": "main", "post_to": ISSUE})
    with GitHubServer() as github:
        github.open_issue(ISSUE)

        def news():
            return scene.answers(toy.cli("watch", case, "--post", "--json", env=github.environment))

        assert news() == {}
        scene.history(4, add={2: raises("one")}, mul={3: raises("two")})
        shutil.rmtree(toy.cli.cache)
        assert news() == {("break", 2): ["add"], ("break", 3): ["mul"]}
        [body] = github.bodies(ISSUE)
        assert "::test_add" in body and "::test_mul" in body and "::test_mod" not in body
        scene.history(2)
        builds = toy.builds
        assert (news(), toy.builds, github.bodies(ISSUE)) == ({}, builds + 1, [body])
        scene.history(2, mul={7: WORKS})
        assert news() == {("fix", 7): ["mul"]}
        assert len(github.bodies(ISSUE)) == 1


def test_watch_finds_a_break_that_came_while_the_test_was_skipped(scene, toy):
    skips = "import pytest\ndef run():\n    pytest.skip('not now')\n"
    scene.history(1, add={}, gate={})
    scene.suite(test_ops="import add, gate\ndef test_add():\n    gate.run()\n    add.run()\n")
    assert toy.cli("watch", "suite", "--json").results == []
    scene.history(2, add={1: raises("one")}, gate={2: skips})
    assert toy.cli("watch", "suite", "--json").results == []
    scene.history(1, gate={3: WORKS})
    assert scene.answers(toy.cli("watch", "suite", "--json")) == {("break", 1): ["add"]}


def test_watch_finds_what_broke_a_file_and_what_then_fixed_it(scene, toy):
    scene.history(1, old={}, neg={})
    scene.suite(test_a="import old\ndef test_a(): pass\n", test_b=calling("neg"))
    toy.cli("watch", "suite")
    scene.history(2, old={1: "import gone\n"})
    assert scene.answers(toy.cli("watch", "suite", "--json")) == {("break", 1): ["a"]}
    scene.history(2, old={4: WORKS})
    assert scene.answers(toy.cli("watch", "suite", "--json")) == {("fix", 4): ["a"]}


def test_watch_goes_on_from_a_state_that_has_no_tests(scene, toy):
    scene.history(1, add={0: raises("one")}, mul={})
    scene.suite(test_ops=calling("add", "mul"))
    toy.cli("watch", "suite")
    [file] = (toy.folder / "tvmbisect-state").iterdir()
    state = json.loads(file.read_text())
    file.write_text(json.dumps({key: state[key] for key in state.keys() - {"tests"}}))
    scene.history(2, add={1: WORKS}, mul={2: raises("two")})
    answers = scene.answers(toy.cli("watch", "suite", "--json"))
    assert answers == {("fix", 1): ["add"], ("break", 2): ["mul"]}


@pytest.mark.parametrize(
    ("changes", "outcome", "cured", "broken"),
    [
        ({"add": WORKS, "mul": WORKS}, "cures", ["add", "mul"], []),
        ({"mul": WORKS}, "partly_cures", ["mul"], []),
        ({"add": WORKS, "neg": raises("new")}, "fails_otherwise", ["add"], ["neg"]),
        ({"add": WORKS, "neg": raises("Connection refused")}, "fails_otherwise", ["add"], ["neg"]),
        ({"neg": raises("new")}, "does_not_cure", [], ["neg"]),
    ],
)
def test_try_lists_the_tests_that_a_patch_fixes_and_breaks(
    scene, toy, changes, outcome, cured, broken
):
    scene.history(1, add={0: raises("one")}, mul={0: raises("two")}, neg={})
    scene.suite(test_ops=calling("add", "mul", "neg"))
    files = {f"src/{name}.py": source for name, source in changes.items()}
    toy.repo.commits([files], branch="fix", parents=scene.commits)
    tried = toy.cli("try", "suite", "--at=main", "--patch=fix", "--json", "--out=out")
    ids = [[f"suite/test_ops.py::test_{name}" for name in names] for names in (cured, broken)]
    assert [tried.json[key] for key in ("outcome", "cured", "broken")] == [outcome, *ids]
    assert tried.code == (outcome != "cures")
    assert all(test in (toy.folder / "out/trial.md").read_text() for test in ids[0] + ids[1])


def test_watch_follows_a_crash_at_exit_that_goes_and_comes_back(scene, toy):
    aborts = "import atexit, os\ndef run():\n    atexit.register(os.abort)\n"
    scene.history(1, add={0: aborts})
    scene.suite(test_ops=calling("add"))
    toy.cli("watch", "suite")
    for number, kind, source in [(1, "fix", WORKS), (2, "break", aborts)]:
        scene.history(1, add={number: source})
        answers = scene.answers(toy.cli("watch", "suite", "--json"))
        assert answers == {(kind, number): ["(outside the tests)"]}


def test_try_says_that_a_patch_which_does_not_build_cannot_be_tested(scene, toy):
    scene.history(1, add={0: raises("one")})
    scene.suite(test_ops="import add\ndef test_add(subtests):\n  with subtests.test(): add.run()\n")
    toy.repo.commits([{"src/core.py": "("}], branch="fix", parents=scene.commits)
    tried = toy.cli("try", "suite", "--at=main", "--patch=fix", "--json")
    assert tried.json["outcome"] == "untestable"


def test_try_runs_the_tests_of_the_tree_as_the_patch_has_them(scene, toy):
    scene.history(1, add={})
    wrong = toy.repo.commits([{"tests/test_ops.py": calling("add") + "    assert 0\n"}])
    toy.repo.commits([{"tests/test_ops.py": calling("add")}], branch="fix", parents=wrong)
    case = toy.write("case.yaml", {"test": "tests/test_ops.py", "bad": "main"})
    tried = toy.cli("try", case, "--patch=fix", "--json").json
    assert (tried["outcome"], tried["cured"]) == ("cures", ["tests/test_ops.py::test_add"])
