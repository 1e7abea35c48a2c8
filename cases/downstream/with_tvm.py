# TVM's wheel should build, save, compile and run a kernel, and report errors, on this tvm-ffi.
import numpy as np
import tvm
from tvm import te

x = te.placeholder((8,), "float32", name="x")
y = te.compute((8,), lambda i: x[i] * 2 + 1, name="y")
module = tvm.IRModule({"main": te.create_prim_func([x, y])})
tvm.ir.assert_structural_equal(tvm.ir.load_json(tvm.ir.save_json(module)), module)

kernel = tvm.compile(module, "llvm")
result = tvm.runtime.empty((8,), "float32")
kernel(tvm.runtime.tensor(np.arange(8, dtype="float32")), result)
assert result.numpy().tolist() == [1, 3, 5, 7, 9, 11, 13, 15], result

try:
    kernel(result)
except TypeError:
    pass
else:
    raise AssertionError("a call with too few arguments was accepted")
