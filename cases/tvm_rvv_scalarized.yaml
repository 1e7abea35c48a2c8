# Only a pre-release has this bug, so the other pre-releases are candidates too.
repo: pypi:apache-tvm
bad: 0.25.0rc0
good: 0.27.0.post1
script: tvm_rvv_scalarized.py
