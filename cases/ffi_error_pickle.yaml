# The error was reworded before the fix, and the rewording must not be taken for the fix.
repo: pypi:apache-tvm-ffi
bad: 0.1.0
good: 0.1.16
script: ffi_error_pickle.py
