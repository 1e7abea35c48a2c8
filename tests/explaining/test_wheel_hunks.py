"""The hunks between synthetic wheels. A file that is not Python stands in for a native library."""

import subprocess

import pytest

import tvmbisect
from tests.explaining.test_hunks import added_lines, noise, spread
from tvmbisect.history import hunks
from tvmbisect.report.explanation import parts

LOADER = """\
import os, types
with open(os.path.join(os.path.dirname(__file__), "lib", "core.so")) as file:
    native = types.SimpleNamespace(**eval(file.read()))
from tvm.ops import *
"""
REPRO = "import tvm\n\nassert tvm.work() == 1\n"


def wheel(ops, others=None, **native):
    files = {"tvm/__init__.py": LOADER, "tvm/lib/core.so": repr(native)}
    return files | {"tvm/ops.py": f"from tvm import native\n{ops}"} | (others or {})


def work(*lines):
    return "def work():\n" + "".join(f"    {line}\n" for line in lines)


def renamed(name):
    """Code that the repro runs, and that runs only with its own wheel's library."""
    return f"def prepare():\n    return native.{name}\n"


@pytest.fixture
def explain(toy, index, toolchain_cache):
    def explained(old, new, kind="break", requires=(), **keys):
        index.wheel("toy", "1.0", 2, old, requires)
        index.wheel("toy", "2.0", 4, new, requires)
        toy.configure({"index": index.url})
        ends = ("1.0", "2.0") if kind == "break" else ("2.0", "1.0")
        case = toy.case(*ends, repo="pypi:toy", repro=REPRO)
        keys = {"backend": "local", "cache_dir": toolchain_cache, "fresh": True} | keys
        [result] = tvmbisect.explain(case, only="hunks", out=toy.folder / "out", **keys)
        assert result.culprit == "2.0"
        return result

    return explained


def why_not(result):
    assert result.explanation.hunks is None
    return result.explanation.why_not["hunks"]


def patched(toy, files):
    """Apply the run's patch to a wheel's files, and return `tvm/ops.py`."""
    for path, text in files.items():
        (file := toy.folder / "site" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    apply = ["git", "apply", toy.folder / "out" / "culprit.patch"]
    subprocess.run(apply, cwd=toy.folder / "site", check=True)
    return (toy.folder / "site/tvm/ops.py").read_text()


@pytest.mark.parametrize(
    ("kind", "before", "after", "backend"),
    [("break", 1, 2, "local"), ("fix", 2, 1, "local"), ("break", 1, 2, "docker")],
)
def test_the_hunk_is_found_among_those_that_need_their_own_library(
    explain, toy, request, kind, before, after, backend
):
    if backend == "docker":
        request.getfixturevalue("docker_engine")
    old = wheel(spread(renamed("a"), noise(1), work("prepare()", f"return {before}")), a=0)
    new = wheel(spread(renamed("b"), noise(2), work("prepare()", f"return {after}")), b=0)
    found = explain(old, new, kind, backend=backend).explanation.hunks
    assert (added_lines(found), found.kept, found.of) == ([f"return {after}"], 1, 8)
    assert (found.is_finished, found.without_them) == (True, "flips_back")
    assert patched(toy, old) == old["tvm/ops.py"].replace(f"return {before}", f"return {after}")


def test_a_rename_in_the_same_hunk_is_left_out(explain):
    old = wheel(work("native.a", "value = 1", "return value"), a=0)
    new = wheel(work("native.b", "value = 1", "return value + 1"), b=0)
    found = explain(old, new).explanation.hunks
    assert (added_lines(found), found.without_them) == (["return value + 1"], "flips_back")


def test_a_hunk_that_runs_only_in_the_newer_wheel_is_found_by_reverting_it(explain, toy):
    old = wheel(spread(noise(1), work("return 1")))
    new = wheel(spread(noise(2), work("return native.two")), two=2)
    result = explain(old, new)
    found = result.explanation.hunks
    assert (added_lines(found), found.only_reverted) == (["return native.two"], True)
    assert parts(result)[0].sentences == [
        "Reverting 1 of the 7 hunks fixes 2.0.",
        "With these lines alone, 1.0 cannot be tested.",
    ]
    assert patched(toy, old).endswith("return native.two\n")


def test_two_causes_are_both_named(explain):
    old, new = (wheel(spread(f"A = {n}\n", f"B = {n}\n", work("return A * B"))) for n in (1, 0))
    found = explain(old, new).explanation.hunks
    assert (added_lines(found), found.only_reverted) == (["A = 0", "B = 0"], False)


def test_files_come_and_go_and_the_installed_ones_stay_as_they_are(explain, toolchain_cache):
    ops = work(
        "from importlib.util import find_spec",
        "if find_spec('tvm.gone') or not find_spec('tvm.a'):",
        "    return 1",
        "from tvm.a.b import two",
        "return two.VALUE",
    )
    old = wheel(ops, {"tvm/gone.py": "OLD = 1\n"})
    new = wheel(ops, {"tvm/a/b/two.py": "VALUE = 2\n"})
    found = explain(old, new).explanation.hunks
    paths = [hunk.path for hunk in hunks.split(found.diff.encode())]
    assert paths == ["tvm/a/b/two.py", "tvm/gone.py"]
    sites = [file.parent for file in toolchain_cache.glob("*/sites/*/tvm/gone.py")]
    assert sites and not any((site / "a").exists() for site in sites)
    assert all((site / "gone.py").read_text() == "OLD = 1\n" for site in sites)


def test_a_cause_in_the_library_gets_no_hunks(explain):
    old, new = (wheel(spread(noise(n), work("return native.value")), value=n) for n in (1, 2))
    assert why_not(explain(old, new)) == (
        "The Python alone is not the cause. With all the Python of 2.0, 1.0 behaves as before."
        " That leaves the wheel's native libraries or data files."
    )


def test_python_that_cannot_be_tested_is_not_ruled_out(explain):
    def version(name, value):
        ops = spread(renamed(name), work("prepare()", f"unused = {value}", "return native.value"))
        return wheel(ops, value=value, **{name: 0})

    assert why_not(explain(version("a", 1), version("b", 2))) == (
        "No Python hunks were shown to be the cause."
        " Applying 1 of the 2 hunks that the repro runs does not affect 1.0."
        " Reverting 1 of the 2 hunks that the repro runs does not affect 2.0."
        " That leaves the wheel's native libraries or data files;"
        " or the Python that could not be tested."
    )


def test_half_of_a_refactoring_that_reaches_into_the_library_is_not_blamed(explain, toy):
    old = wheel(work("return 0 + native.moved + native.mistake"), moved=1, mistake=0)
    new = wheel(work("return 1 + native.moved + native.mistake"), moved=0, mistake=5)
    assert why_not(explain(old, new)).startswith("The Python alone is not the cause.")
    assert not (toy.folder / "out/culprit.patch").exists()


def test_nor_is_it_blamed_where_the_whole_of_the_python_cannot_be_tested(explain, toy):
    def version(name, outer, **native):
        ops = spread(renamed(name), work("prepare()", f"return {outer} + native.inner"))
        return wheel(ops, **native, **{name: 0})

    reason = why_not(explain(version("a", 0, inner=1), version("b", 1, inner=5)))
    assert "changes the outcome of 1.0, but 2.0 behaves the same without it." in reason
    assert not (toy.folder / "out/culprit.patch").exists()


@pytest.mark.parametrize(
    ("helper", "library", "ending"),
    [
        (2, 1, "With those of 2.0, 1.0 behaves as 2.0 does. These differ: helper 1 to 2."),
        (1, 2, "That leaves the wheel's native libraries or data files."),
    ],
    ids=["to blame", "innocent"],
)
def test_a_dependency_that_changed_is_tried(explain, index, helper, library, ending):
    index.wheel("helper", "1", 1, {"helper.py": "VALUE = 1\n"})
    index.wheel("helper", "2", 3, {"helper.py": f"VALUE = {helper}\n"})
    ops = work("import helper", "return helper.VALUE * native.value")
    old, new = wheel(spread(noise(1), ops), value=1), wheel(spread(noise(2), ops), value=library)
    assert why_not(explain(old, new, requires=["helper"])).endswith(ending)


def test_a_hunk_keeps_the_edits_that_are_wanted():
    body = b"@@ -1,4 +1,5 @@ def f():\n-a\n+bad\n+too\n b\n-c\n+good\n d\n"
    [hunk] = hunks.split(b"diff --git a/x b/x\n" + body)
    rest = hunk.without(lambda edit: "bad" in edit.lines(b"+"))
    assert rest.body == b"@@ -1,4 +1,4 @@ def f():\n a\n b\n-c\n+good\n d\n"
    assert (hunk.without(lambda _: False), hunk.without(lambda _: True)) == (hunk, None)
