"""CPU seconds for a real suite, tvm-ffi 0.1.6's own tests up to 0.1.16, beside plain pytest.

Usage: python -m benchmarks.suite FOLDER [pytest] [wheels] [source]
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from benchmarks.measure import measured
from tests.support.ffi_suite import NEWEST, OLDEST, ffi_releases, write_suite
from tvmbisect import bisect
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import empty_folder, remove


def plain_pytest(cache: Cache, suite: Path) -> None:
    """Install each release beside pytest and numpy, and run the whole suite on it."""
    uv, venv = find_uv_bin(), empty_folder(cache.root / "venv")
    subprocess.run([uv, "venv", "-q", venv], check=True)
    pytest: list[str | Path] = [
        venv / "bin/pytest",
        "-q",
        "-rfE",
        "--continue-on-collection-errors",
        suite,
    ]
    # People's Python keeps its bytecode. Without that, this side would look twice as slow.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with measured("plain pytest on every release"):
        for version in ffi_releases(cache).between(OLDEST, NEWEST).revisions:
            wanted = f"apache-tvm-ffi=={version}", "pytest", "numpy"
            subprocess.run([uv, "pip", "install", "-q", "--python", venv, *wanted], check=True)
            output = subprocess.run(pytest, capture_output=True, text=True, env=env).stdout
            (cache.root / f"pytest-{version}.log").write_text(output)
            print("   ", version, re.sub(r" in .*", "", output.splitlines()[-1]), flush=True)


def search(cache: Cache, suite: Path, repo: str) -> None:
    for name in ("builds", "ccache", "slots", "journals", "smoke", "sites"):
        remove(cache.folder(name))
    with measured(f"tvmbisect on {repo}"):
        results = bisect(
            suite,
            repo=repo,
            good=OLDEST,
            bad=NEWEST,
            pip=["numpy"],
            backend="local",
            cache_dir=cache.root,
        )
    for result in results:
        print(f"    {result.culprit or result.reason}: {len(result.tests)} tests", flush=True)


def main(folder: str, *sides: str) -> None:
    cache = Cache(Path(folder).resolve())
    suite = write_suite(cache, empty_folder(cache.root / "suite"))
    if "pytest" in sides:
        plain_pytest(cache, suite)
    if "wheels" in sides:
        search(cache, suite, "pypi:apache-tvm-ffi")
    if "source" in sides:
        search(cache, suite, "pypi-source:apache-tvm-ffi")


if __name__ == "__main__":
    main(*sys.argv[1:])
