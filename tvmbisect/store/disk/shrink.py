"""Measures a cache and its images, and brings them under one size limit."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field

from tvmbisect.store.cache import Cache
from tvmbisect.store.disk.folders import items_in_folder
from tvmbisect.store.disk.images import items_in_engine
from tvmbisect.store.disk.items import IN_USE, KINDS, WORK, Inode, Item, ItemKind, NotRemoved

_HOUR = 3600


class Inventory:
    """Everything that a cache has on disk, with hard links counted once."""

    def __init__(self, items: Iterable[Item], *, has_engine: bool) -> None:
        self.items = sorted(items, key=lambda item: KINDS.index(item.kind))
        self.has_engine = has_engine
        self.total = sum(size for _, size in self.sized())
        self._holders = Counter(inode for item in self.items for inode in item.linked)

    def sized(self) -> Iterator[tuple[Item, int]]:
        seen: set[Inode] = set()
        for item in self.items:
            linked = sum(size for inode, size in item.linked.items() if inode not in seen)
            seen.update(item.linked)
            yield item, item.own_bytes + linked

    def by_kind(self) -> dict[ItemKind, int]:
        sizes: Counter[ItemKind] = Counter()
        for item, size in self.sized():
            sizes[item.kind] += size
        return +sizes

    def drop(self, item: Item) -> int:
        """Forget a removed item, and return the bytes that this has freed."""
        self.items.remove(item)
        self._holders.subtract(item.linked.keys())
        linked = sum(size for inode, size in item.linked.items() if not self._holders[inode])
        self.total -= (freed := item.own_bytes + linked)
        return freed


def take_inventory(cache: Cache) -> Inventory:
    images = items_in_engine(cache)
    return Inventory([*items_in_folder(cache), *(images or ())], has_engine=images is not None)


@dataclass
class GcResult:
    left: Inventory
    removed: Counter[ItemKind] = field(default_factory=Counter)
    """The bytes that were freed, by kind of item."""
    kept: Counter[tuple[ItemKind, str]] = field(default_factory=Counter)
    """The bytes that were due for removal but stay, by kind of item and reason."""


def shrink(cache: Cache, limit: int, *, all_work: bool) -> GcResult:
    with cache.lock("gc"):  # a second gc would count what the first is removing
        result = GcResult(left := take_inventory(cache))
        now = time.time()
        reasons: dict[Item, str] = {}

        def is_asked_for(item: Item) -> bool:
            return all_work and item.kind is WORK

        for item in sorted(left.items, key=lambda i: (not is_asked_for(i), -_urgency(i, now))):
            if item.remove and (left.total > limit or is_asked_for(item)):
                try:
                    with cache.removing(item.lock) if item.lock else nullcontext():
                        item.remove()
                    result.removed[item.kind] += left.drop(item)
                except BlockingIOError:
                    reasons[item] = IN_USE
                except OSError as error:
                    reasons[item] = f"not removable: {error.strerror}"
                except NotRemoved as error:
                    reasons[item] = str(error)
    for item, size in left.sized():
        if item in reasons:
            result.kept[item.kind, reasons[item]] += size
        elif size and left.total > limit and item.kind.cost is None:
            result.kept[item.kind, "never removed"] += size
    return result


def _urgency(item: Item, now: float) -> float:
    """Rank an item for removal: the longer unused and the cheaper to remake, the sooner."""
    idle = max(now - item.last_used, 0)
    return (idle + _HOUR) / item.kind.cost if item.kind.cost else math.inf
