"""Prints the CPU time that TVM takes to compile a small network. It rose in 0.26.0."""

import time

import tvm
from tvm.relax.frontend import nn
from tvm.relax.transform import LegalizeOps


class Stack(nn.Module):
    def __init__(self):
        # No two layers have one shape, so each needs kernels of its own.
        self.layers = nn.ModuleList([nn.Linear(width, width + 1) for width in range(32, 40)])

    def forward(self, batch):
        for layer in self.layers:
            batch = nn.softmax(nn.relu(layer(batch)))
        return batch


spec = {"forward": {"batch": nn.spec.Tensor((4, 32), "float32")}}
module = LegalizeOps()(Stack().export_tvm(spec)[0])
before = time.process_time()
tvm.compile(module, "llvm")
print(f"compiled in {time.process_time() - before:.3f} s")
