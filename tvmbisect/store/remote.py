"""A store that machines share. docs/stores.md describes its layout."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.store.local import RECORD, BuildSummary, Hex, Store, StoredBuild
from tvmbisect.store.locations import FileSystem, locate
from tvmbisect.util.files import sha256_of, share_file, write_bytes

_INDEX, _ENTRIES, _FILES = "v2/index.json", "v2/builds", "v2/files"


class IndexEntry(BuildSummary):
    record: Hex
    """The checksum of the build's record, which in turn has the checksums of its other files."""


class _Index(BaseModel):
    format: int = 2
    builds: list[IndexEntry]


class DamagedBuild(Exception):
    """The store lists a build, but one of its files is missing or corrupt."""


class RemoteStore:
    def __init__(self, url: str, progress: Progress) -> None:
        self._location = locate(url, progress)
        self._url = url
        self._progress = progress
        self._entries: dict[str, IndexEntry] | None = None
        self._reads_version_1 = True
        self._whole: set[str] = set()
        """The checksums of the files that are known to be in the store, and undamaged."""

    @property
    def is_writable(self) -> bool:
        """Whether the store's kind of address allows writing. Permissions are not checked."""
        return isinstance(self._location, FileSystem)

    def entries(self) -> dict[str, IndexEntry]:
        """Return the store's builds by key, as of the first call or the last `publish`."""
        if self._entries is None:
            self._entries = self._read_entries()
        return self._entries

    def entry(self, key: str) -> IndexEntry | None:
        """Look up a build, asking a writable store again in case another machine just added it."""
        latest = self._read_entry(f"{key}.json") if self.is_writable else None
        return latest or self.entries().get(key)

    def pull(self, key: str, store: Store) -> StoredBuild | None:
        """Copy a build's missing files to the local store, or raise `DamagedBuild`."""
        entry = self.entry(key)
        record = self._file(entry.record) if entry else self._record_of_version_1(key)
        if record is None:
            return None
        try:
            stored = StoredBuild.model_validate_json(record)
        except ValidationError as error:
            raise DamagedBuild("its record cannot be read") from error
        if stored.key != key:
            raise DamagedBuild("its record belongs to another build")
        if stored.attempts > 1:  # the machine that built it may be at fault, so allow a retry here
            stored = stored.model_copy(update={"attempts": 1})
            record = stored.model_dump_json().encode()
        with store.adding(key) as folder:
            for name, sha256 in stored.checksums.items():
                if not _take_copy(store.copy_of(name, sha256), folder / name):
                    path = "" if entry else f"v1/{key}/{name}"
                    write_bytes(folder / name, self._file(sha256, path))
            write_bytes(folder / RECORD, record)
        return stored

    def push(self, stored: StoredBuild, store: Store) -> None:
        """Upload a build. Its entry is written last, so that readers never find it incomplete."""
        files, folder = self._for_writing(), store.folder(stored.key)
        record = sha256_of(folder / RECORD)
        for name, sha256 in (stored.checksums | {RECORD: record}).items():
            if sha256 not in self._whole:
                path, content = f"{_FILES}/{sha256}", (folder / name).read_bytes()
                if files.read(path) != content:
                    files.write(path, content)
                self._whole.add(sha256)
        entry = IndexEntry(
            **stored.model_dump(include=set(BuildSummary.model_fields)), record=record
        )
        files.write(f"{_ENTRIES}/{stored.key}.json", entry.model_dump_json().encode())
        self.publish(entry)

    def publish(self, *changed: IndexEntry) -> None:
        """Rewrite the store's index. Builds that others add meanwhile get into the next one."""
        files = self._for_writing()
        self._entries = self._read_entries() | {entry.key: entry for entry in changed}
        index = _Index(builds=sorted(self._entries.values(), key=lambda entry: entry.made))
        files.write(_INDEX, index.model_dump_json().encode())

    def _for_writing(self) -> FileSystem:
        if not isinstance(self._location, FileSystem):
            raise BadInput(
                f"the store {self._url} is on a web server, which is read-only",
                "Give the folder or the bucket that the server serves.",
            )
        return self._location

    def _read_entries(self) -> dict[str, IndexEntry]:
        text = self._location.read(_INDEX)
        try:
            listed = _Index.model_validate_json(text or b"").builds
        except ValidationError:
            listed = []
            if not self.is_writable:
                fault = "is damaged" if text else "is not there, or may not be read"
                self._progress.say(f"the index of the store {self._url}, {_INDEX}, {fault}")
        if not isinstance(self._location, FileSystem):
            return {entry.key: entry for entry in listed}
        # A failed build is read again, since a slow writer may have indexed a stale failure.
        indexed = {f"{entry.key}.json": entry for entry in listed if entry.succeeded}
        names = self._location.names_in(_ENTRIES)
        entries = (indexed.get(name) or self._read_entry(name) for name in names if name[0] != ".")
        return {entry.key: entry for entry in entries if entry}

    def _read_entry(self, name: str) -> IndexEntry | None:
        with suppress(ValidationError):
            return IndexEntry.model_validate_json(self._location.read(f"{_ENTRIES}/{name}") or b"")
        return None

    def _record_of_version_1(self, key: str) -> bytes | None:
        """Read a build's record from a format 1 store, taking an HTML page or error for a miss."""
        try:
            record = self._location.read(f"v1/{key}/{RECORD}") if self._reads_version_1 else None
        except MachineTrouble as error:
            self._reads_version_1 = False  # or every miss would wait through the retries
            self._progress.say(f"cannot look for older builds in the store's v1/: {error.cause}")
            return None
        return record if record and record.startswith(b"{") else None

    def _file(self, sha256: str, path: str = "") -> bytes:
        path = path or f"{_FILES}/{sha256}"
        try:
            content = self._location.read(path)
        except MachineTrouble as error:
            raise DamagedBuild(error.cause) from error
        if content is None or hashlib.sha256(content).hexdigest() != sha256:
            self._whole.discard(sha256)
            raise DamagedBuild(
                f"{path} {'is missing' if content is None else 'has the wrong checksum'}"
            )
        return content


def _take_copy(copy: Path | None, path: Path) -> bool:
    if copy:
        with suppress(FileNotFoundError):  # its build may be removed meanwhile
            share_file(copy, path)
    return path.exists()
