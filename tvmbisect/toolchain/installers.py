"""Runs uv or the conda tool, and tells missing packages from a fault of the machine."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import NETWORK_REMEDY

SOCKS_BRIDGE = Path(__file__).parent / "guest" / "socks_bridge.py"

_UNSATISFIABLE = re.compile(r"No solution found|Failed to build|SolverError|InvalidMatchSpec")
_NETWORK = re.compile(r"error sending request|Failed to (fetch|download)")
_FULL_DISK = re.compile(r"no space left|quota exceeded|enough free space", re.IGNORECASE)


def run_installer(
    command: Sequence[str],
    stdin: str,
    defaults: Mapping[str, str] | None = None,
    cache: Cache | None = None,
) -> str:
    """Run an installer and return its output. Unsatisfiable packages raise `Unavailable`.

    `defaults` are variables that the caller's environment may override. Downloads go to `cache`.
    """
    with cache.using("package-downloads") if cache else nullcontext():
        env = {**(defaults or {}), **os.environ}
        if cache:
            env["XDG_CACHE_HOME"] = str(cache.folder("package-downloads").absolute())
        bridged = [sys.executable, str(SOCKS_BRIDGE), *command]
        done = subprocess.run(bridged, input=stdin, env=env, capture_output=True, text=True)
    if done.returncode:
        raise package_error(done.stderr or f"the installer exited with code {done.returncode}")
    return done.stdout


class UndatedIndex(Unavailable):
    """Packages were requested as of a date, but the index gives no upload times."""


def package_error(output: str) -> MachineTrouble | Unavailable:
    cause = f"cannot get the packages: {output.strip()[-2000:]}"
    if _FULL_DISK.search(output):
        return MachineTrouble(cause, "Free some space, in the cache and for the Docker engine.")
    if _UNSATISFIABLE.search(output) and not _NETWORK.search(output):
        kind = UndatedIndex if "is missing an upload date" in output else Unavailable
        return kind(cause, "Check the recipe's and the case's packages, pip and python.")
    return MachineTrouble(cause, NETWORK_REMEDY)
