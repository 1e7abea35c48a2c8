"""Changes a user's file so that it keeps its owner, mode and links, and a crash loses nothing."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from tvmbisect.util.files import replacing


def rewrite(path: Path, content: bytes) -> None:
    """Give an existing file, which is no symbolic link, new content."""
    status = path.stat()
    if status.st_nlink > 1:
        _overwrite(path, content)
        return
    with replacing(path) as scratch:
        scratch.touch(0o600)
        with scratch.open("wb", buffering=0) as file:
            _store(file, content)
        with suppress(PermissionError):  # only root can give a file away
            os.chown(scratch, status.st_uid, status.st_gid)
        shutil.copymode(path, scratch)


def _overwrite(path: Path, content: bytes) -> None:
    """Write a file in place, since a rename would part it from its other hard links.

    That takes more than one step, so a copy of the old content lies beside it in the meantime.
    """
    with path.open("r+b", buffering=0) as file:
        old = file.read()
        descriptor, name = tempfile.mkstemp(".orig", f"{path.name}.", path.parent)
        try:
            with os.fdopen(descriptor, "wb", buffering=0) as copy:
                _store(copy, old)
            _store(file, content)
        except OSError:
            _store(file, old)
            Path(name).unlink()
            raise
        Path(name).unlink()


def _store(file: BinaryIO, content: bytes) -> None:
    """Make this the whole content of an unbuffered file, and wait until it is on the disk."""
    file.seek(0)
    while content:
        content = content[file.write(content) :]
    file.truncate()
    os.fsync(file.fileno())
