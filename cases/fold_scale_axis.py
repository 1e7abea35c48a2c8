"""The compile engine accepts only scalar constants, and folding a scale leaves a tensor."""

import numpy as np
import tvm
from tvm import relay

try:
    from tvm.relay.backend import compile_engine as engine
except ImportError:
    from tvm.relay.backend import te_compiler as engine
Module = getattr(tvm, "IRModule", None) or relay.Module

x = relay.var("x", shape=(2, 4, 10, 10))
weight = relay.var("weight", shape=(2, 4, 3, 3))
scale = relay.const(np.arange(1, 5, dtype="float32").reshape(4, 1, 1))
scaled = relay.nn.relu(x * scale)
y = relay.nn.conv2d(scaled, weight, channels=2, kernel_size=(3, 3), padding=(1, 1))

mod = Module.from_expr(relay.Function([x, weight], y))
passes = relay.transform
for step in (passes.InferType, passes.ForwardFoldScaleAxis, passes.InferType):
    mod = step()(mod)
engine.get().jit(mod["main"], "llvm")
