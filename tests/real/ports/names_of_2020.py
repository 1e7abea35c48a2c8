# The names of early 2020: a schedule, a Relay graph, and TVMScript as it first was.
import numpy as np
import topi
import tvm
from tvm import relay, tir
from tvm.contrib import graph_runtime, util
from tvm.script import ty


@tvm.script.tir
def add_ten(source: ty.handle, target: ty.handle) -> None:
    tir.func_attr({"global_symbol": "add_ten"})
    A = tir.match_buffer(source, (4,), "float32")
    B = tir.match_buffer(target, (4,), "float32")
    for i in tir.serial(0, 4):
        B[i] = A[i] + tir.float32(10)


TARGET = "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64"
ctx = tvm.context("cpu", 0)
values = np.arange(4, dtype="float32")
given, result = tvm.nd.array(values, ctx=ctx), tvm.nd.empty((4,), "float32", ctx=ctx)

a = tvm.placeholder((4,), name="a")
b = topi.add(tvm.compute((4,), lambda i: a[i] * 2), 1.0)
built = tvm.build(tvm.create_schedule(b.op), [a, b], target=TARGET)
path = util.tempdir()
built.export_library(path.relpath("built.so"))
tvm.module.load(path.relpath("built.so"))(given, result)
assert result.asnumpy().tolist() == [1, 3, 5, 7]

x = relay.var("x", shape=(4,))
with relay.transform.PassContext(opt_level=2):
    graph, lib, _ = relay.build(relay.Module.from_expr(relay.Function([x], x * x)), TARGET)
executor = graph_runtime.create(graph, lib, ctx=ctx)
executor.run(x=values)
assert executor.get_output(0).asnumpy().tolist() == [0, 1, 4, 9]

tvm.build(add_ten, target=TARGET)(given, result)
assert result.asnumpy().tolist() == [10, 11, 12, 13]
