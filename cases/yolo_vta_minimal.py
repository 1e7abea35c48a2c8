"""graph_pack pads a yolo head's 255 channels to 256, then reshapes them as if they were 255."""

from tvm import relay
from vta.top import graph_pack

data = relay.var("data", shape=(1, 16, 26, 26), dtype="int8")
weight = relay.var("weight", shape=(255, 16, 1, 1), dtype="int8")
bias = relay.var("bias", shape=(255, 1, 1), dtype="int32")

start = relay.nn.max_pool2d(data, pool_size=(1, 1))
head = relay.nn.conv2d(start, weight, channels=255, kernel_size=(1, 1), out_dtype="int32")
head = relay.reshape(relay.add(head, bias), (1, 3, 85, 26, 26))
head = relay.reshape(head, (1, 255, 26, 26))
# As in the real model, packing stops on another branch, so the head is never unpacked.
stop = relay.cast(relay.nn.relu(start), "int32")

network = relay.Function([data, weight, bias], relay.Tuple([head, stop]))
graph_pack(network, 1, 16, 8, start_name="nn.max_pool2d", stop_name="cast")
