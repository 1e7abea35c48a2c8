"""Small repros on synthetic histories."""

from collections import Counter

import onnx
import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD, PACKAGE, REPRO

DOUBLE = "def work(values):\n    return [{} for value in values]\n".format
RIGHT, WRONG = DOUBLE("2 * value"), DOUBLE("2 * abs(value)")
PADDED = """\
import json
import tvm

# Only negative values show it.
values = [1, 2]
values.append(-3)
unused = json.dumps(values)
copied = list(values)
got = tvm.work(copied)
print(got)
assert got == [2 * value for value in values], "wrong"
print("never")
"""


def shrink(toy, cores, repro, *, has_good=True, out="out", **keys):
    commits = toy.repo.commits([PACKAGE | {"src/core.py": core} for core in cores])
    case = toy.case(commits[0] if has_good else None, commits[-1], repro=repro, **keys)
    [result] = tvmbisect.explain(case, only="repro", out=toy.folder / out, **toy.machine)
    return result.explanation.repro or result.explanation.why_not["repro"]


def test_a_wrong_result_keeps_what_both_builds_need_and_bypasses_a_binding(toy):
    found = shrink(toy, [RIGHT, WRONG], PADDED)
    assert found.source.splitlines() == [
        "import tvm",
        "values = [1, 2]",
        "values.append(-3)",
        "got = tvm.work(values)",
        'assert got == [2 * value for value in values], "wrong"',
    ]
    assert (found.script, found.lines, found.of, found.is_finished) == ("minimal.py", 5, 12, True)
    assert (toy.folder / "out/minimal.py").read_text() == found.source
    assert (toy.folder / "case.py").read_text() == PADDED


@pytest.mark.parametrize("has_good", [True, False])
def test_a_statement_without_which_the_check_fails_anyway_stays(toy, has_good):
    repro = "import tvm\nout = []\nout.extend(tvm.work([-1]))\nnote = 1\nassert out == [-2]\n"
    found = shrink(toy, [RIGHT, WRONG] if has_good else [WRONG], repro, has_good=has_good)
    assert found.source == repro.replace("note = 1\n", "")


def test_it_does_not_drift_to_another_bug_behind_the_same_line(toy):
    core = "MODE = ['rank']\ndef work():\n    assert not {}, f'the {{MODE[0]}} is not supported'\n"
    repro = "import core, tvm\ncore.MODE[0] = 'layout'\ntvm.work()\n"
    assert shrink(toy, [core.format(0), core.format(1)], repro, match="is not supported").lines == 3


LAYOUTS = """\
class Layout:
    name = {!r}
    def size(self):
        return dict(rows={}, columns=2)[self.name]
""".format


@pytest.mark.parametrize(
    ("check", "keys"),
    [
        ("assert layout.size() == 8, layout.size()", {}),
        ("assert layout.size() == 8", {}),
        ("print('fine' if layout.size() == 8 else f'BAD {layout.size()}')", {"match": "BAD"}),
    ],
)
def test_a_setting_stays_though_the_culprit_fails_without_it_too(toy, check, keys):
    repro = f"import core\nlayout = core.Layout()\nlayout.name = 'rows'\nnote = 1\n{check}\n"
    found = shrink(toy, [LAYOUTS("rows", 8), LAYOUTS("columns", 9)], repro, **keys)
    assert found.source == repro.replace("note = 1\n", "")
    assert found.test, found.why_no_test


def test_a_line_stays_if_the_bad_revision_with_the_cure_needs_it(toy):
    gap = "\n" * 8
    core = (
        f"LIMIT = {{}}{gap}def work():\n    assert not BROKEN\n    assert LIMIT{gap}BROKEN = {{}}\n"
    )
    cores = [core.format(1, 0), core.format(1, 1), core.format(0, 1)]
    repro = "import core\ncore.LIMIT = 1\nnote = 1\ncore.work()\n"
    found = shrink(toy, cores, repro)
    assert found.source == repro.replace("note = 1\n", "")
    assert found.test.passes_with_cure


def test_the_collector_stays_off_even_if_it_happens_not_to_run(toy):
    repro = "import gc\nimport tvm\ngc.disable()\nnote = 1\ntvm.work()\n"
    found = shrink(toy, [GOOD, BUG], repro)
    assert found.source == repro.replace("note = 1\n", "")
    assert "subprocess.run" in found.test.source


def test_each_revision_keeps_its_own_message(toy):
    cores = [GOOD, BUG, BUG.replace("the shapes", "the two shapes")]
    found = shrink(toy, cores, "import tvm\nnote = 1\ntvm.work()\n")
    assert (found.source, len(found.test.fails_at)) == ("import tvm\ntvm.work()\n", 2)


def test_a_repeated_statement_is_not_taken_for_the_failing_one(toy):
    repro = "import tvm\nx = [1]\nassert tvm.work(x) == x * 0 + [2 * x[0]]\nx = [-1]\n"
    check = repro.splitlines()[2]
    found = shrink(toy, [RIGHT, WRONG], f"{repro}{check}\n")
    assert found.source.splitlines() == ["import tvm", "x = [-1]", check]


def test_a_script_in_the_runs_folder_is_not_overwritten(toy):
    commits = toy.history((1, GOOD), (1, BUG))
    case = toy.case(*commits, name="minimal", repro="import tvm\nx = 1\ntvm.work()\n")
    [result] = tvmbisect.explain(case, only="repro", out=toy.folder, **toy.machine)
    assert result.explanation.repro.script == "explanation/minimal.py"
    assert "x = 1" in (toy.folder / "minimal.py").read_text()


def test_a_model_comes_down_to_the_node_that_matters(toy):
    body = "\n".join(f"t{n + 1} = {'Abs' if n == 5 else 'Neg'}(t{n})" for n in range(8))
    text = f'<ir_version: 8, opset_import: ["" : 18]> g (float[2] t0) => (float[2] t8) {{{body}}}'
    onnx.save(onnx.parser.parse_model(text), toy.folder / "model.onnx")
    before = (toy.folder / "model.onnx").read_bytes()
    refusing = "def work(model):\n    assert b'Abs' not in model or not {}, 'no such operator'\n"
    repro = "import tvm\ntvm.work(open('model.onnx', 'rb').read())\n"
    found = shrink(toy, [refusing.format(0), refusing.format(1)], repro, files=["model.onnx"])
    assert found.models[0].model_dump() == {
        "path": "minimal/model.onnx",
        "nodes": 1,
        "of": 8,
    }
    [node] = onnx.load(toy.folder / "out/minimal/model.onnx").graph.node
    assert (node.op_type, found.script) == ("Abs", "minimal/case.py")
    assert (toy.folder / "model.onnx").read_bytes() == before


def test_a_path_that_is_made_from_an_outside_one_is_never_replaced_by_it(toy):
    weights = toy.write("weights", "precious")
    repro = f"""\
import pathlib, tvm
weights = {str(weights)!r}
library = weights + ".so"
unused = 1
tvm.work() if pathlib.Path(library).write_text("code") else None
"""
    assert shrink(toy, [GOOD, BUG], repro).lines == 4
    assert weights.read_text() == "precious"


def test_a_secret_in_the_script_is_not_in_the_result(toy):
    repro = "import tvm\n'a-long-secret' and tvm.work()\n"
    found = shrink(toy, [BUG], repro, has_good=False, env={"HF_TOKEN": "a-long-secret"})
    assert found.source == repro.replace("a-long-secret", "***")


def test_a_secret_in_the_script_is_not_in_the_saved_file_and_a_note_says_so(toy):
    [commit] = toy.history((1, BUG))
    repro = "import tvm\n'a-long-secret' and tvm.work()\n"
    case = toy.case(None, commit, repro=repro, env={"HF_TOKEN": "a-long-secret"})
    [result] = tvmbisect.explain(case, only="repro", out=toy.folder / "out", **toy.machine)
    assert (toy.folder / "out/minimal.py").read_text() == "import tvm\n'***' and tvm.work()\n"
    assert "minimal.py has *** in place of a secret. Put that back to use it." in result.notes


def test_candidates_run_at_the_culprit_and_its_parent_and_only_the_last_at_the_ends(toy):
    commits = toy.history((3, GOOD), (3, BUG))
    case, steps = toy.case(commits[0], commits[-1], repro=f"a = 1\nb = 2\nc = 3\n{REPRO}"), []
    [result] = tvmbisect.explain(case, only="repro", on_event=steps.append, **toy.machine)
    after = next(n for n, step in enumerate(steps) if isinstance(step, tvmbisect.SearchEnded))
    texts = [step.text for step in steps[after:] if isinstance(step, tvmbisect.StepBegan)]
    assert result.explanation.repro.source == "import tvm\ntvm.work()\n"
    at = Counter(text.split()[3] for text in texts if text.startswith("running case on"))
    # The bad end also runs twice with the cure: the whole repro, and the small one.
    assert (at[commits[0][:10]], at[commits[-1][:10]]) == (1, 3)


def test_a_statement_that_only_an_end_needs_stays(toy):
    needing = "READY = []\ndef work():\n    assert READY, 'not ready'\n    {}\n".format
    careless = "READY = []\ndef work():\n    assert True\n    {}\n".format
    cores = [needing("pass"), careless("pass"), careless("raise ValueError('wrong')")]
    repro = "import core\nnote = 1\ncore.READY.append(1)\ncore.work()\n"
    found = shrink(toy, cores, repro)
    assert (found.source, found.is_finished) == (repro.replace("note = 1\n", ""), True)


def test_a_number_that_varies_only_at_the_culprit_must_stay_the_same_at_the_bad_end(toy):
    core = "import random\nSIZE = [1]\ndef work():\n    {}\n".format
    failing = "raise ValueError(f'wrong size {{{}}}')".format
    cores = [core("pass"), core(failing("random.randrange(10**6)")), core(failing("SIZE[0]"))]
    repro = "import core\ncore.SIZE[0] = 255\nnote = 1\ncore.work()\n"
    assert shrink(toy, cores, repro, match="wrong size").source == repro.replace("note = 1\n", "")
