"""Locked work folders at fixed paths, which keep ccache hitting and concurrent runs apart."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import Timeout

from tvmbisect.cache import Cache


@contextmanager
def free_slot(cache: Cache) -> Iterator[Path]:
    with ExitStack() as held:
        for number in map(str, itertools.count()):
            try:
                held.enter_context(cache.lock(f"slot-{number}").acquire(blocking=False))
            except Timeout:
                continue
            yield cache.folder("slots", number)
            return


def idle_slots(cache: Cache) -> Iterator[Path]:
    """Each slot that no run is using, locked while the caller has it."""
    for slot in sorted(cache.folder("slots").iterdir()):
        lock = cache.lock(f"slot-{slot.name}")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield slot
        finally:
            lock.release()


def holds(folder: Path, key: str) -> bool:
    """Whether `folder` was last marked with `key`."""
    mark = folder.with_name(f"{folder.name}.key")
    return folder.is_dir() and mark.exists() and mark.read_text() == key


def mark(folder: Path, key: str) -> None:
    folder.with_name(f"{folder.name}.key").write_text(key)
