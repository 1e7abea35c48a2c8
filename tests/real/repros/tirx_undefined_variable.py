# Nothing defines the variable that this function stores, so the default pass MakePackedAPI raises.
import tvm_tirx
from tvm_tirx.script import tirx as T

stray = tvm_tirx.ir.Var("stray", "int32")


@T.function(check_well_formed=False)
def main(out: T.Tensor((1,), "int32")):
    out[0] = stray


tvm_tirx.tirx.compile(main, "llvm")
