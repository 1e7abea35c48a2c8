"""Synthetic trees, built for real by the TreeCompiler with cmake, Ninja, ccache, clang and gcc."""

import random
import re
import subprocess
from dataclasses import dataclass, replace

import pytest

from tests.support.repos import GitRepo
from tvmbisect.build.compiler import TreeCompiler
from tvmbisect.build.component import Component
from tvmbisect.build.guest.lookups import probes_unspelled_name
from tvmbisect.build.recipe import PROFILES, ResolvedRecipe
from tvmbisect.events import Progress
from tvmbisect.history.repository import Repository
from tvmbisect.history.tree import tree_of
from tvmbisect.sandbox.local import LocalSandbox
from tvmbisect.sandbox.prefixes import Prefixes
from tvmbisect.spec.config import Settings
from tvmbisect.spec.load import load_config
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.conda import solve_layers
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util import shipped
from tvmbisect.util.files import remove

CMAKE = """\
cmake_minimum_required(VERSION 3.19)
set(CMAKE_CXX_COMPILER_FORCED ON) # spares every build cmake's trial compilations
set(TVMBISECT_HAS_MOLD ON)
project(toy CXX)
file(GLOB sources src/*.cc src/*/*.cc)
add_executable(app ${sources})
target_include_directories(app PRIVATE first linked last)
target_include_directories(app SYSTEM PRIVATE vendor)
"""


@dataclass(frozen=True)
class Link:
    target: str


def printing(name, preamble):
    """A source that prints the macro `name`, in a folder and therefore a chunk of its own."""
    default = f"#ifndef {name}\n#define {name} 0\n#endif"
    code = f'extern "C" int printf(const char*, ...); int at_{name} = printf("{name}=%d ", {name});'
    return {f"src/{name}/{name}.cc": f"{preamble}\n{default}\n{code}\n"}


def define(name, value):
    return f"#define {name} {value}\n"


BASE = {
    "CMakeLists.txt": CMAKE,
    "src/main.cc": "int main() {}\n",
    **printing("TREE", '#include "tree.h"'),
    **printing("SYSTEM", "#include <iso646.h>"),
    **printing("PROBED", "#if __has_include(<probed.h>)\n#define PROBED 1\n#endif"),
    **printing("COMMON", "#include <common.h>"),
    **printing("LINKED", "#include <link.h>"),
    **printing("FOLDER", "#include <inner.h>"),
    "first/keep": "",  # ccache misses when a folder on the search path comes or goes
    "last/tree.h": define("TREE", 1),
    "last/common.h": "#pragma once\n" + define("COMMON", 1),
    "vendor/link.h": Link("../a.h"),
    "a.h": define("LINKED", 1),
    "b.h": define("LINKED", 2),
    "linked": Link("one"),
    "one/inner.h": define("FOLDER", 1),
    "two/inner.h": define("FOLDER", 2),
}
# No change edits a file that the compiler has read. Undone, each uncovers what it hid.
CHANGES = {
    "TREE": {"first/tree.h": define("TREE", 2)},
    "SYSTEM": {"last/iso646.h": define("SYSTEM", 2)},
    "PROBED": {"first/probed.h": ""},
    "COMMON": {"first/common.h": "#pragma once\n" + define("COMMON", 2)},
    "LINKED": {"vendor/link.h": Link("../b.h")},
    "FOLDER": {"linked": Link("two")},
}
# They make chunks, and enough sources to earn a precompiled header.
FILLERS = {f"src/{name}/filler.cc": "" for name in CHANGES}


class Project:
    def __init__(self, folder, toolchain_cache):
        quiet, lasting = Progress(), Cache(toolchain_cache)
        packages = load_config(shipped.CONFIG).shared["toolchain-2025"].packages
        self.toolchain = Toolchain(solve_layers(lasting, "conda-forge", [packages], quiet))
        self.sandbox = LocalSandbox(lasting, quiet)
        self.gcc = Prefixes(lasting, quiet).places(self.toolchain)["TOOLCHAIN"] + "/bin/g++"
        self.folder, self.cache = folder, Cache(folder / "cache")
        self.repo = GitRepo(folder / "repo")
        self.repository = Repository(self.cache, str(self.repo))
        self.options = Options(folder / "cache", jobs=2)

    def tree(self, files):
        stream = "commit refs/heads/main\ncommitter A <a@example.invalid> 0 +0000\ndata 0\n"
        for path, content in files.items():
            mode, text = (120000, content.target) if isinstance(content, Link) else (644, content)
            stream += f"M {mode} inline {path}\ndata {len(text.encode())}\n{text}\n"
        self.repo.git("fast-import", "--quiet", "--force", stdin=stream)
        self.repository.fetch(str(self.repo), "refs/heads/main:refs/heads/main")
        return tree_of(self.repository, self.repo.git("rev-parse", "main"))

    def component(self, files, **settings):
        settings = Settings.model_construct(precompile=["common.h"], **settings)
        resolved = ResolvedRecipe("toy", settings, [], {}, {})
        return Component(self.tree(files), dict.fromkeys(PROFILES, resolved))

    def plan(self, component, profile, *exceptions):
        return component.build(profile, self.toolchain, lambda _: "machine", *exceptions)

    def build(self, files, profile, slot="0", upstream_files=(), without_unity=False):
        """What the program prints, what Ninja ran the launcher for, and how often ccache missed."""
        build = self.plan(self.component(files), profile, upstream_files, without_unity)
        build = replace(build, env={"CCACHE_STATSLOG": "$WORK/stats"})
        compiler = TreeCompiler(self.sandbox, self.cache, self.options, Progress())
        finished, folder = compiler.compile(build, self.cache.folder("slots", slot))
        assert finished.exit_code == 0, finished.output
        log = folder.parent / "work/stats"
        stats = log.read_text() if log.exists() else ""
        return Outcome(
            printed_by(folder / "app"),
            re.findall(r"Building CXX object \S+/(\S+)", finished.output),
            stats.splitlines().count("cache_miss"),
        )

    def clean(self, files):
        """What the program prints if the compiler alone builds it, with nothing kept."""
        source = self.folder / "clean"
        self.tree(files).check_out(source)
        whole = "".join(f'#include "{path}"\n' for path in files if path.endswith(".cc"))
        command = [self.gcc, "-Ifirst", "-Ilinked", "-Ilast", "-isystem", "vendor", "-xc++", "-"]
        subprocess.run(command, cwd=source, input=whole, text=True, check=True)
        return printed_by(source / "a.out")


@dataclass(frozen=True)
class Outcome:
    printed: dict
    launched: list
    misses: int


def printed_by(program):
    return dict(line.split("=") for line in subprocess.check_output([program], text=True).split())


@pytest.fixture
def project(tmp_path, toolchain_cache):
    return Project(tmp_path / "a folder", toolchain_cache)


@pytest.mark.parametrize("profile", PROFILES)
def test_an_incremental_build_equals_a_clean_one(project, profile):
    chance = random.Random(profile)
    base = BASE | (FILLERS if profile == "fast" else {})
    # Every change is made and undone. Two recompile everything, so they would hide any other.
    others = chance.sample(["TREE", "SYSTEM", "PROBED", "LINKED"], 4)
    commits = [{"COMMON"}, {"FOLDER"}, set(others[:2]), set(others[2:])] * 2
    states = [set(chance.sample(list(CHANGES), 2))]
    for changed in chance.sample(commits, len(commits)):
        states.append(states[-1] ^ changed)
    visits = [(state, "0") for state in states]
    visits += [(chance.choice(states), slot) for slot in "10"]
    seen = set()
    for state, slot in visits:
        files = base | {path: new for name in state for path, new in CHANGES[name].items()}
        outcome = project.build(files, profile, slot)
        assert outcome.printed == project.clean(files), (state, slot)
        assert outcome.misses == 0 or (frozenset(state), slot) not in seen
        seen.add((frozenset(state), slot))


@pytest.mark.parametrize("profile", PROFILES)
def test_ordinary_commits_stay_cheap(project, profile):
    files = BASE | (FILLERS if profile == "fast" else {})
    first = project.build(files, profile)
    assert first.misses == len(first.launched) > 1
    assert any("cmake_pch" in name for name in first.launched) == (profile == "fast")
    edited = files | {"first/new.h": "", "src/main.cc": "#include <new.h>\nint main() {}\n"}
    assert len(project.build(edited, profile).launched) == 1
    remove(project.cache.folder("slots", "0"))
    assert project.build(files, profile).misses == 0


@pytest.mark.slow
def test_another_machine_hits_in_ccaches_remote_storage(project):
    project.options = replace(project.options, ccache_remote=f"file:{project.folder.parent}/remote")
    assert project.build(BASE, "faithful").misses
    remove(project.cache.folder("slots", "0"))
    remove(project.cache.folder("ccache"))
    assert project.build(BASE, "faithful").misses == 0


def test_objects_from_a_launcher_of_the_trees_own_are_not_trusted(project):
    own = "set_property(TARGET app PROPERTY CXX_COMPILER_LAUNCHER ccache)\n"
    files = BASE | {"CMakeLists.txt": CMAKE + own}
    assert project.build(files, "faithful").printed["TREE"] == "1"
    assert project.build(files | CHANGES["TREE"], "faithful").printed["TREE"] == "2"


def test_a_header_that_could_not_be_precompiled_is_tried_again(project):
    files = BASE | FILLERS | printing("COMMON", "")
    assert project.build(files | {"last/common.h": "#error\n"}, "fast").printed["COMMON"] == "0"
    assert project.build(files, "fast").printed["COMMON"] == "1"


def test_upstream_files_leave_their_chunk_and_keep_the_other_objects(project):
    many = {f"src/a/b/{n:0100}.cc": "" for n in range(1500)} | {
        "src/A/b/[.cc": "",
        'src/a/b/$"é.cc': "",
    }
    files = BASE | FILLERS | many
    project.build(files, "fast")
    launched = project.build(files, "fast", upstream_files=[*many, "src/TREE/TREE.cc"]).launched
    assert "TREE.cc.o" in launched
    assert len(launched) == 2  # and the rest of its chunk


def test_only_a_components_own_sources_count_as_upstream_files(project):
    files = {"CMakeLists.txt": "", "src/a.cc": "", "src/b.cpp": "", "src/a.h": "", "other/c.cc": ""}
    whole = project.component(files, inputs=["CMakeLists.txt", "src"])
    plain = project.plan(whole, "fast")
    assert project.plan(whole, "fast", ["src/a.h", "other/c.cc", "src/gone.cc"]).key == plain.key
    alone = project.plan(whole, "fast", ["src/b.cpp", "src/a.cc"])
    assert alone.key == project.plan(whole, "fast", ["src/a.cc", "src/b.cpp"]).key != plain.key
    assert (alone.method_key, alone.fallback.key) == (plain.method_key, plain.fallback.key)
    part = replace(whole, part="ffi", folder="3rdparty/ffi/")
    assert project.plan(part, "fast", ["3rdparty/ffi/src/a.cc", "src/b.cpp"]).upstream.sources == (
        "src/a.cc",
    )
    assert project.plan(whole, "fast", ["src/a.cc", "src/b.cpp", "src/a.h"]).key != alone.key
    assert project.plan(whole, "fast", (), True).key not in (plain.key, alone.key)
    assert project.plan(whole, "faithful", ["src/a.cc"], True).key == plain.fallback.key


def flags_for_gcc(value):
    return {
        "CMakeLists.txt": f"""{CMAKE}
            if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
              target_compile_options(app PRIVATE -O2 -DFOR_GCC={value})
            else()
              target_compile_options(app PRIVATE -O2 -fcolor-diagnostics)
            endif()
        """
    }


IS_UPSTREAM = "#if defined __OPTIMIZE__ && !defined __clang__\n#define {} FOR_GCC\n#endif".format


def test_upstream_files_get_gcc_and_its_flags_for_that_build_only(project):
    files = BASE | FILLERS | printing("A", IS_UPSTREAM("A")) | printing("B", IS_UPSTREAM("B"))

    def values(flag, upstream_files):
        outcome = project.build(files | flags_for_gcc(flag), "fast", upstream_files=upstream_files)
        return outcome.printed["A"], outcome.printed["B"], len(outcome.launched)

    assert values(1, [])[:2] == ("0", "0")
    assert values(1, ["src/A/A.cc"]) == ("1", "0", 1)
    assert values(2, ["src/A/A.cc"]) == ("2", "0", 1)
    assert values(2, []) == ("0", "0", 1)


def test_a_headers_inline_functions_come_from_the_upstream_objects_wherever_they_are_linked(
    project,
):
    header = f"""#pragma once
        {IS_UPSTREAM("VALUE")}
        #ifndef VALUE
        #define VALUE 0
        #endif
        #define KEPT __attribute__((noinline))
        KEPT inline int function() {{ static int calls; return 10 * VALUE + ++calls; }}
        struct Made {{ KEPT Made() : value(VALUE) {{}} virtual ~Made() {{}} int value; }};
        template <class T> KEPT T generic() {{ return VALUE; }}
    """
    uses = (
        "#include <common.h>\n#define {} (function() + 100 * Made().value + 1000 * generic<int>())"
    )
    files = BASE | FILLERS | flags_for_gcc(1) | {"last/common.h": header}
    for name in "AYZ":
        files |= printing(name, uses.format(name))
    upstream_files = ["last/common.h", "src/Y/Y.cc", "src/Z/Z.cc"]
    printed = project.build(files, "fast", upstream_files=upstream_files).printed
    assert [printed[name] for name in "AYZ"] == ["1111", "1112", "1113"]


def test_without_unity_no_file_sees_its_neighbour_or_the_precompiled_header(project):
    neighbours = printing("SEEN", "") | {"src/SEEN/A.cc": define("SEEN", 1)}
    files = BASE | FILLERS | neighbours | printing("COMMON", "")
    for without_unity, value in ((False, "1"), (True, "0")):
        printed = project.build(files, "fast", without_unity=without_unity).printed
        assert (printed["SEEN"], printed["COMMON"]) == (value, value)


def test_a_header_that_the_build_generates_may_shadow_another(project):
    cmake = f"{CMAKE}target_include_directories(app BEFORE PRIVATE ${{CMAKE_BINARY_DIR}})\n"
    generates = """
        add_custom_command(OUTPUT tree.h COMMAND cp ${CMAKE_SOURCE_DIR}/tree.in tree.h)
        target_sources(app PRIVATE ${CMAKE_BINARY_DIR}/tree.h)
    """
    files = BASE | {"tree.in": define("TREE", 2)}
    for text, value in ((cmake, "1"), (cmake + generates, "2"), (cmake, "1")):
        assert project.build(files | {"CMakeLists.txt": text}, "faithful").printed["TREE"] == value


def test_a_header_that_the_build_writes_without_declaring_it_may_shadow_another(project):
    cmake = f"{CMAKE}target_include_directories(app BEFORE PRIVATE ${{CMAKE_BINARY_DIR}}/made)\n"
    cmake += "file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/made)\n"
    writes = """
        add_custom_target(header COMMAND cp ${CMAKE_SOURCE_DIR}/tree.in made/tree.h)
        add_dependencies(app header)
    """
    files = BASE | {"tree.in": define("TREE", 2)}
    for text, value in ((cmake, "1"), (cmake + writes, "2"), (cmake, "1")):
        assert project.build(files | {"CMakeLists.txt": text}, "faithful").printed["TREE"] == value


def test_a_name_that_macros_piece_together_for_has_include_is_looked_up_again(project):
    probe = "#define TEXT(x) #x\n#define NAME(x) TEXT(x##_on.h)\n#if __has_include(NAME(fuse))\n"
    files = BASE | printing("PIECED", f"{probe}#define PIECED 1\n#endif")
    assert project.build(files, "faithful").printed["PIECED"] == "0"
    outcome = project.build(files | {"first/fuse_on.h": ""}, "faithful")
    assert (outcome.printed["PIECED"], outcome.launched) == ("1", ["PIECED.cc.o"])


@pytest.mark.parametrize(
    ("text", "is_unspelled"),
    [
        ('#if defined(__has_include) && __has_include(<a.h>) || __has_include("b.h")', False),
        ("#define __has_include(x) 0\n// __has_include(NAME)", False),
        ("#define TVM_HAS_INCLUDE(x) __has_include(x)\n#if TVM_HAS_INCLUDE(<a.h>)", False),
        ("#if 1 && \\\n  TVM_HAS_INCLUDE(NAME)", True),
        ("#define HAVE(x) __has_include(x)", True),
        ("#define TVM_HAS_INCLUDE(x) __has_include(<tvm/x.h>)", True),
    ],
)
def test_only_a_probe_for_an_unspelled_name_depends_on_every_file(text, is_unspelled):
    assert probes_unspelled_name(text.encode()) == is_unspelled
