"""Whole searches of synthetic histories, with and without a record."""

import re

import pytest

import tvmbisect
from tests.executed.project import (
    ANSWER,
    BREAKS_AT_LOAD,
    BREAKS_WHAT_RUNS,
    FILES,
    IDLE,
    PACKAGE,
    PLAIN_BUILD,
    history,
    use_cmake,
)
from tests.support.toy import REPRO
from tvmbisect.util.files import remove
from tvmbisect.workflows import executed_hint

HARMLESS = {
    5: {"src/answer.cc": ANSWER % "0 + 1"},
    50: {"python/tvm/__init__.py": PACKAGE.replace("== 1", "== +1")},
}
IF_RECORDED = "import os, sys, time\nif sys.gettrace():\n    {}\n".format


def test_a_record_of_a_cmake_build_saves_builds(toy, toolchain_cache):
    commits = history(toy, 256, HARMLESS | {23: BREAKS_WHAT_RUNS})
    use_cmake(toy, toolchain_cache)
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[23]
    assert "changed in 3 of 256 commits" in outcome.stderr
    probed = {probe["commit"] for probe in outcome.result["probes"]}
    assert len(probed) <= 6, "halving takes the two ends and eight more"


def test_a_culprit_that_touches_nothing_executed_is_still_found(toy, toolchain_cache):
    commits = history(toy, 12, {5: HARMLESS[5], 9: BREAKS_AT_LOAD})
    use_cmake(toy, toolchain_cache)
    outcome = toy.bisect(commits[0], commits[-1], profile="faithful")
    assert "changed in 1 of 12 commits" in outcome.stderr
    assert outcome.culprit == commits[9]


def test_it_is_taken_in_docker(toy, toolchain_cache, docker_flags):
    commits = history(toy, 12, {7: BREAKS_WHAT_RUNS})
    use_cmake(toy, toolchain_cache)
    outcome = toy.bisect(commits[0], commits[-1], *docker_flags)
    assert "changed in 1 of 12 commits" in outcome.stderr
    assert outcome.culprit == commits[7]


class Search:
    """Through the API, with a plain build. The repro counts its own recorded runs."""

    def __init__(self, toy):
        self.toy, self._runs = toy, toy.folder / "recorded"
        self.keywords = {}
        toy.configure(build=PLAIN_BUILD)

    def __call__(self, commits, repro=REPRO, **keys):
        counting = IF_RECORDED(f"open({str(self._runs)!r}, 'a').write('.')")
        case = self.toy.case(commits[0], commits[-1], repro=counting + repro, **keys)
        [result] = tvmbisect.bisect(
            case, out=self.toy.folder / "out", **self.toy.machine, **self.keywords
        )
        return result

    @property
    def recorded_runs(self):
        return len(self._runs.read_text()) if self._runs.exists() else 0


@pytest.fixture
def search(toy):
    return Search(toy)


@pytest.fixture
def commits(toy):
    return history(toy, 12, {7: BREAKS_WHAT_RUNS})


def test_it_takes_no_build_and_is_recalled(toy, search, commits):
    result = search(commits)
    assert (result.culprit, result.notes, search.recorded_runs) == (commits[7], [], 2)
    assert toy.builds == 4
    search(commits)
    assert search.recorded_runs == 2


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("os.abort()", "fails in another way while it is recorded"),
        ("time.sleep(600)", "fails in another way while it is recorded"),
        ("sys.exit()", "nothing of .* runs after it is imported"),
        ("open('.loaded', 'w').write('/libtvm.so\\n')", "not the TVM under test"),
    ],
    ids=["a crash", "a timeout", "an empty record", "an error that would stop a search"],
)
def test_a_recorded_run_that_goes_wrong_loses_only_the_hint(search, commits, trouble, reason):
    limit = {"timeout": 5} if "sleep" in trouble else {}
    result = search(commits, IF_RECORDED(trouble) + REPRO, **limit)
    assert (result.culprit, result.failure_rate) == (commits[7], None)
    [note] = result.notes
    assert re.match(f"What the repro executes gave no hint: .*{reason}", note)


def test_python_beside_the_tree_is_left_out_however_its_path_is_spelt(toy, search, commits):
    toy.configure(build=f'{PLAIN_BUILD}; echo "def call(): pass" >"$BUILD/generated.py"')
    calls = """import os, sys
sys.path.append(os.environ["SRC"] + "/" + os.path.relpath(os.environ["BUILD"], os.environ["SRC"]))
import generated; generated.call()
"""
    result = search(commits, calls + REPRO)
    assert (result.culprit, result.notes, search.recorded_runs) == (commits[7], [], 2)


def test_a_stripped_library_leaves_the_hint_from_python(toy, search, commits):
    toy.configure(build=f"{PLAIN_BUILD} -s")
    result = search(commits)
    assert result.culprit == commits[7]
    assert result.notes == [
        "Only the Python that the repro executes gave a hint: libtvm.so is stripped of its symbols."
    ]


def test_a_repro_that_loads_no_library_under_test_is_not_recorded(toy, search, commits):
    toy.configure({"under_test": {"packages": ["tvm"]}}, build=PLAIN_BUILD)
    assert (search(commits).culprit, search.recorded_runs) == (commits[7], 0)


def test_a_recorded_run_is_not_mended(toy, search, index):
    index.wheel("helper", "1", 1, {"helper.py": ""})
    toy.configure({"index": index.url}, build=PLAIN_BUILD)
    declaring = {"pyproject.toml": '[project]\ndependencies = ["helper"]\n'}
    commits = history(toy, 12, {0: declaring, 7: BREAKS_WHAT_RUNS})
    result = search(commits, IF_RECORDED("import helper") + REPRO)
    assert (result.culprit, result.repairs, search.recorded_runs) == (commits[7], [], 1)


def test_releases_are_not_recorded(toy, search, index):
    for at in range(13):
        broken = BREAKS_WHAT_RUNS if at >= 7 else {}
        index.sdist("toy", f"1.{at}", 1 + at, FILES | {"src/idle.cc": IDLE % at} | broken)
    toy.configure({"index": index.url}, build=PLAIN_BUILD)
    result = search(["1.0", "1.12"], repo="pypi-source:toy")
    assert (result.culprit, search.recorded_runs) == ("1.7", 0)


def test_a_short_range_is_not_recorded(search, commits):
    assert (search(commits[1:]).culprit, search.recorded_runs) == (commits[7], 0)


def test_ends_that_share_a_build_are_not_recorded(toy, search):
    changes = {at: {"src/idle.cc": IDLE % 0, "notes": str(at)} for at in range(13)}
    changes[7] |= {"python/tvm/__init__.py": PACKAGE.replace("== 1", "== 2")}
    commits = history(toy, 12, changes)
    assert (search(commits).culprit, search.recorded_runs) == (commits[7], 0)


def test_a_failure_on_import_is_not_recorded(toy, search):
    toy.configure(build=PLAIN_BUILD, smoke=["python3 -c 'import tvm'"])
    commits = history(toy, 12, {7: {"python/tvm/__init__.py": f"{PACKAGE}1 / 0\n"}})
    assert (search(commits).culprit, search.recorded_runs) == (commits[7], 0)


def test_a_failure_to_build_is_not_recorded(toy, search):
    commits = history(toy, 12, {7: {"src/answer.cc": ANSWER % "undeclared"}})
    result = search(commits, expect="build_failure")
    assert result.culprit == commits[7] and not any("executes" in note for note in result.notes)


def test_a_slow_repro_is_not_recorded(search, commits, monkeypatch):
    monkeypatch.setattr(executed_hint, "_LONGEST_RUN_SECONDS", 0)
    assert (search(commits).culprit, search.recorded_runs) == (commits[7], 0)


def test_an_end_is_not_built_again_to_be_recorded(toy, search, commits, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(executed_hint, "_LONGEST_RUN_SECONDS", 0)
        search(commits)
    remove(toy.cli.cache / "v1" / "builds")
    assert (search(commits).culprit, search.recorded_runs) == (commits[7], 0)


def test_nor_is_one_that_the_caches_limit_has_just_dropped(search, commits):
    search.keywords = {"cache_limit": 1}
    assert (search(commits).culprit, search.recorded_runs) == (commits[7], 1)


def test_nothing_is_recorded_for_a_person(toy, search, commits):
    case = toy.case(commits[0], commits[-1])
    outcome = toy.cli("run", case, "--ask", "--json", stdin="bug\ngood\n" + "bug\n" * 9)
    assert outcome.culprit == commits[1] and "executes" not in outcome.stderr


def test_explain_tries_the_hunk_in_an_executed_function_first(toy):
    def others(value):
        source = "int Work{0}() {{\n  return {1};  // the tvm answer is wrong\n}}\n"
        return {f"src/a{n}.cc": source.format(n, value) for n in range(8)}

    toy.configure(build=PLAIN_BUILD)
    commits = history(toy, 1, {0: others(0), 1: others(1) | BREAKS_WHAT_RUNS})
    [result] = tvmbisect.explain(
        toy.case(*commits), only="hunks", out=toy.folder / "out", **toy.machine
    )
    assert "b/src/answer.cc" in result.explanation.hunks.diff
    assert toy.builds == 4  # the two commits, the parent with that hunk, and with all the others
