"""Divides the cache folder into items, and measures them. Runs may change it meanwhile."""

import os
import re
import stat
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from tvmbisect.store.cache import FORMAT, Cache
from tvmbisect.store.disk.items import CCACHE, LEFTOVERS, OTHER, Item, kind_of
from tvmbisect.util.files import entries_under, remove

_DISCARDED = ".discarded"
_ABANDONED_SECONDS = 86400  # a half-written file has no lock, so only its age can tell
_CCACHE_ENTRY = re.compile(r"/([0-9a-f]|tmp)/(.*/)?(?!stats$)[^/]+")
_CCACHE_STEP_SECONDS = 600


def items_in_folder(cache: Cache) -> Iterator[Item]:
    current = cache.root / f"v{FORMAT}"
    yield _measured(Item(OTHER), _stats([cache.root, current]))
    for path in _children(cache.root):
        if path != current:
            yield _measured(Item(OTHER), _stats_under(path))
    for folder in _children(current):
        kind = kind_of(folder.name)
        if kind.cost is None:
            yield _measured(Item(kind), _stats_under(folder))
            continue
        yield _measured(Item(kind), _stats([folder]))
        if kind is CCACHE:
            yield from _ccache_items(folder)
        else:
            yield from (_item_at(cache, path) for path in _children(folder))


def _item_at(cache: Cache, path: Path) -> Item:
    kind = kind_of(path.parent.name)
    item = _measured(Item(kind), _stats_under(path))
    if re.match(kind.names, path.name):
        item.remove = partial(_discard, path)
        item.lock = kind.lock.format(folder=path.parent.name, name=path.name)
        item.last_used = max(item.last_used, cache.last_used(item.lock))
    elif path.name.startswith(".") and (
        path.suffix == _DISCARDED
        or (path.suffix == ".partial" and time.time() - item.last_used > _ABANDONED_SECONDS)
    ):
        item.kind, item.remove = LEFTOVERS, partial(remove, path)
    return item


def _ccache_items(folder: Path) -> Iterator[Item]:
    """Group ccache's files by the time of their last hit. Removing one only causes a miss."""
    by_time: dict[float, list[str]] = defaultdict(list)
    rest = []
    for entry in entries_under(folder):
        name = entry.path.removeprefix(str(folder))
        if entry.is_file(follow_symlinks=False) and _CCACHE_ENTRY.fullmatch(name):
            with suppress(OSError):
                by_time[entry.stat().st_mtime // _CCACHE_STEP_SECONDS].append(entry.path)
        else:
            rest.append(entry.path)
    yield _measured(Item(CCACHE), _stats(rest))
    for paths in by_time.values():
        yield _measured(Item(CCACHE, partial(_unlink, paths), CCACHE.lock), _stats(paths))


def _discard(path: Path) -> None:
    """Rename a folder before removing it, so that no run uses it while it is half removed."""
    with suppress(FileNotFoundError):
        remove(path.rename(path.with_name(f".{uuid.uuid4().hex}{_DISCARDED}")))


def _unlink(paths: Iterable[str]) -> None:
    for path in paths:
        Path(path).unlink(missing_ok=True)


def _measured(item: Item, stats: Iterable[os.stat_result]) -> Item:
    for one in stats:
        size = one.st_blocks * 512
        if one.st_nlink > 1 and not stat.S_ISDIR(one.st_mode):
            item.linked[one.st_dev, one.st_ino] = size
        else:
            item.own_bytes += size
        item.last_used = max(item.last_used, one.st_mtime)
    return item


def _stats_under(path: Path) -> Iterator[os.stat_result]:
    yield from _stats([path])
    if not path.is_symlink():
        yield from _stats(entries_under(path))


def _stats(paths: Iterable[str | os.PathLike[str]]) -> Iterator[os.stat_result]:
    for path in paths:
        with suppress(OSError):
            yield os.lstat(path)


def _children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []
