"""Reads phrases such as "works on 0.25.0" and "0.26.0 fails". Anything less direct is ignored."""

import re

MARK = "\0"
"""Stands for a revision in a line. A cleaned report has no such character."""

_NOT = r"(?:(?:does|did|was|still) ?)?(?:not|n't|never|no longer|no|stopped) +(?:yet +)?"
_WORKS = r"(?:work(?:s|ed|ing)?|pass(?:es|ed|ing)?|succeeds|fine|good|ok|correct|\u2705)"
_FAILS = (
    r"(?:fail(?:s|ed|ing)?|errors?|crash(?:es|ed)?|segfaults?|broken?|breaks|bad|hangs|aborts"
    r"|wrong|reproduce[sd]|reproducible|introduced|\u274c)"
)
_FIXED = r"(?:fixed|resolved)"
_BAD = rf"{_NOT}(?:{_WORKS}|{_FIXED})|{_FAILS}"
_CUE = rf"(?<!\w)(?:{_BAD}|{_NOT}{_FAILS}|{_WORKS}|{_FIXED})(?!\w)"
_ON = r"(?: +(?:fine|well|again|correctly))?(?: +(?:on|in|at|with|under|since|by)\b| *:)[ :]*"
_PHRASE = re.compile(
    rf"(?P<before>{_CUE}(?={_ON})|[\u2705\u274c])(?:{_ON})? *{MARK}"
    rf"|{MARK}(?:[ :#)\]-]|,? *\b(?:it|was|still|also)\b)*+(?P<after>{_CUE})(?! *:|{_ON}{MARK})"
    rf"|\b(?:back|reset|revert\w*|downgrad\w+) +to\b[^.,;{MARK}]*+{MARK}[\]. ]*+{MARK}?"
    r"[)., ]*+(?:[a-z]+ +){0,3}(?P<back>works|worked|helps)\b",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?;]) +(?=[^ a-z])")
_HEDGE = re.compile(
    r"\?|\b(?:if|whether|unless|except|only|should|would|could|may|might|will|maybe|perhaps"
    r"|probably|expect\w*|hop\w+|suppos\w+)\b",
    re.I,
)
_NEGATION = re.compile(r"\b(?:not|no|never|nothing|neither|none|cannot)\b|n't", re.I)
_PASSING = re.compile(rf"(?<!\w)(?!pass\b)(?:{_WORKS}|{_FIXED}|{_NOT}{_FAILS}|before|until)", re.I)


def roles_in(words: str) -> list[str | None]:
    """Return `good`, `bad`, `fixed` or None for each mark in a line."""
    roles: list[str | None] = []
    for sentence in _SENTENCE_END.split(words) if MARK in words else ():
        said: list[str | None] = [None] * sentence.count(MARK)
        # In "it works on 0.25.0 for a CPU, but crashes on a GPU", the version is not what differs.
        others = {_role(cue) for cue in re.findall(_CUE, _PHRASE.sub("", sentence), re.I)}
        for phrase in () if _HEDGE.search(sentence) else _PHRASE.finditer(sentence):
            role, earlier = _role(phrase[phrase.lastgroup or 0]), sentence[: phrase.start()]
            is_contradicted = "bad" in others if role == "good" else "good" in others
            if not is_contradicted and not _NEGATION.search(earlier.rpartition(MARK)[2]):
                said[earlier.count(MARK)] = role
        roles += said
    return roles


def has_passing_word(text: str) -> bool:
    """Tell whether a line may be saying that something works, however indirectly."""
    return bool(_PASSING.search(text))


def _role(cue: str) -> str:
    if re.fullmatch(_BAD, cue, re.I):
        return "bad"
    return "fixed" if re.fullmatch(_FIXED, cue, re.I) else "good"
