# With RISC-V's vector extension, a vectorized loop should use scalable vectors in the LLVM IR.
import tvm
from tvm.script import tirx as T

RISCV = {
    "kind": "llvm",
    "mtriple": "riscv64-linux-gnu",
    "mcpu": "generic-rv64",
    "mattr": ["+64bit", "+m", "+f", "+d", "+v"],
}


@T.prim_func(s_tir=True)
def add_one(x: T.Buffer((16,), "float32"), y: T.Buffer((16,), "float32")):
    for i in T.vectorized(16):
        y[i] = x[i] + T.float32(1)


with tvm.target.Target(RISCV) as target:
    llvm_ir = tvm.tirx.build(add_one, target).inspect_source("ll")
assert "vscale x" in llvm_ir, "the loop uses no scalable vectors"
