# A real regression in tvm-ffi, bisected over its source releases.
repo: pypi-source:apache-tvm-ffi
good: 0.1.0
bad: 0.1.16
script: ffi_contains_float.py
