"""The frontend imports a quantized Sigmoid as sigmoid on uint8, for which there is no exp."""

import torch  # before tvm: both may carry LLVM's symbols
import tvm
from tvm import relay

quantization = torch.quantization
sample = torch.linspace(-3, 3, 8).reshape(1, 8)
net = torch.nn.Sequential(quantization.QuantStub(), torch.nn.Sigmoid(), quantization.DeQuantStub())
net.qconfig = quantization.get_default_qconfig("fbgemm")
net = quantization.prepare(net.eval())
net(sample)
traced = torch.jit.trace(quantization.convert(net), sample).eval()

mod, params = relay.frontend.from_pytorch(traced, [("x", (1, 8))])
# The C backend fails in the same line as the report's CUDA. Some LLVMs crash without a word.
with tvm.transform.PassContext(opt_level=3, config={"tir.disable_vectorize": True}):
    relay.build(mod, target="c", params=params)
