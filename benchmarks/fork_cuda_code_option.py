"""A repro for the wide range: a CUDA target takes a list of architectures. It needs no GPU."""

import tvm

target = tvm.target.Target({"kind": "cuda", "arch": "sm_80", "code": ["sm_80"]})
assert list(target.attrs["code"]) == ["sm_80"]
