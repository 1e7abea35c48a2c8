# A TIR script with the names of 0.25.
import numpy as np
import tvm
from tvm.arith import Analyzer
from tvm.ir.instrument import pass_instrument
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(a: T.Buffer((4,), "int32"), b: T.Buffer((4,), "int32")):
    doubled = T.alloc_buffer((4,), "int32")
    for i in T.serial(4):
        doubled[i] = a[i] * 2
    for i in T.vectorized(4):
        b[i] = doubled[i] + 1


@pass_instrument
class Log:
    names = []

    def run_before_pass(self, module, info):
        Log.names.append(info.name)


assert isinstance(main, tvm.tirx.PrimFunc)
with tvm.transform.PassContext(instruments=[Log()]):
    built = tvm.tirx.build(tvm.IRModule({"main": main}), "llvm")
given, result = (tvm.runtime.tensor(np.arange(4, dtype="int32"), tvm.cpu()) for _ in "ab")
built["main"](given, result)
assert result.numpy().tolist() == [1, 3, 5, 7]
assert any("MakePackedAPI" in name for name in Log.names)
n = tvm.tirx.Var("n", "int32")
assert Analyzer().can_prove_equal(n + tvm.tirx.IntImm("int32", 2) - n, 2)
