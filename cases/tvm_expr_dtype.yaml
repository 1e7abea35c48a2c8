# Here an AttributeError is the bug, not noise.
repo: pypi:apache-tvm
good: 0.25.0
bad: 0.27.0.post1
script: tvm_expr_dtype.py
