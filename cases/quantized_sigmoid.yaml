# A quantized PyTorch sigmoid did not compile. It had never worked, so this looks for the fix.
issue: apache/tvm#6929
bad: v0.7.0 # the last release before the report
good: v0.10.0
script: quantized_sigmoid.py
match: Unresolved call Op(tir.exp)
pip: [torch==1.7.1, packaging] # the oldest torch with wheels for Python 3.6 to 3.9
