"""Prebuilds the full compiler's history, and searches it from a web server into an empty cache.

Usage: python -m benchmarks.store FOLDER [prebuild] [search]
FOLDER is that of `benchmarks.release`, whose ccache spares `prebuild` its cold build.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tvmbisect
from benchmarks import cpu, histories
from benchmarks.measure import measured
from tests.support.site import serving
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import StoredBuild
from tvmbisect.util.files import remove

_REPRO = Path(__file__).resolve().parents[1] / "cases/tvm_mod_bound.py"


class Readiness:
    """Seconds from the end of one run of the repro until the next probe's build is in place."""

    def __init__(self) -> None:
        self.waits: list[float] = []
        self.with_smoke_test: list[float] = []
        self.compiled: list[str] = []
        self._since: float | None = time.monotonic()

    def __call__(self, event: tvmbisect.Event) -> None:
        self._since = self._since or time.monotonic()
        step = event.text if isinstance(event, tvmbisect.StepBegan) else ""
        waited = round(time.monotonic() - self._since, 1)
        if step.startswith(("trying", "running")) and len(self.waits) == len(self.with_smoke_test):
            self.waits.append(waited)
        if step.startswith("running"):
            self.with_smoke_test.append(waited)
            self._since = None
        if step.startswith("building"):
            self.compiled.append(step)


def prebuild(root: Path, case: tvmbisect.Case) -> None:
    remove(store := root / "store")
    remove(Cache(root / "this-cache").folder("builds"))
    with measured("prebuild"):
        tvmbisect.prebuild(case, backend="local", cache_dir=root / "this-cache", store=str(store))
    files, seen = store / "v2/files", set[str]()
    for entry in json.loads((store / "v2/index.json").read_bytes())["builds"]:
        stored = StoredBuild.model_validate_json((files / entry["record"]).read_bytes())
        added = {entry["record"], *stored.checksums.values()} - seen
        size = sum((files / name).stat().st_size for name in added)
        print(f"    {stored.part or 'main'} at {stored.revision[:10]} adds {size:,} bytes")
        seen |= added
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(f"the store: {size:,} bytes")


def search(root: Path, case: tvmbisect.Case) -> None:
    """Search from a web server's store, and count the server's CPU time too."""
    remove(cache := root / "cache-of-a-reader")
    cpu.main(str(cache), "tvm")
    tvmbisect.plan(case, backend="local", cache_dir=cache)  # clones it
    with serving(root / "store") as site, _hidden(root / "this-cache"), measured("the search"):
        probes = Readiness()
        [result] = tvmbisect.bisect(
            case, backend="local", cache_dir=cache, store=site.url, on_event=probes
        )
    assert result.change and result.change.files == ("src/arith/const_int_bound.cc",), result
    assert not probes.compiled, probes.compiled
    fetched = sum((root / "store" / path[1:]).stat().st_size for path in site.requests)
    print(f"    fetched {fetched:,} bytes; ready after", *probes.waits)
    print("    with the smoke test, after", *probes.with_smoke_test)


@contextmanager
def _hidden(folder: Path) -> Iterator[None]:
    """Hide a folder, so that a library cannot find the toolchain that it was built with."""
    away = folder.rename(folder.with_suffix(".hidden"))
    try:
        yield
    finally:
        away.rename(folder)


def main(folder: str, *steps: str) -> None:
    root = Path(folder).resolve()
    repo = histories.full_compiler_fix(Cache(root / "sources"))
    case = tvmbisect.Case(repo=str(repo), bad="main~11", good="main", script=_REPRO)
    for step in steps:
        {"prebuild": prebuild, "search": search}[step](root, case)


if __name__ == "__main__":
    main(*sys.argv[1:])
