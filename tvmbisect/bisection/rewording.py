"""Tells a bug whose error message was reworded from another failure in the same place."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise, starmap
from pathlib import PurePosixPath

from tvmbisect.bisection.finding import Finding
from tvmbisect.history import hunks
from tvmbisect.history.protocol import History
from tvmbisect.verdict.failure import Failure, evidence, gist

Phrases = set[tuple[str, ...]]
FindWithWordings = Callable[[Sequence[Failure] | None], Finding]
"""Runs a search, given the other wordings that count as the bug. None accepts any."""

_LITTLE_WORD = re.compile(
    r"an?|and|are|a[st]|be|but|by|can|for|from|has|have|i[fnst]|must|not?|o[fnr]|should"
    r"|that|the|this|to|with"
)
_WORD_OF_ANY_ERROR = re.compile(
    r"bad|cannot|check|does|error|expected|failed|false|found|got|invalid|(?:un)?supported|vs|was"
)
_MOST_PIECES = 32  # each is looked for in libraries of hundreds of megabytes


def search_through_rewordings(
    search: FindWithWordings,
    history: History,
    bug: Failure | None,
    can_be_undone: Callable[[Finding], bool],
) -> tuple[Finding, tuple[Failure, ...] | None]:
    """Search, and return the finding with the other wordings that were counted as the bug.

    If the bug begins with another message, undoing the culprit at the bad revision shows whether
    that matters. Where that cannot be done, each change of message is found and examined.
    """
    finding = search(None)
    if not (bug and finding.reworded):
        return finding, ()
    if can_be_undone(finding):
        return finding, None
    accepted: list[Failure] = []
    while wording := _reworded_next(finding := search(accepted), history, bug):
        accepted.append(wording)
    return finding, tuple(accepted)


def looks_like_rewording(diff: bytes, old: Failure, new: Failure) -> bool:
    """Return True if a diff removes the old failure's words and adds the new failure's."""
    changed = hunks.split(diff)
    removed, added = (
        _phrases(" ".join(hunk.lines(sign) for hunk in changed), whole=True)
        for sign in (b"-", b"+")
    )
    was, now = _phrases(old.message), _phrases(new.message)
    gone, come = _telling(was - now), _telling(now - was)
    if gone and come:
        return bool(gone & removed and come & added)
    if gone or come:  # a check that is added or dropped whole is another check
        return any(_edits_in_place(hunk, gone, come) for hunk in changed)
    if old.kind != new.kind:
        return (new.kind,) in added or (old.kind,) in removed
    return bool({old.origin, new.origin} & {PurePosixPath(hunk.path).name for hunk in changed})


def is_reworded_between_releases(
    history: History, versions: tuple[str, str], old: Failure, new: Failure
) -> bool:
    """Return True if one release has the old failure's text where the other has the new one's.

    A release changes so much that this alone could be chance, so the two must share a word too.
    """
    if old.origin == new.origin and evidence(old.message) == evidence(new.message):
        return old.kind != new.kind and old.detail == new.detail  # the type was renamed
    if not _subject_words(old) & _subject_words(new):
        return False

    def is_only_in(version: str, without: str, failure: Failure, other: Failure) -> bool:
        shared = other.message if failure.origin == other.origin else ""
        pieces = [one for one in _pieces(failure.message) if one not in shared][:_MOST_PIECES]
        there = history.texts_in_release(version, failure.origin, pieces) if pieces else set()
        return bool(there and there - history.texts_in_release(without, failure.origin, there))

    first, second = versions
    return is_only_in(first, second, old, new) and is_only_in(second, first, new, old)


def _subject_words(failure: Failure) -> set[str]:
    words = {word.lower() for word in gist(failure.message)}
    return {w for w in words if not (_LITTLE_WORD.fullmatch(w) or _WORD_OF_ANY_ERROR.fullmatch(w))}


def _pieces(message: str) -> list[str]:
    """List each run of two or three words as it is written, since it may be part of a literal."""
    words = list(re.finditer(r"[A-Za-z_]\w*", message))
    runs = (words[at : at + size] for size in (2, 3) for at in range(len(words) - size + 1))
    telling = (run for run in runs if not all(_LITTLE_WORD.fullmatch(one[0]) for one in run))
    return list(dict.fromkeys(message[run[0].start() : run[-1].end()] for run in telling))


def _reworded_next(finding: Finding, history: History, bug: Failure) -> Failure | None:
    """Return the failure that blocks the search, if it is the bug with another message."""
    low, high = finding.conclusion.low, finding.conclusion.high
    if finding.conclusion.outcome != "blocked":
        return None
    failures = {
        at: finding.answers[at].deciding.reworded for at in finding.answers if low < at < high
    }
    nearest = max((at for at in failures if failures[at]), default=None)
    if nearest is None or not (other := failures[nearest]):
        return None
    known = finding.reworded or bug
    if other.differs_only_in_details(known):  # no diff tells one shape or value from another
        return None
    between = finding.span.revisions[nearest : high + 1]

    @cache  # the whole is usually a single step
    def rewords(old: str, new: str) -> bool:
        if not history.has_commits:  # a release changes too much for its diff to tell
            return is_reworded_between_releases(history, (old, new), other, known)
        return looks_like_rewording(history.diff(old, new) or b"", other, known)

    # Among commits that cannot be tested, one may drop a check and another add a new one.
    is_by_one = rewords(between[0], between[-1]) and any(starmap(rewords, pairwise(between)))
    return other if is_by_one else None


def _edits_in_place(hunk: hunks.Hunk, gone: Phrases, come: Phrases) -> bool:
    """Return True if the words are added to or removed from lines that otherwise remain."""
    removed, added = (_phrases(hunk.lines(sign), whole=True) for sign in (b"-", b"+"))
    survives = any(len(phrase) > 1 for phrase in removed & added)
    return survives and bool(gone & (removed - added) or come & (added - removed))


def _telling(phrases: Phrases) -> Phrases:
    """Drop common phrases such as "is not", which any diff may contain."""
    return {one for one in phrases if not all(map(_LITTLE_WORD.fullmatch, one))} or phrases


def _phrases(text: str, *, whole: bool = False) -> Phrases:
    """Split a text into pairs of words, since one word may be a value such as an op's name."""
    words = re.findall(r"[A-Za-z_]\w*", text) if whole else gist(text)
    singles = {(word,) for word in words} if whole or len(words) == 1 else set()
    return {*pairwise(words), *singles}
