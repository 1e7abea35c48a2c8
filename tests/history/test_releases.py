"""Searches over synthetic releases, served by a stand-in index."""

import hashlib
import shlex

import pytest

from tests.support.index import PackageIndex
from tests.support.toy import BUG, GOOD, OTHER, PACKAGE, REPRO, version
from tvmbisect.events import Progress
from tvmbisect.history.releases import Releases
from tvmbisect.store.cache import Cache

USES_HELPER = "from helper import work\n"


def test_wheels_are_taken_in_version_order_less_yanked_and_pre_releases(toy, wheels):
    for number, day, code in [
        ("0.9", 1, GOOD),
        ("0.11", 2, BUG),
        ("0.10", 3, BUG),
        ("0.10rc1", 4, BUG),
    ]:
        wheels(number, day, code)
    wheels("0.9.1", 5, BUG, yanked=True)
    outcome = toy.bisect("0.9", "latest", repo="pypi:toy")
    assert (outcome.culprit, outcome.result["parent"]) == ("0.10", "0.9")
    refused = toy.bisect("0.10rc2", "0.11", repo="pypi:toy")
    assert refused.code == 2
    assert "Releases: 0.9, 0.10, 0.11. Pre-releases: 0.10rc1. Yanked: 0.9.1." in refused.stderr


@pytest.mark.parametrize(
    ("first", "second", "note"),
    [
        (GOOD, BUG, "The break is already in 1.2, which was yanked."),
        (GOOD, OTHER, "The break may already be in 1.2: yanked, and not testable."),
        (OTHER, GOOD, None),
    ],
    ids=["has_it", "untestable", "cleared"],
)
def test_yanked_releases_before_the_culprit_are_tested(toy, wheels, first, second, note):
    for day, (number, code) in enumerate({"1.0": GOOD, "1.1": first, "1.2": second}.items(), 1):
        wheels(number, day, code, yanked=number != "1.0")
    wheels("1.3", 4, BUG)
    result = toy.bisect("1.0", "latest", repo="pypi:toy").result
    assert (result["culprit"], result["notes"]) == ("1.3", [note] if note else [])
    if second == BUG:
        assert toy.bisect("1.1", "1.2", repo="pypi:toy").culprit == "1.2"


def test_dependencies_are_those_of_each_releases_date_and_their_change_is_listed(
    toy, wheels, index
):
    index.wheel("helper", "1", 1, {"helper.py": GOOD})
    index.wheel("helper", "2", 3, {"helper.py": BUG})
    wheels("1.0", 2, USES_HELPER, requires=["helper"])
    wheels("2.0", 4, USES_HELPER, requires=["helper"])
    outcome = toy.bisect("1.0", "2.0", repo="pypi:toy")
    assert outcome.culprit == "2.0"
    assert outcome.result["notes"] == ["Also changed between these two releases: helper 1 to 2."]


def test_an_older_release_whose_error_has_other_numbers_is_not_blamed(toy, wheels):
    for day, code in enumerate([GOOD, BUG.replace("255", "3"), BUG], 1):
        wheels(f"{day}.0", day, code)
    result = toy.bisect("1.0", "3.0", repo="pypi:toy").result
    assert (result["status"], result["candidates"]) == ("ambiguous", ["2.0", "3.0"])


RAISING = "def work():\n    raise ValueError({!r})\n".format
OLD, NEW = "the layout has no channel axis", "a channel axis is needed in every layout"
NAMED = "def work():\n    name = {!r}\n    raise ValueError('no converter for ' + name)\n".format


def search_releases(toy, index, kind, *cores):
    toy.configure({"index": index.url})
    for day, core in enumerate(cores, 1):
        if kind == "pypi":
            index.wheel("toy", f"{day}.0", day, {"tvm/__init__.py": core})
        else:
            index.sdist("toy", f"{day}.0", day, version(core, day))
    return toy.bisect("1.0", "latest", repo=f"{kind}:toy").result


@pytest.mark.parametrize(
    ("kind", "older"),
    [
        ("pypi", RAISING(OLD)),
        ("pypi-source", RAISING(OLD)),
        ("pypi", RAISING(NEW).replace("ValueError", "RuntimeError")),
    ],
    ids=["wheel", "source", "type"],
)
def test_a_message_that_a_release_replaces_is_the_bug(toy, index, kind, older):
    assert search_releases(toy, index, kind, GOOD, older, RAISING(NEW))["culprit"] == "2.0"


@pytest.mark.parametrize(
    ("kind", "older", "newer"),
    [
        ("pypi", RAISING("cannot open the tuning log"), RAISING(NEW)),
        ("pypi", RAISING(OLD), RAISING(NEW) + f"    raise ValueError({OLD!r})\n"),
        ("pypi-source", RAISING(OLD) + f"    raise ValueError({NEW!r})\n", RAISING(NEW)),
        ("pypi", NAMED("Einsum"), NAMED("Resize")),
    ],
    ids=["unrelated", "old_check_stays", "new_check_was_there", "other_operator"],
)
def test_another_error_in_the_same_place_of_a_release_is_not_the_bug(
    toy, index, kind, older, newer
):
    result = search_releases(toy, index, kind, GOOD, older, newer)
    assert (result["status"], result["candidates"]) == ("ambiguous", ["2.0", "3.0"])
    stages = [(stage["first"], stage["verdict"]) for stage in result["stages"]]
    assert stages == [("1.0", "good"), ("2.0", "other"), ("3.0", "bug")]


@pytest.mark.parametrize("fixed_in", [4, 9])
def test_a_bug_that_one_wheel_lacks_is_blamed_on_the_next(toy, index, fixed_in):
    cores = [GOOD if day in (1, fixed_in) else BUG for day in range(1, 13)]
    result = search_releases(toy, index, "pypi", *cores)
    assert result["culprit"] == f"{fixed_in + 1}.0"
    assert any("went and came back: every revision" in line for line in result["ruled_out"])


def test_a_compiled_files_text_is_read_from_the_libraries_that_name_it(tmp_path, index):
    library = "\x7fELF\0/project/src/{}\0{}\0".format
    files = {"a.so": library("fuse.cc", OLD), "b.so": library("tile.cc", NEW), "notes": NEW}
    index.wheel("toy", "1.0", 1, files)
    releases = Releases(Cache(tmp_path), index.url, "toy", Progress(), from_source=False)
    assert releases.texts_in_release("1.0", "fuse.cc", [OLD, NEW]) == {OLD}
    assert releases.texts_in_release("1.0", "use.cc", [OLD, NEW]) == set()
    assert releases.texts_in_release("1.0", None, [OLD, NEW]) == {OLD, NEW}


def test_patches_are_not_suggested_for_wheels(toy, wheels):
    for day, code in enumerate([GOOD, OTHER, BUG], 1):
        wheels(f"{day}.0", day, code)
    result = toy.bisect("1.0", "3.0", repo="pypi:toy").result
    assert result["status"] == "ambiguous" and "patch" not in result["reason"].lower()
    refused = toy.cli("try", "case.yaml", "--patch", toy.write("fix.diff", "--- a/x\n"))
    assert refused.code == 2 and "a wheel has no source" in refused.stderr


def test_wheels_get_the_commits_between_them_and_their_hunks(toy, wheels, index):
    commits = toy.history((2, GOOD), (2, BUG))
    toy.configure({"index": index.url, "wheels": {"toy": {"repo": str(toy.repo)}}})
    for day, (number, code, commit) in enumerate([("1.0", GOOD, 0), ("2.0", BUG, 3)], 1):
        named = f"version = '{number}'\ncommit_id = 'g{commits[commit][:9]}'\n"
        index.wheel("toy", number, day, {"tvm/__init__.py": code, "tvm/_version.py": named})
    index.wheel("other", "1.0", 1, {"other/_version.py": "v = '1.0'\ncommit_id = 'g1234567'\n"})
    case = toy.case("1.0", "2.0", repo="pypi:toy", pip=["other"])
    outcome = toy.cli("explain", case, "--only", "hunks", "--json")
    assert "case: Broken by toy 2.0\n" in outcome.stderr
    assert "+    raise ValueError(" in outcome.result["explanation"]["hunks"]["diff"]
    assert outcome.result["first_release"] == "2.0"
    _, _, *arguments = shlex.split(outcome.result["source_range"]["command"])
    assert toy.cli.run(*arguments).culprit == commits[2]


def test_the_same_version_on_another_index_is_another_wheel(toy, wheels):
    del toy.cli.env["TVMBISECT_FRESH"]
    case = toy.case(None, None, repo="pypi:toy", match="not compatible")
    for code, verdict in [(GOOD, "good"), (BUG, "bug")]:
        with PackageIndex() as other:
            other.wheel("toy", "1.0", 1, {"tvm/__init__.py": code})
            toy.configure({"index": other.url})
            assert toy.cli("check", case, "--at", "1.0", "--json").json["verdict"] == verdict


def test_a_cases_own_packages_do_not_follow_the_date(toy, wheels, index):
    for number, day in [("1", 1), ("2", 9)]:
        index.wheel("frontend", number, day, {"frontend.py": f"VERSION = {number}"})
    wheels("1.0", 2, GOOD)
    wheels("2.0", 10, BUG)
    repro = f"import frontend\nassert frontend.VERSION == 2\n{REPRO}"
    assert toy.bisect("1.0", "2.0", repo="pypi:toy", pip=["frontend"], repro=repro).culprit == "2.0"


def test_wheels_narrow_a_git_range_and_source_builds_verify_it(toy, wheels, index):
    core = "def work():\n    return {}\n".format
    commits = toy.history((81, core(1)), (119, core(2)))
    wheels("1.0", 1, core(1))
    toy.repo.git("tag", "v1.0", commits[79])
    says_its_commit = {
        "tvm/__init__.py": core(2),
        "tvm/_version.py": f"commit_id = 'g{commits[83][:9]}'",
    }
    index.wheel("toy", "2.0", 2, says_its_commit)
    toy.configure({"index": index.url, "releases": "toy"})
    outcome = toy.bisect(commits[0], commits[-1], repro="import tvm\nassert tvm.work() == 1\n")
    assert outcome.culprit == commits[81]
    wheels = [check for check in outcome.result["checks"] if check["purpose"] == "toy wheel"]
    assert {c["commit"]: c["verdict"] for c in wheels} == {"1.0": "good", "2.0": "bug"}
    assert toy.builds <= 5


@pytest.mark.parametrize(("new_core", "status"), [(USES_HELPER, "ambiguous"), (BUG, "found")])
def test_source_is_blamed_only_if_the_outcome_changes_in_one_environment(
    toy, index, new_core, status
):
    index.wheel("helper", "1", 1, {"helper.py": GOOD})
    index.wheel("helper", "2", 3, {"helper.py": BUG})
    index.sdist("toy", "1.0", 2, version(USES_HELPER, 1))
    index.sdist("toy", "2.0", 4, version(new_core, 2) | {".git/config": "", "../escape": ""})
    toy.configure({"index": index.url}, pip=["helper"])
    result = toy.bisect("1.0", "2.0", repo="pypi-source:toy", match="255 vs. 256").result
    assert (result["status"], result["candidates"]) == (status, ["2.0"])
    assert "helper 1 to 2" in " ".join([result["reason"], *result["notes"]])


def test_an_index_that_is_down_is_trouble_and_an_unknown_package_is_bad_input(
    toy, index, closed_port
):
    toy.configure({"index": index.url})
    assert toy.bisect("1", "2", repo="pypi:toy").code == 2
    toy.configure({"index": f"http://127.0.0.1:{closed_port}"})
    assert toy.bisect("1", "2", repo="pypi:toy").code == 3


def test_packages_that_do_not_exist_are_bad_input_and_a_dead_channel_is_trouble(toy, closed_port):
    commits = toy.history((2, GOOD))
    outcome = toy.bisect(*commits, packages=["ninja=0.0.1"])
    assert (outcome.code, "ninja" in outcome.stderr) == (2, True)
    toy.configure({"channel": f"http://127.0.0.1:{closed_port}/channel"})
    assert toy.bisect(*commits, packages=["ninja"]).code == 3


def test_downloads_are_fetched_once_and_checked_and_nothing_else_is_kept(toy, index):
    index.files["/weights.bin"] = b"42"
    download = {"url": f"{index.root}/weights.bin", "sha256": hashlib.sha256(b"42").hexdigest()}
    repro = f"""\
import os, pathlib
assert open("weights.bin").read() == "42"
with open(pathlib.Path.home() / ".tvm_test_data" / "runs", "a") as file:
    file.write(".")
print("run number", os.path.getsize(os.environ["TEST_DATA_ROOT_PATH"] + "/runs"))
{REPRO}"""
    commits = toy.repo.commits([version(GOOD, 0), PACKAGE | {"src/core.py": BUG}])
    outcome = toy.bisect(*commits, repro=repro, downloads=[download])
    assert outcome.culprit == commits[1]
    assert index.requests == ["/weights.bin"]
    logs = [(toy.folder / "out" / probe["log"]).read_text() for probe in outcome.result["probes"]]
    assert all("run number 1" in log for log in logs)
    tampered = toy.bisect(*commits, downloads=[download | {"sha256": "0" * 64}])
    assert tampered.code == 2
    assert f"has SHA-256 {download['sha256']}" in tampered.stderr
