"""The model's first two steps: a Loop whose output loses its static shape, then a Conv."""

import inspect

import numpy as np
import tvm
from onnx import TensorProto, helper, numpy_helper
from tvm import relay

FLOAT, BOOL, INT64 = TensorProto.FLOAT, TensorProto.BOOL, TensorProto.INT64
IMAGE = [3, 8, 8]
node, value = helper.make_node, helper.make_tensor_value_info

preprocess = helper.make_graph(
    [
        node("Identity", ["go"], ["go_on"]),
        node("Identity", ["image"], ["same"]),
        node("Add", ["image", "image"], ["frame"]),
    ],
    "preprocess",
    [value("i", INT64, []), value("go", BOOL, []), value("image", FLOAT, IMAGE)],
    [value("go_on", BOOL, []), value("same", FLOAT, IMAGE), value("frame", FLOAT, IMAGE)],
)
graph = helper.make_graph(
    [
        node("Loop", ["trips", "start", "x"], ["last", "batch"], body=preprocess),
        node("Conv", ["batch", "w"], ["y"], kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 1]),
    ],
    "loop_then_conv",
    [value("x", FLOAT, IMAGE)],
    [value("y", FLOAT, [1, 4, 4, 4])],
    [
        numpy_helper.from_array(np.array(1, "int64"), "trips"),
        numpy_helper.from_array(np.array(True), "start"),
        numpy_helper.from_array(np.ones((4, 3, 3, 3), "float32"), "w"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)])

from_onnx = relay.frontend.from_onnx
if "freeze_params" in inspect.signature(from_onnx).parameters:  # from 2020-09
    mod, params = from_onnx(model, {"x": IMAGE}, freeze_params=True)
    mod = relay.transform.DynamicToStatic()(mod)
else:
    mod, params = from_onnx(model, {"x": IMAGE})
with getattr(tvm, "transform", relay.transform).PassContext(opt_level=3):
    relay.vm.compile(mod, "llvm", params=params)
