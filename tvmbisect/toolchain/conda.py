"""Solves conda packages, one layer on top of another, and installs them."""

import json
import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from tvmbisect import shipped
from tvmbisect.cache import Cache
from tvmbisect.files import digest
from tvmbisect.progress import Progress
from tvmbisect.toolchain.failures import package_error
from tvmbisect.toolchain.model import CondaLock

_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}


def solve_layers(
    cache: Cache, channel: str, layers: Iterable[Sequence[str]], progress: Progress
) -> tuple[CondaLock, ...]:
    """A later spec for a package replaces an earlier one, in the layer where that stood."""
    layers = [layer for layer in layers if layer]
    final = {_name(spec): spec for layer in layers for spec in layer}
    specs: dict[str, str] = {}
    locks: list[CondaLock] = []
    for layer in layers:
        if added := {_name(spec): final[_name(spec)] for spec in layer if _name(spec) not in specs}:
            specs |= added
            below = locks[-1] if locks else []
            locks.append(_solve_once(cache, channel, sorted(specs.values()), below, progress))
    return tuple(locks)


def install_lock(lock: CondaLock, prefix: Path) -> None:
    _run_tool(lock, "install", str(prefix))


def channel_url(channel: str) -> str:
    from rattler import Channel

    return Channel(channel).base_url


def _name(spec: str) -> str:
    return re.split(r"[ =<>!~]", spec)[0].lower()


def _solve_once(
    cache: Cache, channel: str, specs: list[str], below: CondaLock, progress: Progress
) -> CondaLock:
    subdir = _SUBDIRS.get(platform.machine(), f"linux-{platform.machine()}")

    def solve() -> CondaLock:
        progress.step(f"resolving {' '.join(specs)}")
        request = {"channel": channel, "subdir": subdir, "specs": specs, "below": below}
        lock: CondaLock = json.loads(_run_tool(request, "solve"))
        return lock

    key = digest(channel, subdir, specs, [record["fn"] for record in below])
    return cache.remember("conda", key, solve)


def _run_tool(given: object, *args: str) -> str:
    command = [sys.executable, str(shipped.CONDA_TOOL), *args]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True)
    if done.returncode:
        raise package_error(done.stderr or f"the conda tool ended with {done.returncode}")
    return done.stdout
