"""Synthetic histories in real git repositories, searched through the command line."""

import json

import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD, OTHER, PACKAGE, UNBUILDABLE, version


def verdicts(result):
    return {probe["commit"]: probe["verdict"] for probe in result["probes"]}


@pytest.mark.parametrize("culprit", [1, 7, 15])
def test_names_the_break_and_has_run_it_and_its_parent(toy, culprit):
    commits = toy.history((culprit, GOOD), (16 - culprit, BUG))
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[culprit]
    result = outcome.result
    assert (result["kind"], result["candidates"]) == ("break", [commits[culprit]])
    assert verdicts(result)[commits[culprit]] == "bug"
    assert verdicts(result)[commits[culprit - 1]] == "good"
    assert result["confidence"] >= 0.999
    assert result["submodule"] is result["failure_rate"] is None


def test_finds_both_break_and_fix_and_git_replays_each(toy):
    commits = toy.history((3, GOOD), (5, BUG), (4, GOOD))
    outcome = toy.bisect(commits[0], commits[5], fixed=commits[-1])
    found = [(result["kind"], result["culprit"]) for result in outcome.results]
    assert (outcome.code, found) == (0, [("break", commits[3]), ("fix", commits[8])])
    toy.repo.git("checkout", "-qf", "main")
    for (kind, culprit), term in zip(found, ["bad", "fixed"], strict=True):
        said = toy.repo.git("bisect", "replay", toy.folder / f"out/bisect.case.{kind}.log")
        assert f"{culprit} is the first {term} commit" in said


def test_the_run_folder_is_complete_and_can_be_rebuilt_from_its_journal(toy):
    commits = toy.history((2, GOOD), (2, BUG))
    outcome = toy.bisect(commits[0], commits[-1])
    out = toy.folder / "out"
    assert json.loads((out / "result.json").read_text()) == outcome.json
    logs = {p["commit"]: (out / p["log"]).read_text() for p in outcome.result["probes"]}
    assert "255 vs. 256" in logs[commits[2]]
    reports = [out / name for name in ("result.json", "report.md", "report.html", "bisect.log")]
    before = [path.read_text() for path in reports]
    assert all(commits[2] in text for text in before)
    for path in reports:
        path.unlink()
    assert toy.cli("report", "out").code == 0
    assert [path.read_text() for path in reports] == before


def test_commits_that_change_only_python_share_one_build(toy):
    frontend = "python/tvm/__init__.py"
    changes = [{frontend: (GOOD if n < 11 else BUG) + f"# {n}\n"} for n in range(20)]
    commits = toy.repo.commits([version(GOOD, 0), *changes])
    assert toy.bisect(commits[0], commits[-1]).culprit == commits[12]
    assert toy.builds == 1


def test_commits_of_equal_size_do_not_share_bytecode(toy):
    files = [{"python/tvm/__init__.py": f"def work():\n    assert {n} < 5\n"} for n in range(9)]
    commits = toy.repo.commits([version(GOOD, 0) | files[0], *files[1:]])
    assert toy.bisect(commits[0], commits[-1]).culprit == commits[5]


def test_the_build_sees_only_its_inputs_until_one_is_added(toy):
    toy.configure(build='cat python/tvm/__init__.py && cp src/*.py "$BUILD"')
    commits = toy.history((1, GOOD), (1, BUG))
    result = toy.bisect(*commits).result
    [repair] = result["repairs"]
    assert repair.startswith("added the input python/")


@pytest.mark.parametrize(
    ("at_good", "at_bad", "said"),
    [
        (GOOD, GOOD, ["The repro passes at", "as good (1 run)", "as bad (3 runs)"]),
        (BUG, BUG, ["given as good", "has the bug: ValueError"]),
        (OTHER, BUG, ["fails in another way: ModuleNotFoundError"]),
        (GOOD, UNBUILDABLE, ["does not build", "it does not parse"]),
    ],
)
def test_ends_that_misbehave_stop_the_search(toy, at_good, at_bad, said):
    commits = toy.history((1, at_good), (3, GOOD), (1, at_bad))
    outcome = toy.bisect(commits[0], commits[-1], tries=3)
    assert (outcome.code, outcome.result["status"]) == (1, "bad_endpoints")
    assert outcome.result["culprit"] is None
    assert all(text in outcome.result["reason"] for text in said)
    assert toy.builds == 2 + (at_bad == UNBUILDABLE)  # a failed build gets a second attempt


def test_an_installed_tvm_is_never_mistaken_for_the_build(toy):
    (toy.folder / "installed/tvm").mkdir(parents=True)
    toy.write("installed/tvm/__init__.py", GOOD)
    commits = toy.history((1, GOOD), (1, BUG))
    outcome = toy.bisect(*commits, env={"PYTHONPATH": str(toy.folder / "installed")})
    assert outcome.code == 2
    assert "installed/tvm/__init__.py, which is not the TVM under test" in outcome.stderr


def test_the_recipe_follows_each_commits_tree(toy):
    def recipe(folder):
        env = {"PYTHONPATH": "$SRC/python:$BUILD"}
        build = f'cp {folder}/core.py "$BUILD"'
        return {
            "name": folder,
            "when": {"exists": folder},
            "inputs": folder,
            "build": build,
            "env": env,
        }

    toy.configure({"recipes": [recipe("lib"), recipe("src")]})
    old = toy.history((3, GOOD))
    moved = [
        PACKAGE | {"src": None, "lib/core.py": c + f"#{n}"} for n, c in enumerate([GOOD, BUG, BUG])
    ]
    new = toy.repo.commits(moved)
    assert toy.bisect(old[0], new[-1]).culprit == new[1]


def test_a_failing_build_can_be_the_bug(toy):
    commits = toy.history((4, BUG), (4, UNBUILDABLE))
    case = toy.write(
        "case.yaml", {"good": commits[0], "bad": commits[-1], "expect": "build_failure"}
    )
    assert toy.cli.run(case).culprit == commits[4]


def test_a_test_is_found_wherever_the_commit_keeps_it(toy):
    script = "import tvm\ntvm.work()\n"
    old = toy.repo.commits([version(GOOD, n) | {"tutorials/demo.py": script} for n in range(3)])
    toy.repo.commit({"tutorials": None, "tutorials/legacy/demo.py": f"# moved\n{script}"})
    new = toy.history((2, GOOD), (2, BUG))
    assert toy.bisect(old[0], new[-1], test="tutorials/legacy/demo.py").culprit == new[2]


def test_a_skipped_pytest_is_not_good(toy):
    test = "import pytest, tvm\n{}\ndef test_work():\n    tvm.work()\n".format
    changes = [
        version(GOOD, 0) | {"tests/test_x.py": test("")},
        version(BUG, 1) | {"tests/test_x.py": test("@pytest.mark.skip")},
        {"tests": None, "tests/unit/test_x.py": test("")},
    ]
    commits = toy.repo.commits(changes)
    result = toy.bisect(commits[0], commits[-1], test="test_x.py::test_work").result
    assert (result["status"], result["candidates"]) == ("ambiguous", commits[1:])
    assert "skipped" in result["blockers"][0]["summary"]


def test_the_failure_leads_almost_straight_to_the_commit_that_added_the_check(toy):
    commits = toy.history((123, GOOD), (177, BUG))
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[123]
    assert toy.builds == 5  # the ends, the culprit, its parent, and the bad end with the revert
    assert "added the check that fires" in outcome.result["notes"][0]


def test_a_misleading_failure_still_gives_the_right_commit(toy):
    core = (
        "from limit import LIMIT\ndef work():\n    assert LIMIT > 1, 'the limit is much too low'\n"
    )
    changes = [
        version(core + "#" * (n // 20), n) | {"src/limit.py": f"LIMIT = {int(n < 33) + 1}"}
        for n in range(64)
    ]
    commits = toy.repo.commits(changes)
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[33]
    assert outcome.result["notes"] == []


@pytest.mark.parametrize("rule", [{"env": {"STRICT": "1"}}, {"after": "touch strict"}])
def test_a_change_that_a_rule_of_the_recipe_made_blames_nobody(toy, rule):
    toy.configure(rules=[{"when": {"exists": "docs/new.md"}} | rule])
    commits = toy.repo.commits([version(GOOD, 0), {"docs/new.md": ""}, {"README": ""}])
    case = toy.case(commits[0], commits[-1], run='[ -z "$STRICT" ] && [ ! -e "$BUILD/strict" ]')
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert result.status == "ambiguous"
    assert f"the recipe's {next(iter(rule))} " in result.reason


def test_match_is_found_in_the_middle_of_a_huge_output_and_another_match_runs_again(toy):
    filler = "head -c 5000000 /dev/zero | tr '\\0' '.' | fold -w 1000; echo"
    [commit] = toy.history((1, GOOD))
    case = toy.case(None, None, run=f"{filler}; echo one; echo two; {filler}")
    for match, verdict in {"one": "bug", "two": "bug", "three": "good"}.items():
        assert tvmbisect.check(case, at=commit, match=match, **toy.machine).verdict == verdict
