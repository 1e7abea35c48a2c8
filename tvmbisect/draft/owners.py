"""Decides whether a version or commit in a report belongs to a TVM wheel or to other software."""

import re
from enum import Enum, auto

from tvmbisect.draft.roles import role_of
from tvmbisect.draft.wheels import KnownWheel, name_pattern, wheel_called


class Other(Enum):
    SOFTWARE = auto()
    UNNAMED = auto()
    """The number looks like a revision of whatever the report is discussing."""
    UNKNOWN = auto()
    """The number follows some other word, and may not be a revision at all."""


Owner = KnownWheel | Other

_FILLER = re.compile(
    r"\b(?:__version__|versions?|releases?|wheels?|package|tag|commit|hash|sha|id|revision|branch"
    r"|is|the)\b",
    re.I,
)
_EXTRAS = re.compile(r"(?<=\w)\[[\w,-]+\]")
_PUNCTUATION = " \t:=<>~!@`*'\"([|_.+-"
_OTHER_SOFTWARE = re.compile(
    r"(?:torch\w*|onnx\w*|tensorflow|keras|mxnet|gluon\w*|jax|numpy|scipy|llvm|xgboost)$", re.I
)
_PIN = re.compile(r"\w(?:\.__version__\W*|\W{0,2} *== *)$")
_ARROW = re.compile(r"\d\W* [-=]> \W*$")
_CLAUSE_START = re.compile(r"(?:[.;!] | \()[`*]*$")
_ROW = re.compile(r"\W*[A-Za-z][\w.-]*\W+")
_LEAD = re.compile(
    r"(?:^[\d)]*|[,\u2192]|\b(?:on|in|at|with|since|from|to|and|or|but|while|whereas|until|using"
    r"|vs|versus|not))$",
    re.I,
)
_ASKS_VERSION = re.compile(
    r"\bversion of \W*(?:the )?([\w-]+)|^Name: (\S+)"
    r"|^\W*(?:(?:what|which|your) )?(?!(?:what|which|your|the|affected|tested|installed)\b)"
    r"([\w-]+)\W* version\b",
    re.I,
)


def is_labelled(before: str) -> bool:
    """Return whether the text ends in a label such as "commit" or "version"."""
    return _subject(before) != before.rstrip(_PUNCTUATION)


def names_other_software(before: str) -> bool:
    return bool(_OTHER_SOFTWARE.search(_subject(before)))


def owner_between(before: str, after: str) -> Owner:
    subject = _subject(before)
    if wheel := _last_named(subject, at_end=True):
        return wheel
    if (of := re.match(r"\W* of \W*(?:the )?", after)) and (
        name := name_pattern().match(after, of.end())
    ):
        return wheel_called(name[0])
    if names_other_software(before) or _PIN.search(before):
        return Other.SOFTWARE
    if _LEAD.search(subject) or _ARROW.search(before) or role_of(subject.rpartition(" ")[2]):
        return Other.UNNAMED
    if _CLAUSE_START.search(before) and role_of(after):  # as in "(0.8.0 works)"
        return Other.UNNAMED
    is_row = _ROW.fullmatch(before) and not re.search(r"\w", after)  # as of `pip list`
    return Other.SOFTWARE if is_row else Other.UNKNOWN


def topic_of(text: str) -> Owner:
    """Return the owner of the bare versions that follow this heading or start of a line."""
    if wheel := _last_named(text):
        return wheel
    asked = _ASKS_VERSION.search(text)
    return Other.SOFTWARE if asked and not role_of(asked[0]) else Other.UNNAMED


def _subject(before: str) -> str:
    return _FILLER.sub("", _EXTRAS.sub("", before)).rstrip(_PUNCTUATION)


def _last_named(text: str, at_end: bool = False) -> KnownWheel | None:
    names = [n[0] for n in name_pattern().finditer(text) if not at_end or n.end() == len(text)]
    return wheel_called(names[-1]) if names else None
