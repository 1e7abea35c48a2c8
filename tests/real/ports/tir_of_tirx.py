# A TIR script with the names of the tirx wheel.
import numpy as np
import tvm_tirx
from tvm_tirx.ir.transform import pass_instrument
from tvm_tirx.script import tirx as T
from tvm_tirx.sym import Analyzer


@T.function
def main(a: T.Tensor((4,), "int32"), b: T.Tensor((4,), "int32")):
    doubled = T.alloc_tensor(ty_args=[T.Tensor((4,), "int32")])
    for i in T.serial(4):
        doubled[i] = a[i] * 2
    for i in T.vectorized(4):
        b[i] = doubled[i] + 1


@pass_instrument
class Log:
    names = []

    def run_before_pass(self, module, info):
        Log.names.append(info.name)


assert isinstance(main, tvm_tirx.tirx.Function)
with tvm_tirx.transform.PassContext(instruments=[Log()]):
    built = tvm_tirx.tirx.compile(tvm_tirx.IRModule({"main": main}), "llvm")
given, result = (tvm_tirx.runtime.tensor(np.arange(4, dtype="int32"), tvm_tirx.cpu()) for _ in "ab")
built["main"](given, result)
assert result.numpy().tolist() == [1, 3, 5, 7]
assert any("MakePackedAPI" in name for name in Log.names)
n = tvm_tirx.ir.Var("n", "int32")
assert Analyzer().can_prove_equal(n + tvm_tirx.ir.IntImm("int32", 2) - n, 2)
