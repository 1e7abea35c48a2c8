"""A script that asserts nothing is judged by the results that it prints side by side."""

import pytest

from tvmbisect.spec.scripts import checks_nothing
from tvmbisect.verdict.printed import mismatch_in, reference_in


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("ORT: [-1.0, nan, 1.0]\nTVM: [-1.0, 0.0, 1.0]", "TVM has 0.0 where ORT has nan"),
        ("TVM output = 3\nNumPy output = 4", "TVM output has 3 where NumPy output has 4"),
        ("[ONNX Runtime] result:\n[[1. 2.]\n [3. 4.]]\n[TVM] result:\n[[1. 2.]\n [3. 5.]]", "5."),
        ("torch: tensor([1.0000, -inf])\ntvm: array([1., inf], dtype=float32)", "has -inf"),
        ("expected: [array([1, 2], dtype=int64)]\ngot: [1 3]", "got has 3"),
        ("ref: [np.float32(1.0)]\nactual: [np.float32(1.5)]", "actual has 1.5"),
        ("ORT: [ True False]\nTVM: [ True  True]", "TVM has True"),
        ("ORT: [100000001]\nTVM: [100000000]", "TVM has 100000000"),
        ("ORT shape: (2, 3)\nTVM shape: (6,)", "TVM shape has 1 value"),
        ("ORT: [1]\nTVM: [1]\nORT: [2]\nTVM: [3]", "TVM has 3"),
        ("ORT: [1. 2.]\nTVM: <tvm.runtime.Tensor shape=(2,), cpu:0>\narray([1., 3.])", "has 3."),
        ("x=[2, NaN]   np=1 ORT=1 TVM=2\nx=[4, 1]   np=0 ORT=0 TVM=0", "TVM has 2 where np has 1"),
        ("Relu ORT: [nan 1.] | TVM: [0. 1.]", "TVM has 0. where Relu ORT has nan"),
        ("NumPy: [1]\nORT: [1]\nTVM: [2]", "TVM has 2"),
        ("ORT:\n [array(0)]\nTVM:\n (<tvm.nd.NDArray shape=(), cpu(0)>\narray(-1),)", "has -1"),
        ("max_abs_diff = nan", "max_abs_diff is nan"),
        ("np.allclose: False", "np.allclose is False"),
    ],
)
def test_results_that_differ(output, said):
    assert said in mismatch_in(output).message


@pytest.mark.parametrize(
    "output",
    [
        "ORT: [nan, 1.0, -0.0]\nTVM: [nan 1. 0.]",
        "PyTorch: tensor([0.3333], grad_fn=<AddBackward0>)\nTVM: [0.33333334]",
        "ORT y: [1]\nORT z: [2]\nTVM y: [1]\nTVM z: [2]",
        "ORT: [1e-09 2.0]\nTVM: [0 2]",
        "ORT: [1 2 ... 9]\nTVM: [1, 2, ..., 9]",
    ],
)
def test_results_that_agree(output):
    assert reference_in(output)
    assert not mismatch_in(output)


@pytest.mark.parametrize(
    "output",
    [
        "tvm: 0.25.0\nonnxruntime: 1.20.1",
        "TVM version: 0.25\nONNX version: 1.17",
        "TVM: 0.12 ms\nORT: 0.50 ms",
        "TVM time: 0.12\nORT time: 0.5",
        "TVM: (failed)\nORT: [1.0]",
        "TVM input: [1]\nORT output: [2]",
        "TVM vs ORT: [0.5]",
        "ORT: [1 2 ... 9]\nTVM: [1 2 3 4 5 6 7 8 9]",
        "ORT: [1]\nORT: [2]\nTVM: [2]",
        "TVM: [1, 2\nORT: [1, 3]",
        "TVM: 0.12 ms, ORT: 0.50 ms",
        "time: TVM=0.12 ORT=0.50",
        "Max diff: 1e-07\nmatch: True\nmismatch: False\nmax diff: []",
    ],
)
def test_what_is_no_pair_of_results(output):
    assert (reference_in(output), mismatch_in(output)) == (None, None)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print(f())", True),
        ("def check():\n    print(1)\ncheck()\nsys.exit(0)", True),
        ("try:\n    assert f()\nexcept Exception:\n    print('differs')", True),
        ("onnx.checker.check_model(model)", True),
        ("try:\n    y = session.run()\nexcept Exception:\n    sys.exit(1)\nprint(y)", True),
        ("assert f()", False),
        ("np.testing.assert_allclose(a, b)", False),
        ("try:\n    assert f()\nexcept OSError:\n    pass", False),
        ("try:\n    assert f()\nexcept Exception:\n    sys.exit(1)", False),
        ("def (", False),
    ],
)
def test_which_scripts_check_nothing(source, expected):
    assert checks_nothing(source.encode()) == expected
