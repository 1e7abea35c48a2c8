# From 0.27 the script fails on a renamed module, so the good version is searched for.
repo: pypi:apache-tvm
bad: 0.25.0
script: tvm_mod_bound.py
