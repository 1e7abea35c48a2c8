"""A build's outputs as one compressed file, less the large ones, which are packed apart."""

import os
import tarfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pyzstd

_PACKED_APART = range(32 * 1024, 512 * 1024**2)  # bytes; packing takes several times that in memory


def select_outputs(folder: Path, globs: Sequence[str]) -> Iterator[Path]:
    """Files and whole folders that match."""
    for parent, folders, files in os.walk(folder):
        paths = [Path(parent, name) for name in sorted(folders + files) if name != "CMakeFiles"]
        chosen = [
            path
            for path in paths
            if any(fnmatchcase(str(path.relative_to(folder)), glob) for glob in globs)
        ]
        yield from chosen
        folders[:] = [path.name for path in paths if path.is_dir() and path not in chosen]


def pack(folder: Path, outputs: Sequence[Path], archive: Path) -> list[str]:
    """Return the paths of the large files, which are left out."""
    large = []

    def unless_large(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        # The archive may name one of several hard links later, and a record holds only text.
        is_large = member.size in _PACKED_APART and member.name.isprintable()
        if is_large and (folder / member.name).stat().st_nlink == 1:
            large.append(member.name)
            return None
        return _relocatable(member, folder)

    with pyzstd.ZstdFile(archive, "w") as stream, tarfile.open(fileobj=stream, mode="w|") as tar:
        for path in outputs:
            tar.add(path, str(path.relative_to(folder)), filter=unless_large)
    return large


def unpack(archive: Path, folder: Path) -> None:
    with pyzstd.ZstdFile(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        tar.extraction_filter = getattr(tarfile, "tar_filter", None)  # from Python 3.11.4
        tar.extractall(folder)


def _relocatable(member: tarfile.TarInfo, folder: Path) -> tarfile.TarInfo:
    """An absolute link into the work folder would lead to whatever is built there next."""
    if member.issym() and Path(member.linkname).is_relative_to(folder):
        member.linkname = os.path.relpath(member.linkname, (folder / member.name).parent)
    return member
