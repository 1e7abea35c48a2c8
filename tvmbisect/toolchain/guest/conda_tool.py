"""Solves or installs conda packages, on this machine and in the image.

Usage: conda_tool.py solve <REQUEST.json >LOCK.json, or conda_tool.py install PREFIX <LOCK.json.
It has a process to itself because rattler's threads can crash a Python that is shutting down.
"""

import asyncio
import json
import os
import sys
from typing import Any

import rattler

Lock = list[dict[str, Any]]
_FIELDS = ("name", "version", "build_number", "subdir", "noarch", "depends", "size")
# Solved for an old glibc rather than this machine's, so that a lock works in any image.
_SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}


async def solve(channel: str, subdir: str, specs: list[str], below: Lock) -> None:
    any_build = rattler.BuildString("0")
    records = await rattler.solve(
        [channel],
        specs,
        platforms=[rattler.Subdir(subdir), rattler.Subdir("noarch")],
        locked_packages=_records(below),
        constraints=[f"sysroot_{subdir}<={_SYSTEM['__glibc']}"],
        virtual_packages=[
            rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(v), any_build)
            for name, v in _SYSTEM.items()
        ],
    )
    lock = sorted((json.loads(record.to_json()) for record in records), key=lambda r: r["name"])
    print(json.dumps(lock), flush=True)


async def install(prefix: str, lock: Lock) -> None:
    await rattler.install(_records(lock), prefix, show_progress=False, execute_link_scripts=False)


def _records(lock: Lock) -> list[rattler.RepoDataRecord]:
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
    given = json.load(sys.stdin)
    try:
        asyncio.run(solve(**given) if sys.argv[1] == "solve" else install(sys.argv[2], given))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
