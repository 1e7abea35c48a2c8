# Builds and reads IR with the API of 0.25. Each assertion also holds there as it is written.
import numpy as np
import tvm
from tvm import relax, te, tirx
from tvm.ir.global_info import VDevice
from tvm.relax.expr import DataTypeImm, PrimValue, _update_struct_info
from tvm.relax.testing import dump_ast
from tvm.script import relax as R
from tvm.script.parser import tirx as T
from tvm.tirx.stmt import SBlock


@T.prim_func(s_tir=True)
def copy(a: T.handle, B: T.Buffer((4,), "int8")):
    A = T.match_buffer(a, (4,), "int8")
    for i in range(4):
        with T.sblock("copy"):
            v = T.axis.spatial(4, i)
            B[v] = A[v]


block = copy.body.block.body.body.block
source, result = (copy.buffer_map[one] for one in copy.params)
assert isinstance(block, SBlock)
assert block.reads[0].buffer.same_as(source) and block.writes[0].buffer.same_as(result)
assert block.body.value.buffer.same_as(source)
assert tirx.BufferLoad(source, [0]).buffer.same_as(source)
assert block.body.value.dtype == block.body.buffer.dtype == copy.buffer_map[copy.params[0]].dtype
n = tirx.Var("n", "int16")
assert (tirx.abs(n).dtype, n.type_annotation.dtype) == ("int16", "int16")
load, region = block.body.value, block.reads[0]
nodes = [source, load, region, n]
assert [isinstance(one, tirx.Buffer) for one in nodes] == [True, False, False, False]
assert [isinstance(one, tirx.BufferLoad) for one in nodes] == [False, True, False, False]
assert [isinstance(one, tirx.BufferRegion) for one in nodes] == [False, False, True, False]

tensor = te.placeholder((2,), "float16")
assert np.ones(2).astype(tensor.dtype).nbytes == np.zeros(2, dtype=tensor.dtype).nbytes == 4


@T.prim_func(s_tir=True)
def pick(x: T.int32) -> T.int32:
    if x == 0:
        T.ret(10)
    if x == 1:
        T.evaluate(T.ret(11))
    T.evaluate(T.ret(12, dtype="int32"))


assert list(map(tvm.compile(pick, "llvm"), range(3))) == [10, 11, 12]
same = tirx.PrimFunc([n], tirx.Evaluate(tirx.ret(n))).with_attr("global_symbol", "same")
assert tvm.compile(same, "llvm")(7) == 7

for value, dtype in [(1, "int64"), (True, "int64"), (0.5, "float32"), (n, "int16")]:
    assert str(PrimValue(value).struct_info.dtype) == dtype
assert isinstance(PrimValue(1).struct_info, relax.PrimStructInfo)
constant, kind = relax.const([1, 2]), DataTypeImm("int8")
assert constant.data.numpy().tolist() == [1, 2] and kind.value == "int8"
assert isinstance(kind, DataTypeImm) and not isinstance(constant, DataTypeImm)
assert VDevice("llvm").vdevice_id == 0

x = relax.Var("x")
assert x.struct_info_ is None and x.vid.name_hint == "x"
_update_struct_info(x, relax.TensorStructInfo((2,), "int8"))
assert x.struct_info_.ndim == 1
assert "int8" in dump_ast(x, include_struct_info_annotations=True)
assert "int8" not in dump_ast(x, include_struct_info_annotations=False)


@R.function
def twice(x: R.Tensor((2,), "int8")):
    y = R.add(x, x)
    return y  # noqa: RET504


assert "y: R.Tensor" not in twice.script(show_all_struct_info=False)
twice.show(show_all_struct_info=False, black_format=False)
called = relax.Call(relax.GlobalVar("twice"), [x])
derive = relax.analysis.derive_call_ret_struct_info
assert derive(func_sinfo=twice.struct_info, call=called, ctx=relax.BlockBuilder()).ndim == 1
unchanged = relax.transform.UpdateParamStructInfo(sinfo_func=lambda var: None)
tvm.ir.assert_structural_equal(unchanged(tvm.IRModule({"twice": twice}))["twice"], twice)
mesh, copies = relax.distributed.DeviceMesh([1], [0]), relax.distributed.Placement.from_text("R")
spread = relax.distributed.DTensorStructInfo(
    tensor_sinfo=x.struct_info, device_mesh=mesh, placement=copies
)
assert spread.tensor_sinfo.ndim == 1


@relax.expr_functor.mutator
class Mutator(relax.PyExprMutator):
    pass


mutator = Mutator()
other = mutator.with_struct_info(x, relax.TensorStructInfo((2, 2), "int8"))
mutator.set_var_remap(x.vid, other)
assert mutator.get_var_remap(x.vid).struct_info.ndim == 2

tvm.transform.PassContext(config={"tirx.ptx.ldg32": True})
