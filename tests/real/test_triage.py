"""Made-up reports about real bugs, on apache-tvm's wheels."""

from pathlib import Path

import onnx
import onnx.parser

from tests.triage.inbox import report, statuses

CASES = Path(__file__).parents[2] / "cases"
HEADER = '<ir_version: 8, opset_import: ["" : 17]> '
PRINTS = f"""\
import numpy, onnx.parser, onnxruntime, tvm
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model('{HEADER}sign (float[2] x) => (float[2] y) {{ y = Sign(x) }}')
x = numpy.array([numpy.nan, 2], "float32")
print("onnxruntime output:", onnxruntime.InferenceSession(model.SerializeToString()).run(None, {{"x": x}}))
vm = tvm.relax.VirtualMachine(tvm.compile(from_onnx(model), "llvm"), tvm.cpu())
print("TVM output:", vm["main"](tvm.runtime.tensor(x)).numpy())
"""  # noqa: E501
CHANNELS_LAST = """\
import tvm
from tvm.script import relax as R


@R.function
def main({0}: R.Tensor((1, {2}, 2), "float32"), {1}: R.Tensor((2, 1, 3), "float32")):
    return R.nn.conv1d_transpose({0}, {1}, data_layout="NWC")


tvm.compile(tvm.IRModule({{"main": main}}), "llvm")
"""
ON_A_GPU = CHANNELS_LAST.format("x", "w", 2).replace(', data_layout="NWC"', "")
ON_A_GPU = ON_A_GPU.replace("tvm.compile(", "tvm.relax.VirtualMachine(tvm.compile(")
ON_A_GPU = ON_A_GPU.replace('"llvm")', '"cuda"), tvm.cuda())')


def test_an_inbox(cli):
    scripts = {
        "1": CHANNELS_LAST.format("audio", "taps", 5),
        "2": CHANNELS_LAST.format("data", "weight", 8),
        "3": PRINTS,
        "4": ON_A_GPU,
        "5": (CASES / "passes/tvm_concat_rankless.py").read_text(),
    }
    for name, script in scripts.items():
        (cli.folder / f"{name}.md").write_text(report(script))
    graphs = {
        "6": "relu (float[N, 3] x) => (float[N, 3] y) { y = Relu(x) }",
        "7": "pool (float[1, 1, 6] x) => (float[1, 1, 5] y)"
        " { y = LpPool <kernel_shape = [2], p = 1> (x) }",
    }
    for name, graph in graphs.items():
        onnx.save(onnx.parser.parse_model(HEADER + graph), cli.folder / f"{name}.onnx")
    outcome = cli("triage", ".", "--repo=pypi:apache-tvm", "--at=0.27.0", "--json")
    answers = {one["report"]: one for one in outcome.json["reports"]}
    assert statuses(answers) == {
        "1": ("still_fails", None),
        "2": ("still_fails", None),
        "3": ("regressed", "0.26.0"),
        "4": ("cannot_run", None),
        "5": ("fixed", "0.27.0"),
        "6": ("not_reproduced", None),
        "7": ("fixed", "0.26.0"),
    }
    assert [one["duplicate_of"] for one in answers.values()] == [None, "1", *[None] * 5]
    assert "src/relax/backend/vm/codegen_vm.cc" in answers["1"]["where"]
    assert answers["3"]["where"] == "the onnx frontend, the operator Sign"
    assert "GPU" in answers["4"]["reason"]
    assert "the pass ReorderPermuteDimsAfterConcat" in answers["5"]["where"]
    assert answers["7"]["where"] == "the onnx frontend, the operator LpPool"
