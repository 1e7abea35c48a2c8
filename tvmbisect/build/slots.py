"""Locks one work folder for each concurrent run. Fixed paths keep ccache hitting."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from tvmbisect.store.cache import Cache
from tvmbisect.util.files import remove


@contextmanager
def free_slot(cache: Cache, prefix: str = "") -> Iterator[Path]:
    """Lock the first free folder. Those with a `prefix` leave the others to builds."""
    with ExitStack() as held:
        for name in (f"{prefix}{number}" for number in itertools.count()):
            try:
                held.enter_context(cache.lock(f"slot-{name}").acquire(blocking=False))
            except Timeout:
                continue
            # Keep both between probes, since each build starts from what the last one left.
            cache.keep(f"slots-{name}")
            cache.keep("ccache")
            yield cache.folder("slots", name)
            return


def holds(folder: Path, key: str) -> bool:
    """Tell whether `folder` was last filled with the content that `key` identifies."""
    return folder.is_dir() and _mark_of(folder).exists() and _mark_of(folder).read_text() == key


def mark(folder: Path, key: str) -> None:
    _mark_of(folder).write_text(key)


def swap(folder: Path, other: Path) -> None:
    """Exchange two folders, and the records of their content. Either may be missing."""
    for one, two in [(folder, other), (_mark_of(folder), _mark_of(other))]:
        remove(spare := one.with_name(f"{one.name}.spare"))
        for source, target in [(one, spare), (two, one), (spare, two)]:
            with suppress(FileNotFoundError):
                source.rename(target)


def _mark_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.key")
