"""Stores finished builds by key. Failed builds are stored too, so that none is compiled twice."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from tvmbisect.spec.case import Profile
from tvmbisect.store.cache import Cache
from tvmbisect.store.packing import Packed, pack, pack_file, unpack, unpack_file
from tvmbisect.util.files import remove, replacing, sha256_of, write_text

RECORD, LOG, ARCHIVE = "record.json", "build.log", "outputs.tar.zst"
_SMALL_FILES = "small.tar.zst"  # the archive of a build whose large files are stored as frames
# A record may come from another machine, and these become paths on this one.
Hex = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
FileName = Annotated[str, Field(pattern=r"^\w[\w.]*$")]


class BuildSummary(BaseModel):
    """The facts about a stored build that can be listed without fetching its files."""

    key: Hex
    succeeded: bool
    revision: str
    """The revision for which the build was first made. Others may share it."""
    part: str
    profile: Profile
    seconds: float
    attempts: int = 1
    """The number of times that the build has been compiled with this outcome."""
    made: float = 0
    """The time of the build's last compilation, in seconds since the epoch."""
    day: date | None = None
    """The date of the revision for which the build was made."""
    refused: str = ""
    """The source file that did not compile, if the log names one."""
    key_parts: dict[str, str] = {}


class StoredBuild(BuildSummary):
    """The full record of a stored build, with the names and checksums of its files."""

    format: int = 1
    checksums: dict[FileName, Hex] = {}
    """The SHA-256 of each file in the build's folder, by file name."""
    packed: list[Packed] = []
    """The large outputs, which are stored outside the archive. Format 1 has none."""

    @model_validator(mode="after")
    def _has_its_files(self) -> Self:
        frames = [name for file in self.packed for name in file.frames]
        if not {LOG, *frames, *([self.archive] if self.succeeded else [])} <= self.checksums.keys():
            raise ValueError("a file of the build has no checksum")
        return self

    @property
    def archive(self) -> str:
        return _SMALL_FILES if self.packed else ARCHIVE


@dataclass(frozen=True)
class RebuildPolicy:
    """Selects the stored failed builds to compile again, in case they were one-off failures."""

    made_before: float = 0
    fewer_attempts_than: int = 0
    may_compile: bool = True
    """If false, nothing at all is compiled: a build has to be stored, or fetched."""

    def covers(self, stored: StoredBuild) -> bool:
        is_doubted = stored.made < self.made_before or stored.attempts < self.fewer_attempts_than
        return is_doubted and not stored.succeeded


class Store:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._root = cache.folder("builds")

    def folder(self, key: str) -> Path:
        return self._root / key

    def record(self, key: str) -> StoredBuild | None:
        with suppress(FileNotFoundError, NotADirectoryError, ValidationError):
            return StoredBuild.model_validate_json((self.folder(key) / RECORD).read_bytes())
        return None

    def records(self) -> list[StoredBuild]:
        found = (self.record(folder.name) for folder in self._root.glob("[!.]*"))
        return sorted(filter(None, found), key=self.last_used)

    def verified(self, key: str) -> StoredBuild | None:
        """Return a build's record if all its checksums match. A damaged build counts as missing."""
        if not (stored := self.record(key)) or stored.key != key:
            return None
        files = {self.folder(key) / name: sha for name, sha in stored.checksums.items()}
        if not all(path.is_file() and sha256_of(path) == sha for path, sha in files.items()):
            return None
        (self.folder(key) / RECORD).touch()
        return stored

    def log(self, key: str) -> str:
        return (self.folder(key) / LOG).read_text(errors="replace")

    def with_log(self, stored: StoredBuild, log: str) -> StoredBuild:
        if log != self.log(stored.key):
            write_text(path := self.folder(stored.key) / LOG, log)
            checksums = stored.checksums | {LOG: sha256_of(path)}
            stored = stored.model_copy(update={"checksums": checksums})
            write_text(self.folder(stored.key) / RECORD, stored.model_dump_json())
        return stored

    @contextmanager
    def adding(self, key: str) -> Iterator[Path]:
        """Yield a folder to fill with a build, which then appears in the store atomically."""
        with replacing(self.folder(key)) as scratch:
            scratch.mkdir()
            yield scratch
            remove(self.folder(key))

    def add(
        self,
        summary: BuildSummary,
        log: str,
        root: Path,
        outputs: Sequence[Path],
        like: StoredBuild | None,
    ) -> StoredBuild:
        """Store a build, with its large outputs as deltas on `like`, which may later be removed."""
        bases = {file.path: (file, self.folder(like.key)) for file in like.packed} if like else {}
        with self.adding(summary.key) as folder:
            write_text(folder / LOG, log)
            large = pack(root, outputs, folder / ARCHIVE) if summary.succeeded else []
            packed = [pack_file(root, path, folder, bases.get(path)) for path in large]
            if packed:
                (folder / ARCHIVE).rename(folder / _SMALL_FILES)
            checksums = {path.name: sha256_of(path) for path in folder.iterdir()}
            stored = StoredBuild(
                **summary.model_dump(), format=2, checksums=checksums, packed=packed
            )
            write_text(folder / RECORD, stored.model_dump_json())
        return stored

    def unpack(self, stored: StoredBuild, root: Path) -> None:
        folder = self.folder(stored.key)
        for file in stored.packed:
            unpack_file(file, folder, root)
        unpack(folder / stored.archive, root)

    def copy_of(self, name: str, sha256: str) -> Path | None:
        found = self._root.glob(f"[!.]*/{name}") if name.startswith(sha256) else ()
        with suppress(FileNotFoundError):
            return next((path for path in found if sha256_of(path) == sha256), None)
        return None

    def last_used(self, stored: StoredBuild) -> float:
        with suppress(FileNotFoundError):
            return (self.folder(stored.key) / RECORD).stat().st_mtime
        return 0

    def size(self, stored: StoredBuild) -> int:
        """Return a build's size in bytes, dividing shared files among the builds that have them."""
        return sum(stat.st_size // stat.st_nlink for stat in self._stats(stored))

    def shrink(self, limit: int) -> None:
        """Remove the least recently used builds, except those in use, until the rest fit."""
        builds = [(b.key, {(s.st_ino, s.st_size) for s in self._stats(b)}) for b in self.records()]
        holders = Counter(file for _, files in builds for file in files)
        total = sum(size for _, size in holders)
        for key, files in builds:
            if total <= limit:
                break
            with suppress(BlockingIOError), self._cache.removing(key):
                remove(self.folder(key))
                holders.subtract(files)
                total -= sum(size for inode, size in files if not holders[inode, size])

    def _stats(self, stored: StoredBuild) -> list[os.stat_result]:
        with suppress(FileNotFoundError):
            return [path.stat() for path in self.folder(stored.key).iterdir()]
        return []
