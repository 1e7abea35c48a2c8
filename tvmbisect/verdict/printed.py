"""Compares TVM's result with a reference's, where a script prints both and asserts nothing."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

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
_LABEL = re.compile(r"([^:=\n]{1,80})[:=]\s*(?:array\(|tensor\()?")
_TENSOR_HEADER = re.compile(r"<tvm\.[^<>\n]*>\s*")
_DIFFERENCE = re.compile(r"\bmax(?:imum)? (?:abs(?:olute)? )?(?:diff(?:erence)?|err(?:or)?)$")
_MOST_DIFFERENCE = 0.1  # the size of the values is unknown, and half precision is coarse
_AGREEMENT = re.compile(r"\b(?:allclose|match(?:es)?|equal)$")
_VALUE = r"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|true|false)(?![a-z])"
_SCALAR = re.compile(rf"({_VALUE})(?:\)|, \w+=.*\))?(?: *$|(?=[ \t,;|]+\w+ ?[:=]))", re.I | re.M)
_NUMPY_TYPE = re.compile(r"\b(?:np\.\w+|array)(?=\()|, dtype=\w+")
_ELISION = "..."


@dataclass(frozen=True)
class _Printed:
    label: str
    values: list[str]
    is_elided: bool
    starts_line: bool

    @cached_property
    def words(self) -> list[str]:
        return re.findall(r"[a-z]+|\d+", self.label.lower())


def mismatch_in(output: str) -> Failure | None:
    """Return the first difference between a result of TVM's and the reference's beside it."""
    labelled = list(_labelled(output))
    for ours, reference in _pairs(labelled):
        if len(ours.values) != len(reference.values):
            counts = f"{count(len(ours.values), 'value')} where {reference.label} has"
            return Failure(MISMATCH, f"{ours.label} has {counts} {len(reference.values)}")
        for one, wanted in zip(ours.values, reference.values, strict=True):
            if not _agree(one, wanted):
                said = f"{ours.label} has {one} where {reference.label} has {wanted}"
                return Failure(MISMATCH, said)
    return _own_comparison(labelled)


def reference_in(output: str) -> str | None:
    """Return the label of a reference that is printed beside TVM's result, if there is one."""
    return next((reference.label for _, reference in _pairs(_labelled(output))), None)


def _pairs(labelled: Iterable[_Printed]) -> Iterator[tuple[_Printed, _Printed]]:
    """Pair the values whose labels differ only in who computed them, as `ORT y` and `TVM y`."""
    sides: dict[tuple[str, ...], tuple[list[_Printed], list[_Printed]]]
    sides = defaultdict(lambda: ([], []))
    subject: tuple[str, ...] = ()
    for printed in labelled:
        subject = () if printed.starts_line else subject  # `Relu ORT: 1 TVM: 2` names it once
        words = printed.words
        is_ours, is_reference = (not names.isdisjoint(words) for names in (_TVM, _REFERENCES))
        if is_ours != is_reference:
            own = tuple(one for one in words if one not in _TVM | _REFERENCES | _FILLERS)
            sides[subject := own or subject][is_reference].append(printed)
    for ours, references in sides.values():
        by_label = defaultdict(list)
        for one in references:
            by_label[one.label if len(ours) != len(references) else ""].append(one)
        # With unequal counts, nothing says which of them belong together.
        for theirs in (group for group in by_label.values() if len(group) == len(ours)):
            for one, other in zip(ours, theirs, strict=True):
                # Libraries leave out the middle of a long array at different lengths.
                if len(one.values) == len(other.values) or not (one.is_elided or other.is_elided):
                    yield one, other


def _labelled(output: str) -> Iterator[_Printed]:
    """Yield the numbers after each label, of which a line may have several."""
    text, at = _TENSOR_HEADER.sub("", "\n".join(printed_lines(output))) + "\n", 0
    is_aside = False  # as is the whole of `time: TVM=1 ORT=2`
    while at < len(text):
        if not (found := _LABEL.match(text, at)):
            at = text.index("\n", at) + 1
            continue
        literal = _literal_at(text, found.end())
        values = re.findall(_VALUE, _NUMPY_TYPE.sub("", literal).replace(_ELISION, ""), re.I)
        starts_line = not at or text[at - 1] == "\n"
        printed = _Printed(found[1].strip(" \t,;|"), values, _ELISION in literal, starts_line)
        is_aside = (is_aside and not starts_line) or any(map(_NOT_A_RESULT.match, printed.words))
        if literal and not is_aside:
            yield printed
        at = found.end() + len(literal)


def _own_comparison(labelled: Iterable[_Printed]) -> Failure | None:
    """Return a comparison that the script made itself and printed, if it came out badly."""
    for printed in labelled:
        value, label = "".join(printed.values[:1]).lower(), " ".join(printed.words)
        is_number = len(printed.values) == 1 and value not in ("true", "false")
        is_far = is_number and _DIFFERENCE.search(label) and not float(value) <= _MOST_DIFFERENCE
        if is_far or (value == "false" and _AGREEMENT.search(label)):
            return Failure(MISMATCH, f"{printed.label} is {printed.values[0]}")
    return None


def _literal_at(text: str, start: int) -> str:
    """Return the number, or the bracketed numbers, that begin here. Anything else gives ""."""
    if not text.startswith(("[", "("), start):
        return scalar[1] if (scalar := _SCALAR.match(text, start)) else ""
    depth = 0
    for bracket in re.compile(r"[\[\]():]|(?<!dtype)=").finditer(text, start):
        if bracket[0] in ":=":  # another label, so the brackets were never closed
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
