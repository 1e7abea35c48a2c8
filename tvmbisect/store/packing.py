"""Compresses a build's outputs: small files into one archive, large ones into zstd deltas."""

import hashlib
import os
import tarfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pyzstd
import zstandard
from pydantic import BaseModel, Field

from tvmbisect.errors import MachineTrouble
from tvmbisect.store.elf import fields_of
from tvmbisect.store.fields import joined, separated
from tvmbisect.util.files import share_file

_LARGE_SIZES = range(32 * 1024, 512 * 1024**2)  # bytes; packing takes several times that in memory

_MOST_FRAMES = 12  # a reader decompresses the whole file once for each frame
_WIDEST_WINDOW = 2**31  # bytes


def select_outputs(folder: Path, globs: Sequence[str]) -> Iterator[Path]:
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
    """Archive a build's small outputs, and return the paths of the large ones that are left out."""
    large = []

    def unless_large(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        # The archive may name one of several hard links later, and a record holds only text.
        is_large = member.size in _LARGE_SIZES and member.name.isprintable()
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
    """Make an absolute link into the work folder relative, since that folder is reused."""
    if member.issym() and Path(member.linkname).is_relative_to(folder):
        member.linkname = os.path.relpath(member.linkname, (folder / member.name).parent)
    return member


class Packed(BaseModel):
    """A large file stored as zstd frames: one with a whole file, then one for each change to it."""

    path: str
    """The file's path, relative to the build folder."""
    mode: int
    sha256: str
    frames: list[str] = Field(min_length=1)
    """The names of the frame files, in order. Each is a delta on the result of those before."""


def pack_file(root: Path, path: str, folder: Path, like: tuple[Packed, Path] | None) -> Packed:
    """Write a file's frames to `folder`. `like` is another build's copy of it, and its folder."""
    content = (root / path).read_bytes()
    sha256 = hashlib.sha256(content).hexdigest()
    shared, source = (like[0].frames, like[1]) if like else ([], folder)
    own = []
    if not (like and like[0].sha256 == sha256):
        shared = shared if len(shared) < _MOST_FRAMES else shared[:1]
        parts = separated(content, fields_of(content))
        frame = _compressed(parts, _decompressed(shared, source))
        sizes = [(source / name).stat().st_size for name in shared]
        if sizes and sum(sizes[1:]) + len(frame) > sizes[0]:  # the deltas outweigh a whole file
            shared, frame = [], _compressed(parts, b"")
        own.append(f"{hashlib.sha256(frame).hexdigest()}.zst")
        if not (folder / own[0]).exists():
            (folder / own[0]).write_bytes(frame)
    for name in shared:
        share_file(source / name, folder / name)
    mode = (root / path).stat().st_mode & 0o777
    return Packed(path=path, mode=mode, sha256=sha256, frames=[*shared, *own])


def unpack_file(packed: Packed, folder: Path, root: Path) -> None:
    content, path = joined(_decompressed(packed.frames, folder)), root / packed.path
    is_inside = path.resolve().is_relative_to(root.resolve())
    if not is_inside or hashlib.sha256(content).hexdigest() != packed.sha256:
        cause = f"the stored build {folder} does not unpack correctly: {packed.path} is corrupt"
        raise MachineTrouble(cause, "Delete that folder, and stop using any --store it came from.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(packed.mode & 0o755)


def _compressed(parts: bytes, base: bytes) -> bytes:
    options: dict[int, int] = {
        pyzstd.CParameter.windowLog: max((len(base) + len(parts)).bit_length(), 10),
        pyzstd.CParameter.enableLongDistanceMatching: 1,
    }
    prefix = pyzstd.ZstdDict(base, is_raw=True).as_prefix if base else None
    return pyzstd.compress(parts, options, prefix)


def _decompressed(frames: list[str], folder: Path) -> bytes:
    """Decompress a chain of frames with zstandard, which reads four times as fast as pyzstd."""
    if not frames:
        return b""
    reader = zstandard.ZstdDecompressor(max_window_size=_WIDEST_WINDOW)
    return reader.decompress_content_dict_chain([(folder / name).read_bytes() for name in frames])
