# The good version is searched for. From 0.27 the script is ported, since its module was renamed.
repo: pypi:apache-tvm
bad: 0.25.0
script: tvm_mod_bound.py
