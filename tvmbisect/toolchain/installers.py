"""Runs uv or the conda tool, whatever this machine's home folder and proxy."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.failures import package_error

SOCKS_BRIDGE = Path(__file__).parent / "guest" / "socks_bridge.py"


def run_installer(
    command: Sequence[str],
    stdin: str,
    defaults: Mapping[str, str] | None = None,
    cache: Cache | None = None,
) -> str:
    """A package set that cannot be had is `Unavailable`; anything else is the machine's fault.

    `defaults` are variables that the caller's environment may override. Downloads go to `cache`.
    """
    with cache.using("package-downloads") if cache else nullcontext():
        env = {**(defaults or {}), **os.environ}
        if cache:
            env["XDG_CACHE_HOME"] = str(cache.folder("package-downloads").absolute())
        bridged = [sys.executable, str(SOCKS_BRIDGE), *command]
        done = subprocess.run(bridged, input=stdin, env=env, capture_output=True, text=True)
    if done.returncode:
        raise package_error(done.stderr or f"the installer ended with {done.returncode}")
    return done.stdout
