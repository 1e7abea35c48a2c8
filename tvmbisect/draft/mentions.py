"""Finds TVM's commits and versions in a report, and whether each is good, bad or fixed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from tvmbisect.draft.layout import ReportLine, lay_out
from tvmbisect.draft.roles import Place, find_roles, role_of
from tvmbisect.draft.wheels import (
    KnownWheel,
    name_pattern,
    wheel_built_from,
    wheel_called,
    wheels_named,
)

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

_MOST_A_LINE = 200  # pip lists all that it installed on one line
_REACH = 120  # how far before a revision its owner may be named
_MOST_KEPT = 8  # a line with more is data, not a sentence

_HASH = r"[0-9a-f]{7,40}"
_VERSION = r"\d{1,2}\.\d{1,2}(?:\.\d+)?(?:\.?(?:a|b|dev|rc|post)\d+){0,2}"
_REVISION = re.compile(
    r"https?://[^\s/]+/[\w.-]+/(?P<project>[\w.-]+)/(?:pull/\d+/)?(?:commits?|tree|blob)/"
    rf"(?P<link>{_HASH})\b"
    r"|https?://[^\s)]+|^index \w+\.\.\w+"  # matched only so that nothing inside them is
    rf"|v?(?=0){_VERSION}(?:-\d+)?(?:[+-]g| \()(?P<described>{_HASH})\b"
    rf"|(?<![\w./-])(?P<hash>{_HASH})(?![\w/-]|\.\w)"
    rf"|(?<![\w.])(?P<version>v?{_VERSION})(?!\w|\.\d)",
    re.I,
)
_EXCLUDED = re.compile(r"(?:<|(?<=\w) ?>|!=) *$")
_BOUND = re.compile(r"[<>~]= *$")


class Other(Enum):
    """Stands for any package other than TVM, to which a version or a commit belongs."""

    SOFTWARE = auto()
    UNNAMED = auto()
    """The number looks like a revision of whatever the report is discussing."""
    UNKNOWN = auto()
    """The number follows some other word, and may not be a revision at all."""


Owner = KnownWheel | Other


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
    """Return the package that this heading or start of a line is about."""
    if wheel := _last_named(text):
        return wheel
    asked = _ASKS_VERSION.search(text)
    return Other.SOFTWARE if asked and not role_of(asked[0]) else Other.UNNAMED


def _subject(before: str) -> str:
    return _FILLER.sub("", _EXTRAS.sub("", before)).rstrip(_PUNCTUATION)


def _last_named(text: str, at_end: bool = False) -> KnownWheel | None:
    names = [n[0] for n in name_pattern().finditer(text) if not at_end or n.end() == len(text)]
    return wheel_called(names[-1]) if names else None


@dataclass(frozen=True)
class Mention:
    revision: str
    role: str | None
    """The revision's role, `good`, `bad` or `fixed`, if the words around it give one."""
    wheel: KnownWheel | None
    """The wheel that the revision belongs to, if the report says."""

    @property
    def is_commit(self) -> bool:
        return "." not in self.revision


def find_mentions(lines: list[str]) -> Iterator[Mention]:
    found = [(line, list(_owned(line))) for line in lay_out(lines)]
    foreign = {m[0] for _, owned in found for m, owner in owned if owner is Other.SOFTWARE}
    for line, owned in found:
        ours = [
            (match, owner if isinstance(owner, KnownWheel) else None)
            for match, owner in owned
            if isinstance(owner, KnownWheel) or (owner is Other.UNNAMED and match[0] not in foreign)
        ]
        yield from _with_roles(line, ours[:_MOST_KEPT])


def _with_roles(
    line: ReportLine, ours: list[tuple[re.Match[str], KnownWheel | None]]
) -> Iterator[Mention]:
    words = name_pattern().sub(_blank, _REVISION.sub(_blank, line.text))
    is_alone = len({_revision(match)[:7] for match, _ in ours}) == 1
    places = [Place(words[: match.start()], words[match.end() :]) for match, _ in ours]
    for (match, wheel), place, said in zip(ours, places, find_roles(places, is_alone), strict=True):
        if _EXCLUDED.search(place.before) or (_BOUND.search(place.before) and not said):
            continue  # a requirement, and not what was installed
        yield Mention(_revision(match), None if place.is_limit else said or line.role, wheel)


def _blank(match: re.Match[str]) -> str:
    return "_" * len(match[0])


def _revision(match: re.Match[str]) -> str:
    return match[match.lastgroup or 0].lower()


def _owned(line: ReportLine) -> Iterator[tuple[re.Match[str], Owner]]:
    topic, start = topic_of(line.heading), 0
    for match in islice(_REVISION.finditer(line.text), _MOST_A_LINE):
        before = line.text[: match.start()][-_REACH:]
        if isinstance(named := topic_of(line.text[start : match.start()]), KnownWheel):
            topic = named
        start = match.end()
        owner = owner_between(before, line.text[start:])
        if match["version"]:
            yield match, _of_version(match[0], before, owner, topic)
            if owner is Other.SOFTWARE and match[0].lstrip("v").startswith("0."):
                topic = owner  # as in "onnx 0.8.0 works and 0.9.0 does not"
        elif match.lastgroup:
            yield match, _of_commit(match, before, owner)


def _of_version(version: str, before: str, owner: Owner, topic: Owner) -> Owner:
    is_named = isinstance(owner, KnownWheel)
    if owner is Other.UNNAMED or (owner is Other.UNKNOWN and "dev" in version):
        owner = topic
    if owner in (Other.SOFTWARE, Other.UNKNOWN):
        return owner
    if re.fullmatch(r"\d+\.\d+", version) and not (is_named or is_labelled(before)):
        return Other.UNKNOWN  # any decimal number
    # TVM's own versions start with 0, and a vendor's need not.
    is_vendors = isinstance(owner, KnownWheel) and not owner.repo
    is_pinned = is_named and bool(wheels_named(before))
    return owner if version.lstrip("vV")[:2] == "0." or is_vendors or is_pinned else Other.UNKNOWN


def _of_commit(match: re.Match[str], before: str, owner: Owner) -> Owner:
    if match["link"]:
        return wheel_built_from(match["project"]) or Other.UNKNOWN
    if isinstance(owner, KnownWheel):
        return owner
    is_plain = match[0].isdigit() or match[0].isalpha()  # a number or a word
    is_foreign = owner is Other.SOFTWARE and (match["described"] or names_other_software(before))
    return Other.UNKNOWN if is_foreign or (is_plain and not is_labelled(before)) else Other.UNNAMED
