"""The CPU seconds of one search under each backend, with the containers' own counted.

Usage: python -m benchmarks.container FOLDER
A container is no child of ours, so its time is read from the engine's control group. Nothing else
may use the engine meanwhile.
"""

import re
import sys
from pathlib import Path

import tvmbisect
from benchmarks.cpu import forget_builds
from benchmarks.measure import cpu_seconds
from tvmbisect.spec.options import Backend
from tvmbisect.store.cache import Cache

_CASE = Path(__file__).resolve().parents[1] / "cases/ffi_contains_float.yaml"
_GROUPS = Path("/sys/fs/cgroup")
_BACKENDS: tuple[Backend, ...] = ("docker", "local")


def container_seconds() -> float:
    """Return the CPU time of all containers so far, which cgroupfs puts below one group."""
    if (of_version_1 := _GROUPS / "cpuacct/docker/cpuacct.usage").exists():
        return int(of_version_1.read_text()) / 1e9
    [microseconds] = re.findall(r"usage_usec (\d+)", (_GROUPS / "docker/cpu.stat").read_text())
    return int(microseconds) / 1e6


def search(cache: Cache, backend: Backend) -> str | None:
    forget_builds(cache)
    [result] = tvmbisect.bisect(
        _CASE, good="0.1.7", bad="0.1.8.post1", backend=backend, cache_dir=cache.root
    )
    return result.culprit


def main(folder: str) -> None:
    cache = Cache(Path(folder).resolve())
    for backend in _BACKENDS:
        search(cache, backend)  # installs each release's packages
        own, contained = cpu_seconds(), container_seconds()
        culprit = search(cache, backend)
        own, contained = cpu_seconds() - own, container_seconds() - contained
        print(f"{backend}: {culprit}; {own:.0f} CPU s here, {contained:.0f} in containers")


if __name__ == "__main__":
    main(*sys.argv[1:])
