"""A small C++ stand-in, built for real by cmake, Ninja, ccache, clang and gcc from conda-forge."""

import re
import uuid

import pytest

from tvmbisect import shipped
from tvmbisect.spec.load import load_config

CMAKE = """\
cmake_minimum_required(VERSION 3.18)
project(toy CXX)
set(CMAKE_CXX_FLAGS "-O2 ${CMAKE_CXX_FLAGS}")
option(USE_EXTRA "" OFF)
file(GLOB sources src/*.cc)
add_library(tvm SHARED ${sources})
if(USE_EXTRA)
  target_compile_definitions(tvm PRIVATE EXTRA)
endif()
"""
PACKAGE = """\
import ctypes, os
library = ctypes.CDLL(os.environ["BUILD"] + "/libtvm.so")
def work():
    assert library.answer() == 1
"""
ANSWER = 'extern "C" int answer() {{ return {}; }}\n'.format


def only_if(macro, code, otherwise):
    return f"#ifdef {macro}\n{code}\n#else\n{otherwise}\n#endif\n"


@pytest.fixture
def project(toy, toolchain_cache):
    toy.cli.env |= {"TVMBISECT_CACHE_DIR": str(toolchain_cache), "TVMBISECT_FRESH": "1"}
    toy.configure(
        packages=load_config(shipped.CONFIG).shared["toolchain-2025"].packages,
        build=None,
        inputs=["CMakeLists.txt", "src"],
        precompile=["cstdlib", "not/there.h"],
        env={"PYTHONPATH": "$SRC/python"},
        features={"extra": {"cmake": {"USE_EXTRA": "ON"}, "proof": "grep -q is_extra libtvm.so"}},
    )
    files = {f"src/f{n:02}.cc": f"int f{n}() {{ return {n}; }}\n" for n in range(14)}
    files["src/unique"] = uuid.uuid4().hex  # so that the lasting cache has no such build
    return files | {
        "CMakeLists.txt": CMAKE,
        "python/tvm/__init__.py": PACKAGE,
        "src/answer.cc": ANSWER(1),
    }


def build_log(toy, probe):
    return (toy.folder / "out" / probe["build_log"]).read_text()


def check(toy, commit, **keys):
    return toy.cli(
        "check", toy.case(None, commit, **keys), "--at", commit, "--json", "--out", "out"
    ).json


def test_files_that_refuse_the_tricks_are_compiled_plainly(toy, project):
    refusing = {
        f"src/twin{n}.cc": f"static int same() {{ return 1; }} int t{n}() {{ return same(); }}"
        for n in range(3)
    }
    refusing["src/shy.cc"] = (
        "static float div_t = 1; float shy() { return div_t; }"  # clashes with <cstdlib>
    )
    refusing["src/answer.cc"] = '#include "value.h"\nint t0(), t1(), t2(); float shy();\n'
    refusing["src/answer.cc"] += only_if(
        "__OPTIMIZE__", ANSWER(0), ANSWER("VALUE * t0() * t1() * t2() * shy()")
    )
    commits = toy.repo.commits(
        [
            project | refusing | {"src/value.h": "#define VALUE 1"},
            {"src/new.cc": "int n;"},
            {"src/value.h": "#define VALUE 2"},
        ]
    )
    outcome = toy.bisect(commits[0], commits[-1])
    assert (outcome.culprit, outcome.result["profile"]) == (commits[2], "fast")
    assert {probe["profile"] for probe in outcome.result["probes"]} == {"fast"}
    logs = [build_log(toy, probe) for probe in outcome.result["probes"]]
    assert all("compiler identification is Clang" in log and "Unity/unity_" in log for log in logs)
    assert "$BUILD/libtvm.so" in outcome.result["environment"]["loaded"]


def test_a_new_file_disturbs_only_its_own_chunk(toy, project):
    many = {f"src/g{n:03}.cc": f"int g{n};" for n in range(120)}
    before, after = toy.repo.commits([project | many, {"src/a_first.cc": "int first;"}])
    chunks = [
        set(re.findall(r"Building CXX object \S+unity_(\w+)", build_log(toy, check(toy, c))))
        for c in (before, after)
    ]
    assert len(chunks[0]) > 3
    assert len(chunks[1]) == 1


def test_objects_reach_ccaches_remote_storage(toy, project):
    commit = toy.repo.commit(project | {"src/f00.cc": f"int f{uuid.uuid4().hex};"})
    toy.cli.env["TVMBISECT_CCACHE_REMOTE"] = f"file:{toy.folder}/remote"
    assert check(toy, commit)["verdict"] == "good"
    assert len([path for path in (toy.folder / "remote").rglob("*") if path.is_file()]) > 1


def test_only_a_real_error_makes_a_commit_unbuildable_and_only_once(toy, project):
    gcc_only = {"src/f01.cc": only_if("__clang__", "#error no clang", "")}
    commits = toy.repo.commits([project | gcc_only, {"src/f01.cc": "int broken("}])
    rescued, broken = (check(toy, commit) for commit in commits)
    assert (rescued["verdict"], rescued["profile"]) == ("good", "faithful")
    assert broken["verdict"] == "unbuildable"
    assert "src/f01.cc" in broken["summary"]
    assert broken["build_seconds"] > 0 == check(toy, commits[1])["build_seconds"]


def test_a_bug_that_needs_optimisation_switches_the_search_to_the_faithful_profile(toy, project):
    commits = toy.repo.commits(
        [project, {"src/answer.cc": only_if("__OPTIMIZE__", ANSWER(2), ANSWER(1))}]
    )
    outcome = toy.bisect(*commits, tries=2)
    assert (outcome.culprit, outcome.result["profile"]) == (commits[1], "faithful")
    assert "Under the fast profile" in outcome.result["notes"][0]


def test_confirm_withdraws_a_flip_that_only_the_fast_profile_has(toy, project):
    commits = toy.repo.commits(
        [project, {"src/answer.cc": only_if("__OPTIMIZE__", ANSWER(1), ANSWER(2))}]
    )
    result = toy.bisect(*commits, "--confirm", cmake={"USE_NOTHING": "ON"}).result
    assert (result["status"], result["confirmation"]["faithful"]) == ("ambiguous", False)
    assert result["notes"] == ["cmake ignored these options: USE_NOTHING."]


def test_a_feature_that_is_silently_off_is_caught(toy, project):
    extra = {"src/extra.cc": only_if("EXTRA", 'extern "C" void is_extra() {}', "")}
    on, off = toy.repo.commits(
        [project | extra, {"CMakeLists.txt": CMAKE.replace("USE_", "TIRX_USE_")}]
    )
    assert check(toy, on, features=["extra"])["verdict"] == "good"
    assert "without the feature extra" in check(toy, off, features=["extra"])["summary"]
