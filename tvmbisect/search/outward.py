"""The order in which to look for a good version when the case names none."""

from collections.abc import Sequence


def outward(older: Sequence[str], newer: Sequence[str]) -> list[str]:
    """Doubling steps back, then forward, then all that they skipped. Both come nearest first."""
    strides = [
        side[min(2**power - 1, len(side) - 1)]
        for side in (older, newer)
        if side
        for power in range(len(side).bit_length() + 1)
    ]
    return list(dict.fromkeys([*strides, *older, *newer]))
