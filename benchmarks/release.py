"""CPU seconds of real builds and searches, by this version and by the first release.

Usage: python -m benchmarks.release FOLDER this|release [cold] [wide] [broken]
Start both sides at once, so that they share the machine's load. Each has a cache of its own.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import histories
from benchmarks.measure import measured
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import Store
from tvmbisect.util.files import empty_folder, remove

RELEASE = "4fe81af"
_ROOT = Path(__file__).resolve().parents[1]
_BROKEN_FILE = "src/*/z3_prover_off.cc"


@dataclass(frozen=True)
class Side:
    """One version of the program, used through its command line."""

    name: str
    source: Path
    cache: Cache

    def install_toolchain(self) -> None:
        with measured(f"{self.name}: downloads, clone and toolchain"):
            command = [sys.executable, "-m", "benchmarks.cpu", str(self.cache.root), "tvm"]
            subprocess.run(command, cwd=self.source, check=True, capture_output=True)

    def forget(self, *names: str) -> None:
        for name in names or ("builds", "ccache", "slots", "journals", "smoke", "repairs"):
            remove(self.cache.folder(name))

    def measure(self, label: str, command: str, case: dict[str, Any], *flags: str) -> Any:
        folder = empty_folder(self.cache.root / "runs" / label)
        (folder / "case.yaml").write_text(json.dumps(case, default=str))
        machine = ["--backend=local", f"--cache-dir={self.cache.root}", f"--out={folder}/out"]
        words = [command, f"{folder}/case.yaml", *flags, *machine, "--json"]
        with measured(f"{self.name}: {label}"), (folder / "log").open("w") as log:
            done = subprocess.run(
                [sys.executable, "-m", "tvmbisect", *words],
                cwd=self.source,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        return json.loads(done.stdout)


def cold(side: Side, sources: Cache) -> None:
    """Measure a whole `check` from an empty cache: tvm-ffi, the compiler with LLVM, the repro."""
    repo = histories.full_compiler_fix(sources)
    case = {"repo": repo, "bad": "main~11", "script": _ROOT / "cases/tvm_mod_bound.py"}
    side.forget()
    probe = side.measure("a cold build", "check", case, "--at=main~11")
    assert (probe["verdict"], probe["profile"]) == ("bug", "fast"), probe


def wide(side: Side, sources: Cache) -> None:
    """Search the wide range. Both versions get the fix for its three unbuildable commits."""
    case = _wide_case(sources)
    patch = side.cache.root / "compiles.patch"
    diff = ["git", "-C", case["repo"], "diff", "main~1", "main", "--", _BROKEN_FILE]
    patch.write_bytes(subprocess.check_output(diff))
    side.forget()
    [result] = side.measure("the wide range, cold", "run", case | {"patches": [patch]})["results"]
    assert result["change"]["title"] == "The TVM in tilelang 0.1.12", result
    _show_builds(side.cache)


def broken(side: Side, sources: Cache) -> None:
    """Build two unbuildable commits: one may use the ccache of `wide`, and one starts cold."""
    side.forget("builds", "journals")
    for label, revision in [("a broken commit", "main~3"), ("the next broken commit", "main~2")]:
        probe = side.measure(label, "check", _wide_case(sources), f"--at={revision}")
        assert probe["verdict"] == "unbuildable" and "z3_prover_off.cc" in probe["summary"], probe
        side.forget("ccache", "slots")


def _show_builds(cache: Cache) -> None:
    """Print the builds in the order made, each with the bytes that no earlier one has."""
    store, seen = Store(cache), set[str]()
    for stored in sorted(store.records(), key=lambda stored: stored.made):
        added = [name for name, sha256 in stored.checksums.items() if sha256 not in seen]
        size = sum((store.folder(stored.key) / name).stat().st_size for name in added)
        what = f"{stored.part or 'main'} at {stored.revision[:10]}"
        print(f"    {what}: {stored.seconds:.0f} s of wall time, {size:,} bytes", flush=True)
        seen.update(stored.checksums.values())


def _wide_case(sources: Cache) -> dict[str, Any]:
    script = _ROOT / "benchmarks/fork_cuda_code_option.py"
    ends = {"bad": "main~4", "good": "main"}
    return {"repo": histories.wide_range(sources), "script": script, "match": "'code'", **ends}


def release_source(folder: Path) -> Path:
    if not folder.exists():
        archive = subprocess.check_output(["git", "-C", _ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", empty_folder(folder)], input=archive, check=True)
    return folder


def main(folder: str, name: str, *measurements: str) -> None:
    root = Path(folder).resolve()
    source = {"this": _ROOT, "release": release_source(root / "release")}[name]
    side = Side(name, source, Cache(root / f"{name}-cache"))
    side.install_toolchain()
    for measurement in measurements:
        {"cold": cold, "wide": wide, "broken": broken}[measurement](side, Cache(root / "sources"))


if __name__ == "__main__":
    main(*sys.argv[1:])
