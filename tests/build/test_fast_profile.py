"""A small C++ stand-in, built for real by cmake, Ninja, ccache, clang and gcc from conda-forge."""

import os
import random
import re
import subprocess
import uuid
from pathlib import Path

import pytest
import yaml

from tvmbisect.build.model import GUEST
from tvmbisect.spec.load import load_config
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import Store
from tvmbisect.util import shipped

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


def change_recipe(toy, **keys):
    [recipe] = yaml.safe_load((toy.folder / "bisect.yaml").read_text())["recipes"]
    toy.configure(**recipe | keys)


def build_log(toy, probe):
    return (toy.folder / "out" / probe["build_log"]).read_text()


def check(toy, commit, **keys):
    return toy.cli(
        "check", toy.case(None, None, **keys), "--at", commit, "--json", "--out", "out"
    ).json


def test_files_that_fail_in_a_chunk_or_with_the_header_are_compiled_plainly(toy, project):
    refusing = {
        f"src/twin{n}.cc": f"static int same() {{ return 1; }} int t{n}() {{ return same(); }}"
        for n in range(3)
    }
    refusing["src/shy.cc"] = (
        "static float div_t = 1; float shy() { return div_t; }"  # clashes with <cstdlib>
    )
    refusing["src/answer.cc"] = '#include "value.h"\nint t0(), t1(), t2(); float shy();\n'
    refusing["src/answer.cc"] += "int plain();\n"
    refusing["src/answer.cc"] += ANSWER("VALUE * t0() * t1() * t2() * shy() * plain()")
    refusing["src/plain.cc"] = only_if("__OPTIMIZE__", "", "int plain() { return 1; }")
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
    del toy.cli.env["TVMBISECT_FRESH"]
    assert broken["build_seconds"] > 0 == check(toy, commits[1])["build_seconds"]


def log_of(cache, commit, profile="fast"):
    store = Store(Cache(cache))
    [stored] = [s for s in store.records() if (s.revision, s.profile) == (commit, profile)]
    return store.log(stored.key)


@pytest.mark.parametrize("profile", ["fast", "faithful"])
def test_the_file_that_failed_in_an_earlier_run_is_compiled_first(
    toy, project, toolchain_cache, profile
):
    broken = project | {"src/z.cc": "int broken = undeclared;"}
    toy.repo.days = random.randrange(1000, 20_000)  # away from other builds in the lasting cache
    commits = toy.repo.commits([broken, {"src/f00.cc": "int anew;"}])
    for commit in commits:
        probe = check(toy, commit, profile=profile)
        assert probe["verdict"] == "unbuildable" and "src/z.cc" in probe["summary"]
    compiled = re.findall(
        r"Building CXX object (\S+)", log_of(toolchain_cache, commits[1], profile)
    )
    assert compiled == ([] if profile == "fast" else ["CMakeFiles/tvm.dir/src/z.cc.o"])


@pytest.mark.parametrize(
    "helped", ["int z() { return std::atoi(nullptr); }", "int z() { return f13(); }"]
)
def test_a_suspect_that_only_the_header_or_its_chunk_gets_through_is_not_given_up(
    toy, project, helped
):
    toy.repo.days = random.randrange(1000, 20_000)
    commits = toy.repo.commits([project | {"src/f13a.cc": "int broken("}, {"src/f13a.cc": helped}])
    probes = [check(toy, commit) for commit in commits]
    assert [probe["verdict"] for probe in probes] == ["unbuildable", "good"]
    assert probes[1]["profile"] == "fast"


@pytest.mark.parametrize("targets", [[], ["tvm"]])
def test_a_suspect_that_has_left_the_builds_targets_is_not_compiled(toy, project, targets):
    toy.repo.days = random.randrange(1000, 20_000)
    change_recipe(toy, targets=targets)
    optional = f"{CMAKE}add_library(optional SHARED EXCLUDE_FROM_ALL src/more/sdk.cc)\n"
    broken = {
        "CMakeLists.txt": f"{optional}target_sources(tvm PRIVATE src/more/sdk.cc)\n",
        "src/more/sdk.cc": "int broken = undeclared;",
    }
    commits = toy.repo.commits([project | broken, {"CMakeLists.txt": optional}])
    assert [check(toy, commit)["verdict"] for commit in commits] == ["unbuildable", "good"]


def with_common_header(header, answer):
    return {
        "CMakeLists.txt": f"{CMAKE}target_include_directories(tvm PRIVATE src)\n",
        "src/common.h": f"#pragma once\n{header}\n",
        "src/answer.cc": f'#include "common.h"\nstatic int early = {answer};\n' + ANSWER("early"),
    }


@pytest.mark.parametrize(
    ("header", "profile"),
    [
        ("static int value = (rand(), 1); inline int one() { return value; }", "fast"),
        ('inline void f(int n) { asm("" :: "i"(n)); } inline int one() { return 1; }', "faithful"),
    ],
    ids=["reads a constant", "has code that cannot be generated"],
)
def test_a_registration_can_call_into_the_header(toy, project, header, profile):
    change_recipe(toy, precompile=["cstdlib", "common.h"])
    files = with_common_header(f"#include <cstdlib>\n{header}", "one()")
    probe = check(toy, toy.repo.commit(project | files))
    assert (probe["verdict"], probe["profile"]) == ("good", profile)


def test_a_header_that_cannot_be_precompiled_is_done_without(toy, project):
    change_recipe(toy, precompile=["clashing.h"])
    files = with_common_header("", "1") | {"src/clashing.h": "#error not by itself"}
    probe = check(toy, toy.repo.commit(project | files))
    assert (probe["verdict"], probe["profile"]) == ("good", "fast")


def test_c_keeps_its_forced_inlining(toy, project):
    files = {
        "CMakeLists.txt": f"{CMAKE}enable_language(C)\ntarget_sources(tvm PRIVATE src/one.c)\n",
        "src/one.c": """inline __attribute__((always_inline)) int inlined(void) { return 1; }
            int one(void) { return inlined(); }
        """,
        "src/answer.cc": 'extern "C" int one();\n' + ANSWER("one()"),
    }
    probe = check(toy, toy.repo.commit(project | files))
    assert (probe["verdict"], probe["profile"]) == ("good", "fast")


def test_a_destructor_with_the_code_of_an_inline_one_is_still_defined(toy, project):
    """clang's -fmerge-functions would put its alias into a section that the linker discards."""
    types = "struct A { ~A() {} }; struct Range { ~Range(); };\n"
    files = {
        "src/a/user.cc": types + "void use() { A a; Range range; }",
        "src/b/range.cc": types + "void also() { A a; } Range::~Range() {}",
        "CMakeLists.txt": f"""{CMAKE}target_sources(tvm PRIVATE src/a/user.cc src/b/range.cc)
            target_link_options(tvm PRIVATE -Wl,--no-undefined)
        """,
    }
    change_recipe(toy, precompile=[])
    probe = check(toy, toy.repo.commit(project | files))
    assert (probe["verdict"], probe["profile"]) == ("good", "fast")


def test_the_headers_code_is_compiled_once_and_what_nothing_calls_may_dangle(toy, project):
    header = """extern int nowhere;
        inline int dangling() { return nowhere; }
        struct Dangling { virtual int get() { return nowhere; } };
        inline Dangling* made() { return new Dangling; }
        inline int one() { static int count; return ++count > 0; }
    """
    listing = "nm -C CMakeFiles/tvm.dir/CMakeFiles/tvm.dir/Unity/*.o >symbols"
    change_recipe(toy, precompile=["common.h"], outputs=["*.so", "symbols"], after=[listing])
    files = with_common_header(header, "one()")
    looks = """grep -q ' U one()' "$BUILD/symbols" && python3 -c 'import tvm; tvm.work()'"""
    probe = check(toy, toy.repo.commit(project | files), run=looks)
    assert (probe["verdict"], probe["profile"]) == ("good", "fast")


def test_a_store_has_the_verifications_builds_and_serves_another_cache_folder(
    toy, project, toolchain_cache
):
    commits = toy.repo.commits([project, {"src/answer.cc": ANSWER(2)}])
    change_recipe(toy, cmake={"CMAKE_BUILD_RPATH": "$TOOLCHAIN/lib"})
    finds_toolchain = 'readelf -d "$BUILD/libtvm.so" | grep -F "$TOOLCHAIN/lib"'
    case = toy.case(*commits, run=f"{finds_toolchain} && python3 -c 'import tvm; tvm.work()'")
    assert toy.cli("prebuild", case, "--store", "store", "--json").json["builds"] == 4
    other = toy.folder / ("another cache with a longer name" * 3) / "v1"
    other.mkdir(parents=True)
    for name in ("toolchains", "resolved"):
        (other / name).symlink_to(toolchain_cache / "v1" / name)
    outcome = toy.cli.run(case, "--store", "store", "--cache-dir", other.parent)
    assert outcome.culprit == commits[1]
    assert any("outside" in line for line in outcome.result["ruled_out"])
    assert not list(other.glob("slots/*/main-*"))
    elsewhere = "--at", commits[0], "--store", "store", "--cache-dir", other.parent
    missed = toy.cli("check", case, "--profile", "faithful", *elsewhere).stderr
    assert "differs in the profile (fast there, faithful here)\n" in missed


def test_a_library_finds_the_toolchains_standard_library(toy, project):
    files = {"src/f00.cc": "#include <iostream>\nvoid say() { std::cout << 1; }"}
    lists_libraries = """python3 -c 'import tvm; print(open("/proc/self/maps").read())'"""
    looks = f'{lists_libraries} | grep -F "$TOOLCHAIN/lib/libstdc++"'
    probe = check(toy, toy.repo.commit(project | files), run=looks)
    assert (probe["verdict"], probe["profile"]) == ("good", "fast")


def cython_compiles_again(toy, toolchain_cache, run):
    """Whether Cython misses its cache in each of several new builds with the same Cython files.

    Its cache goes by path, and tests that run side by side take turns in several work folders.
    """
    for number in range(6):
        commit = toy.repo.commit({"src/other": str(number)})
        probe = check(toy, commit, run=run)
        assert (probe["verdict"], probe["profile"], probe["fallback"]) == ("good", "fast", "")
        if "Unreachable code" not in log_of(toolchain_cache, commit):
            assert number, "the first build must compile"
            return False
    return True


def test_cython_is_cached_but_not_across_a_change_or_an_error(toy, project, toolchain_cache):
    change_recipe(toy, build_pip=["cython"], outputs=["core.c"])
    mark = uuid.uuid4().hex
    files = {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.18)
            project(toy NONE)
            add_custom_target(core ALL python3 -m cython ${CMAKE_SOURCE_DIR}/src/core.pyx -o core.c)
        """,
        "src/core.pyx": f'include "./part.pxi"  # {mark}\ndef unused():\n    return\n    print()\n',
        "src/part.pxi": "first_name = 1\n",
    }
    toy.repo.commit(files)
    assert not cython_compiles_again(toy, toolchain_cache, 'grep -q first_name "$BUILD/core.c"')
    changes = [{"src/part.pxi": text} for text in ("second_name = 1\n", "undeclared\n")]
    changed, *broken = toy.repo.commits([*changes, {"src/other": "again"}])
    assert check(toy, changed, run='grep -q second_name "$BUILD/core.c"')["verdict"] == "good"
    for commit in broken:
        assert check(toy, commit)["verdict"] == "unbuildable"
        assert "undeclared name" in log_of(toolchain_cache, commit)


@pytest.mark.parametrize(("version", "compiles_again"), [("3.2.4", True), ("3.2.5", False)])
def test_a_second_build_gets_every_file_that_cython_writes(
    toy, project, toolchain_cache, version, compiles_again
):
    """A public function makes it write a header too, which its cache mishandled until 3.2.5."""
    change_recipe(toy, build_pip=[f"cython=={version}"], outputs=["core.*"])
    files = {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.18)
            project(toy NONE)
            add_custom_target(core ALL python3 -m cython ${CMAKE_SOURCE_DIR}/src/core.pyx -o core.c
                              COMMAND grep -q shared core.c)
        """,
        "src/core.pyx": f"cdef public int shared():  # {uuid.uuid4()}\n  return 1\n  print()\n",
    }
    toy.repo.commit(files)
    has_header = 'grep -q shared "$BUILD/core.h"'
    assert cython_compiles_again(toy, toolchain_cache, has_header) == compiles_again


def test_check_scan_and_try_see_a_bug_that_needs_optimisation(toy, project):
    optimised = {"src/answer.cc": only_if("__OPTIMIZE__", ANSWER(2), ANSWER(1))}
    good, bad = toy.repo.commits([project, optimised])
    case = toy.case(good, bad, tries=2)
    probe = toy.cli("check", case, "--at", bad, "--json").json
    assert (probe["verdict"], probe["profile"]) == ("bug", "faithful")
    assert [one["verdict"] for one in toy.cli("scan", case, "--json").json["stretches"]] == [
        "good",
        "bug",
    ]
    assert toy.cli("try", case, "--patch", f"{bad}..{good}", "--json").json["outcome"] == "cures"


def test_a_bug_that_needs_optimisation_switches_the_search_to_the_faithful_profile(toy, project):
    commits = toy.repo.commits(
        [project, {"src/answer.cc": only_if("__OPTIMIZE__", ANSWER(2), ANSWER(1))}]
    )
    outcome = toy.bisect(*commits, tries=2)
    assert (outcome.culprit, outcome.result["profile"]) == (commits[1], "faithful")
    assert "Under the fast profile" in outcome.result["notes"][0]


def test_confirm_withdraws_a_change_in_outcome_that_only_the_fast_profile_has(toy, project):
    untouched = {"src/f01.cc": "int f1() { return\n" + only_if("__OPTIMIZE__", "1", "2") + "; }"}
    commits = toy.repo.commits(
        [project | untouched, {"src/answer.cc": "int f1();" + ANSWER("f1()")}]
    )
    result = toy.bisect(*commits, "--confirm", cmake={"USE_NOTHING": "ON"}).result
    assert (result["status"], result["confirmation"]["faithful"]) == ("ambiguous", False)
    assert result["notes"] == ["cmake ignored these options: USE_NOTHING."]


def test_an_outcome_that_a_unity_chunk_caused_sends_the_search_on_without_it(toy, project):
    """In one chunk, `answer` finds the better overload of its neighbour."""
    own = "static int size(long) {{ return {}; }}\n".format
    changes = [
        project | {"src/answer.cc": own(1) + ANSWER("size(0)"), "src/a.cc": ""},
        {"src/a.cc": "static int size(int) { return 4; }"},
        {"src/answer.cc": own(2) + ANSWER("size(0)")},
    ]
    commits = toy.repo.commits(changes)
    outcome = toy.bisect(commits[0], commits[-1])
    assert (outcome.culprit, outcome.result["profile"]) == (commits[2], "fast")
    assert "outside any unity file" in outcome.result["notes"][0]


def test_a_commit_that_only_makes_an_older_bug_show_without_optimisation_is_not_blamed(
    toy, project
):
    value = "inline int value() {{ return\n{}; }}\n".format
    changes = [
        project | {"src/answer.cc": '#include "value.h"\n' + ANSWER("value()")},
        {"src/value.h": value(only_if("__OPTIMIZE__", "2", "1"))},
        {"src/value.h": value("2")},
    ]
    changes[0]["src/value.h"] = value("1")
    commits = toy.repo.commits(changes)
    outcome = toy.bisect(commits[0], commits[-1])
    assert (outcome.culprit, outcome.result["profile"]) == (commits[1], "fast")
    assert any("upstream's compiler and flags" in line for line in outcome.result["ruled_out"])


def test_a_culprit_that_only_clang_compiles_is_named_with_a_note(toy, project):
    needs_clang = only_if("__clang__", ANSWER(2), "#error no gcc")
    commits = toy.repo.commits([project, {"src/answer.cc": needs_clang}])
    outcome = toy.bisect(*commits)
    assert outcome.culprit == commits[1]
    assert "does not build with upstream's compiler" in outcome.result["notes"][0]
    assert not any("fast profile" in line for line in outcome.result["ruled_out"])


def test_a_feature_that_is_silently_off_is_caught(toy, project):
    extra = {"src/extra.cc": only_if("EXTRA", 'extern "C" void is_extra() {}', "")}
    on, off = toy.repo.commits(
        [project | extra, {"CMakeLists.txt": CMAKE.replace("USE_", "TIRX_USE_")}]
    )
    assert check(toy, on, features=["extra"])["verdict"] == "good"
    assert "without the feature extra" in check(toy, off, features=["extra"])["summary"]


AWKWARD = """\
cmake_minimum_required(VERSION 3.2)
project(awkward C CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
file(GLOB late src/z/*)
file(GLOB early src/a/*)
add_subdirectory(objects)
set_source_files_properties(src/z/05.cc PROPERTIES COMPILE_FLAGS -DOWN)
set_source_files_properties(src/z/07.cc PROPERTIES COMPILE_FLAGS -fno-rtti)
set_source_files_properties(src/z/07.cc PROPERTIES COMPILE_DEFINITIONS RTTI=0)
set_source_files_properties(src/z/08.cc PROPERTIES COMPILE_DEFINITIONS "RTTI=0;OWN")
set_source_files_properties(src/z/09.cc PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_SOURCE_DIR}/own)
set_source_files_properties(src/z/11.cc PROPERTIES HEADER_FILE_ONLY ON)
configure_file(src/made.in made.cc)
add_library(tvm SHARED ${late} $<TARGET_OBJECTS:objects> made.cc src/a/30.cc ${early}
            "$<0:src/no/1.cc;src/no/2.cc;src/no/3.cc>"
            "$<1:src/yes/3.cc;src/yes/2.cc;src/yes/1.cc>")
add_library(tvm_runtime SHARED src/a/03.cc src/a/01.cc)
"""
ERAS = {"gcc 9": "toolchain-2019", "clang 10": "toolchain-2020", "clang 23": "toolchain-2025"}


def announcing(path, code=""):
    """A source that prints its path as it is initialised."""
    text = f'extern "C" int puts(const char*);\n{code}\n'
    return {path: text + f'static int at_{re.sub(r"[/.]", "_", path)} = puts("{path}");\n'}


def awkward_tree():
    paths = [f"src/{folder}/{n:02}.cc" for folder in "az" for n in range(45)]
    paths += [f"{folder}/{n}.cc" for folder in ("src/no", "src/yes", "objects") for n in (1, 2, 3)]
    special = {f"src/a/{n:02}.cc": "static int twin = 1;" for n in (2, 4, 8)}
    special |= {f"src/a/{n:02}.cc": "static int other_twin = 1;" for n in (3, 6)}
    special |= {
        "src/a/20.cc": "static float div_t = 1;",  # clashes with the precompiled <cstdlib>
        "src/z/05.cc": only_if("OWN", "", "#error it lost its flags"),
        "src/z/08.cc": only_if("OWN", "", "#error it lost its definitions"),
        "src/z/09.cc": "#include <own.h>",
    }
    files = {
        "CMakeLists.txt": AWKWARD,
        "objects/CMakeLists.txt": "add_library(objects OBJECT 2.cc 3.cc 1.cc)\n",
        "own/own.h": "",
        "src/z/15.h": "",
        "src/z/20.c": '#include <stdio.h>\n__attribute__((constructor)) void c() { puts("C"); }\n',
    }
    for path in [*paths, "src/made.in"]:
        files |= announcing(path, special.get(path, ""))
    return files


class Tree:
    """Built by cmake and Ninja themselves, with or without the fast profile's file."""

    def __init__(self, folder, programs, files):
        self.folder, self.programs = folder, programs
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        (folder / "ccache").mkdir()

    def run(self, *command):
        env = {
            "PATH": f"{self.programs}:{os.environ['PATH']}",
            "CCACHE_DIR": f"{self.folder}/ccache",
        }
        done = subprocess.run(command, cwd=self.folder, env=env, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def configure(self, build, **options):
        defines = [f"-D{name}={value}" for name, value in options.items()]
        return self.run("cmake", "-GNinja", "-Wno-dev", "-S.", f"-B{build}", *defines)

    def configure_fast(self, **options):
        return self.configure(
            "fast",
            CMAKE_PROJECT_INCLUDE=GUEST / "fast.cmake",
            TVMBISECT_PRECOMPILE="cstdlib",
            TVMBISECT_IGNORE_FLAGS="-fno-rtti;-DRTTI=0",
            **options,
        )

    def initialised(self, build):
        self.run("ninja", "-j2", "-C", build)
        load = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
        libraries = (f"{build}/libtvm.so", f"{build}/libtvm_runtime.so")
        return [self.run("python3", "-c", load, library).split() for library in libraries]

    def compiled(self):
        """Build the fast profile, and return the objects that Ninja had to compile."""
        return re.findall(r"Building \w+ object (\S+)", self.run("ninja", "-j2", "-C", "fast"))

    def units(self):
        """What libtvm's compiler is given: for each command, the sources that it covers."""
        commands = self.run("ninja", "-C", "fast", "-t", "commands", "tvm")
        sources = [Path(path) for path in re.findall(r" -c (\S+)", commands)]
        chunks = (
            re.findall(r'"(.*)"', p.read_text()) if "Unity" in p.parts else [p] for p in sources
        )
        return {tuple(os.path.relpath(path, self.folder) for path in chunk) for chunk in chunks}


@pytest.fixture
def awkward(tmp_path, conda_programs):
    def tree(era):
        shared = load_config(shipped.CONFIG).shared
        blocks = [shared[ERAS[era]], *(shared[name] for name in shared[ERAS[era]].use)]
        programs = conda_programs(*(package for block in blocks for package in block.packages))
        return Tree(tmp_path, programs, awkward_tree())

    return tree


@pytest.mark.parametrize(
    "era", [pytest.param("gcc 9", marks=pytest.mark.slow), "clang 10", "clang 23"]
)
def test_static_initialisers_run_in_the_order_of_an_ordinary_build(awkward, era):
    tree = awkward(era)
    tree.configure("ordinary", CMAKE_C_COMPILER="gcc", CMAKE_CXX_COMPILER="g++")
    compilers = {"gcc 9": ("gcc", "g++"), "clang 23": ("clang-23", "clang++-23")}
    c, cxx = compilers.get(era, ("clang", "clang++"))
    alone = "src/a/35.cc;objects/3.cc"
    tree.configure_fast(CMAKE_C_COMPILER=c, CMAKE_CXX_COMPILER=cxx, TVMBISECT_APART=alone)
    ordinary = tree.initialised("ordinary")
    assert len(ordinary[0]) == 97
    assert tree.initialised("fast") == ordinary
    assert len(tree.units()) < 30
    assert ("src/z/06.cc", "src/z/07.cc") in tree.units()
    assert "no work to do" in tree.run("ninja", "-C", "fast")
    # Five files clash, and two cuts part them all. The one that refuses the header goes alone.
    cuts = {
        line for memo in tree.folder.glob("ccache/refusals/*") for line in memo.read_text().split()
    }
    assert {Path(cut).stem for cut in cuts} == {"04", "08", "20", "21"}


def test_a_file_compiled_alone_or_cut_before_disturbs_only_its_own_chunk(awkward):
    tree = awkward("clang 23")
    notices = tree.configure_fast()
    before = tree.units()
    chunk = next(unit for unit in before if "src/a/02.cc" in unit)
    place = chunk.index("src/a/02.cc")
    notices += tree.configure_fast(TVMBISECT_APART="src/a/02.cc;src/not/there.cc")
    assert tree.units() == before - {chunk} | {chunk[:place], ("src/a/02.cc",), chunk[place + 1 :]}
    notices += tree.configure_fast(TVMBISECT_APART="", TVMBISECT_CUT_BEFORE="src/a/02.cc")
    assert tree.units() == before - {chunk} | {chunk[:place], chunk[place:]}
    assert "not used by the project" not in notices


def test_a_new_file_disturbs_only_its_own_chunk(awkward):
    tree = awkward("clang 23")
    tree.configure_fast()
    before = tree.units()
    assert len(tree.compiled()) >= len(before)
    (tree.folder / "src/a/00_new.cc").write_text("int added;")
    tree.configure_fast()
    [changed] = tree.units() - before
    assert "src/a/00_new.cc" in changed and len(before) > 3
    [compiled_again] = tree.compiled()
    [chunk] = tree.folder.glob(f"fast/**/{Path(compiled_again).stem}")
    assert "src/a/00_new.cc" in chunk.read_text()
