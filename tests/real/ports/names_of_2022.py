# The names of 2022: TVMScript with blocks, a TIR schedule, and a Relay graph.
import numpy as np
import tvm
from tvm import relay
from tvm.contrib import graph_executor
from tvm.script import tir as T


@T.prim_func
def main(source: T.handle, target: T.handle) -> None:
    T.func_attr({"global_symbol": "main", "tir.noalias": True})
    n = T.var("int32")
    A = T.match_buffer(source, (n,), "float32")
    B = T.match_buffer(target, (n,), "float32")
    for i in T.serial(0, n):
        with T.block("double"):
            vi = T.axis.spatial(n, i)
            B[vi] = A[vi] * T.float32(2)


TARGET = "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64"
device = tvm.device("cpu", 0)
values = np.arange(4, dtype="float32")
given, result = tvm.nd.array(values, device=device), tvm.nd.empty((4,), "float32", device=device)

schedule = tvm.tir.Schedule(main)
schedule.split(schedule.get_loops(schedule.get_block("double"))[0], [None, 2])
with tvm.transform.PassContext(config={"tir.disable_vectorize": True}):
    tvm.build(schedule.mod, target=TARGET)["main"](given, result)
assert result.numpy().tolist() == [0, 2, 4, 6]

x = relay.var("x", shape=(4,))
lib = relay.build(tvm.IRModule.from_expr(relay.Function([x], x * x)), TARGET)
executor = graph_executor.GraphModule(lib["default"](device))
executor.run(x=values)
assert executor.get_output(0).numpy().tolist() == [0, 1, 4, 9]
