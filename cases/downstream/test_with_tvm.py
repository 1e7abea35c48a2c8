"""TVM's published wheel should work on this tvm-ffi."""

import numpy as np
import pytest
import tvm
from tvm import te


@pytest.fixture
def module():
    x = te.placeholder((8,), "float32", name="x")
    y = te.compute((8,), lambda i: x[i] * 2 + 1, name="y")
    return tvm.IRModule({"main": te.create_prim_func([x, y])})


def test_a_kernel_compiles_and_runs(module):
    result = tvm.runtime.empty((8,), "float32")
    tvm.compile(module, "llvm")(tvm.runtime.tensor(np.arange(8, dtype="float32")), result)
    assert result.numpy().tolist() == [1, 3, 5, 7, 9, 11, 13, 15]


def test_an_error_reaches_python(module):
    kernel = tvm.compile(module, "llvm")
    with pytest.raises(TypeError, match="Expected 2 arguments"):
        kernel(tvm.runtime.empty((8,), "float32"))


def test_a_module_is_printed_and_parsed(module):
    tvm.ir.assert_structural_equal(tvm.script.from_source(module.script()), module)


def test_a_module_is_saved_and_loaded(module):
    tvm.ir.assert_structural_equal(tvm.ir.load_json(tvm.ir.save_json(module)), module)
