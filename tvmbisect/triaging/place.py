"""Says where in TVM a bug shows: the frontend and operator, the pass, or the file."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from tvmbisect.explaining.trace import Trace, frontend_in, traced
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.parse import last_traceback

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_IN_TREE = re.compile(r"(?:^\$SRC/|.*?/(?=(?:src|include)/))(.*)")
_INSTALLED = re.compile(r"\$SITE/((\w+)/.*)")
_RUNS_A_PASS = re.compile(r'transform\.py", line \d+,? in __call__')
_FRONTEND_CALL = re.compile(r"\bfrom_(onnx|keras|mxnet|paddle|tensorflow|tflite|stablehlo)\(")
_TORCH_CALL = re.compile(r"\bfrom_(?:pytorch|fx|exported_program)\(")
_FAILED_OPERATOR = re.compile(r"Error converting operator (\w+)")
_LISTED_OPERATORS = re.compile(r"^ONNX operators: (.*)", re.MULTILINE)
_ONNX_OPERATOR = re.compile(
    r"""make_node\(\s*(?:op_type=)?['"](\w+)|[{\n]\s*\w+ = ([A-Z]\w+) ?[<(]"""
)
_RELAX_OPERATOR = re.compile(r"\b(?:R|relax\.op)\.((?:\w+\.)?[a-z]\w*)\(")
_NO_OPERATORS = re.compile(r"function|dataflow|output|const|shape|str|prim_value|func_|call_")


@dataclass(frozen=True)
class Place:
    text: str
    file: str | None
    """The failing file's path in TVM's repository."""


def frames_in(output: str, packages: Collection[str]) -> list[tuple[str, int]]:
    """List TVM's own files and lines in the last traceback, innermost last."""
    traceback = last_traceback(output)
    frames = [
        (_in_repository(path, packages), int(line)) for path, line in _FRAME.findall(traceback)
    ]
    is_crash = "most recent call first" in traceback
    return [(path, line) for path, line in frames[:: -1 if is_crash else 1] if path]


def locate(runner: Runner, request: Request, output: str, script: str) -> Place:
    """Describe where a failing run went wrong. Only a failure inside a pass costs another run."""
    traceback = last_traceback(output)
    frames = frames_in(output, runner.spec.config.under_test.packages)
    # A wrong result has no frames, and any frontend that the script used may be the cause.
    frontend = frontend_in(traceback) if frames else _frontend_used(script)
    name = _failing_pass(runner, request) if _RUNS_A_PASS.search(traceback) else None
    operator = _operator(output, script)
    if frames and not frontend and operator and operator not in traceback:
        operator = None  # any other would have led to the same place
    parts = [
        frontend and f"the {frontend} frontend",
        operator and f"the operator {operator}",
        None if frontend else name and f"the pass {name}",
        "{}:{}".format(*frames[-1]) if frames else None,
    ]
    return Place(", ".join(filter(None, parts)), frames[-1][0] if frames else None)


def _in_repository(path: str, packages: Collection[str]) -> str | None:
    if installed := _INSTALLED.match(path):
        return f"python/{installed[1]}" if installed[2] in packages else None
    if path.startswith("$") and not path.startswith("$SRC/"):
        return None
    return found[1] if (found := _IN_TREE.match(path)) else None


def _frontend_used(script: str) -> str | None:
    found = _FRONTEND_CALL.search(script)
    return found[1] if found else "torch" if _TORCH_CALL.search(script) else None


def _failing_pass(runner: Runner, request: Request) -> str | None:
    runner.ensure([tracing := traced(request)])
    unfinished = Trace.read(runner.known(tracing)[-1].files).unfinished
    return unfinished[0].name if unfinished else None


def _operator(output: str, script: str) -> str | None:
    """Return the operator that the frontend failed on, or the only one that the script uses."""
    if failed := _FAILED_OPERATOR.findall(output):
        return str(failed[-1])
    used = {name for line in _LISTED_OPERATORS.findall(output) for name in line.split()}
    if "onnx" in script:
        used |= {"".join(groups) for groups in _ONNX_OPERATOR.findall(script)}
    used |= {name for name in _RELAX_OPERATOR.findall(script) if not _NO_OPERATORS.match(name)}
    used -= {"Constant"}
    return used.pop() if len(used) == 1 else None
