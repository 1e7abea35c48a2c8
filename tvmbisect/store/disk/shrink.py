"""Brings a cache and its images under one limit."""

import math
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field

from tvmbisect.store.cache import Cache
from tvmbisect.store.disk.inventory import Inventory, take_inventory
from tvmbisect.store.disk.kinds import WORK, Kind
from tvmbisect.store.disk.model import IN_USE, Item, NotRemoved

_HOUR = 3600


@dataclass
class Shrunk:
    left: Inventory
    removed: Counter[Kind] = field(default_factory=Counter)
    """The bytes freed."""
    kept: Counter[tuple[Kind, str]] = field(default_factory=Counter)
    """The bytes that should have gone too, by the reason why they stay."""


def shrink(cache: Cache, limit: int, *, all_work: bool) -> Shrunk:
    with cache.lock("gc"):  # a second one would count what the first is removing
        shrunk = Shrunk(left := take_inventory(cache))
        now = time.time()
        reasons: dict[Item, str] = {}

        def is_asked_for(item: Item) -> bool:
            return all_work and item.kind is WORK

        for item in sorted(left.items, key=lambda i: (not is_asked_for(i), -_urgency(i, now))):
            if item.remove and (left.total > limit or is_asked_for(item)):
                try:
                    with cache.removing(item.lock) if item.lock else nullcontext():
                        item.remove()
                    shrunk.removed[item.kind] += left.drop(item)
                except BlockingIOError:
                    reasons[item] = IN_USE
                except OSError as error:
                    reasons[item] = f"not removable: {error.strerror}"
                except NotRemoved as error:
                    reasons[item] = str(error)
    for item, size in left.sized():
        if item in reasons:
            shrunk.kept[item.kind, reasons[item]] += size
        elif size and left.total > limit and item.kind.cost is None:
            shrunk.kept[item.kind, "never removed"] += size
    return shrunk


def _urgency(item: Item, now: float) -> float:
    """With the added hour, things that one run used go in the order of their cost."""
    idle = max(now - item.last_used, 0)
    return (idle + _HOUR) / item.kind.cost if item.kind.cost else math.inf
