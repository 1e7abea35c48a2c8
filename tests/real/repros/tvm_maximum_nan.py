"""apache/tvm#19579: maximum(NaN, x) gives x. It has the names of 0.25, as the report does."""

import numpy as np
import tvm
from tvm import relax

x = relax.Var("x", relax.TensorStructInfo([1], "float32"))
blocks = relax.BlockBuilder()
with blocks.function("main", [x]):
    blocks.emit_func_output(relax.op.maximum(x, relax.const(0.0)))
vm = relax.VirtualMachine(tvm.compile(blocks.get(), target="llvm"), tvm.cpu())
[result] = vm["main"](tvm.runtime.tensor(np.float32([np.nan]))).numpy()
assert np.isnan(result), f"the maximum is {result}"
