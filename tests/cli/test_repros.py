"""Repros as people have them, on synthetic histories."""

import os

import pytest

from tests.support.toy import BUG, GOOD, REPRO
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.local_packages import frozen, local_path

TESTS = """\
import pytest, tvm

def test_other():
    pass

def test_work():
    tvm.work()

@pytest.mark.skip(reason="needs a board")
def test_skipped():
    tvm.work()
"""


@pytest.mark.parametrize(
    "repro",
    [
        ["test_x.py"],
        ["test_x.py::test_work"],
        ["--", "pytest", "test_x.py", "-k", "work or other"],
        ["--run", "test_x.py::test_work"],
        ["--", "python3", "test_x.py"],
    ],
)
def test_a_pytest_file_is_run_by_pytest(toy, commits, ends, repro):
    toy.write("test_x.py", TESTS)
    assert toy.cli("run", "--json", *ends, *repro).culprit == commits[2]


def test_only_the_named_test_is_run(toy, commits):
    toy.write("test_x.py", TESTS)
    assert toy.cli("check", "test_x.py::test_other", "--at", commits[-1]).code == 0


@pytest.mark.parametrize(
    ("repro", "said"),
    [
        (["test_x.py::test_skipped"], "needs a board"),
        (["test_x.py::test_misspelt"], "not found"),
        (["--", "pytest test_x.py -k nothing || true"], "deselected"),
        (["--", "pytest", "-qq", "test_x.py::test_skipped"], "needs a board"),
        (["--", "python3", "-m", "unittest", "test_x.py"], "0 skipped"),
    ],
)
def test_no_test_run_is_never_good(toy, ends, repro, said):
    toy.write("test_x.py", TESTS)
    result = toy.cli("run", "--json", *ends, *repro).result
    assert (result["status"], toy.builds) == ("bad_endpoints", 1)
    assert "no test ran" in result["reason"] and said in result["reason"]


@pytest.mark.parametrize("repro", [["test_x.py"], ["--", "pytest", "-qq", "test_x.py"]])
@pytest.mark.parametrize("excuse", ["skip", "xfail"])
def test_a_commit_at_which_the_failing_test_gives_no_result_is_not_good(toy, repro, excuse):
    excused = f"import pytest\ndef work():\n    pytest.{excuse}('needs a board')\n"
    commits = toy.history((1, GOOD), (1, excused), (1, BUG))
    toy.write("test_x.py", TESTS)
    result = toy.cli("run", "--json", "--good", commits[0], "--bad", commits[2], *repro).result
    assert (result["status"], result["candidates"]) == ("ambiguous", commits[1:])


def test_match_is_not_found_in_the_name_of_a_test_that_passed(toy, commits):
    toy.write("test_x.py", TESTS)
    assert toy.cli("check", "test_x.py", "--match=test_work", "--at", commits[0]).code == 0


@pytest.mark.parametrize(
    "source",
    [
        "@pytest.fixture\ndef test_data(): pass\ndef test_it(test_data): tvm.work(); test_data",
        "@pytest.mark.parametrize('function', [tvm.work])\ndef test_it(function): function()",
        "import random\nrandom.seed(0)\ndef test_it(): tvm.work()",
    ],
)
def test_tests_are_recognised_whatever_stands_around_them(toy, commits, source):
    script = toy.write("repro.py", f"import pytest, tvm\n{source}\n")
    assert toy.cli("check", script, "--at", commits[-1], "--json").json["verdict"] == "bug"


def test_a_file_cannot_take_the_place_of_the_script(toy, commits):
    for folder, source in {"case": REPRO, "other": "pass\n"}.items():
        (toy.folder / folder).mkdir()
        toy.write(f"{folder}/repro.py", source)
    outcome = toy.cli("check", "case/repro.py", "--file=other/repro.py", "--at", commits[-1])
    assert outcome.code == 2 and "would both be" in outcome.stderr


def test_a_forwarded_key_that_an_error_quotes_is_masked(toy, ends):
    quotes = "import os, tvm\ntry: tvm.work()\nexcept: raise OSError(os.environ['RPC_KEY'])"
    flags = [*ends, "--env=RPC_KEY", "--out=out"]
    outcome = toy.cli.run(toy.write("repro.py", quotes), *flags, env={"RPC_KEY": "hunter2hunter2"})
    texts = [path.read_text() for path in (toy.folder / "out").rglob("*.*")]
    assert outcome.code == 0 and "OSError: ***" in outcome.stderr
    assert not any("hunter2" in text for text in texts)


def test_modules_beside_a_script_travel_with_it_and_are_in_its_key(toy, commits):
    (toy.folder / "parts").mkdir()
    toy.write("parts/__init__.py", "from parts.inner import go\n")
    toy.write("parts/inner.py", "import tvm\ngo = tvm.work\n")
    toy.write("helper.py", "from parts import go\n")
    toy.write("tvm.py", "raise SystemExit('the TVM under test must be the one imported')\n")
    check = ["check", toy.write("repro.py", "import helper\nhelper.go()\n"), "--at", commits[-1]]
    assert "not compatible" in toy.cli(*check, "--json").json["summary"]
    toy.write("parts/inner.py", "go = print\n")
    assert toy.cli(*check).code == 0


def test_files_variables_and_a_command_need_no_yaml(toy, commits, ends):
    toy.write("model.txt", "weights")
    expected = "(open('model.' + 'txt').read(), os.environ['OWN'], os.environ['MINE'])"
    code = f"import os, tvm\nif {expected} == ('weights', 'a=b', 'costs $SRC'): tvm.work()"
    toy.write("repro.py", code)
    flags = ["--file", "model.txt", "--env", "OWN=a=b", "--env", "MINE", "--json", "--out", "out"]
    outcome = toy.cli("run", *ends, *flags, "--", "python3", "repro.py", env={"MINE": "costs $SRC"})
    assert outcome.culprit == commits[2]
    written = [path for path in (toy.folder / "out").glob("*.*") if path.suffix != ".jsonl"]
    assert not any("MINE=costs" in path.read_text().replace("'", "") for path in written)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--file", "gone.onnx"], "--file: gone.onnx does not exist"),
        (["--env", "NOT_SET_HERE"], "--env: NOT_SET_HERE is not set"),
        (["--pip", "./gone"], "--pip: "),
        (["--rtol", "0.1"], "--rtol: rtol and atol are the tolerances of compare"),
        (["--timeout", "soon"], "--timeout"),
        (["--features", "telepathy"], "--features"),
        (["--post", "nowhere"], "--post"),
        (["--path", "../up"], "--path"),
    ],
)
def test_an_error_names_the_flag_that_was_given(toy, ends, flags, said):
    outcome = toy.cli("run", toy.write("repro.py", REPRO), *ends, *flags)
    assert (outcome.code, toy.builds) == (2, 0)
    assert said in outcome.stderr


def returning(*stretches):
    return [(length, f"def work():\n    return {value}\n") for length, value in stretches]


WRITES = "import tvm\nopen('out.txt', 'w').write(f'[{tvm.work()} 2.0]')\n"


@pytest.mark.parametrize(("flags", "bad", "culprit"), [([], 3, 2), (["--rtol", "0.01"], 5, 4)])
def test_compare_finds_the_first_difference_beyond_the_tolerance(toy, flags, bad, culprit):
    commits = toy.history(*returning((1, 1.0), (1, 1.0000001), (2, 1.001), (2, 1.5)))
    toy.write("out.txt", "left from a run by hand")
    outcome = toy.bisect(commits[0], commits[bad], "--compare=out.txt", *flags, repro=WRITES)
    assert outcome.culprit == commits[culprit]
    assert "out.txt differs from the good revision's" in outcome.stderr


def test_compare_does_not_blame_an_earlier_difference_for_the_bad_revisions(toy):
    commits = toy.history(*returning((1, 1.0), (1, 1.001), (1, 1.5)))
    result = toy.bisect(commits[0], commits[2], compare="out.txt", repro=WRITES).result
    assert result["culprit"] != commits[1] and commits[2] in result["candidates"]


def test_compare_blames_no_commit_that_writes_nothing(toy):
    commits = toy.history(*returning((2, 1), (1, "exit(0)"), (2, 2)))
    result = toy.bisect(commits[0], commits[-1], compare="out.txt", repro=WRITES).result
    assert (result["status"], result["candidates"]) == ("ambiguous", commits[2:4])


@pytest.mark.parametrize(
    ("repro", "said"),
    [
        ("import random\nopen('out.txt', 'w').write(str(random.random()))", "Seed the repro"),
        ("import tvm", "Make the repro write out.txt"),
    ],
)
def test_compare_needs_a_reference_that_comes_out_again(toy, commits, repro, said):
    result = toy.bisect(commits[0], commits[-1], compare="out.txt", repro=repro).result
    assert result["status"] == "bad_endpoints"
    assert said in result["reason"]


@pytest.mark.parametrize("given", [["--good", "--bad"], ["--bad"]])
@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ("import my_helpers", "Add my_helpers with --pip"),
        ("open('model.onnx')", "with --file"),
        ("from .helper import go", "by its plain name"),
        ("import os; os.environ['BOARD']", "'BOARD' with --env"),
    ],
)
def test_a_setup_error_is_named_before_any_other_build(toy, commits, given, mistake, said):
    toy.repo.git("tag", "v0.1.0", commits[1])
    at = {"--good": commits[0], "--bad": commits[-1]}
    flags = [f"{flag}={at[flag]}" for flag in given]
    result = toy.cli.run(toy.write("repro.py", f"{mistake}\n{REPRO}"), *flags).result
    assert (result["status"], toy.builds) == ("bad_endpoints", 1)
    assert "mistake in the set-up" in result["reason"] and said in result["reason"]


def test_a_file_that_only_the_bad_end_fails_to_make_is_a_bug_and_no_setup_error(toy):
    exports = "def work():\n    open('lib.so', 'w').close()\n"
    commits = toy.history((2, exports), (2, GOOD))
    repro = f"{REPRO}open('lib.so')\n"
    assert toy.bisect(commits[0], commits[-1], repro=repro).culprit == commits[2]


@pytest.mark.parametrize("command", ["validate", "run"])
def test_a_syntax_error_is_found_without_building(toy, commits, command):
    outcome = toy.cli(command, toy.case(commits[0], commits[-1], repro="import tvm\ntvm.work(\n"))
    assert (outcome.code, toy.builds) == (2, 0)
    assert "case.py:2: syntax error" in outcome.stderr


def test_swapped_ends_are_named(toy, commits):
    assert "may be swapped" in toy.bisect(commits[-1], commits[0]).result["reason"]


def test_a_script_that_only_prints_is_named(toy):
    commits = toy.history(*returning((1, 1), (1, 2)))
    result = toy.bisect(*commits, repro="import tvm\nprint(tvm.work())\n", tries=2).result
    assert "only prints" in result["reason"]


@pytest.mark.parametrize(("core", "is_said"), [(GOOD + "del work\n", True), (BUG, False)])
def test_a_name_that_is_gone_may_be_a_rename(toy, core, is_said):
    exporting = {"python/tvm/__init__.py": "from core import *\n"}
    commits = toy.repo.commits([exporting | {"src/core.py": one} for one in (GOOD, core)])
    outcome = toy.bisect(*commits)
    assert outcome.culprit == commits[1]
    assert ("tvm.work is not in this revision" in " ".join(outcome.result["notes"])) == is_said


def test_a_local_package_is_installed_and_its_folder_left_alone(toy, commits, ends):
    (library := toy.folder / "mylib").mkdir()
    toy.write("mylib/pyproject.toml", '[project]\nname = "my-lib"\nversion = "1"\n')
    toy.write("mylib/my_lib.py", "from tvm import work\n")
    before = sorted(library.rglob("*"))
    script = toy.write("repro.py", "import my_lib\nmy_lib.work()\n")
    assert toy.cli.run(script, *ends, "--pip", "./mylib").culprit == commits[2]
    assert sorted(library.rglob("*")) == before


def test_what_an_earlier_build_left_in_a_local_package_stays_older_than_its_source(toy):
    (stale := toy.folder / "mylib/build/lib/my_lib.py").parent.mkdir(parents=True)
    stale.write_text("old")
    os.utime(stale, (1e9, 1e9))
    requirement = f"mylib @ {(toy.folder / 'mylib').as_uri()}"
    copy = local_path(frozen(requirement, Cache(toy.cli.cache)))
    assert (copy / "build/lib/my_lib.py").stat().st_mtime == 1e9


def test_with_bad_alone_both_the_break_and_the_fix_are_found(toy):
    commits = toy.history((2, GOOD), (3, BUG), (2, GOOD))
    toy.repo.git("tag", "v0.1.0", commits[0])
    toy.repo.git("tag", "v0.2.0", commits[-1])
    outcome = toy.bisect(None, commits[3])
    found = {result["kind"]: result["culprit"] for result in outcome.results}
    assert (outcome.code, found) == (0, {"break": commits[2], "fix": commits[5]})


def test_watch_needs_no_bad_for_a_test_that_has_never_failed(toy):
    toy.history((2, GOOD))
    watch = ["watch", toy.write("repro.py", REPRO), "--state", "state", "--json"]
    quiet = toy.cli(*watch)
    assert (quiet.code, quiet.results) == (0, [])
    commits = toy.history((2, GOOD), (2, BUG))
    assert toy.cli(*watch).culprit == commits[2]
