"""The sign of NaN is NaN, in ONNX as in numpy."""

import numpy as np
import onnx.parser
import tvm
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    signs (float[3] numbers) => (float[3] result) { result = Sign(numbers) }
""")
vm = tvm.relax.VirtualMachine(tvm.compile(from_onnx(model), target="llvm"), tvm.cpu())
numbers = np.array([-2.5, np.nan, 7], "float32")
np.testing.assert_array_equal(vm["main"](tvm.runtime.tensor(numbers)).numpy(), np.sign(numbers))
