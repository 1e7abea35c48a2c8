"""Runs the commit's own yolov3-tiny tutorial, past the slips that are not the reported bug."""

import os
import runpy
import traceback
from pathlib import Path

import tvm.contrib
import vta.top

try:
    from tvm.contrib import utils
except ImportError:
    from tvm.contrib import util as utils

graph_pack = vta.top.graph_pack


def graph_pack_to_the_stop_op(*args, stop_name_idx, **kwargs):
    """The stop op moved from 185 to 186 some time before the tutorial followed it."""
    try:
        return graph_pack(*args, stop_name_idx=stop_name_idx, **kwargs)
    except AssertionError as error:
        if "stop_found" not in traceback.extract_tb(error.__traceback__)[-1].line:
            raise
    return graph_pack(*args, stop_name_idx=186 if stop_name_idx == 185 else 185, **kwargs)


vta.top.graph_pack = graph_pack_to_the_stop_op
tvm.contrib.util = utils  # the tutorial went on importing this name after the rename
os.environ.pop("TOPHUB_LOCATION", None)  # VTA's convolutions use the tuned schedules

# It moved to legacy/ and back.
(tutorial,) = Path(os.environ["SRC"], "vta/tutorials").rglob("deploy_detection*.py")
runpy.run_path(str(tutorial), {"utils": utils}, "__main__")
