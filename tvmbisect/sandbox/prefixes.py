"""Toolchains installed on this machine, each in a folder of its own."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tvmbisect.cache import Cache
from tvmbisect.files import digest, empty_folder
from tvmbisect.progress import Progress
from tvmbisect.toolchain.conda import install_lock
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.toolchain.pip import run_uv

_COMPLETE = ".complete"


class Prefixes:
    def __init__(self, cache: Cache, progress: Progress) -> None:
        self._cache = cache
        self._progress = progress

    def places(self, toolchain: Toolchain) -> dict[str, str]:
        """Install what is missing, and say where `$TOOLCHAIN` and `$SITE` are."""
        prefix = self._once("toolchains", toolchain.conda_key, partial(self._conda, toolchain))
        own_python = prefix / "bin" / "python3"
        python = str(own_python if own_python.exists() else shutil.which("python3"))
        key = digest(toolchain.key, python)
        site = self._once("sites", key, partial(self._pip, toolchain, python))
        return {"TOOLCHAIN": str(prefix), "SITE": str(site)}

    def _once(self, kind: str, key: str, install: Callable[[Path], None]) -> Path:
        """In place, with a mark at the end, since a conda prefix cannot be renamed."""
        folder = self._cache.folder(kind) / key
        with self._cache.lock(f"{kind}-{key}"):
            if not (folder / _COMPLETE).exists():
                install(empty_folder(folder))
                (folder / _COMPLETE).touch()
        return folder

    def _conda(self, toolchain: Toolchain, prefix: Path) -> None:
        if not toolchain.records:
            return
        self._progress.step(f"installing {len(toolchain.records)} conda packages")
        install_lock(toolchain.records, prefix)

    def _pip(self, toolchain: Toolchain, python: str, site: Path) -> None:
        if not toolchain.pip:
            return
        self._progress.step(f"installing {len(toolchain.pip)} Python packages")
        run_uv(
            *("pip", "install", "--no-deps", "-r", "-", f"--target={site}"),
            f"--python={python}",
            f"--default-index={toolchain.index}",
            stdin="\n".join(toolchain.pip),
        )
