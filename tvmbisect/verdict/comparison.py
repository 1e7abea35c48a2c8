"""Detects wrong results by comparing a file that the repro writes with the good revision's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from tvmbisect.verdict.model import Judgement

_FLOAT_TOLERANCE = 1e-5
_VALUES_AT_ONCE = 2**18  # comparing takes several wider copies of them
_NUMBER = re.compile(
    r"((?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf(?:inity)?\b))", re.IGNORECASE
)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\ufffd]")
Array = NDArray[Any]


@dataclass(frozen=True)
class Comparison:
    file: str
    rtol: float | None = None
    atol: float | None = None
    reference: bytes | None = field(default=None, repr=False)

    def judge(self, written: bytes | None) -> Judgement:
        if not written:
            return Judgement("other", f"the repro wrote nothing to {self.file}")
        if self.reference is None:
            return Judgement("other", f"the good revision wrote no {self.file} to compare with")
        if written == self.reference or not (how := self._difference(self.reference, written)):
            return Judgement("good")
        return Judgement("bug", f"{self.file} differs from the good revision's: {how}")

    def _difference(self, wanted: bytes, found: bytes) -> str:
        """Describe how two files differ beyond the tolerances, or return an empty string."""
        if (arrays := _as_arrays(wanted)) and (others := _as_arrays(found)):
            if arrays.keys() != others.keys():
                return f"it has the arrays {', '.join(others)}, not {', '.join(arrays)}"
            hows = ((name, self._between(arrays[name], others[name])) for name in arrays)
            return next((f"in {name}, {how}" if name else how for name, how in hows if how), "")
        if (text := _as_text(wanted)) and (other := _as_text(found)):
            return self._between_texts(text, other)
        return "the bytes differ (tolerances apply only to .npy, .npz and text)"

    def _between_texts(self, wanted: str, found: str) -> str:
        # numpy pads its columns to the widest number, and wraps the lines between its brackets.
        spacing = re.compile(r"\s+" if "[" in wanted else r"[^\S\n]+")
        if _words(wanted, spacing) != _words(found, spacing):
            return "the text around the numbers differs"

        def pairs() -> Iterator[tuple[str, str]]:
            matches = zip(_NUMBER.finditer(wanted), _NUMBER.finditer(found), strict=True)
            return ((one[0], other[0]) for one, other in matches)

        if self.rtol is self.atol is None:
            for one, other in pairs():
                if one != other and all(text.lstrip("+-").isdigit() for text in (one, other)):
                    return f"it has {other} instead of {one}"
        numbers = np.fromiter(pairs(), np.dtype((np.longdouble, 2)))
        return self._between(numbers[:, 0], numbers[:, 1])

    def _between(self, wanted: Array, found: Array) -> str:
        if (wanted.shape, wanted.dtype) != (found.shape, found.dtype):
            return f"it is {found.dtype}{list(found.shape)}, not {wanted.dtype}{list(wanted.shape)}"
        wrong, example = 0, ""
        for start in range(0, wanted.size, _VALUES_AT_ONCE):
            theirs, ours = (one.flat[start : start + _VALUES_AT_ONCE] for one in (wanted, found))
            if (is_wrong := self._differing(theirs, ours)).any():
                first = int(is_wrong.argmax())
                wrong += int(is_wrong.sum())
                example = example or f"such as {ours[first]} instead of {theirs[first]}"
        return f"{wrong} of {wanted.size} values, {example}" if wrong else ""

    def _differing(self, wanted: Array, found: Array) -> NDArray[np.bool_]:
        kinds = "fc" if self.rtol is self.atol is None else "fciu"
        if wanted.dtype.kind not in kinds:
            return np.asarray(wanted != found)
        usual = _FLOAT_TOLERANCE if wanted.dtype.kind in "fc" else 0
        rtol, atol = (usual if one is None else one for one in (self.rtol, self.atol))
        with np.errstate(all="ignore"):
            wide = np.longdouble if wanted.dtype.kind in "iu" else np.float64  # all 64 bits
            precise = [one.astype(np.result_type(one, wide)) for one in (found, wanted)]
            return np.asarray(~np.isclose(precise[0], precise[1], rtol, atol, equal_nan=True))


def _words(text: str, spacing: re.Pattern[str]) -> str:
    """Remove a text's spacing and replace each number with a null, which no text contains."""
    return spacing.sub("", _NUMBER.sub("\0", text))


def _as_arrays(content: bytes) -> dict[str, Array]:
    """Load the arrays of a file that numpy saved. Other files, and pickled objects, give none."""
    if not content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return {}
    try:
        loaded = np.load(file := BytesIO(content), allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            return {name: np.asarray(loaded[name]) for name in sorted(loaded)}
        arrays = [loaded]
        while file.tell() < len(content):  # np.save may write several into one open file
            arrays.append(np.lib.format.read_array(file, allow_pickle=False))
        return {f"array {n}" * (len(arrays) > 1): one for n, one in enumerate(arrays, 1)}
    except (ValueError, EOFError, BadZipFile):
        return {}


def _as_text(content: bytes) -> str:
    """Decode a file that is text with a number in it. Any other file gives an empty string."""
    text = content.decode(errors="replace")
    return text if _NUMBER.search(text) and not _NOT_TEXT.search(text) else ""
