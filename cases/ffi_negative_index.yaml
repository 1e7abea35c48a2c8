# A crash, since fixed.
repo: pypi:apache-tvm-ffi
bad: 0.1.0
good: 0.1.16
script: ffi_negative_index.py
