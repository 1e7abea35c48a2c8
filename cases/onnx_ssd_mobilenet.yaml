# ONNX's ssd-mobilenetv1 did not compile. No good version is known, so the run looks for one.
issue: apache/tvm#8284
bad: 1fac10b3 # the reporter's, 2021-06
script: onnx_ssd_mobilenet.py
match:
  - "unsupported operand type(s) for -: 'Any' and 'int'"
  - "Invalid type of axis: <class 'tvm.tir.expr.Any'>" # the same shapes, once Any has arithmetic
pip: [onnx==1.10.2, protobuf<3.20]
