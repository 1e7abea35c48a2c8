"""Moves the numbers that shift with a library's layout out of its bytes, and back.

One more instruction in a library changes every call across it, so zstd alone finds little in common
between neighbouring builds. Here such 32-bit fields are zeroed, and listed separately in forms that
stay the same when code moves. `elf.py` guesses which bytes are fields. A wrong guess costs space,
never content.
"""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]
Places = NDArray[np.int64]
"""An array of byte offsets in a file."""


@dataclass(frozen=True)
class References:
    """Fields of a library that refer to addresses. Each is stored as its target's label."""

    places: Places
    origin: int | None
    """For relative fields: the address that a field at file offset 0 would count from."""
    targets: Words
    """Every address that the fields refer to, sorted."""
    labels: Words
    """A unique number for each target address, which stays the same when the target moves."""


@dataclass(frozen=True)
class Fields:
    references: Sequence[References] = field(default_factory=list)
    columns: Sequence[Places] = field(default_factory=list)
    """Groups of fields that shift together. Each is stored as its difference from the last."""


def separated(content: bytes, fields: Fields) -> bytes:
    """Serialise a file as NumPy arrays: its zeroed content, then five for each group of fields."""
    rest, words, none = bytearray(content), words_of(content), np.empty(0, np.uint32)
    arrays = []
    for group in fields.references:
        origin = none if group.origin is None else np.array([group.origin % 2**32], np.uint32)
        led_to = words[group.places] + _origins(group.places, origin)
        values = group.labels[np.searchsorted(group.targets, led_to)]
        arrays += [_steps(group.places), values, origin, _steps(group.targets), group.labels]
        words_of(rest)[group.places] = 0
    for places in fields.columns:
        arrays += [_steps(places), _steps(words[places]), none, none, none]
        words_of(rest)[places] = 0
    stream = io.BytesIO()
    np.save(stream, np.frombuffer(rest, np.uint8))
    for array in arrays:
        np.save(stream, array)
    return stream.getvalue()


def joined(parts: bytes) -> bytearray:
    arrays = _arrays_in(parts)
    content = bytearray(next(arrays).data)
    for steps, values, origin, target_steps, labels in zip(*[arrays] * 5, strict=True):
        places = _sums(steps).astype(np.int64)
        if labels.size:
            order = np.argsort(labels)
            led_to = _sums(target_steps)[order][np.searchsorted(labels[order], values)]
            words_of(content)[places] = led_to - _origins(places, origin)
        else:
            words_of(content)[places] = _sums(values)
    return content


def words_of(content: bytes | bytearray) -> Words:
    """View the content as the little-endian 32-bit word that starts at each byte."""
    return np.ndarray((max(len(content) - 3, 0),), "<u4", content, strides=(1,))


def _arrays_in(parts: bytes) -> Iterator[Words]:
    stream = io.BytesIO(parts)
    while stream.tell() < len(parts):
        yield np.load(stream)


def _origins(places: Places, origin: Words) -> Words:
    return places.astype(np.uint32) + origin if origin.size else np.zeros(len(places), np.uint32)


def _steps(numbers: Words | Places) -> Words:
    return np.diff(numbers, prepend=0).astype(np.uint32)


def _sums(steps: Words) -> Words:
    return np.cumsum(steps, dtype=np.uint32)
