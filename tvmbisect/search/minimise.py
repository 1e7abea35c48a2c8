"""Finds a small part of a list that still has some property."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def shrinking(
    items: Sequence[T], suffices: Callable[[list[T]], bool], most_tries: float = float("inf")
) -> Iterator[list[T]]:
    """Drop halves of a list, then quarters and so on, and yield each shorter list that suffices.

    The whole list must suffice, and the empty list is not tried. Unless the tries run out, no
    single item of the last result can be dropped.
    """
    kept, size = list(items), len(items) // 2
    while size and most_tries:
        start, before = 0, len(kept)
        while start < len(kept) and most_tries:
            if fewer := kept[:start] + kept[start + size :]:
                most_tries -= 1
            if fewer and suffices(fewer):
                yield (kept := fewer)
            else:
                start += size
        is_settled = size == 1 and len(kept) == before
        size = 0 if is_settled else min((size + 1) // 2, len(kept) // 2)


def minimise(items: Sequence[T], suffices: Callable[[list[T]], bool], most_tries: int) -> list[T]:
    return min(shrinking(items, suffices, most_tries), key=len, default=list(items))
