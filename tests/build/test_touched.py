"""The choice of files that verification compiles as upstream does. Nothing is built."""

import pytest

from tests.support.repos import GitRepo
from tvmbisect.build.component import Component
from tvmbisect.build.plan import Plan
from tvmbisect.build.recipe import PROFILES, ResolvedRecipe
from tvmbisect.build.touched import MOST_INCLUDERS, Touched, touched
from tvmbisect.events import Progress
from tvmbisect.history.commits import Commits
from tvmbisect.spec.config import Settings
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain


@pytest.fixture
def chosen(tmp_path):
    def choose(files, change, profile="fast", folder="."):
        repo = GitRepo(tmp_path / "repo")
        commits = repo.commits([{"CMakeLists.txt": ""} | files, change])
        history = Commits(Cache(tmp_path / "cache"), str(repo), Progress())
        recipe = ResolvedRecipe("toy", Settings(inputs=["include", "src"]), [], {}, {})
        plans = []
        for commit in commits:
            tree = history.content(history.resolve(commit)).tree
            part = Component(tree.folder(folder), dict.fromkeys(PROFILES, recipe), folder=folder)
            build = part.build(profile, Toolchain(), lambda _: "machine")
            plans.append(Plan(Toolchain(), "", {}, tree=tree, builds=(build,), components=(part,)))
        return touched(*plans)

    return choose


FILES = {
    "CMakeLists.txt": "",
    "include/tvm/utils.h": "",
    "include/tvm/outer.h": '#include "utils.h"\n',
    "src/direct.cc": "  #  include <tvm/utils.h>  // for <this>\n",
    "src/indirect.cc": "#include <tvm/outer.h>\n",
    "src/a/relative.c": '#include "../../include/tvm/utils.h"\n',
    "src/a/utils.h": "",
    "src/a/has_its_own.cc": '#include "utils.h"\n',
    "tests/not_built.cc": "#include <tvm/utils.h>\n",
}
USERS = ("include/tvm/utils.h", "src/a/relative.c", "src/direct.cc", "src/indirect.cc")


@pytest.mark.parametrize("prefix", ["", "3rdparty/tvm/"])
def test_a_header_brings_the_built_sources_that_include_it(chosen, prefix):
    files = {prefix + path: text for path, text in FILES.items()}
    found = chosen(files, {prefix + USERS[0]: "int a;"}, folder=prefix.rstrip("/") or ".")
    assert found == Touched(tuple(prefix + path for path in USERS))


def test_the_faithful_profile_needs_none(chosen):
    assert chosen(FILES, {USERS[0]: "int a;"}, profile="faithful") == Touched()


def test_the_bound_keeps_every_changed_source_and_prefers_callers_of_the_changed_function(chosen):
    header = "inline int rare() {{\n  return common({});\n}}\n".format
    users = {f"src/{n:02}.cc": "#include <core.h>\nint n = common(0);\n" for n in range(30)}
    files = users | {
        "include/core.h": header(1),
        "include/far.h": "#include <core.h>\n",
        "src/z.cc": "#include <far.h>\nint z = rare();\n",
    }
    edited = {f"src/new{n}.cc": "" for n in range(20)}
    found = chosen(files, edited | {"include/core.h": header(2)})
    assert {*found.paths} == {
        *edited,
        "include/core.h",
        "src/z.cc",
        *[*users][: MOST_INCLUDERS - 1],
    }
    assert found.left_out == 31 - MOST_INCLUDERS
