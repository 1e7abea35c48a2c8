# The repro compiles a kernel through LLVM.
repo: pypi:apache-tvm
bad: 0.25.0
good: 0.27.0.post1
script: tvm_dilated_deconv.py
