"""Buries a real bug in statements, or in ONNX nodes, that have nothing to do with it."""

import ast
import random
from pathlib import Path

import onnx
from onnx import TensorProto, helper

_RUNS_MODEL = """\
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = from_onnx(onnx.load("model.onnx"))
vm = relax.VirtualMachine(relax.build(model, "llvm"), tvm.cpu())
got = vm["main"](tvm.runtime.tensor(np.array([[[5, -2, -1, -6]]], "float32"))).numpy()
np.testing.assert_allclose(got, [[[7, 7]]], rtol=1e-5)
"""


def padded(source: str, lines: int) -> str:
    """The filler is a chain of calculations, calls and checks, spread through the whole script.

    Some of it is handed the script's own names, so that reading alone cannot tell it from the rest.
    """
    rng, own = random.Random(0), source.splitlines()
    statements = ast.parse(source).body[:-1]
    places = sorted(rng.choices(statements, k=lines - len(own) - 1), key=lambda one: one.lineno)
    after: dict[int, list[str]] = {0: ["notes = [0]"]}
    last = "notes[0]"
    for number, place in enumerate(places):
        earlier = (s for s in statements if s.lineno <= place.lineno)
        names = [name for statement in earlier for name in _names_bound(statement)]
        line = rng.choice(
            [
                f"value_{number} = {last} * 3 % 17",
                f"notes.append({last})",
                f"assert {last} >= 0",
                f"notes.append(len(repr(type({rng.choice(names or ['notes'])}))))",
            ]
        )
        last = f"value_{number}" if line.startswith("value") else last
        after.setdefault(place.end_lineno or 0, []).append(line)
    numbered = enumerate(own, 1)
    mixed = [*after[0], *(line for n, text in numbered for line in [text, *after.get(n, [])])]
    return "\n".join(mixed) + "\n"


def _names_bound(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Assign([ast.Name(name)]) | ast.ClassDef(name):
            return [name]
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return [alias.asname or alias.name for alias in aliases]
    return []


def write_lppool_among(nodes: int, folder: Path) -> tuple[Path, Path]:
    """Write a script and its model: one LpPool among `Identity`s and `Neg`s that cancel."""
    kinds = [*["Neg", "Identity", "Neg"] * 22, "LpPool", *["Neg", "Neg", "Identity"] * 44]
    kinds += ["Identity"] * (nodes - len(kinds))
    pooling = {"p": 1, "kernel_shape": [2], "strides": [2]}
    chain = [
        helper.make_node(kind, [f"v{n}"], [f"v{n + 1}"], **(pooling if kind == "LpPool" else {}))  # type: ignore[arg-type]
        for n, kind in enumerate(kinds)
    ]
    ends = [
        [helper.make_tensor_value_info(f"v{n}", TensorProto.FLOAT, [1, 1, size])]
        for n, size in ((0, 4), (nodes, 2))
    ]
    graph = helper.make_graph(chain, "padded", ends[0], ends[1])
    script, path = folder / "runs_model.py", folder / "model.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    script.write_text(_RUNS_MODEL)
    return script, path
