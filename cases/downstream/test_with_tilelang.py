"""tilelang's published wheel should work on this tvm-ffi."""

import pytest
import tilelang
import tilelang.cpu.language as T
from tilelang import tvm


@pytest.fixture
def kernel():
    @T.prim_func
    def double(source: T.Tensor((8,), "float32"), result: T.Tensor((8,), "float32")):
        with T.Kernel(1):
            for i in T.serial(8):
                result[i] = source[i] * 2

    return double


def test_python_can_visit_a_kernel(kernel):
    written = []

    @tvm.tirx.functor.visitor
    class FindStores(tvm.tirx.PyStmtExprVisitor):
        def visit_buffer_store_(self, store):
            written.append(store.buffer.name)

    FindStores().visit_stmt(kernel.body)
    assert written == ["result"]


def test_a_kernel_is_lowered_to_c(kernel):
    with tvm.target.Target("c"):
        code = tilelang.lower(kernel, target="c").kernel_source
    assert "source" in code and "result" in code
