"""Imports a real TVM of any era, and asks it for each feature named. The eras workflow runs it."""

import importlib.util
import sys

import tvm

if importlib.util.find_spec("tvm_tirx"):
    from tvm_tirx.runtime import enabled
elif hasattr(tvm, "module"):  # until 2020-02
    enabled = tvm.module.enabled
else:
    enabled = tvm.runtime.enabled

for feature in sys.argv[1:]:
    if feature == "vta_fsim":
        from vta.testing import simulator

        assert simulator.enabled(), "VTA's simulator did not load"
    else:
        assert enabled(feature), f"{feature} is off"
