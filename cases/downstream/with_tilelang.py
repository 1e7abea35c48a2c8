# tilelang's wheel should parse a kernel, visit it from Python and lower it to C, on this tvm-ffi.
import tilelang
import tilelang.language as T
from tilelang import tvm

tir = getattr(tvm, "tirx", None) or tvm.tir


@T.prim_func
def double(source: T.Tensor((8,), "float32"), result: T.Tensor((8,), "float32")):
    with T.Kernel(1, is_cpu=True):
        for i in T.serial(8):
            result[i] = source[i] * 2


written = []


@tir.functor.visitor
class FindStores(tir.PyStmtExprVisitor):
    def visit_buffer_store_(self, store):
        written.append(store.buffer.name)


FindStores().visit_stmt(double.body)
assert written == ["result"], written

with tvm.target.Target("c"):
    code = tilelang.lower(double, target="c").kernel_source
assert "result[" in code and "source[" in code, code
