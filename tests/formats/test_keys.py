"""The keys under which version 1.2.0 stored builds and runs. If one changes, users lose those."""

import ast
import hashlib
import json
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import tvmbisect
from tests.support.repos import GitRepo
from tvmbisect.build.component import Component
from tvmbisect.build.model import GUEST
from tvmbisect.build.recipe import PROFILES, choose_recipe, resolve_recipe
from tvmbisect.events import Progress
from tvmbisect.history.commits import Commits
from tvmbisect.probe.model import Instrumentation
from tvmbisect.spec.load import shipped_config
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import digest

# Just the files by which the shipped recipes tell these eras apart.
TREES = {
    "tvm-ffi": {"python/tvm_ffi/__init__.py": "", "CMakeLists.txt": "", "src/a.cc": ""},
    "2020": {
        "python/tvm/relay/__init__.py": "",
        "include/tvm/tir/op.h": "",
        "vta/python/vta/__init__.py": "",
        "cmake/modules/VTA.cmake": "USE_VTA_FSIM",
        "CMakeLists.txt": "c++14 add_library(tvm_topi",
        "src/a.cc": "",
    },
    "2026": {
        "python/tvm/__init__.py": "",
        "CMakeLists.txt": "add_library(tvm_compiler tvm_runtime_extra",
        "src/s_tir/b.cc": "",
        "src/a.cc": "",
    },
}
FEATURES = {"tvm-ffi": None, "2020": ["llvm", "vta_fsim"], "2026": ["llvm", "cuda"]}


@pytest.mark.parametrize(
    ("era", "profile", "separate", "key"),
    [
        ("tvm-ffi", "fast", (), "0bab1a34d7b9cd6b115a7097"),
        ("tvm-ffi", "faithful", (), "86b0868f02d721c8595d410c"),
        ("2020", "fast", (), "49504f81ee3c8c828e455acf"),
        ("2020", "faithful", (), "0d2f710810abb4818a15ec2b"),
        ("2026", "fast", (), "57ebb7f4f212a555f15c7652"),
        ("2026", "fast", ("src/a.cc",), "985d798a099c81c1f49dac17"),
        ("2026", "faithful", (), "1e82a7aaab2257b872160a1e"),
    ],
)
def test_the_key_of_a_build_by_a_shipped_recipe(tmp_path, era, profile, separate, key):
    repo = GitRepo(tmp_path / "repo")
    history = Commits(Cache(tmp_path / "cache"), str(repo), Progress())
    tree = history.content(history.resolve(repo.commit(TREES[era]))).tree
    config = shipped_config()
    recipe = choose_recipe(config, tree)
    resolved = {one: resolve_recipe(config, recipe, tree, FEATURES[era], one) for one in PROFILES}
    toolchain = Toolchain(([{"sha256": "ab12", "fn": "gxx-13.conda"}],), ("cython==3.2.4",))
    component = Component(tree, resolved, "tvm-ffi" if era == "tvm-ffi" else "")
    assert component.build(profile, toolchain, lambda _: "local Linux", separate).key == key


def test_the_keys_of_a_searchs_builds_and_runs(toy, monkeypatch):
    """The machine is part of every key, so this one pretends to be always the same."""
    (tools := toy.folder / "tools").mkdir()
    for name in ("python3", "c++", "clang++", "cmake", "llvm-config"):
        (tools / name).write_text("#!/bin/sh\necho 1\n")
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "2.36"))
    toy.configure(build='cp src/state "$BUILD"', env={"MODE": "a"}, smoke=["true"])
    good, bad = toy.repo.commits([{"src/state": "fine"}, {"src/state": "broken"}])
    toy.write("repro.sh", 'grep -q fine "$BUILD/state" || { echo "Error: $1"; exit 1; }')
    keys = {"script": "repro.sh", "args": ["shapes"], "env": {"SIZE": "3"}, "timeout": "90s"}
    case = toy.write("case.yaml", {"good": good, "bad": bad, **keys})
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert result.culprit == bad
    cache = Path(toy.cli.cache, "v1")
    builds = {path.name for path in (cache / "builds").iterdir()}
    assert builds == {"31e160130f62561bed0588d7", "5004bf8e2fa56711f7e05db8"}
    [journal] = (cache / "journals").iterdir()
    assert journal.name == "bbeab09174493e43c01134ec.jsonl"
    plans = [json.loads(line)["entry"]["plan"] for line in journal.read_text().splitlines()]
    # The later ones are those of verification, whose runs no other call may find.
    assert set(plans[:2]) == {"1558142d62f6ea3d6b623f41", "ee574da5bdf6c4b9513a38d6"}


def test_the_key_of_an_instrumented_run():
    tools = Instrumentation("print('a')\n", (".passes/*",))
    assert digest(tools.key) == "2ff03e82db23ef0496c99639"


def test_a_key_cannot_be_made_from_an_object_since_its_repr_may_change():
    @dataclass
    class Settings:
        size: int = 1

    with pytest.raises(TypeError, match="Settings"):
        digest(Settings())


def _code_of(path):
    """Returns the file without comments, docstrings and layout."""
    text = path.read_text()
    if path.suffix == ".cmake":
        return re.sub(r"(?m)(^|\s)# .*|^#$", "", text).split()
    module = ast.parse(text)
    for node in ast.walk(module):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return re.findall(r"\w+|[^\w\s()'\"]", ast.unparse(module))


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("fast.cmake", "1cd353cd4639"),
        ("launcher.py", "55cfcf470e38"),
        ("lookups.py", "b0c81444c38b"),
        ("upstream.py", "df84fc6d7c3c"),
        ("visibility.py", "1093252db2ac"),
    ],
)
def test_a_change_to_the_code_that_runs_a_build_is_a_decision_about_its_key(name, checksum):
    found = hashlib.sha256(" ".join(_code_of(GUEST / name)).encode()).hexdigest()[:12]
    assert found == checksum, (
        f"{name} has changed. If builds can now come out differently, change GUEST_VERSIONS in"
        " build/model.py, and the keys above. In any case, update this checksum."
    )
