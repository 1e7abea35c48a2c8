"""Snapshots local Python packages (`name @ file://...`), whose content may change at any time."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tvmbisect.errors import BadInput
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest, replacing, sha256_of

_FILE_URL = re.compile(r"(?<=[@ ])file:[^\s#]+")
_MADE_BY_RUNS = ("__pycache__", "tvmbisect-runs", "tvmbisect-state")


def local_path(requirement: str) -> Path | None:
    url = _FILE_URL.search(requirement)
    return Path(unquote(urlsplit(url[0]).path)) if url else None


def moved(requirement: str, path: Path) -> str:
    return _FILE_URL.sub(path.as_uri(), requirement, count=1)


def frozen(requirement: str, cache: Cache) -> str:
    """Point a requirement for a local package at a copy whose path is a hash of its content."""
    if not (source := local_path(requirement)):
        return requirement
    copies = cache.folder("local-packages").resolve()
    if source.is_relative_to(copies):
        return requirement
    try:
        files = {path.relative_to(source.parent): path for path in _files(source, cache.root)}
        # git rewrites its own files even to show a status. A build may read them for a version.
        key = digest(
            sorted(
                (str(name), sha256_of(path), os.access(path, os.X_OK))
                for name, path in files.items()
                if ".git" not in name.parts
            )
        )
        cache.keep(f"local-packages-{key}")
        with cache.lock(f"local-package-{key}"):
            if not (copies / key).exists():
                with replacing(copies / key) as scratch:
                    scratch.mkdir()
                    for name, path in files.items():
                        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy2(path, scratch / name)  # builds go by the mtimes
    except (FileNotFoundError, PermissionError) as error:
        cause = f"cannot read the package {requirement}: {error}"
        raise BadInput(cause, "Check the path given for it under 'pip'.") from error
    return moved(requirement, copies / key / source.name)


def _files(source: Path, cache_root: Path) -> Iterator[Path]:
    if not source.is_dir():
        yield source
        return
    for path in source.iterdir():
        is_made = path.name in _MADE_BY_RUNS or path.suffix == ".egg-info"
        is_environment = (path / "pyvenv.cfg").exists()
        leads_back = source.resolve().is_relative_to(path.resolve())
        if is_made or is_environment or leads_back or path.resolve() == cache_root.resolve():
            continue
        if path.is_file() or path.is_dir():
            yield from _files(path, cache_root)
