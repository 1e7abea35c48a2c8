"""Prebuilds the full compiler's history, and searches it from a web server into an empty cache.

Usage: python -m benchmarks.store CACHE FOLDER [prebuild] [search]
CACHE is the one that builds. After `benchmarks.cpu`, its ccache spares `prebuild` a cold build.
FOLDER gets the store, a copy of the history, and the cache of the search.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tvmbisect
from benchmarks import cpu, histories
from benchmarks.measure import measured
from benchmarks.stages import Stages
from tests.support.site import serving
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import StoredBuild
from tvmbisect.util.files import remove

_REPRO = Path(__file__).resolve().parents[1] / "cases/tvm_mod_bound.py"


def prebuild(builder: Path, root: Path, case: tvmbisect.Case) -> None:
    remove(store := root / "store")
    remove(Cache(builder).folder("builds"))
    with measured("prebuild"):
        tvmbisect.prebuild(case, backend="local", cache_dir=builder, store=str(store))
    files, seen = store / "v2/files", set[str]()
    for entry in json.loads((store / "v2/index.json").read_bytes())["builds"]:
        stored = StoredBuild.model_validate_json((files / entry["record"]).read_bytes())
        added = {entry["record"], *stored.checksums.values()} - seen
        size = sum((files / name).stat().st_size for name in added)
        print(f"    {stored.part or 'main'} at {stored.revision[:10]} adds {size:,} bytes")
        seen |= added
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(f"the store: {size:,} bytes")


def search(builder: Path, root: Path, case: tvmbisect.Case) -> None:
    """Search from a web server's store, and count the server's CPU time too."""
    remove(cache := root / "cache-of-a-reader")
    cpu.main(str(cache), "tvm")
    tvmbisect.plan(case, backend="local", cache_dir=cache)  # clones it
    with serving(root / "store") as site, _hidden(builder), measured("the search"):
        stages, steps = Stages(), list[str]()

        def listen(event: tvmbisect.Event) -> None:
            stages(event)
            steps.extend([event.text] if isinstance(event, tvmbisect.StepBegan) else [])

        [result] = tvmbisect.bisect(
            case, backend="local", cache_dir=cache, store=site.url, on_event=listen
        )
    assert result.change and result.change.files == ("src/arith/const_int_bound.cc",), result
    assert not any(step.startswith("building") for step in steps), steps
    fetched = sum((root / "store" / path[1:]).stat().st_size for path in site.requests)
    builds = sum(step.startswith("fetching the build") for step in steps)
    print(f"    fetched {builds} builds, of {fetched:,} bytes")
    print(f"    runs: {dict(stages.runs)}; CPU s: {dict(stages.seconds)}")


@contextmanager
def _hidden(folder: Path) -> Iterator[None]:
    """Hide a folder, so that a library cannot find the toolchain that it was built with."""
    away = folder.rename(folder.with_suffix(".hidden"))
    try:
        yield
    finally:
        away.rename(folder)


def main(cache: str, folder: str, *steps: str) -> None:
    builder, root = Path(cache).resolve(), Path(folder).resolve()
    if not (repo := root / "history").exists():
        shutil.copytree(histories.full_compiler_fix(Cache(builder)), repo)
    case = tvmbisect.Case(repo=str(repo), bad="main~11", good="main", script=_REPRO)
    for step in steps:
        {"prebuild": prebuild, "search": search}[step](builder, root, case)


if __name__ == "__main__":
    main(*sys.argv[1:])
