# A fixed bug that came back. `explain --only hunks` finds its lines between the two wheels.
issue: apache/tvm#19572
repo: pypi:apache-tvm
good: 0.25.0.post1
bad: 0.26.0
script: tvm_onnx_sign_nan.py
pip: [onnx]
