"""The shipped recipes and toolchains at work on stand-ins. No real TVM is built here."""

import hashlib
import re
import uuid

import pytest
import yaml

from tests.eras import standins
from tvmbisect.build.script import FEATURE_IS_OFF
from tvmbisect.util import shipped

CASES = shipped.CONFIG.parent / "cases"
WITH_VTA = ["llvm", "vta_fsim"]
PAGE = b"<!DOCTYPE html>\n<html><body>This site has moved.</body></html>\n"
ALL_REGISTERED = f"registered() == {standins.REGISTERED}"


@pytest.fixture
def yolo(tmp_path, index):
    """Every address that the stand-in itself knows answers with a page."""
    names = [*standins.MODEL_FILES, "coco.names", "arial.ttf", "vta.log"]
    index.files |= {f"/rotted/{name}": PAGE for name in names}
    return standins.yolo_range(tmp_path, f"{index.root}/rotted")


@pytest.fixture
def on_loopback(tmp_path, index):
    """Copies a shipped case. Of each download's addresses, only the last has the file."""

    def copy(name):
        case = yaml.safe_load((CASES / f"{name}.yaml").read_text())
        case["script"] = str(CASES / case["script"])
        unique = uuid.uuid4().hex  # so that the lasting cache has no such download
        for download in case.get("downloads", []):
            file = download["url"].rpartition("/")[2]
            paths = [f"/{unique}/{n}/{file}" for n in range(1 + len(download["mirrors"]))]
            content = standins.MODEL_FILES[file] + unique.encode()
            index.files |= {paths[0]: PAGE, paths[-1]: content}
            download["url"], *download["mirrors"] = (index.root + path for path in paths)
            if "sha256" in download:
                download["sha256"] = hashlib.sha256(content).hexdigest()
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(case))
        return f"{name}.yaml"

    return copy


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
        f"assert tvm.lib.{ALL_REGISTERED}\n"
    )
    assert_built_cleanly_and_passed(check(repo, commits[layout], code, features=WITH_VTA))


def test_the_smoke_test_imports_vta_as_a_script_does(cli, yolo):
    repo, commits = yolo
    top = {"vta/python/vta/top.py": "raise ImportError('topi is broken')\n"}
    commit = repo.commit(top, parents=[commits["2020-02"]])
    flags = ["--config", shipped.CONFIG, "--repo", repo, "--at", commit]
    outcome = cli("selftest", *flags, *(f"--features={name}" for name in WITH_VTA))
    assert re.search("fails its smoke test.*topi is broken", outcome.stdout), outcome.stderr


def test_an_extension_built_in_the_tree_is_kept(check, tmp_path):
    code = "import tvm\nassert tvm.core.compiled and tvm.lib.has_llvm()\n"
    code += f"assert tvm.lib.{ALL_REGISTERED}\n"
    assert_built_cleanly_and_passed(check(standins.cython_in_tree(tmp_path), "main", code))


def test_the_tirx_layout_builds_and_imports(check, tmp_path):
    code = (
        "import tvm, tvm_ffi, tvm_tirx\n"
        "assert tvm.lib.relax() and tvm_tirx.llvm.has_llvm()\n"
        "assert tvm_ffi.core.compiled and tvm_ffi.lib.ffi()\n"
        f"assert tvm_tirx.lib.{ALL_REGISTERED}\n"
        "assert tvm_tirx.runtime.runtime() and tvm_tirx.lib.precompiled()\n"
        "assert 'tvm_ffi_orcjit/lib/libtvm_ffi_orcjit.so' in open('/proc/self/maps').read()\n"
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


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("yolo_vta", "local"),
        ("yolo_vta_minimal", "local"),
        pytest.param("yolo_vta", "docker", marks=pytest.mark.slow),
        pytest.param("yolo_vta_minimal", "docker", marks=pytest.mark.slow),
    ],
)
def test_the_yolo_cases_find_the_break_and_the_fix(
    cli, yolo, on_loopback, index, request, name, backend
):
    repo, commits = yolo
    flags = request.getfixturevalue("docker_flags") if backend == "docker" else []
    ends = {"--good": "2020-02", "--bad": "the report", "--fixed": "2021-11"}
    flags = [*flags, *(f"{flag}={commits[end]}" for flag, end in ends.items())]
    outcome = cli.run(on_loopback(name), "--repo", repo, "--fresh", *flags)
    assert [(result["kind"], result["culprit"]) for result in outcome.results] == [
        ("break", commits["reshape is checked"]),
        ("fix", commits["the fix"]),
    ], outcome.stderr
    probes = [probe for result in outcome.results for probe in result["probes"]]
    assert {probe["verdict"] for probe in probes} == {"good", "bug"}
    assert {each["profile"] for each in [*outcome.results, *probes]} == {"fast"}
    # Each address once, the pages among them, and nothing that the tutorial itself asks for.
    assert len(index.requests) == len(set(index.requests)) == (9 if name == "yolo_vta" else 0)
    assert not [path for path in index.requests if path.startswith("/rotted")]


@pytest.mark.parametrize("setup_error", ["the stop op moves", "the import breaks"])
def test_the_yolo_script_gets_past_the_tutorials_setup_errors(cli, yolo, on_loopback, setup_error):
    repo, commits = yolo
    # Without the bug, so that graph_pack must return.
    unchecked = repo.git("show", f"{commits['topi in tvm']}:src/tvm.cc") + "\n"
    commit = repo.commit({"src/tvm.cc": unchecked}, parents=[commits[setup_error]])
    flags = ["--repo", repo, "--good", commits["2020-02"], "--bad", commit, "--fresh", "--json"]
    probe = cli("check", on_loopback("yolo_vta"), "--at", commit, *flags).json
    assert (probe["verdict"], probe["profile"]) == ("good", "fast"), probe


def test_a_tutorial_that_never_packs_is_not_good(cli, yolo, on_loopback):
    repo, commits = yolo
    commit = repo.commit({standins.TUTORIAL: "import vta\n"}, parents=[commits["2020-02"]])
    flags = ["--repo", repo, "--good", commits["2020-02"], "--bad", commit, "--fresh", "--json"]
    probe = cli("check", on_loopback("yolo_vta"), "--at", commit, *flags).json
    assert "without calling graph_pack" in probe["summary"]


def test_unaided_the_stand_ins_tutorial_fails_in_each_way_even_at_the_good_end(check, yolo):
    repo, commits = yolo
    code = f"""\
import os, runpy, shutil, sys
from unittest import mock

def attempt():
    try:
        runpy.run_path(os.environ["SRC"] + "/{standins.TUTORIAL}")
    except Exception as error:
        print("failed with", repr(error))

kept = os.path.expanduser("~/.tvm_test_data/darknet/")
shutil.rmtree(kept, ignore_errors=True)
attempt()
sys.modules.update(dict.fromkeys(["cffi", "cv2", "matplotlib", "matplotlib.pyplot"], mock.Mock()))
del os.environ["TOPHUB_LOCATION"]
attempt()
os.environ["TOPHUB_LOCATION"] = "NONE"
attempt()
for name, start in {standins.MODEL_FILES}.items():
    with open(kept + name, "wb") as file:
        file.write(start)
attempt()
"""
    logs = check(repo, commits["2020-02"], code, features=WITH_VTA).logs
    reasons = ["matplotlib", "JSONDecodeError", "cfg is not what its name says", "no schedule"]
    failures = re.findall(r"failed with (.*)", logs)
    assert all(reason in failure for reason, failure in zip(reasons, failures, strict=True)), logs


def test_without_its_downloads_the_yolo_case_stops_at_once_and_names_the_minimal_one(
    cli, yolo, on_loopback, index
):
    case = on_loopback("yolo_vta")
    index.files |= {path: PAGE for path in index.files if path.endswith(".weights")}
    # The case's own ends are not in this repository, so it cannot have got as far as a build.
    outcome = cli("run", case, "--repo", yolo[0])
    assert outcome.code == 2
    answers = re.findall(r"/(\d)/yolov3-tiny.weights\s+answered\s+(with|404)", outcome.stderr)
    assert answers == [("0", "with"), ("1", "404"), ("2", "404"), ("3", "with")], outcome.stderr
    other = re.search(r"run\s+(yolo_vta_minimal\S*),", outcome.stderr)[1]
    assert "downloads" not in yaml.safe_load((CASES / other).read_text())
