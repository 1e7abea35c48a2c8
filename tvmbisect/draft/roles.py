"""Decides from the words around a revision whether a report calls it `good`, `bad` or `fixed`."""

import re
from dataclasses import dataclass
from itertools import pairwise

OPPOSITE = {"good": "bad", "bad": "good", "fixed": "bad"}

_NOT = r"(?:not|n't|never|no longer|no|without|stopped)(?: \w+)? "
_WORKS = r"(?:work(?:s|ed|ing)?|pass(?:es|ed|ing)|succe\w+|fine|good|ok|correct(?:ly)?)"
_FAILS = (
    r"(?:fail\w*|errors?|crash\w*|segfault\w*|br[eo]a?k\w*|bad|hangs?|regress\w*|reproduc\w+"
    r"|abort\w*|raises|throws|wrong|incorrect(?:ly)?)"
)
_CUE = re.compile(
    rf"(?:(?P<bad>{_NOT}(?:{_WORKS}|fixed|pass)|\b{_FAILS}|\bintroduced)"
    rf"|(?P<good>{_NOT}(?:{_FAILS}|problems?|issues?)|\b{_WORKS})|(?P<fixed>\b(?:fixed|resolved)))\b",
    re.I,
)
# "pass" is mostly a compiler's, so it is a verdict only alone or in capitals.
_PASS = re.compile(r"\bPASS\b|^\W*[Pp]ass\W*$")
_MARKS = {"good": "\u2705\u2713\u2714", "bad": "\u274c\u2717\u2718"}
_NO_VERDICT = re.compile(r"Successfully (?:un)?installed|\bto reproduce\b", re.I)
_NEUTRAL_WORDS = re.compile(r"\b(?:it|this|is|does|result|status)|\W", re.I)

_CLAUSE_END = re.compile(
    r"[.!?] |[,;]|\b(?:but|and|or|while|whereas|however|vs|versus)\b|(?=\b\w+: *_{3})"
    r"| \((?=[^()]*_{3}[^()]* \w|\w+ [^()]*_{3})",
    re.I,
)
_NAME = r"\W+(?:\w+\W+)?$"  # a package's name may stand between a word and its revision
_UPGRADED_FROM = re.compile(rf"\bup(?:grad|dat)\w+ (?:\w+ )?from{_NAME}", re.I)
_DOWNGRADED_FROM = re.compile(rf"\bdowngrad\w+ (?:\w+ )?from{_NAME}", re.I)
_DOWNGRADED_TO = re.compile(rf"\b(?:downgrad\w+|roll\w* back) [^.,;]*\bto{_NAME}", re.I)
_PINNED = re.compile(r"\b(?:pin(?:ned|ning)?|revert\w*)\b[^.,;]*$", re.I)
_HELPS = re.compile(r"\b(?:avoid|fix|help|solve|resolve)(?:e?[sd])?\b", re.I)
_BETWEEN = re.compile(rf"\bbetween{_NAME}", re.I)
_LIMIT = re.compile(rf"\b(?:before|until|prior to){_NAME}", re.I)
_ARROW = re.compile(r"[\W_]*(?:->|=>|\u2192)[\W_]*")
_FILLER = r"(?:[^\w;.!?]|_|\b(?:and|or|with|on|in|at|versions?)\b)*+"
_ONLY_FILLER = re.compile(_FILLER + r"\.?", re.I)
_ONLY_NOT = re.compile(rf"{_FILLER}(?:(?:does|did|is) ?)?(?:not|n't){_FILLER}\.?", re.I)


def role_of(text: str) -> str | None:
    roles = roles_said(text)
    if "fixed" in roles:  # "the crash is fixed in" names the failure too
        return "fixed"
    return roles.pop() if len(roles) == 1 else None


def roles_said(text: str) -> set[str | None]:
    roles = {cue.lastgroup for cue in _CUE.finditer(_NO_VERDICT.sub("", text))}
    roles |= {role for role, marks in _MARKS.items() if any(mark in text for mark in marks)}
    return roles | {"good"} if _PASS.search(text) else roles


def bare_verdict(text: str) -> str | None:
    """Return good, bad or fixed if the text says only that, unlike "Works on my CPU"."""
    return None if _NEUTRAL_WORDS.sub("", _CUE.sub("", _PASS.sub("", text))) else role_of(text)


@dataclass(frozen=True)
class Place:
    """The text on either side of a revision, with names and revisions turned into underscores."""

    before: str
    after: str

    @property
    def clause(self) -> str:
        aside = self.after.partition(")")[0]
        if self.before.endswith(" (") and roles_said(aside):  # as in "(0.8.0 works)"
            return _CLAUSE_END.split(aside)[0]
        return f"{_CLAUSE_END.split(self.before)[-1]} {_CLAUSE_END.split(self.after)[0]}"

    @property
    def is_limit(self) -> bool:
        """True after words such as "worked before", whose verdict is not about this revision."""
        return bool(_LIMIT.search(self.before))


def find_roles(places: list[Place], is_alone: bool) -> list[str | None]:
    """Label each revision good, bad or fixed. `is_alone` means that the line names only one."""
    if not places:
        return []
    gaps = _gaps(places)
    roles = [_own_role(place, is_alone) for place in places]
    # With no punctuation between two verdicts, each is on the same side as the first.
    side = 0 if roles_said(_CLAUSE_END.split(gaps[0])[-1]) else 1
    for index, place in enumerate(places):
        if not roles[index] and not is_alone and roles_said(place.clause):
            roles[index] = role_of(gaps[index + side])
    return _with_neighbours(roles, places, gaps)


def _with_neighbours(
    own: list[str | None], places: list[Place], gaps: list[str]
) -> list[str | None]:
    """Fill in roles from neighbours: "broke between A and B", "A but not B", "A and B work"."""
    roles = list(own)
    for index in range(1, len(places)):
        previous, place, gap = roles[index - 1], places[index], gaps[index]
        if previous == "bad" and _is_range(places[index - 1], gap):
            roles[index - 1], roles[index] = "good", "bad"
        elif previous and not roles[index]:
            if _ONLY_NOT.fullmatch(place.clause):
                roles[index] = OPPOSITE[previous]
            elif _is_listed(place, gap):
                roles[index] = previous
    for index in reversed(range(1, len(places))):
        if not roles[index - 1] and _is_listed(places[index - 1], gaps[index]):
            roles[index - 1] = roles[index]
    return roles


def _gaps(places: list[Place]) -> list[str]:
    """Return the text before the first revision, between each two, and after the last."""
    between = (b.before[len(a.before) :].lstrip("_") for a, b in pairwise(places))
    return [places[0].before, *between, places[-1].after]


def _own_role(place: Place, is_alone: bool) -> str | None:
    rest = _CLAUSE_END.split(place.after)[0]
    if _UPGRADED_FROM.search(place.before):
        return "good"
    if _DOWNGRADED_FROM.search(place.before):
        return "bad"
    if _DOWNGRADED_TO.search(place.before):
        return "bad" if role_of(rest) == "bad" and not _HELPS.search(rest) else "good"
    if _PINNED.search(place.before) and _HELPS.search(rest) and not re.search(r"not|n't", rest):
        return "good"
    is_said = roles_said(place.clause) or not is_alone
    return role_of(place.clause if is_said else f"{place.before} {place.after}")


def _is_range(first: Place, gap: str) -> bool:
    return bool(_ARROW.fullmatch(gap) or _BETWEEN.search(first.before))


def _is_listed(place: Place, gap: str) -> bool:
    """Return whether a revision is just one more item in its neighbour's list."""
    return bool(_ONLY_FILLER.fullmatch(gap) and _ONLY_FILLER.fullmatch(place.clause))
