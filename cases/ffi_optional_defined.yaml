repo: pypi:apache-tvm-ffi
issue: apache/tvm#19956
good: 0.1.14.post0
bad: 0.1.16
script: ffi_optional_defined.cc
