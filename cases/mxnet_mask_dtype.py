"""MXNet promotes float32 * bool to float32, and from_mxnet does not."""

import mxnet as mx
from tvm import relay

mx.npx.set_np()
SHAPE = (1, 4, 4)
DTYPES = {"data0": "float32", "data1": "bool", "data2": "float32"}


class MaskedAttention(mx.gluon.HybridBlock):
    def hybrid_forward(self, F, score, mask, value):
        return F.npx.batch_dot(F.npx.softmax(score, axis=-1) * mask, value)


net = MaskedAttention()
net.hybridize()
net(*[mx.np.ones(SHAPE).astype(dtype) for dtype in DTYPES.values()]).wait_to_read()

symbol = net._cached_graph[1]
mod, _ = relay.frontend.from_mxnet(symbol, shape=dict.fromkeys(DTYPES, SHAPE), dtype=DTYPES)
assert relay.transform.InferType()(mod)["main"].ret_type.dtype == "float32"
