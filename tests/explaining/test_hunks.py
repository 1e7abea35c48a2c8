"""The hunks of culprits in synthetic histories, through the API."""

import subprocess

import tvmbisect
from tests.bisection.test_submodules import pinning, use_submodule
from tests.support.repos import GitRepo
from tests.support.toy import BUG, GOOD, PACKAGE
from tvmbisect.events import Progress
from tvmbisect.explaining.dependencies import Dependencies
from tvmbisect.history import hunks
from tvmbisect.history.commits import Commits
from tvmbisect.store.cache import Cache

GAP = "\n" * 8


def spread(*pieces):
    """Far enough apart for each to be a hunk."""
    return GAP.join(pieces)


def noise(value, number=6):
    return spread(*(f"SETTING_{n} = {value}\n" for n in range(number)))


def explain(toy, good, bad, **keys):
    case = toy.case(good, bad, **keys)
    [result] = tvmbisect.explain(case, only="hunks", out=toy.folder / "out", **toy.machine)
    return result


def added_lines(found):
    return [
        line[1:].strip() for line in found.diff.splitlines() if line[:2] != "++" and line[:1] == "+"
    ]


def test_a_break_comes_down_to_a_use_and_its_declaration_and_the_patch_applies(toy):
    old = {"src/core.py": spread("import util\n", noise(1), GOOD), "src/util.py": noise(1)}
    new = {
        "src/core.py": spread("import util\n", noise(2), "def work():\n    util.check_shapes()\n"),
        "src/util.py": spread(noise(2), BUG.replace("work", "check_shapes")),
        "docs/notes.md": "work",
    }
    parent, child = toy.repo.commits([PACKAGE | old, new])
    result = explain(toy, parent, child)
    found = result.explanation.hunks
    assert (result.culprit, found.kept, found.of) == (child, 2, 14)
    assert (found.is_finished, found.without_them) == (True, "flips_back")
    toy.repo.git("checkout", "-q", parent)
    toy.repo.git("apply", toy.folder / "out" / found.patch)
    ran = subprocess.run(
        ["python3", "-Bc", "import core; core.work()"],
        cwd=toy.repo.path / "src",
        capture_output=True,
    )
    assert b"the shapes are not compatible" in ran.stderr


def test_a_fix_in_executed_python_is_found_without_a_build(toy):
    def version(value, body):
        return {"python/tvm/__init__.py": spread(noise(value), body), "src/core.py": noise(value)}

    parent, child = toy.repo.commits([version(1, BUG), version(2, GOOD)])
    found = explain(toy, child, parent).explanation.hunks
    assert (added_lines(found), found.without_them) == (["return 1"], "flips_back")
    assert toy.builds == 2


def test_a_culprit_that_breaks_it_twice_still_fails_without_the_kept_hunk(toy):
    def version(first, second):
        check = "def work():\n    if A or B:\n        raise ValueError('no')\n"
        return PACKAGE | {"src/core.py": spread(f"A = {first}\n", f"B = {second}\n", check)}

    found = explain(toy, *toy.repo.commits([version(0, 0), version(1, 1)])).explanation.hunks
    assert (found.kept, found.without_them) == (1, "stays")


def test_a_hunk_that_fails_in_other_words_is_not_taken_for_the_bug(toy):
    def version(size, rank):
        work = "def work():\n    if SIZE:\n        raise ValueError(f'the {RANK} is wrong')\n"
        return PACKAGE | {"src/core.py": spread(f"SIZE = {size}\n", f"RANK = {rank!r}\n", work)}

    commits = toy.repo.commits([version(0, "layout"), version(1, "rank")])
    assert explain(toy, *commits).explanation.hunks.kept == 2


def test_a_hunk_that_cures_it_once_by_luck_is_not_kept(toy):
    lucky = f"""{BUG}
import os
if LUCK and not CURED and not os.path.exists(once := {str(toy.folder / "once")!r}):
    os.mkdir(once)
    work = int
"""

    def version(value):
        return {
            "python/tvm/__init__.py": spread(
                f"LUCK = {value}\n", "from core import CURED\n", lucky, "if CURED: work = int\n"
            ),
            "src/core.py": f"CURED = {value}\n",
        }

    parent, child = toy.repo.commits([version(0), version(1)])
    assert added_lines(explain(toy, child, parent).explanation.hunks) == ["CURED = 1"]
    assert (toy.folder / "once").exists()


def test_hunks_inside_a_submodule_are_reduced_and_its_commits_files_listed(toy):
    inner = GitRepo(toy.folder / "ffi")
    cores = [spread(noise(n), body) for n, body in enumerate([GOOD, GOOD, BUG, BUG])]
    pins = inner.commits([{"core.py": core, f"notes{n}.txt": "a"} for n, core in enumerate(cores)])
    outer = toy.repo.commits([pinning("ffi", inner, pins[n]) | {"n": str(n)} for n in (0, 3)])
    use_submodule(toy, "3rdparty/ffi")
    result = explain(toy, *outer)
    assert result.submodule.files == ["core.py", "notes2.txt"]
    found = result.explanation.hunks
    assert (found.kept, found.without_them) == (1, "flips_back")
    assert "+++ b/3rdparty/ffi/core.py" in found.diff and "255 vs. 256" in found.diff


def test_a_hunk_lands_in_its_own_place_among_like_passages(toy):
    passage = "a\nb\nc\n{}\nd\ne\nf\n".format
    old, new = passage(0) * 3, "new\n" * 7 + passage(0) + passage(1) + passage(0)
    parent, child = toy.repo.commits(
        [{"f": f"top\n{GAP}{old}"}, {"f": f"{new[:28]}top\n{GAP}{new[28:]}"}]
    )
    _, second = hunks.split(toy.repo.git("diff", parent, child).encode() + b"\n")
    toy.repo.git("checkout", "-q", parent)
    toy.repo.git("apply", stdin=hunks.join([second]).decode())
    assert (toy.repo.path / "f").read_text() == f"top\n{GAP}{new[28:]}"


def test_declarations_travel_with_their_uses(toy):
    old = {"a.h": spread("int Old();\n", "// end\n"), "a.cc": spread("x = Old();\n", "y = 1;\n")}
    new = {
        "a.h": spread("", "// end\nbool IsDense(int n);\n"),
        "a.cc": spread("x = 0;\n", 'y = IsDense(2);\nDef("ffi.Contains");\n'),
        "b.py": "def has():\n    return api.Contains()\n",
    }
    commits = toy.repo.commits([old, new])
    history = Commits(Cache(toy.folder / "cache"), str(toy.repo), Progress())
    trees = [history.content(history.resolve(commit)).tree for commit in commits]
    unuse, use, undeclare, declare, python = every = hunks.split(history.diff(*commits))
    needed = Dependencies(every, *trees).with_needed
    assert needed([python]) == {python, use, declare}
    assert needed([undeclare]) == {undeclare, unuse}
    assert (needed([declare]), needed([unuse])) == ({declare}, {unuse})
