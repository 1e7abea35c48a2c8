"""What each kind of commit is worth, in a real repository."""

from dataclasses import replace

import pytest

from tests.support.repos import Gitlink, GitRepo
from tvmbisect.events import Progress
from tvmbisect.executed.record import Executed
from tvmbisect.executed.relevance import EXECUTED, NEARBY, UNSEEN, Relevance
from tvmbisect.history import hunks
from tvmbisect.history.commits import Commits
from tvmbisect.store.cache import Cache

NATIVE = """\
namespace tvm {
const int kLimit = 1;
int Ran() {
  // a remark
  return 2;
}
int Idle() {
  return 3;
}
extern "C" int Exported() { return 4; }
}
"""
PYTHON = "LIMIT = 1\ndef ran():\n    # a remark\n    return 2\ndef idle():\n    return 3\n"
UNUSED = NATIVE.replace("tvm", "other").replace("Exported", "Unused")
FILES = {
    "src/used.cc": NATIVE,
    "src/unused.cc": UNUSED,
    "src/unused.h": UNUSED,
    "src/flags.cmake": "1",
    "src/excluded/flags.cmake": "1",
    "python/tvm/__init__.py": PYTHON,
    "python/tvm/used.py": PYTHON,
    "python/tvm/unused.py": PYTHON,
    "docs/index.md": "1",
    "src/ffi": Gitlink("1" * 40),
}
RECORD = Executed(
    python=frozenset({("python/tvm/used.py", "ran")}), native=frozenset({"tvm::Ran", "Exported"})
)


def edit(path, old, new="9"):
    return {path: FILES[path].replace(old, new)}


@pytest.fixture
def history_of(tmp_path):
    def make(*changes):
        repo = GitRepo(tmp_path / "repo")
        first, *_, last = repo.commits([FILES, *changes])
        history = Commits(Cache(tmp_path / "cache"), str(repo), Progress())
        return history, history.resolve(first), last

    return make


def weigh(history, good, bad, record=RECORD):
    built = ["src", ":(exclude)src/excluded"]
    return Relevance(record, history.repository).of_steps(history.between(good, bad), built)


CHANGES = {
    "a native function that ran": (edit("src/used.cc", "2"), EXECUTED),
    "only a removal from it": (edit("src/used.cc", "  return 2;\n", ""), EXECUTED),
    "only an addition to it": (edit("src/used.cc", "2;\n", "2;\n  f();\n"), EXECUTED),
    "one with C linkage": (edit("src/used.cc", "4"), EXECUTED),
    "a comment in it": (edit("src/used.cc", "remark"), 0),
    "a block comment in it": (edit("src/used.cc", "// a remark", "/* another */"), 0),
    "a labelled argument": (edit("src/used.cc", "// a remark", "/*axis=*/2,"), EXECUTED),
    "its neighbour": (edit("src/used.cc", "3"), NEARBY),
    "a constant beside it": (edit("src/used.cc", "1"), UNSEEN),
    "its file's name": ({"src/used.cc": None, "src/moved.cc": NATIVE}, EXECUTED),
    "a namesake in another namespace": (edit("src/unused.cc", "2"), 0),
    "a constant of a file that did not run": (edit("src/unused.cc", "1"), 0),
    "a constant in a header": (edit("src/unused.h", "1"), UNSEEN),
    "an inline function that did not run": (edit("src/unused.h", "2"), 0),
    "a build file": (edit("src/flags.cmake", "1"), UNSEEN),
    "one that the build does not read": (edit("src/excluded/flags.cmake", "1"), 0),
    "a submodule's pin": ({"src/ffi": Gitlink("2" * 40)}, EXECUTED),
    "a Python function that ran": (edit("python/tvm/used.py", "2"), EXECUTED),
    "a decorator's inner one": (
        edit("python/tvm/used.py", "    return 3", "    def ran(): 3"),
        EXECUTED,
    ),
    "a Python comment": (edit("python/tvm/used.py", "remark"), 0),
    "its module's top level": (edit("python/tvm/used.py", "1"), UNSEEN),
    "its package's top level": (edit("python/tvm/__init__.py", "1"), UNSEEN),
    "a namesake in another module": (edit("python/tvm/unused.py", "2"), 0),
    "the docs": (edit("docs/index.md", "1"), 0),
    "several things": (edit("src/flags.cmake", "1") | edit("src/used.cc", "3"), UNSEEN),
}


@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_commit_that_changes(history_of, change, expected):
    assert weigh(*history_of(change)) == [expected]


def test_a_function_is_followed_as_its_lines_drift_and_also_back_in_time(history_of):
    shifted = "\n" * 20 + NATIVE
    history, old, new = history_of(
        {"src/used.cc": shifted}, {"src/used.cc": shifted.replace("2", "9")}
    )
    assert (weigh(history, old, new), weigh(history, new, old)) == ([0, EXECUTED], [EXECUTED, 0])


@pytest.mark.parametrize("lacking", [{"problem": "one is stripped"}, {"native": frozenset()}])
def test_native_code_is_unseen_unless_all_of_it_was_recorded(history_of, lacking):
    history = history_of(edit("src/unused.cc", "2"))
    assert weigh(*history, replace(RECORD, **lacking)) == [UNSEEN]


def test_the_context_of_a_hunk_does_not_count(history_of):
    history, old, new = history_of(edit("src/used.cc", "3"))
    [hunk] = hunks.split(history.diff(old, new))
    assert b"return 2" in hunk.body
    assert Relevance(RECORD, history.repository).of_hunk(hunk) == NEARBY
