"""A `test` that the repository has, and that commits add, change and move."""

import pytest

from tests.support.toy import PACKAGE
from tvmbisect.build.tree_tests import locate, with_tests_of
from tvmbisect.errors import BadInput
from tvmbisect.history.repository import Repository
from tvmbisect.history.tree import tree_of
from tvmbisect.spec.case import Case
from tvmbisect.store.cache import Cache

RIGHT = PACKAGE | {"src/core.py": "def work(n):\n    return n\n"}
WRONG = PACKAGE | {"src/core.py": "def work(n):\n    return abs(n)\n"}
LAX = "import tvm\nassert tvm.work(1) == 1\n"
STRICT = f"{LAX}assert tvm.work(-1) == -1\n"
API = {"python/helpers.py": ""}
NEEDS_API = f"import helpers\n{STRICT}"
TEST = "tests/demo.py"


def search(toy, changes, good=0, bad=-1, test=TEST):
    commits = toy.repo.commits([one | {"n": str(n)} for n, one in enumerate(changes)])
    result = toy.bisect(None if good is None else commits[good], commits[bad], test=test).result
    found = commits.index(result["culprit"]) if result["culprit"] else result["status"]
    return found, result | {"said": " ".join([result["reason"] or "", *result["notes"]])}, commits


@pytest.mark.parametrize("at_first", [{TEST: LAX}, {}])
def test_the_commit_that_adds_a_check_is_not_blamed_for_an_older_bug(toy, at_first):
    found, result, commits = search(toy, [RIGHT | at_first, WRONG, {}, {TEST: STRICT}])
    assert (found, result["cure"]["outcome"], toy.builds) == (1, "cures", 2)
    assert f"as it is at {commits[-1][:7]}" in result["said"]


def test_a_good_version_is_sought_with_the_new_test(toy):
    toy.repo.git("tag", "v0.1.0", toy.repo.commit(RIGHT | {TEST: LAX}))
    assert search(toy, [{}, WRONG, {TEST: STRICT}], good=None)[0] == 1


@pytest.mark.parametrize("at_first", [{TEST: LAX}, {}])
def test_a_fix_is_found_with_the_test_that_it_adds(toy, at_first):
    assert search(toy, [WRONG | at_first, {}, RIGHT | {TEST: STRICT}, {}], good=-1, bad=0)[0] == 2


def test_a_good_end_that_fails_the_new_test_is_not_good(toy):
    found, result, _ = search(toy, [WRONG | {TEST: LAX}, {TEST: STRICT}])
    assert found == "bad_endpoints" and "also fails at the good end" in result["said"]


def test_each_revision_runs_its_own_test_if_the_new_one_needs_a_new_api(toy):
    changes = [RIGHT | {TEST: STRICT}, WRONG, API | {TEST: NEEDS_API}]
    found, result, _ = search(toy, changes)
    assert found == 1 and "each revision ran its own" in result["said"]


def test_the_search_goes_on_with_the_test_of_the_commit_that_made_it_stricter(toy):
    changes = [RIGHT | {TEST: LAX}, WRONG, {TEST: STRICT}, API | {TEST: NEEDS_API}]
    assert search(toy, changes)[0] == 1


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ([API, {TEST: NEEDS_API}], "only changed the test"),
        ([API | {TEST: NEEDS_API}], "cannot run at its parent"),
    ],
)
def test_a_new_test_that_the_good_end_cannot_run_blames_nobody(toy, later, said):
    found, result, commits = search(toy, [RIGHT | {TEST: LAX}, WRONG, *later])
    assert (found, result["candidates"]) == ("ambiguous", commits[1:])
    assert said in result["said"]


def test_a_commit_that_changes_both_the_code_and_the_test_is_blamed(toy):
    assert search(toy, [RIGHT | {TEST: STRICT}, WRONG | API | {TEST: NEEDS_API}, {}])[0] == 1


def test_a_fix_that_only_changes_the_test_is_said_to(toy):
    found, result, _ = search(toy, [WRONG | {TEST: STRICT}, {}, {TEST: LAX}], good=-1, bad=0)
    assert found == 2 and "by changing the test" in result["said"]


def test_a_list_runs_just_its_ids_and_folders(toy):
    source = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_a(n): assert 0\n"
    source += "def test_ab(): assert 0\n"
    commit = toy.repo.commit(RIGHT | {"tests/test_x.py": source, "tests/more/test_x.py": source})
    tests = ["tests/test_x.py::test_a", "tests/test_x.py::test_gone", "more"]
    toy.cli("check", toy.case(None, commit, test=tests), "--at", commit, "--out=out")
    log = next(path for path in (toy.folder / "out").rglob("*.log") if ".build" not in path.name)
    assert "5 failed, 1 deselected" in log.read_text()


def test_a_misspelt_name_in_a_list_is_refused(toy):
    commits = toy.repo.commits([RIGHT | {"tests/test_x.py": ""}, WRONG])
    outcome = toy.bisect(*commits, test=["test_x.py", "tests/mroe"])
    assert (outcome.code, toy.builds) == (
        2,
        0,
    ) and "no folder of tests named mroe" in outcome.stderr


def test_one_test_is_the_same_case_in_a_list_or_alone():
    assert Case(bad="a", test=["test_x.py"]) == Case(bad="a", test="test_x.py")
    with pytest.raises(ValueError, match=r"'run\.sh' is not valid"):
        Case(bad="a", test=["test_x.py", "run.sh"])


def test_a_folder_is_found_by_its_name():
    files = ["tests/python/relax/test_x.py", "python/tvm/relax/op.py", "src/relax/op.cc"]
    assert (locate("tests/relax/", files), locate(".", files)) == ("tests/python/relax", ".")
    assert locate("relax", files) == "tests/python/relax"
    with pytest.raises(BadInput, match="could be any of"):
        locate("relax", [*files, "tests/nightly/relax/test_x.py"])


@pytest.mark.parametrize(
    ("test", "old", "new", "taken"),
    [
        ("tests/b/test_x.py", ["tests/a/test_x.py"], ["tests/b/test_x.py"], ["tests/a/test_x.py"]),
        ("b/test_x.py", ["a/test_x.py"], ["a/test_x.py", "b/test_x.py"], ["b/test_x.py"]),
        ("test_x.py", ["ops.py"], ["ops.py", "test_x.py"], ["test_x.py"]),
        ("tests/ops", ["src/ops/a.py"], ["tests/ops/test_x.py"], ["tests/ops/test_x.py"]),
        ("lib", ["lib/ops.py"], ["lib/ops.py", "lib/test_x.py"], ["lib/test_x.py"]),
        (
            "tests/test_x.py",
            ["tests/ops.py"],
            ["tests/test_x.py", "tests/test_y.py", "tests/ops.py", "tests/unused.py"],
            ["tests/ops.py", "tests/test_x.py"],
        ),
    ],
)
def test_which_files_an_older_tree_is_given(toy, test, old, new, taken):
    _, _, result = overlaid(toy, test, old, new)
    assert [path for path in result.paths() if result.read(path) == "import ops"] == taken
    assert {*result.paths()} == {*old, *taken}


def test_a_test_that_was_deleted_from_a_folder_does_not_run(toy):
    _, new, result = overlaid(toy, "tests", ["tests/test_gone.py"], ["tests/data/a.txt"])
    assert result.sha == new.sha


def overlaid(toy, test, old, new):
    changes = [dict.fromkeys(old, "old"), dict.fromkeys(old) | dict.fromkeys(new, "import ops")]
    commits = toy.repo.commits(changes)
    repository = Repository(Cache(toy.cli.cache), str(toy.repo))
    repository.fetch(str(toy.repo), "main:refs/heads/main")
    before, after = (tree_of(repository, commit) for commit in commits)
    return before, after, with_tests_of(after, before, [test])
