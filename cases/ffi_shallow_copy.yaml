# A bug that came and went: the oldest and the newest release both pass.
repo: pypi:apache-tvm-ffi
good: 0.1.0
bad: 0.1.9
fixed: 0.1.16
script: ffi_shallow_copy.py
