"""Installs toolchains on this machine, each in a folder of its own."""

import glob
import json
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import PathDistribution
from pathlib import Path

from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.conda import install_lock
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.toolchain.pip import run_uv
from tvmbisect.util.files import digest, empty_folder, entries_under, remove, write_text

_TESTS = r"/sites/\w+/.*/tests?/"
_COMPLETE = ".complete"
"""The file that marks an installation as finished, and lists the installed files."""


class Prefixes:
    def __init__(self, cache: Cache, progress: Progress) -> None:
        self._cache = cache
        self._progress = progress
        self._has_seen_damage = False

    def places(self, toolchain: Toolchain) -> dict[str, str]:
        """Install what is missing, and say where `$TOOLCHAIN` and `$SITE` are."""
        prefix = self._once("toolchains", toolchain.conda_key, partial(self._conda, toolchain))
        python = _python_of(prefix)
        key = digest(toolchain.key, python, toolchain.index)
        site = self._once("sites", key, partial(self._pip, toolchain, python))
        return {"TOOLCHAIN": str(prefix), "SITE": str(site)}

    def restore(self, toolchain: Toolchain) -> None:
        """Undo a job's changes to the installed toolchain, such as those of a `pip install`."""
        prefix, site = map(Path, self.places(toolchain).values())
        for folder in (prefix, site):
            if _is_as_installed(folder):
                continue
            # If the list of files is gone, another run has found the damage first.
            with (
                self._cache.lock(f"{folder.parent.name}-{folder.name}"),
                suppress(FileNotFoundError),
            ):
                found = _listing(folder)
                if not (listed := (folder / _COMPLETE).read_text()):  # older releases left it empty
                    _compile(site, _python_of(prefix))
                    write_text(folder / _COMPLETE, json.dumps(found))
                elif (installed := json.loads(listed)).items() <= found.items():
                    for path in found.keys() - installed.keys():
                        remove(folder / path)
                else:
                    self._has_seen_damage = True
                    remove(folder / _COMPLETE)  # so that it is installed again

    def _once(self, kind: str, key: str, install: Callable[[Path], None]) -> Path:
        """Install a toolchain or its packages once, in place, since a conda prefix cannot move."""
        self._cache.keep(f"{kind}-{key}")
        folder = self._cache.folder(kind) / key
        if (folder / _COMPLETE).exists():  # checked often, and the lock is slow
            return folder
        with self._cache.lock(f"{kind}-{key}"):
            if not (folder / _COMPLETE).exists():
                install(empty_folder(folder))
                write_text(folder / _COMPLETE, json.dumps(_listing(folder)))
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
            *(["--no-cache"] if self._has_seen_damage else []),
            stdin="\n".join(toolchain.pip),
            cache=self._cache,
        )
        _link_bytecode(site)
        _compile(site, python)


def _is_as_installed(folder: Path) -> bool:
    with suppress(FileNotFoundError, ValueError):
        return bool(json.loads((folder / _COMPLETE).read_text()) == _listing(folder))
    return False


def _python_of(prefix: Path) -> str:
    own = prefix / "bin" / "python3"
    return str(own if own.exists() else shutil.which("python3"))


def _link_bytecode(site: Path) -> None:
    """Link in the bytecode of each package whose very files another site has, as for numpy."""
    for metadata in site.glob("*.dist-info/METADATA"):
        others = site.parent.glob(f"*/{glob.escape(metadata.parent.name)}/METADATA")
        with suppress(OSError):  # it is compiled instead, as when the other site is being removed
            donors = (one.parents[1] for one in others if one.samefile(metadata))
            if not (donor := next((one for one in donors if (one / _COMPLETE).exists()), None)):
                continue
            files = PathDistribution(metadata.parent).files or ()
            for folder in {file.parent / "__pycache__" for file in files if file.suffix == ".py"}:
                if (donor / folder).is_dir() and not (site / folder).exists():
                    shutil.copytree(donor / folder, site / folder, copy_function=os.link)


def _compile(site: Path, python: str) -> None:
    """Precompile installed packages, since repros write no bytecode. Errors are ignored."""
    command = [python, "-I", "-m", "compileall", "-qq", "-j0", "-x", _TESTS, str(site)]
    with suppress(FileNotFoundError):  # a toolchain need not have a Python
        subprocess.run(command, capture_output=True)


def _listing(folder: Path) -> dict[str, str]:
    """Describe each installed file, except bytecode, which Python checks against its source."""
    start = len(str(folder)) + 1
    return {
        entry.path[start:]: _stamp(entry)
        for entry in entries_under(folder)
        if entry.name not in (_COMPLETE, "__pycache__") and ".pyc" not in entry.name
    }


def _stamp(entry: os.DirEntry[str]) -> str:
    """Describe a file by mode, size and mtime. Its ctime would change with each new hard link."""
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    stat = entry.stat(follow_symlinks=False)
    return f"{stat.st_mode} {stat.st_size} {stat.st_mtime_ns}"
