"""Moves the numbers that shift with a library's layout out of its bytes, and back.

One more instruction in a library changes every call across it, so zstd alone finds little in
common between neighbouring builds. Here such 32-bit fields are zeroed, and listed apart in forms
that stay the same when code moves. Which bytes are fields is a guess, made in `elf.py`. A wrong
guess costs space, never content.
"""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]
Places = NDArray[np.int64]
"""Offsets in a file."""


@dataclass(frozen=True)
class References:
    """Fields that lead to an address. Each is written down as the label of what is there."""

    places: Places
    origin: int | None
    """If they hold distances: the address that they would count from, at the file's start."""
    targets: Words
    """Every address that they lead to, in order."""
    labels: Words
    """For each target, a number of its own that does not depend on where it is."""


@dataclass(frozen=True)
class Fields:
    references: Sequence[References] = field(default_factory=list)
    columns: Sequence[Places] = field(default_factory=list)
    """Fields in which neighbours shift alike. Each is written down as a difference."""


def separated(content: bytes, fields: Fields) -> bytes:
    """NumPy arrays in a row: the zeroed content, then five for each group of fields."""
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
    """The content that `separated` was given."""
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
    """A view with the little-endian word that starts at each byte."""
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
