"""Compares TVM's result with a reference's, where a script prints both and asserts nothing."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tvmbisect.util.units import count
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.output import printed_lines

MISMATCH = "wrong result"
# Printing rounds: PyTorch shows four decimals.
_RTOL, _ATOL = 1e-3, 1e-4
_TVM = {"tvm", "relax", "relay", "actual", "got"}
_REFERENCES = {
    *("ort", "onnx", "onnxruntime", "numpy", "np", "torch", "pytorch", "tensorflow", "tf"),
    *("keras", "jax", "paddle", "expected", "reference", "ref", "want", "golden"),
}
_FILLERS = {"output", "outputs", "out", "result", "results", "value", "values", "runtime", "eager"}
_NOT_A_RESULT = re.compile(r"version|time|latency|speed|elapsed|took|memory|opset|^m?s$|^count$")
_LABELLED = re.compile(r"^([^:=\n]{1,80})[:=]\s*(?:<[^<>\n]*>\s*)?(?:array\(|tensor\()?", re.M)
_VALUE = r"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|true|false)(?![a-z])"
_SCALAR = re.compile(rf"({_VALUE})(?:\)|, \w+=.*\))? *$", re.I | re.M)
_NUMPY_TYPE = re.compile(r"\b(?:np\.\w+|array)(?=\()|, dtype=\w+")
_ELISION = "..."


@dataclass(frozen=True)
class _Printed:
    label: str
    values: list[str]
    is_elided: bool


def mismatch_in(output: str) -> Failure | None:
    """Return the first difference between a result of TVM's and the reference's beside it."""
    for ours, reference in _pairs(output):
        if len(ours.values) != len(reference.values):
            counts = f"{count(len(ours.values), 'value')} where {reference.label} has"
            return Failure(MISMATCH, f"{ours.label} has {counts} {len(reference.values)}")
        for one, wanted in zip(ours.values, reference.values, strict=True):
            if not _agree(one, wanted):
                said = f"{ours.label} has {one} where {reference.label} has {wanted}"
                return Failure(MISMATCH, said)
    return None


def reference_in(output: str) -> str | None:
    """Return the label of a reference that is printed beside TVM's result, if there is one."""
    return next((reference.label for _, reference in _pairs(output)), None)


def _pairs(output: str) -> Iterator[tuple[_Printed, _Printed]]:
    """Pair the values whose labels differ only in who computed them, as `ORT y` and `TVM y`."""
    text = "\n".join(printed_lines(output))
    sides: dict[tuple[str, ...], tuple[list[_Printed], list[_Printed]]]
    sides, read_to = defaultdict(lambda: ([], [])), 0
    for found in _LABELLED.finditer(text):
        words = re.findall(r"[a-z]+|\d+", found[1].lower())
        is_ours, is_reference = (not names.isdisjoint(words) for names in (_TVM, _REFERENCES))
        if is_ours == is_reference or any(map(_NOT_A_RESULT.match, words)):
            continue
        if found.start() >= read_to and (literal := _literal_at(text, found.end())):
            values = re.findall(_VALUE, _NUMPY_TYPE.sub("", literal).replace(_ELISION, ""), re.I)
            subject = tuple(one for one in words if one not in _TVM | _REFERENCES | _FILLERS)
            printed = _Printed(found[1].strip(), values, _ELISION in literal)
            sides[subject][is_reference].append(printed)
            read_to = found.end() + len(literal)
    for ours, references in sides.values():
        # With unequal counts, nothing says which of them belong together.
        for one, other in (
            zip(ours, references, strict=True) if len(ours) == len(references) else ()
        ):
            # Libraries leave out the middle of a long array at different lengths.
            if len(one.values) == len(other.values) or not (one.is_elided or other.is_elided):
                yield one, other


def _literal_at(text: str, start: int) -> str:
    """Return the number, or the bracketed numbers, that begin here. Anything else gives ""."""
    if not text.startswith(("[", "("), start):
        return scalar[1] if (scalar := _SCALAR.match(text, start)) else ""
    depth = 0
    for bracket in re.compile(r"[\[\]():]").finditer(text, start):
        if bracket[0] == ":":  # another label, so the brackets were never closed
            break
        depth += 1 if bracket[0] in "[(" else -1
        if not depth:
            literal = text[start : bracket.end()]
            rest = re.sub(_VALUE, "", _NUMPY_TYPE.sub("", literal), flags=re.I)
            return "" if re.search(r"\w", rest) else literal
    return ""


def _agree(one: str, other: str) -> bool:
    ours, theirs = ({"true": "1", "false": "0"}.get(text.lower(), text) for text in (one, other))
    if all(text.lstrip("+-").isdigit() for text in (ours, theirs)):
        return ours.lstrip("+") == theirs.lstrip("+")
    a, b = float(ours), float(theirs)
    return math.isclose(a, b, rel_tol=_RTOL, abs_tol=_ATOL) or (math.isnan(a) and math.isnan(b))
