"""The lines and small repros that `explain` finds for real bugs, and their cost.

Usage: python -m benchmarks.explain FOLDER [repros] [model] [tvm-hunks] [ffi-hunks]
"""

import sys
from pathlib import Path
from typing import Any

from benchmarks import histories, padding
from benchmarks.stages import Stages
from tvmbisect import Case, Explanation, explain
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import empty_folder

_CASES = Path(__file__).resolve().parents[1] / "cases"


def repros(cache: Cache) -> None:
    for name in ("passes/tvm_cast_alias_reuse", "passes/tvm_concat_rankless", "ffi_contains_float"):
        source = (_CASES / f"{name}.py").read_text()
        script = cache.folder("inputs") / f"{Path(name).name}.py"
        script.write_text(padding.padded(source, 100))
        ends = {"repo": "pypi:apache-tvm", "bad": "0.26.0", "good": "0.27.0"}
        if name.startswith("ffi"):
            ends = {"repo": "pypi:apache-tvm-ffi", "good": "0.1.7", "bad": "0.1.8.post0"}
        found, stages = _explained(cache, script.stem, script, only="repro", **ends)
        small = found.repro
        assert small, found.why_not
        sizes = f"{source.count(chr(10))} lines, padded to {small.of}, shrunk to {small.lines}"
        _row(name, sizes, f"{small.tests} tests", f"{stages.seconds['explain']} s")


def model(cache: Cache) -> None:
    script, onnx = padding.write_lppool_among(200, cache.folder("inputs"))
    ends: dict[str, Any] = {"repo": "pypi:apache-tvm", "bad": "0.25.0.post1", "good": "0.26.0"}
    case = Case(script=script, files=[onnx], pip=["onnx"], **ends)
    found, stages = _explained(cache, "model", case, only="repro")
    small = found.repro
    assert small, found.why_not
    sizes = [f"{one.of} nodes, shrunk to {one.nodes}" for one in small.models]
    _row("LpPool", *sizes, f"{small.tests} tests", f"{stages.seconds['explain']} s")


def ffi_hunks(cache: Cache) -> None:
    for name in ("ffi_negative_index", "ffi_contains_float"):
        _hunks(cache, name, _CASES / f"{name}.yaml", repo="pypi-source:apache-tvm-ffi")


def tvm_hunks(cache: Cache) -> None:
    ends = {"repo": histories.squashed_fix(cache), "bad": "main~1", "good": "main"}
    _hunks(cache, "squashed_fix", _CASES / "tvm_mod_bound.py", **ends)


def _hunks(cache: Cache, name: str, case: Path, **keywords: Any) -> None:
    found, stages = _explained(cache, name, case, only="hunks", **keywords)
    hunks = found.hunks
    assert hunks, found.why_not
    files = [line.removeprefix("+++ b/") for line in hunks.diff.splitlines() if line[:4] == "+++ "]
    costs = f"{stages.seconds['explain']} s"
    _row(name, f"{hunks.kept} of {hunks.of}", ", ".join(files), hunks.without_them, costs)


def _explained(
    cache: Cache, name: str, case: Path | Case, **keywords: Any
) -> tuple[Explanation, Stages]:
    stages, out = Stages(), empty_folder(cache.folder("runs") / name)
    keywords |= {"backend": "local", "cache_dir": cache.root, "fresh": True, "out": out}
    [result] = explain(case, on_event=stages, **keywords)
    stages.finish()
    assert result.explanation, result.reason
    return result.explanation, stages


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(folder: str, *names: str) -> None:
    parts = {f.__name__.replace("_", "-"): f for f in (repros, model, tvm_hunks, ffi_hunks)}
    for name in names or parts:
        parts[name](Cache(Path(folder).resolve()))


if __name__ == "__main__":
    main(*sys.argv[1:])
