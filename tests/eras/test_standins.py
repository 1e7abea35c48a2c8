"""The shipped recipes and toolchains at work on stand-ins. No real TVM is built here."""

import re

import pytest

from tests.eras import standins
from tvmbisect import shipped
from tvmbisect.build.script import FEATURE_IS_OFF

YOLO_CASE = shipped.CONFIG.parent / "cases" / "yolo_vta.yaml"
WITH_VTA = ["llvm", "vta_fsim"]


@pytest.fixture
def yolo(tmp_path):
    return standins.yolo_range(tmp_path)


def assert_built_cleanly_and_passed(checked):
    assert checked.probe["verdict"] == "good", checked.logs
    assert checked.probe["profile"] == "fast", checked.logs  # it did not have to fall back
    assert "Build files have been written" in checked.logs
    ignored = re.findall(r"not used by the project:\n\n((?: {4}\S+\n)+)", checked.logs)
    assert set(" ".join(ignored).split()) <= {"CMAKE_PREFIX_PATH"}


@pytest.mark.parametrize(
    ("layout", "modules"),
    [
        ("2020-02", "topi"),
        ("vta/vta-hw", "topi"),
        ("3rdparty/vta-hw", "topi"),
        ("topi in tvm", "tvm.topi"),
        ("libbacktrace", "tvm.topi, tvm.script"),
    ],
)
def test_each_layout_of_the_yolo_range_builds_and_imports(check, yolo, layout, modules):
    repo, commits = yolo
    code = (
        f"import tvm, vta.testing.simulator, {modules}\n"
        "assert tvm.lib.has_llvm() and tvm.lib.has_contrib()\n"
    )
    assert_built_cleanly_and_passed(check(repo, commits[layout], code, features=WITH_VTA))


def test_an_extension_built_in_the_tree_is_kept(check, tmp_path):
    code = "import tvm\nassert tvm.core.compiled and tvm.lib.has_llvm()\n"
    assert_built_cleanly_and_passed(check(standins.cython_in_tree(tmp_path), "main", code))


def test_the_tirx_layout_builds_and_imports(check, tmp_path):
    code = (
        "import tvm, tvm_ffi, tvm_tirx\n"
        "assert tvm.lib.relax() and tvm_tirx.llvm.has_llvm()\n"
        "assert tvm_ffi.core.compiled and tvm_ffi.lib.ffi()\n"
    )
    assert_built_cleanly_and_passed(check(standins.tirx(tmp_path), "main", code))


@pytest.mark.parametrize(
    ("feature", "path"),
    [("llvm", "src/target/llvm/llvm_module.cc"), ("vta_fsim", "vta/src/sim/sim_driver.cc")],
)
def test_a_feature_that_is_silently_off_fails_the_build(check, yolo, feature, path):
    repo, commits = yolo
    hollow = repo.commit({path: "// compiled out\n"}, parents=[commits["2020-02"]])
    checked = check(repo, hollow, "import tvm\n", features=WITH_VTA)
    assert checked.probe["verdict"] == "unbuildable"
    assert f"{FEATURE_IS_OFF} {feature}" in checked.logs


def test_the_yolo_case_finds_the_break_and_the_fix_across_layouts(cli, yolo):
    repo, commits = yolo
    ends = {"--good": "2020-02", "--bad": "the report", "--fixed": "2021-11"}
    flags = [f"{flag}={commits[name]}" for flag, name in ends.items()]
    outcome = cli.run(YOLO_CASE, "--repo", repo, "--fresh", *flags)
    assert [(result["kind"], result["culprit"]) for result in outcome.results] == [
        ("break", commits["reshape is checked"]),
        ("fix", commits["the fix"]),
    ], outcome.stderr


@pytest.mark.parametrize("slip", ["the stop op moves", "the import breaks"])
def test_the_yolo_script_gets_past_the_tutorials_slips(cli, yolo, slip):
    repo, commits = yolo
    # Without the bug, so that the tutorial must run to its end.
    unchecked = repo.git("show", f"{commits['topi in tvm']}:src/tvm.cc") + "\n"
    commit = repo.commit({"src/tvm.cc": unchecked}, parents=[commits[slip]])
    ends = ["--good", commits["2020-02"], "--bad", commit]
    outcome = cli("check", YOLO_CASE, "--repo", repo, "--at", commit, *ends, "--fresh", "--json")
    assert outcome.json["verdict"] == "good", outcome.stdout
