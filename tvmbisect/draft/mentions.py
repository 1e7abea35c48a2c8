"""The TVM commits and versions that a report names, and what it says about each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

_MOST_A_LINE = 8  # a line with more is data, not a sentence

_HASH = r"[0-9a-f]{7,40}"
_VERSION = r"0\.\d{1,2}(?:\.\d+)?(?:\.?(?:dev|rc|post)\d+)?"
_REVISION = re.compile(
    rf"https?://[^\s/]+/[\w.-]+/[\w.-]*tvm/(?:pull/\d+/)?(?:commits?|tree|blob)/(?P<link>{_HASH})\b"
    r"|https?://[^\s)]+|^index \w+\.\.\w+"  # matched only so that nothing inside them is
    rf"|v?{_VERSION}(?:-\d+)?(?:[+-]g| \()(?P<described>{_HASH})\b"
    rf"|(?<![\w./-])(?P<hash>{_HASH})(?![\w/-]|\.\w)"
    rf"|(?<![\w.])(?P<version>v?{_VERSION})(?!\w|\.\d)",
    re.I,
)
_FILLER = re.compile(r"\b(?:version|release|tag|commit|hash|sha|id|revision|branch|is|the)\b", re.I)
_OTHER_SOFTWARE = re.compile(
    r"(?:torch\w*|onnx\w*|tensorflow|keras|mxnet|gluon\w*|jax|numpy|scipy|llvm|xgboost)$", re.I
)
_LEADS_TO_TVM = re.compile(
    r"(?:^|tvm|\b(?:on|in|at|with|since|from|to|and|but|until|using|good|bad|works|fails))$", re.I
)

_NOT = r"(?:not|n't|never|no longer|no|without|stopped)(?: \w+)? "
_WORKS = r"(?:work(?:s|ed|ing)?|pass(?:es|ed)|succe\w+|fine|good|ok)"
_FAILS = r"(?:fail\w*|errors?|crash\w*|segfault\w*|br[eo]a?k\w*|bad|hangs?|regress\w*|reproduc\w+)"
_CUE = re.compile(
    rf"(?:(?P<bad>{_NOT}(?:{_WORKS}|fixed|pass)|\b{_FAILS}|\bintroduced)"
    rf"|(?P<good>{_NOT}{_FAILS}|\b{_WORKS})|(?P<fixed>\b(?:fixed|resolved)))\b",
    re.I,
)
_CLAUSE_END = re.compile(r"[.!?] |[,;]|\b(?:but|and|while|whereas|however)\b", re.I)


@dataclass(frozen=True)
class Mention:
    revision: str
    role: str | None
    """`good`, `bad` or `fixed`, where the words around it say so."""

    @property
    def is_commit(self) -> bool:
        return "." not in self.revision


def find_mentions(lines: list[str]) -> Iterator[Mention]:
    for line in lines:
        found = list(filter(_is_of_tvm, islice(_REVISION.finditer(line), _MOST_A_LINE)))
        words = _REVISION.sub(lambda match: "_" * len(match[0]), line)
        is_alone = len({_revision(match)[:7] for match in found}) == 1
        for match in found:
            role = _role(words[: match.start()], words[match.end() :], is_alone)
            yield Mention(_revision(match), role)


def _revision(match: re.Match[str]) -> str:
    return match[match.lastgroup or 0].lower()


def _is_of_tvm(match: re.Match[str]) -> bool:
    if match.lastgroup not in ("hash", "version"):
        return match.lastgroup is not None
    before = match.string[: match.start()].rstrip(" :=`*'\"([|-")
    subject = _FILLER.sub("", before).rstrip(" :=`*(_-")
    is_labelled = subject != before or subject.lower().endswith("tvm")
    if _OTHER_SOFTWARE.search(subject):
        return False
    if match["hash"]:  # as opposed to a number or a word
        return is_labelled or not (match[0].isdigit() or match[0].isalpha())
    is_plain_number = re.fullmatch(r"0\.\d+", match[0])
    return bool(_LEADS_TO_TVM.search(subject) or "dev" in match[0]) and (
        is_labelled or not is_plain_number
    )


def _role(before: str, after: str, is_alone: bool) -> str | None:
    """What its clause says; or what its line says, if that names no other revision."""
    if re.search(r"\b(?:before|until|prior to)\W+(?:\w+\W+)?$", before, re.I):
        return None
    if re.search(r"\bup(?:grad|dat)\w+ (?:\w+ )?from\W+(?:\w+\W+)?$", before, re.I):
        return "good"
    clause = f"{_CLAUSE_END.split(before)[-1]} {_CLAUSE_END.split(after)[0]}"
    roles = _cues(clause) or (_cues(f"{before} {after}") if is_alone else set())
    if "fixed" in roles:  # "the crash is fixed in" names the failure too
        return "fixed"
    return roles.pop() if len(roles) == 1 else None


def _cues(text: str) -> set[str | None]:
    return {cue.lastgroup for cue in _CUE.finditer(text)}
