"""Recognises the words that give a revision its role: `good`, `bad` or `fixed`."""

import re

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
_FILLER = re.compile(r"\b(?:it|this|is|does|result|status)|\W", re.I)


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
    """Return the role if the text is only a verdict, unlike "Works on my CPU"."""
    return None if _FILLER.sub("", _CUE.sub("", _PASS.sub("", text))) else role_of(text)
