# Builds and reads IR with the API of 0.27. Each assertion also holds there as it is written.
import tvm
from tvm import relax, tirx
from tvm.script import relax as R
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def copy(A: T.Buffer((4,), "int8"), B: T.Buffer((4,), "int8")):
    for i in range(4):
        with T.sblock("copy"):
            v = T.axis.spatial(4, i)
            B[v] = A[v]


block = copy.body.block.body.body.block
assert (block.reads[0].source.name, block.writes[0].source.name) == ("A", "B")
assert block.body.value.source.name == tirx.BufferLoad(block.reads[0].source, [0]).source.name
n = tirx.Var("n", "int16")
assert tirx.is_buffer_var(block.body.buffer) and not tirx.is_buffer_var(n)


@T.prim_func(s_tir=True)
def double(x: T.int32) -> T.int32:
    T.Return(x * 2)


assert tvm.compile(double, "llvm")(4) == 8
same = tirx.PrimFunc([n], tirx.Return(n)).with_attr("global_symbol", "same")
assert tvm.compile(same, "llvm")(7) == 7

for value, dtype in [(1, "int64"), (True, "bool"), (0.5, "float64"), (n, "int16")]:
    assert str(relax.Tuple([relax.prim_value(value)]).ty.fields[0].dtype) == dtype
assert relax.const([1, 2]).value.numpy().tolist() == [1, 2]


@R.function
def twice(x: R.Tensor((2,), "int8")):
    y = R.add(x, x)
    return y  # noqa: RET504


assert "y: R.Tensor" not in twice.script(show_all_ty=False)
tvm.transform.PassContext(config={"tirx.s_tir.ldg32": True})
