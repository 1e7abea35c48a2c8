"""Holding a package still while the library that it depends on moves."""

import json

import pytest

from tests.github.server import GitHubServer
from tests.support.toy import BUG, GOOD, REPRO
from tvmbisect.build.toolchains import _python_projects
from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.toolchain.pip import PipResolver


@pytest.fixture
def pins(tmp_path, index):
    for day in (1, 2, 3):
        index.wheel("toy", str(day), day, {}, requires=["bonus; extra == 'more'"])
    index.wheel("bonus", "1", 1, {})
    index.wheel("user", "1", 1, {}, requires=["toy==2", "big"])
    index.wheel("big", "1", 1, {}, requires=["bonus"])

    def resolve(version, *extra, installed=()):
        pin = f"toy=={version}"
        resolver = PipResolver(Cache(tmp_path), index.url, "3.12", Progress(), installed, pin)
        return resolver.pins([pin], None, extra)

    return resolve


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_dependents_own_pin_gives_way_to_the_version_under_test(pins, version):
    assert pins(version, "user") == ("big==1", "bonus==1", f"toy=={version}", "user==1")


def test_naming_the_package_under_test_adds_its_extras_and_keeps_its_version(pins):
    assert pins(1, "toy[more]") == ("bonus==1", "toy==1")
    assert pins(1, "Toy==3") == ("toy==1",)


def test_what_conda_installs_is_left_out_with_its_dependencies(pins):
    assert pins(2, "user", installed=["big"]) == ("toy==2", "user==1")


def test_only_the_cases_own_python_packages_count_as_installed():
    depends = {"pytorch": ["python >=3.12"], "numpy": ["python"], "graphviz": ["cairo"]}
    conda = Toolchain(([{"name": name, "depends": on} for name, on in depends.items()],))
    assert _python_projects(conda, ["pytorch 2.13.* cpu*", "graphviz"]) == {"torch"}


def test_an_installed_tvm_may_run_on_a_tree_that_provides_only_its_ffi(toy, index):
    index.wheel("ffi", "1", 1, {"tvm_ffi/__init__.py": GOOD})
    index.wheel("user", "1", 1, {"tvm/__init__.py": "from tvm_ffi import work"}, ["ffi==1"])
    toy.configure({"index": index.url}, provides={"ffi": "tvm_ffi"})
    files = {"python/tvm_ffi/__init__.py": "from core import work"}
    commits = toy.repo.commits([files | {"src/core.py": core} for core in (GOOD, BUG)])
    repro = f"import os\nassert 'tvm_ffi' not in os.listdir(os.environ['SITE'])\n{REPRO}"
    assert toy.bisect(*commits, pip=["user"], repro=repro).culprit == commits[1]

    (toy.folder / "tvm_ffi").mkdir()
    toy.write("tvm_ffi/__init__.py", GOOD)
    shadowed = toy.bisect(*commits, pip=["user"], files=["tvm_ffi"])
    assert shadowed.code == 2 and "tvm_ffi/__init__.py, which is not" in shadowed.stderr


def test_a_watch_takes_a_pre_release_as_the_tip_only_when_asked(toy, wheels, index):
    case = toy.case(None, "latest", repo="pypi:toy")

    def news():
        flags = [], ["--branch", "latest-pre"]
        passes = [toy.cli("watch", case, *one, "--json") for one in flags]
        return [[result["culprit"] for result in outcome.results] for outcome in passes]

    wheels("1.0", 1, GOOD)
    assert news() == [[], []]
    wheels("1.1rc0", 2, BUG)
    assert news() == [[], ["1.1rc0"]]

    index.listings["toy"][-1]["yanked"] = True
    wheels("0.9", 3, GOOD)  # publishes the changed listing
    said = toy.cli("watch", case, "--branch", "latest-pre").stdout
    assert "1.1rc0, which had the bug, was withdrawn, and 1.0 passes" in said


def test_watches_of_one_case_on_two_repos_keep_their_own_state_and_comment(toy, index):
    def publish(day, core):
        index.sdist("toy", str(day), day, toy_files | {"src/core.py": core})
        return toy.history((1, core))[0]

    def culprits():
        flags = [], ["--repo", "pypi-source:toy"]
        passes = [toy.cli("watch", case, *one, "--post", "--json") for one in flags]
        return [result["culprit"] for outcome in passes for result in outcome.results]

    toy_files = {"python/tvm/__init__.py": "from core import work\n"}
    toy.configure({"index": index.url})
    case = toy.case(None, "latest", post_to="me/watch#3")
    with GitHubServer() as github:
        github.open_issue("me/watch#3")
        toy.cli.env |= github.environment
        publish(1, GOOD)
        assert culprits() == []
        broke = publish(2, BUG)
        assert culprits() == [broke, "2"]
        assert len(github.bodies("me/watch#3")) == 2


def test_a_watch_with_flags_goes_on_from_the_cases_single_older_state(toy):
    before, broke = toy.history((1, GOOD), (1, BUG))
    (toy.folder / "state").mkdir()
    state = {"format": 1, "repo": str(toy.folder / "repo"), "revision": before}
    toy.write("state/case.json", json.dumps(state))
    watch = "watch", toy.case(None, "main"), "--branch", "main", "--state", "state", "--json"
    assert toy.cli(*watch).culprit == broke
    assert toy.cli(*watch).results == []
