"""An append-only file of JSON lines that survives a crash at any byte."""

import fcntl
import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tvmbisect.errors import BadInput

FORMAT = 1
JournalEntry = dict[str, Any]


@dataclass(frozen=True)
class Journal:
    path: Path

    def append(self, entry: JournalEntry) -> None:
        line = json.dumps({"format": FORMAT, "crc": _checksum(entry), "entry": entry}) + "\n"
        with self.path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = file.seek(0, os.SEEK_END)
            is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * is_torn + line.encode())
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> list[JournalEntry]:
        """Return the journal's entries, skipping any line that is cut off or damaged."""
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        return [entry for line in lines if (entry := self._parse(line)) is not None]

    def _parse(self, line: bytes) -> JournalEntry | None:
        try:
            record = json.loads(line)
            entry: JournalEntry = record["entry"]
            is_whole, is_newer = record["crc"] == _checksum(entry), record["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            return None
        if is_whole and is_newer:
            raise BadInput(f"{self.path} was written by a newer tvmbisect", "Upgrade tvmbisect.")
        return entry if is_whole else None


def _checksum(entry: JournalEntry) -> int:
    return zlib.crc32(json.dumps(entry, sort_keys=True).encode())
