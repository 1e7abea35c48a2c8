# This is no bug. The check fails only if UnrollLoop runs with the config that is given here.
import tvm_tirx
from tvm_tirx.script import tirx as T


@T.function
def main(out: T.Tensor((4,), "int32")):
    for i in range(4):
        out[i] = i


config = {"tirx.UnrollLoop": {"auto_max_step": 8}}
with tvm_tirx.target.Target("llvm"), tvm_tirx.transform.PassContext(config=config):
    module = tvm_tirx.tirx.transform.UnrollLoop()(tvm_tirx.IRModule({"main": main}))
assert "range(4)" in module.script(), "the loop is gone"
