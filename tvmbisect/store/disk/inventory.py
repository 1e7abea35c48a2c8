"""Everything that a cache has on disk, with hard links counted once."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tvmbisect.store.cache import Cache
from tvmbisect.store.disk.folders import items_in_folder
from tvmbisect.store.disk.images import items_in_engine
from tvmbisect.store.disk.kinds import KINDS, Kind
from tvmbisect.store.disk.model import Inode, Item


class Inventory:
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

    def by_kind(self) -> dict[Kind, int]:
        sizes: Counter[Kind] = Counter()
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
