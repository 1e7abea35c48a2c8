"""Usage: install_conda.py LOCK.json PREFIX. Runs on this machine, and in the image."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import rattler

_FIELDS = ("name", "version", "build_number", "subdir", "noarch", "depends", "size")


def records_from(lock: list[dict[str, Any]]) -> list[rattler.RepoDataRecord]:
    return [
        rattler.RepoDataRecord(
            rattler.PackageRecord(
                **{field: entry[field] for field in _FIELDS if field in entry},
                build=rattler.BuildString(entry["build"]),
                sha256=bytes.fromhex(entry["sha256"]),
            ),
            entry["fn"],
            entry["url"],
            entry["channel"],
        )
        for entry in lock
    ]


if __name__ == "__main__":
    lock, prefix = sys.argv[1:]
    records = records_from(json.loads(Path(lock).read_bytes()))
    asyncio.run(rattler.install(records, prefix, show_progress=False, execute_link_scripts=False))
