"""How many of TVM's own tests that pass on 0.25.0 pass on 0.27.0.post1, as written and ported.

Usage: python -m benchmarks.porting FOLDER [LIST]

LIST names files under tests/python of the TVM in tilelang 0.1.14. By default it is files.txt.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from tvmbisect import port
from tvmbisect.history.index import index_url, list_uploads
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import download
from tvmbisect.util.files import empty_folder, write_bytes

OLD, NEW = "0.25.0", "0.27.0.post1"
_FFI = {OLD: "0.1.12", NEW: "0.1.14.post1"}  # the newest when each was released
_PACKAGES = "pytest", "scipy", "cloudpickle", "psutil", "tornado"
_HERE = Path(__file__).parent


def write_tests(cache: Cache, files: list[str], folder: Path) -> Path:
    uploads = list_uploads(index_url(None), "tilelang")[Version("0.1.14")]
    source = next(one for one in uploads if not one.tags)
    with tarfile.open(download(cache, source.url, source.sha256)) as archive:
        for member in archive:
            name = member.name.partition("/3rdparty/tvm/tests/python/")[2]
            if name in files and (content := archive.extractfile(member)):
                write_bytes(folder / name, content.read())
    return folder


def install(folder: Path, version: str) -> Path:
    uv, venv = find_uv_bin(), empty_folder(folder / f"venv-{version}")
    wanted = f"apache-tvm=={version}", f"apache-tvm-ffi=={_FFI[version]}", *_PACKAGES
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, *wanted], check=True)
    return venv / "bin/python"


def run(python: Path, tests: Path, files: list[str], *flags: str) -> dict[str, str]:
    """Run pytest once for each file, and map each test, or file that fails whole, to its error."""
    shutil.copy(_HERE / "conftest.py", tests)
    (tests / "pytest.ini").touch()
    (log := tests / "outcomes.jsonl").write_text("")
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    env |= {"OPENBLAS_NUM_THREADS": "1", "TVM_NUM_THREADS": "1"}
    for file in files:
        command = [str(python), "-m", "pytest", "--tb=no", "--assert=plain", *flags, file]
        subprocess.run(command, cwd=tests, env=env, capture_output=True, check=False)
    return dict(map(json.loads, log.read_text().splitlines()))


def main(folder: str, listing: str | Path = _HERE / "files.txt") -> None:
    cache, files = Cache(Path(folder).resolve()), Path(listing).read_text().split()
    work = empty_folder(cache.root / "porting")
    old = write_tests(cache, files, work / "old")
    unported, ported = (Path(shutil.copytree(old, work / name)) for name in ("unported", "ported"))

    outcomes = run(install(work, OLD), old, files, "-p", "tvm.testing.plugin")
    tests = [test for test, error in outcomes.items() if not error]
    files = sorted({test.partition("::")[0] for test in tests})
    port([ported / f for f in files], to=NEW, write=True, backend="local", cache_dir=cache.root)
    python, errors = install(work, NEW), []
    for copy in (unported, ported):
        (copy / "wanted.json").write_text(json.dumps(tests))
        seen = run(python, copy, files)
        found = {t: seen.get(t, seen.get(t.partition("::")[0], "did not run")) for t in tests}
        errors.append({test: error for test, error in found.items() if error})

    before, after = errors
    print(f"{len(tests)} tests in {len(files)} files pass on {OLD}. On {NEW}:")
    for label, failed in (("unported", before), ("ported", after)):
        print(f"{label}: {len(tests) - len(failed)} ({1 - len(failed) / len(tests):.1%})")
    print("broken by the port:", sorted(after.keys() - before.keys()))
    reasons = Counter(f"{test.partition('::')[0]}: {error}" for test, error in after.items())
    for reason, count in reasons.most_common():
        print(f"{count:4} {reason}")


if __name__ == "__main__":
    main(*sys.argv[1:])
