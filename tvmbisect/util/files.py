"""Hashing, listing and crash-safe writing of files."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path, PurePath


def digest(*parts: object) -> str:
    """Return a short, stable key for JSON values, paths and dates."""
    text = json.dumps(parts, sort_keys=True, default=_as_text)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _as_text(value: object) -> str:
    # Keys outlive releases, and the repr of any other object changes when a field is renamed.
    if not isinstance(value, PurePath | date):
        raise TypeError(f"a key cannot be made from a {type(value).__name__}")
    return str(value)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        remove(scratch)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))


def share_file(source: Path, copy: Path) -> None:
    """Hard-link a file, or copy it where links are unsupported. An existing `copy` is kept."""
    if not copy.exists():
        try:
            copy.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, copy)


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # a repro may leave read-only folders behind
        _make_writable(path)
        shutil.rmtree(path)


def _make_writable(folder: Path) -> None:
    folder.chmod(0o700)
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            _make_writable(child)


def empty_folder(path: Path) -> Path:
    remove(path)
    path.mkdir(parents=True)
    return path


def clear_folder(path: Path) -> Path:
    """Empty a folder without replacing it, since a running container may have it mounted."""
    if path.is_symlink() or not path.is_dir():
        return empty_folder(path)
    path.chmod(0o755)
    for child in path.iterdir():
        remove(child)
    return path


def as_filename(text: str) -> str:
    return re.sub(r"[^\w.+-]|^\.", "_", text)


def entries_under(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Yield everything under a folder, without following links or entering unreadable folders."""
    waiting = [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def fingerprint(folder: Path) -> str:
    """Return a text that changes whenever anything under a folder does.

    Every change raises a ctime, which no program can set back. So a sum will do, and is several
    times quicker than a hash of each path. Sizes tell apart two writes in one tick of the clock.
    """
    count = total = 0
    for entry in entries_under(folder):
        try:
            stat = entry.stat(follow_symlinks=False)
        except OSError:  # it has just been removed
            continue
        count += 1
        total += stat.st_ctime_ns + stat.st_size
    return f"{count} {total}"
