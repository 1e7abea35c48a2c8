# Runs an ONNX model on the same random inputs in TVM and in ONNX Runtime. Written by tvmbisect.
import numpy as np
import onnx
import onnxruntime
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

MODEL = "model.onnx"
UNKNOWN_SIZE = 2

model = onnx.load(MODEL)
print("ONNX operators:", *sorted({node.op_type for node in model.graph.node}))
random = np.random.default_rng(0)
weights = {weight.name for weight in model.graph.initializer}
inputs = {}
try:
    for value in model.graph.input:
        if value.name not in weights:
            tensor = value.type.tensor_type
            shape = [
                d.dim_value if d.HasField("dim_value") else UNKNOWN_SIZE for d in tensor.shape.dim
            ]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            # Integers are often indices or divisors, and 1 is the likeliest to be valid as both.
            is_integer = dtype.kind in "iu"
            data = np.ones(shape) if is_integer else random.standard_normal(shape)
            inputs[value.name] = np.asarray(data > 0 if dtype.kind == "b" else data, dtype)
    expected = onnxruntime.InferenceSession(MODEL).run(None, inputs)
except Exception as error:
    raise SystemExit("No reference from ONNX Runtime: " + " ".join(str(error).split())) from None

module = from_onnx(model, shape_dict={name: data.shape for name, data in inputs.items()})
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*[tvm.runtime.tensor(data) for data in inputs.values()])
for got, wanted in zip(actual if len(expected) > 1 else [actual], expected):
    parts = zip(got, wanted) if isinstance(wanted, list) else [(got, wanted)]
    for part, reference in parts:
        # Relax returns a shape, or a number, without a tensor around it.
        part = np.asarray(part.numpy() if hasattr(part, "numpy") else part)
        assert part.shape == reference.shape, f"shape {part.shape}, not {reference.shape}"
        tolerance = 1e-2 if reference.dtype == np.float16 else 1e-3
        np.testing.assert_allclose(part, reference, rtol=tolerance, atol=tolerance)
