# No good version is given, and the oldest ones fail for another reason.
repo: pypi:apache-tvm-ffi
bad: 0.1.16
script: ffi_list_key.py
