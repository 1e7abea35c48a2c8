"""A toy TVM whose commits rename parts of its API, as the shipped list of changes has them."""

from tests.support.toy import GOOD

_PACKAGE = """\
import os, sys
with open(os.environ["LEDGER"] + ".runs", "a") as runs:
    runs.write(os.path.basename(sys.argv[0]) + "\\n")
from core import work
from . import {module}, relax
{more}
"""
INSPECTOR = "inspect_api.py"
RENAME = "tvm.arith is tvm.sym from 0.27"
KEYWORD = "out_sinfo= is out_ty= from 0.26"
SCRIPT = "import tvm\nfrom tvm.arith import Analyzer\n\nAnalyzer().run(tvm.work)\n"


def api(core=GOOD, module="arith", keyword="out_sinfo", more="def helper(): ...", run="work()"):
    return {
        "src/core.py": core,
        "python/tvm/__init__.py": _PACKAGE.format(module=module, more=more),
        "python/tvm/arith.py": None,
        "python/tvm/sym.py": None,
        f"python/tvm/{module}.py": f"class Analyzer:\n    def run(self, work): {run}\n",
        "python/tvm/relax.py": f"def call_tir(function, arguments, {keyword}): ...\n",
    }


def history(toy, *ranges):
    """From `(length, files)` pairs. Each commit needs a build of its own."""
    trees = [files for length, files in ranges for _ in range(length)]
    return toy.repo.commits(
        [tree | {"src/serial.txt": str(toy.repo.days + n)} for n, tree in enumerate(trees)]
    )


def runs(toy):
    """List the scripts that have imported TVM since the last call."""
    ledger = toy.folder / "builds.txt.runs"
    names = ledger.read_text().split() if ledger.exists() else []
    ledger.write_text("")
    return names
