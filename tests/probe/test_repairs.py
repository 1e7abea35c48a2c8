"""Recipes that are wrong for a synthetic history, and what is and is not done about it."""

import sys
from pathlib import Path

import pytest

import tvmbisect
from tests.support.repos import Gitlink, GitRepo, gitmodules
from tests.support.toy import BUG, BUILD, GOOD, PACKAGE, version
from tvmbisect.build.repairing import MOST_REPAIRS
from tvmbisect.events import StepBegan

DECLARING = '[project]\ndependencies = ["{}"]\n'.format


def bisect(toy, commits, **keys):
    [result] = tvmbisect.bisect(toy.case(commits[0], commits[-1], **keys), **toy.machine)
    return result


def history(toy, extra=lambda n: {}, cores=(GOOD, GOOD, GOOD, BUG, BUG)):
    return toy.repo.commits([version(core, n) | extra(n) for n, core in enumerate(cores)])


@pytest.fixture
def packages(toy, index):
    """The history's commits are dated from 2021-01-01, a day apart."""
    index.wheel("helper", "1.0", 1, {"helper.py": "VERSION = 1"})
    index.wheel("helper", "2.0", 20, {"helper.py": "VERSION = 2"})
    return {"index": index.url}


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ({}, 'added the input tools/ (in recipe toy: add `inputs: ["tools/"]`)'),
        ({"inputs": ["src", "tools"], "exclude": ["tools/g*", "*/gen"]}, "drop tools/g* and */gen"),
    ],
)
def test_a_missing_input_is_taken_from_the_tree_once_and_for_all(toy, recipe, said):
    toy.configure(build=f"{BUILD}python3 tools/gen/make.py", **recipe)
    commits = history(toy, lambda n: {"tools/gen/make.py": ""})
    result = bisect(toy, commits)
    assert result.culprit == commits[3]
    [repair] = result.repairs
    assert said in repair
    builds = len(result.probes) + 2  # the one that failed, and the cure
    assert toy.builds == builds
    assert bisect(toy, commits).repairs == result.repairs
    assert bisect(toy, commits, repro="import tvm\ntvm.work()  # another").culprit == commits[3]
    assert toy.builds == builds


def test_the_cases_of_one_call_share_a_repair_and_fetch_once(toy):
    toy.configure(build=f"{BUILD}python3 tools/gen/make.py")
    commits = history(toy, lambda n: {"tools/gen/make.py": ""}, [GOOD, BUG] * 3)
    cases = [toy.case(*commits[n : n + 2], name=f"case{n}") for n in (0, 2, 4)]
    events = []
    results = tvmbisect.bisect(cases, on_event=events.append, **toy.machine)
    assert [result.culprit for result in results] == commits[1::2]
    assert toy.builds == len(commits) + 1
    steps = [event.text for event in events if isinstance(event, StepBegan)]
    assert sum(str(toy.repo.path) in step for step in steps) == 1


def test_rewording_a_recipes_why_keeps_its_repairs(toy):
    commits = history(toy, lambda n: {"tools/gen/make.py": ""}, [GOOD, BUG])
    for why in ("Old words.", "New words."):
        toy.configure(build=f"{BUILD}python3 tools/gen/make.py", why=why, rules=[{"why": why}])
        assert bisect(toy, commits).repairs
    assert len(list(Path(toy.cli.cache).glob("*/repairs/*.jsonl"))) == 1


def test_the_commit_that_brings_a_new_input_is_not_blamed_for_a_build_failure(toy):
    toy.configure(build=f"if [ -e src/new ]; then cat tools/table; fi\n{BUILD}")
    new = {"src/new": "", "tools/table": ""}
    commits = history(toy, lambda n: new if n else {}, [GOOD, GOOD, GOOD, "def work(:"])
    assert bisect(toy, commits, expect="build_failure").culprit == commits[3]


def test_repairs_are_bounded(toy):
    folders = [f"tools{n}" for n in range(2 * MOST_REPAIRS + 2)]
    toy.configure(build=f"{BUILD}for f in {' '.join(folders)}; do cat $f/x; done")
    [commit] = history(toy, lambda n: {f"{folder}/x": "" for folder in folders}, [GOOD])
    probe = tvmbisect.check(toy.case(None, None), at=commit, **toy.machine)
    assert (probe.verdict, len(probe.repairs)) == ("unbuildable", 2 * MOST_REPAIRS)  # two attempts


def test_a_repair_that_does_not_help_is_dropped(toy):
    toy.configure(build=f"{BUILD}echo \"src/a.c:1:1: fatal error: 'b.h' file not found\"; exit 1")
    [commit] = history(toy, lambda n: {"docs/b.h": ""}, [GOOD])
    probe = tvmbisect.check(toy.case(None, None), at=commit, **toy.machine)
    assert (probe.verdict, probe.repairs, toy.builds) == ("unbuildable", [], 4)  # two attempts


@pytest.mark.parametrize("step", ["build", "smoke", "repro"])
def test_a_declared_module_is_added_as_of_the_commits_date(toy, packages, step):
    importing = "python3 -c 'import helper; assert helper.VERSION == 1'"
    recipe = {"build": {"build": BUILD + importing}, "smoke": {"smoke": importing}, "repro": {}}
    toy.configure(packages, **recipe[step])
    commits = history(toy, lambda n: {"pyproject.toml": DECLARING("helper")})
    keys = {"run": f"{importing} && python3 -c 'import tvm; tvm.work()'"} if step == "repro" else {}
    result = bisect(toy, commits, **keys)
    assert (result.culprit, result.error[:10]) == (commits[3], "ValueError")
    [repair] = result.repairs
    assert f'add `{"build_pip" if step == "build" else "pip"}: ["helper"]`' in repair


@pytest.mark.parametrize(
    ("declared", "keys"), [("something-else", {}), ("helper", {"match": "named 'helper'"})]
)
def test_a_module_that_is_undeclared_or_the_bug_is_not_installed(
    toy, packages, index, declared, keys
):
    toy.configure(packages, smoke="python3 -c 'import tvm'")
    cores = [GOOD, f"import helper\n{GOOD}"]
    commits = history(toy, lambda n: {"pyproject.toml": DECLARING(declared)}, cores)
    result = bisect(toy, commits, **keys)
    assert (result.culprit, result.repairs, index.requests) == (commits[1], [], [])


def test_the_code_under_test_is_never_installed(toy, packages, index):
    index.wheel("tvm_ffi", "1.0", 1, {"tvm_ffi/__init__.py": ""})
    toy.configure(packages)
    [commit] = history(toy, lambda n: {"pyproject.toml": DECLARING("tvm-ffi")}, ["import tvm_ffi"])
    probe = tvmbisect.check(toy.case(None, None), at=commit, **toy.machine)
    assert (probe.repairs, index.requests) == ([], [])


def test_an_outcome_that_a_repair_caused_blames_nobody(toy, packages):
    """The child needs the module, whose mere presence is what brings out the bug in both."""
    toy.configure(packages)
    sensitive = f"import importlib.util as u\n{GOOD}if u.find_spec('helper'):\n work = None\n"
    cores = [sensitive, f"import helper\n{sensitive}"]
    result = bisect(toy, history(toy, lambda n: {"pyproject.toml": DECLARING("helper")}, cores))
    assert result.status == "ambiguous"
    assert "get the same repairs" in result.reason


@pytest.mark.parametrize("is_listed", [True, False])
def test_only_a_listed_program_is_added(toy, toolchain_cache, is_listed):
    config = {"programs": {"rg": "ripgrep"}} if is_listed else {}
    toy.configure(config, build=f'{BUILD}PATH="$TOOLCHAIN/bin" rg --version')
    [commit] = history(toy, lambda n: {"src/unique": str(toy.folder)}, [GOOD])
    machine = toy.machine | {"cache_dir": toolchain_cache}
    probe = tvmbisect.check(toy.case(None, None), at=commit, **machine)
    assert (probe.verdict, len(probe.repairs)) == (("good", 1) if is_listed else ("unbuildable", 0))


def with_two_toolchains(toy):
    """A "compiler" that refuses a commit which asks for another."""
    shared = {
        "old": {"env": {"COMPILER": "old"}, "neighbours": ["new"]},
        "new": {"env": {"COMPILER": "new"}},
    }
    refusing = 'grep -q $COMPILER src/accepts || { echo "src/a.cc:1:1: error: no"; exit 1; }'
    toy.configure(
        {"shared": shared},
        use=["old"],
        build=f"{BUILD}echo $COMPILER >>{toy.folder}/compilers; {refusing}",
    )


def test_a_toolchain_that_cannot_compile_a_range_gives_way_to_its_neighbour(toy):
    with_two_toolchains(toy)
    commits = history(toy, lambda n: {"src/accepts": "new" if n in (1, 2) else "old new"})
    result = bisect(toy, commits)
    assert result.culprit == commits[3]
    assert [repair[:23] for repair in result.repairs] == ["used new instead of old"]
    checks = (check for check in result.checks if check.commit != commits[-1])
    pair = {(check.commit, check.verdict, *check.repairs) for check in checks}
    assert pair == {(commits[2], "good", *result.repairs), (commits[3], "bug", *result.repairs)}


def test_a_neighbour_that_gives_the_same_error_is_tried_only_once(toy):
    with_two_toolchains(toy)
    commits = history(toy, lambda n: {"src/accepts": "old" if n in (0, 4) else "neither"})
    result = bisect(toy, commits)
    assert (result.culprit, result.repairs) == (commits[3], [])  # by backporting the fix
    assert (toy.folder / "compilers").read_text().split().count("new") == 1


def test_a_module_that_pytest_cannot_collect_without_is_added(toy, packages):
    toy.configure(packages)
    cores = [GOOD, f"import helper\n{GOOD}", f"import helper\n{BUG}"]
    commits = history(toy, lambda n: {"pyproject.toml": DECLARING("helper")}, cores)
    toy.write("test_it.py", "import tvm\ndef test_it():\n    tvm.work()\n")
    assert bisect(toy, commits, run=f"{sys.executable} -m pytest test_it.py").culprit == commits[2]


def test_a_stored_failure_is_repaired_once_the_config_allows_it(toy, packages):
    toy.configure(packages)
    commits = history(toy, cores=[GOOD, f"import helper\n{GOOD}", f"import helper\n{BUG}"])
    assert bisect(toy, commits).error.startswith("ModuleNotFoundError")
    toy.configure(packages | {"shared": {"unused": {"pip": "helper"}}})
    assert bisect(toy, commits).culprit == commits[2]


def test_a_declaration_for_another_python_is_passed_over(toy, packages):
    toy.configure(packages)
    declared = DECLARING("helper==2.0; python_version < '3'\", \"helper==1.0")
    core = f"import helper\nassert helper.VERSION == 1\n{GOOD}"
    [commit] = history(toy, lambda n: {"pyproject.toml": declared}, [core])
    assert tvmbisect.check(toy.case(None, None), at=commit, **toy.machine).verdict == "good"


def test_a_match_for_the_repro_does_not_stop_a_build_from_being_repaired(toy):
    toy.configure(build=f"{BUILD}echo Building shapes.cc.o; cat tools/x")
    commits = history(toy, lambda n: {"tools/x": ""}, [GOOD, BUG])
    assert bisect(toy, commits, match="shapes").culprit == commits[1]


def test_an_outcome_that_a_repair_caused_inside_a_submodule_blames_nobody_there(toy):
    """Under the new "compiler", which two commits need, every commit has the bug."""
    ffi = GitRepo(toy.folder / "ffi")
    accepted = ["old new", "old new", "new", "new", "old new"]
    files = [{"accepts": a, "core.py": BUG if n == 4 else GOOD} for n, a in enumerate(accepted)]
    inner = ffi.commits([one | {"n": str(n)} for n, one in enumerate(files)])
    pinned = [
        {".gitmodules": gitmodules(ffi=ffi), "3rdparty/ffi": Gitlink(inner[n])} for n in (0, 4)
    ]
    commits = toy.repo.commits([PACKAGE | pins for pins in pinned])
    build = """cd 3rdparty/ffi; grep -q $COMPILER accepts || { echo "a.cc:1:1: error: no"; exit 1; }
        cp core.py "$BUILD"; [ $COMPILER = old ] || cp "$BUILD/core.py" "$BUILD/miscompiled" """
    shared = {
        "old": {"env": {"COMPILER": "old"}, "neighbours": "new"},
        "new": {"env": {"COMPILER": "new"}},
    }
    toy.configure({"shared": shared}, use="old", inputs="3rdparty", build=build)
    result = bisect(
        toy, commits, run='cd "$BUILD"; [ ! -e miscompiled ] && ! grep -q raise core.py'
    )
    assert result.submodule.culprit is None
    assert inner[4] in result.submodule.candidates
