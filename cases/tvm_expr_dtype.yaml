# An AttributeError, which here is the bug and not a mistake in the repro.
repo: pypi:apache-tvm
good: 0.25.0
bad: 0.27.0.post1
script: tvm_expr_dtype.py
