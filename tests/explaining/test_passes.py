"""The pass, on a stand-in compiler whose IR is a list of words."""

import subprocess
from pathlib import Path

import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD
from tvmbisect.explaining.trace import frontend_in

COMPILER = Path(__file__).with_name("compiler.py").read_text()
# As in TVM, a pass has no Python frames of its own.
NATIVE = f"exec(compile({COMPILER!r}, '<native>', 'exec'))\n"
PIPELINE = """
import os
from core import BROKEN
def crash(words):
    if BROKEN: {failure}
    return words
def Check(): return Pass("Check", crash)
def Group(): return Pass("Group", lambda words: [*words, "group"])
def Fuse(limit=0):
    fused = lambda words: [*words, "wrong" if {wrong} and "group" in words else "fused", str(limit)]
    return Pass("Fuse", fused)
def Lower(): return Pass("Lower", lambda words: [*words, {lowered}])
transform.Check, transform.Fuse, transform.Lower = Check, Fuse, Lower
def build(module):
    for one in (Check(), Group(), Fuse(3), Lower()):
        module = one(module)
    assert module.words[-1].startswith("low"), "not lowered"
    return module.words
"""
BUILD = 'import tvm\nassert "wrong" not in " ".join(tvm.build(tvm.IRModule(["a"])))\n'
RAISES = "raise ValueError('no rank')"


def explain(toy, repro=BUILD, package=None, files=None, beside=(), **faults):
    faults = {"failure": "pass", "wrong": "False", "lowered": "'low'"} | faults
    package = package or COMPILER + PIPELINE.format(**faults)
    first = {"python/tvm/__init__.py": package, "src/core.py": "BROKEN = False"} | (files or {})
    commits = toy.repo.commits([first, {"src/core.py": "BROKEN = True"}])
    case = toy.case(*commits, repro=repro, files=list(beside))
    [result] = tvmbisect.explain(case, only="pass", out=toy.folder / "out", **toy.machine)
    assert result.culprit == commits[1]
    return result.explanation.pass_ or result.explanation.why_not["pass"]


@pytest.mark.parametrize(
    ("failure", "start"),
    [
        (RAISES, "run()"),
        ("os.kill(os.getpid(), 11)", "with tvm.transform.PassContext(3, None, []): run()"),
        (RAISES, "ThreadPoolExecutor().submit(run).result()"),
    ],
    ids=["default context", "a crash in its own context", "in a thread"],
)
def test_the_pass_that_raised_is_named_and_replayed(toy, failure, start):
    imports = "import tvm\nfrom concurrent.futures import ThreadPoolExecutor\n"
    repro = f"{imports}def run():\n    tvm.build(tvm.IRModule(['a']))\n{start}\n"
    found = explain(toy, repro, failure=failure)
    assert (found.name, found.evidence, found.before, found.after) == ("Check", "raised", "a", None)
    toy.repo.git("checkout", "-qf", "main")
    env = toy.cli.env | {"PYTHONPATH": f"{toy.repo}/python:{toy.repo}/src"}
    replayed = subprocess.run(
        ["python3", "-B", toy.folder / "out" / found.replay], env=env, capture_output=True
    )
    assert b"no rank" in replayed.stderr or replayed.returncode == -11


def test_a_pass_of_tvm_is_replayed_where_the_core_is_tvm_tirx(toy):
    """The pass is made natively, and only `import tvm` lets the core load the saved module."""
    files = {
        "python/tvm_tirx/__init__.py": NATIVE + "load_json = ir.__dict__.pop('load_json')\n",
        "python/tvm/relax/transform.py": "from tvm import make\nCheck = lambda: make()\n",
    }
    package = f"""\
import tvm_tirx
from core import BROKEN
tvm_tirx.ir.load_json = tvm_tirx.load_json
def crash(words):
    if BROKEN: {RAISES}
    return words
def make(): return tvm_tirx.Pass("Check", crash)
"""
    repro = "import tvm.relax.transform, tvm_tirx\ntvm.make()(tvm_tirx.IRModule(['a']))\n"
    found = explain(toy, repro, package, files)
    assert (found.name, found.evidence, found.replay) == ("Check", "raised", "replay.py")
    replay = (toy.folder / "out" / found.replay).read_text()
    assert "import tvm\nimport tvm_tirx\nfrom tvm.relax.transform import Check\n" in replay


@pytest.mark.parametrize("source", ["import tvm\nlower = None\n", "from tvm import *\n"])
def test_a_package_on_top_of_the_compiler_is_not_taken_for_another_compiler(toy, source):
    files = {"python/vta/__init__.py": source}
    found = explain(toy, f"import vta\n{BUILD}", files=files, wrong="BROKEN")
    assert (found.name, found.evidence, found.replay) == ("Fuse", "skipping_cures", "replay.py")


def test_of_the_passes_whose_skipping_cures_it_the_last_is_named(toy):
    found = explain(toy, f"{BUILD}# Group\n", wrong="BROKEN")
    assert (found.name, found.evidence) == ("Fuse", "skipping_cures")
    assert (found.also_cured_by, found.after) == (["Group"], "a\ngroup\nwrong\n3")
    assert "Fuse(limit=3)" in (toy.folder / "out" / found.replay).read_text()


def test_a_needed_pass_is_found_by_swapping_in_the_parents_ir(toy):
    found = explain(toy, lowered="'low wrong' if BROKEN else 'low'")
    assert (found.name, found.evidence) == ("Lower", "transplant")
    assert (found.after[-9:], found.after_without_bug[-4:]) == ("low wrong", "\nlow")


def test_a_difference_that_swapping_the_ir_does_not_cure_is_only_a_hint(toy):
    repro = f"{BUILD}assert not tvm.BROKEN\n"
    found = explain(toy, repro, lowered="'lower' if BROKEN else 'low'")
    assert (found.name, found.evidence) == ("Lower", "first_difference")


@pytest.mark.parametrize("lowered", ["'low'", "f'low {os.getpid()}'"], ids=["steady", "varying"])
def test_builds_that_differ_only_after_the_passes_get_none(toy, lowered):
    assert "skipping passes does not fix it" in explain(
        toy, f"{BUILD}assert not tvm.BROKEN\n", lowered=lowered
    )


def test_an_error_at_shutdown_does_not_hide_the_pass_that_raised(toy):
    """The pass cannot be replayed, so only the traceback ties it to the failure."""
    repro = """import atexit, tvm
atexit.register(lambda: 1 / 0)
tvm.Pass("Own", tvm.crash)(tvm.IRModule([]))
"""
    package = NATIVE + PIPELINE.format(failure=RAISES, wrong=False, lowered=0)
    found = explain(toy, repro, package)
    assert (found.name, found.evidence) == ("Own", "raised")


def test_a_pass_whose_exception_was_caught_is_not_blamed(toy):
    caught = "try:\n    tvm.Pass('Probe', lambda words: 1 / 0)(tvm.IRModule([]))\n"
    repro = f"import traceback, tvm\n{caught}except Exception:\n    traceback.print_exc()\n"
    assert "skipping passes does not fix it" in explain(toy, f"{repro}assert not tvm.BROKEN\n")


@pytest.mark.parametrize(
    ("frontend", "said"),
    [
        ("return tvm.IRModule(['wrong' if tvm.BROKEN else 'a'])", "wrong before the first pass"),
        ("return tvm.Check()(tvm.IRModule([]))", "in the onnx frontend"),
    ],
)
def test_a_frontends_bug_gets_no_pass(toy, frontend, said):
    files = {"python/tvm/frontend/onnx.py": f"import tvm\ndef load():\n    {frontend}\n"}
    repro = "from tvm.frontend import onnx\n" + BUILD.replace('tvm.IRModule(["a"])', "onnx.load()")
    failure = RAISES if "Check" in frontend else "pass"
    assert said in explain(toy, repro, files=files, failure=failure)


def test_says_when_tracing_changes_the_verdict(toy):
    wrong = "BROKEN and not PassContext.current().instruments"
    assert "Tracing changes the verdict" in explain(toy, wrong=wrong)


def test_says_when_the_commit_predates_instruments(toy):
    package = f"from core import BROKEN\nIRModule = None\n{BUG}if not BROKEN:\n exec({GOOD!r})"
    assert "predates pass instruments" in explain(toy, "import tvm\ntvm.work()\n", package)


def test_a_pass_whose_exception_was_logged_within_the_failing_statement_is_not_blamed(toy):
    tolerant = """
def tolerant():
    try:
        Pass("Probe", lambda words: 1 / 0)(IRModule([]))
    except ZeroDivisionError:
        __import__("traceback").print_exc()
    return not BROKEN
"""
    package = f"{NATIVE}from core import BROKEN\n{tolerant}"
    assert "skipping passes does not fix it" in explain(
        toy, "import tvm\nassert tvm.tolerant()\n", package
    )


def test_a_replay_that_needs_the_cases_other_files_is_not_kept(toy):
    own = "import tvm\ndef Own():\n    return tvm.Pass('Own', tvm.crash)\n"
    repro = "import own, tvm\nown.Own()(tvm.IRModule([]))\n"
    package = NATIVE + PIPELINE.format(failure=RAISES, wrong=False, lowered=0)
    found = explain(toy, repro, package, beside=[toy.write("own.py", own).name])
    assert (found.name, found.replay) == ("Own", None)


def test_a_build_that_a_frontend_starts_is_not_the_frontend():
    frame = '  File "$SITE/tvm/relax/{}.py", line 1, in build\n'.format
    assert frontend_in(frame("frontend/nn/core") + frame("frontend/nn/exporter")) == "nn"
    assert frontend_in(frame("frontend/nn/core") + frame("vm_build")) is None


# The passes advance a made-up clock, and Outer runs the others inside it.
CLOCKED = """
import os, time
from core import BROKEN
now = [0]
time.process_time, os.times = lambda: now[0], lambda: [0] * 5
def taking(name, seconds, *inner):
    def change(words):
        now[0] += seconds
        for one in inner:
            one(IRModule(words))
        return words
    return Pass(name, change)
def build():
    {}
    print("took", now[0], "s")
"""


def explain_slowdown(toy, body):
    first = {"python/tvm/__init__.py": COMPILER + CLOCKED.format(body)}
    commits = toy.repo.commits(
        [first | {"src/core.py": "BROKEN = False"}, {"src/core.py": "BROKEN = True"}]
    )
    case = toy.case(*commits, repro="import tvm\ntvm.build()\n", metric=r"took (\S+)")
    [result] = tvmbisect.explain(case, only="pass", out=toy.folder / "out", **toy.machine)
    assert result.culprit == commits[1]
    return result.explanation


def test_a_slower_compile_names_its_pass_and_gives_each_time(toy):
    inner = 'taking("Fuse", 3 if BROKEN else 1), taking("Lower", 2), *[taking("New", 1)] * BROKEN'
    found = explain_slowdown(toy, f'taking("Outer", 1, {inner}, taking("Lower", 2))(IRModule([]))')
    assert (found.pass_.name, found.pass_.evidence) == ("Fuse", "slower")
    assert [tuple(one.model_dump().values()) for one in found.pass_.times] == [
        ("Fuse", 1, 3, True),
        ("New", 0, 1, True),
        ("Lower", 4, 4, False),
        ("Outer", 1, 1, False),
    ]
    assert "Fuse    1000.0 ms    3000.0 ms" in (toy.folder / "out/report.md").read_text()


def test_no_pass_is_named_for_a_slowdown_outside_the_passes(toy):
    found = explain_slowdown(toy, 'taking("Fuse", 1)(IRModule([])); now[0] += BROKEN')
    assert found.pass_ is None
    assert found.why_not["pass"].startswith("No pass got clearly slower: together they take 1 s")


def test_a_renamed_pass_is_compared_with_its_former_self(toy):
    old = {"tir.Simplify": 9, "tir.Lower": 2, "tir.Unroll": 20, "Fuse": 1}
    new = {"tirx.StmtSimplify": 9, "tirx.Lower": 5, "tirx.Unroll": 20, "Fuse": 4.5}
    inner = f"*(taking(*one) for one in ({new} if BROKEN else {old}).items())"
    found = explain_slowdown(toy, f'taking("Outer", 1, {inner})(IRModule([]))')
    assert found.pass_.name == "Fuse"
    assert [one.name for one in found.pass_.times if one.is_slower] == ["Fuse", "tirx.Lower"]
