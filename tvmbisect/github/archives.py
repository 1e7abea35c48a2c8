"""Unpacks the zip and tar files that come with a report, which may be hostile."""

import bz2
import errno
import gzip
import lzma
import math
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from tvmbisect.errors import BadInput
from tvmbisect.github.limits import Quota, Refused
from tvmbisect.util.files import remove

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"": lambda path: path.open("rb"),
}
_CHUNK_BYTES = _HEADER_BYTES = 64 * 1024
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, OverflowError, NotImplementedError),
)
_ARCHIVE_ERRNOS = (None, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)
"""The failures that the archive causes, and not the disk. gzip and bz2 give theirs no number."""


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    content: IO[bytes] | None
    """The open file, or None for a folder."""


def is_archive(path: Path) -> bool:
    """Return whether a file is named as an archive. `.npz` and `.pt` zip files must stay whole."""
    return path.name.lower().endswith(_SUFFIXES)


def unpack(archive: Path, folder: Path) -> None:
    """Add an archive's files to a folder, or raise `BadInput` and leave the folder as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    quota = Quota(folder)
    with archive.open("rb") as file:
        start = file.read(8)
    is_zip = start.startswith((b"PK\3\4", b"PK\5\6"))
    members = _zip_members(archive) if is_zip else _tar_members(archive, start)
    try:
        with closing(members), ExitStack() as undo:
            for member in members:
                _add(member, folder, quota, undo)
            undo.pop_all()
    except Refused as error:
        raise BadInput(f"cannot unpack {archive.name}: {error}") from error
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.errno not in _ARCHIVE_ERRNOS:
            raise
        reason = f"it is not a readable zip or tar file ({str(error)[:100]})"
        raise BadInput(f"cannot unpack {archive.name}: {reason}") from error


def _add(member: _Member, folder: Path, quota: Quota, undo: ExitStack) -> None:
    quota.count_file()
    name = PurePosixPath(member.name.replace("\\", "/"))  # as some Windows programs write them
    if name.is_absolute() or ".." in name.parts:
        raise Refused(f"{member.name!r:.100} leads outside the folder")
    if ".git" in map(str.lower, name.parts):  # its config could make git run a command
        raise Refused(f"{member.name!r:.100} is part of a git repository")
    path, target = folder, folder / name
    for part in name.parts[:-1] if member.content else name.parts:
        path /= part
        if path.is_symlink() or path.is_file():
            raise Refused(f"{member.name!r:.100} would replace a file")
        if not path.exists():
            if path != target:
                quota.count_file()
            path.mkdir()
            undo.callback(remove, path)
    if member.content:
        if target.is_symlink() or target.exists():
            raise Refused(f"{member.name!r:.100} would replace a file")
        quota.write(target, iter(partial(member.content.read, _CHUNK_BYTES), b""), member.size)
        undo.callback(remove, target)


def _zip_members(archive: Path) -> Generator[_Member, None, None]:
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            name = info.filename
            if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise Refused(f"{name!r:.100} is a link or a device")
            if info.flag_bits & 1:
                raise Refused(f"{name!r:.100} needs a password")
            # zipfile puts no limit on the memory that it uses for any other method.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Refused(f"{name!r:.100} is compressed with another method than deflate")
            with zipped.open(info) as content:
                yield _Member(name, info.file_size, None if name.endswith("/") else content)


def _tar_members(archive: Path, start: bytes) -> Generator[_Member, None, None]:
    opener = next(each for magic, each in _OPENERS.items() if start.startswith(magic))
    with opener(archive) as file:
        stream = _Metered(file)
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r:") as tar:
            for info in tar:
                if not info.isfile() and not info.isdir():
                    raise Refused(f"{info.name!r:.100} is a link or a device")
                stream.allowance = math.inf
                yield _Member(info.name, info.size, tar.extractfile(info))
                stream.allowance = _HEADER_BYTES


class _Metered:
    """Limits the bytes that are read, since tarfile loads a header of any size into memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self.allowance: float = _HEADER_BYTES
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.allowance:
            raise Refused("the header of a file is too long")
        self.allowance -= size
        return self._file.read(size)
