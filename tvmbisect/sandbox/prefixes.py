"""Installs toolchains on this machine, each in a folder of its own."""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.conda import install_lock
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.toolchain.pip import run_uv
from tvmbisect.util.files import (
    digest,
    empty_folder,
    entries_under,
    fingerprint,
    remove,
    write_text,
)

_COMPLETE = ".complete"
"""The file that marks an installation as finished, and lists the installed files."""


class Prefixes:
    def __init__(self, cache: Cache, progress: Progress) -> None:
        self._cache = cache
        self._progress = progress
        self.has_seen_damage = False
        self._fingerprints: dict[Path, str] = {}
        """What each folder looked like when it was last compared with its list of files."""

    def places(self, toolchain: Toolchain) -> dict[str, str]:
        """Install what is missing, and say where `$TOOLCHAIN` and `$SITE` are."""
        prefix = self._once("toolchains", toolchain.conda_key, partial(self._conda, toolchain))
        python = _python_of(prefix)
        key = digest(toolchain.key, python, toolchain.index)
        site = self._once("sites", key, partial(self._pip, toolchain, python))
        return {"TOOLCHAIN": str(prefix), "SITE": str(site)}

    def restore(self, toolchain: Toolchain) -> None:
        """Undo a job's changes to the installed toolchain, such as those of a `pip install`."""
        for folder in map(Path, self.places(toolchain).values()):
            if self._fingerprints.get(folder) == (now := fingerprint(folder)):
                continue
            # If the list of files is gone, another run has found the damage first.
            with (
                self._cache.lock(f"{folder.parent.name}-{folder.name}"),
                suppress(FileNotFoundError),
            ):
                self._undo_changes(folder)
                self._fingerprints[folder] = now
        self.places(toolchain)  # installs again what was damaged

    def _undo_changes(self, folder: Path) -> None:
        record = folder / _COMPLETE
        finished, (found, bytecode) = record.stat().st_mtime_ns, _listing(folder)
        for entry in bytecode:
            with suppress(FileNotFoundError):
                if entry.stat(follow_symlinks=False).st_mtime_ns > finished:
                    remove(Path(entry))
        if not (listed := record.read_text()):  # older releases left it empty
            write_text(record, json.dumps(found))
        elif (installed := json.loads(listed)).items() <= found.items():
            for path in found.keys() - installed.keys():
                remove(folder / path)
        else:
            self.has_seen_damage = True
            remove(record)  # so that it is installed again

    def _once(self, kind: str, key: str, install: Callable[[Path], None]) -> Path:
        """Install a toolchain or its packages once, in place, since a conda prefix cannot move."""
        self._cache.keep(f"{kind}-{key}")
        folder = self._cache.folder(kind) / key
        if (folder / _COMPLETE).exists():  # checked often, and the lock is slow
            return folder
        with self._cache.lock(f"{kind}-{key}"):
            if not (folder / _COMPLETE).exists():
                install(empty_folder(folder))
                write_text(folder / _COMPLETE, json.dumps(_listing(folder)[0]))
        return folder

    def _conda(self, toolchain: Toolchain, prefix: Path) -> None:
        if not toolchain.records:
            return
        self._progress.step(f"installing {len(toolchain.records)} conda packages")
        install_lock(self._cache, toolchain.records, prefix)

    def _pip(self, toolchain: Toolchain, python: str, site: Path) -> None:
        if not toolchain.pip:
            return
        self._progress.step(f"installing {len(toolchain.pip)} Python packages")
        run_uv(
            *("pip", "install", "--no-deps", "-r", "-", f"--target={site}"),
            f"--python={python}",
            f"--default-index={toolchain.index}",
            "--link-mode=hardlink",  # symbolic links would break when the downloads are removed
            # uv links files from its cache, so an edit of one has changed the cache too.
            *(["--no-cache"] if self.has_seen_damage else []),
            stdin="\n".join(toolchain.pip),
            cache=self._cache,
        )


def _python_of(prefix: Path) -> str:
    own = prefix / "bin" / "python3"
    return str(own if own.exists() else shutil.which("python3"))


def _listing(folder: Path) -> tuple[dict[str, str], list[os.DirEntry[str]]]:
    """Describe each installed file. Bytecode is set apart, since it can simply be removed."""
    start, found, bytecode = len(str(folder)) + 1, {}, []
    for entry in entries_under(folder):
        if ".pyc" in entry.name or entry.name == "__pycache__":
            bytecode += [] if entry.is_dir(follow_symlinks=False) else [entry]
        elif entry.name != _COMPLETE:
            found[entry.path[start:]] = _stamp(entry)
    return found, bytecode


def _stamp(entry: os.DirEntry[str]) -> str:
    """Describe a file by mode, size and mtime. Its ctime would change with each new hard link."""
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    stat = entry.stat(follow_symlinks=False)
    return f"{stat.st_mode} {stat.st_size} {stat.st_mtime_ns}"
