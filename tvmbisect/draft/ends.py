"""Chooses `good`, `bad` and `fixed` among the revisions that a report names.

All three must come from the same wheel or repository, or there is no range between them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tvmbisect.draft.entry import CaseKey
from tvmbisect.draft.mentions import Mention, find_mentions
from tvmbisect.draft.syntax import imported_modules
from tvmbisect.draft.wheels import KnownWheel, all_wheels, default_wheel, wheels_named

_MOST_LISTED = 8
_SAID = {"good": "works", "bad": "fails", "fixed": "is fixed"}
_POSTED = re.compile(r"^Posted .* on (\d{4})/(\d\d)/(\d\d)", re.M)


@dataclass(frozen=True)
class ChosenWheel:
    wheel: KnownWheel
    is_named: bool
    """True if the report calls the wheel by the name that it is installed under."""
    mentions: list[Mention]
    others: list[Mention]
    """The mentions of revisions of other wheels."""


def find_subject(lines: list[str], script: str) -> ChosenWheel:
    # A script may say in a comment what to install.
    comments = [line for line in script.split("\n") if line.startswith("#") and wheels_named(line)]
    named = wheels_named("\n".join(lines + comments))
    modules = imported_modules(script)
    imported = [wheel for wheel in all_wheels() if wheel.module in modules]
    likeliest = min(imported or named or [default_wheel()], key=lambda w: not w.is_default)
    found = [*find_mentions(lines), *find_mentions(comments)]
    mentions = [replace(m, wheel=m.wheel or _guess(m, found, likeliest)) for m in found]

    def weight(wheel: KnownWheel) -> tuple[int, bool, bool]:
        said = [m for m in mentions if m.wheel == wheel and m.role]
        # One version that is in both a working and a failing environment is not what changed.
        ends = min(len({m.role for m in said}), len({m.revision for m in said}))
        return ends, wheel in imported, wheel.is_default

    candidates = [m.wheel for m in mentions if m.wheel] or named or [default_wheel()]
    wheel = max(dict.fromkeys(candidates), key=weight)
    own = [m for m in mentions if m.wheel == wheel]
    return ChosenWheel(wheel, wheel in named, own, [m for m in mentions if m.wheel != wheel])


def find_repo(subject: ChosenWheel, ends: list[Mention]) -> Iterator[CaseKey]:
    wheel = subject.wheel
    others = dict.fromkeys(f"{m.wheel.name} {m.revision}" for m in subject.others if m.wheel)
    also = f" It also names {', '.join(others)}." if others else ""
    if any(end.is_commit for end in ends):  # which an index of wheels does not know
        if wheel.repo and not wheel.is_default:
            yield CaseKey(
                "repo", wheel.repo, f"The report names a commit of {wheel.project}.{also}"
            )
    elif subject.is_named or not wheel.is_default:
        doubt = f"The report seems to be about this wheel, so its releases are searched.{also}"
        yield CaseKey("repo", f"pypi:{wheel.name}", doubt)


def _guess(mention: Mention, mentions: list[Mention], likeliest: KnownWheel) -> KnownWheel:
    """Guess which wheel a revision belongs to, from the report's other version numbers."""
    if mention.is_commit:
        return likeliest
    kin = (m.wheel for m in mentions if m.wheel and _series(m) == _series(mention))
    return next(kin, likeliest)


def _series(mention: Mention) -> list[str]:
    return mention.revision.removeprefix("v").split(".")[:2]


def find_ends(lines: list[str], script: str) -> Iterator[CaseKey]:
    """Yield the keys `good`, `bad` and `fixed`, and `repo` where that is not the default."""
    subject = find_subject(lines, script)
    # A commit says more than a version. Otherwise the first mention wins.
    mentions = sorted(_merged(subject.mentions), key=lambda m: not m.is_commit)
    first = {mention.role: mention for mention in reversed(mentions)}
    ends = {role: first[role] for role in _SAID if role in first}
    if None in first:
        ends.setdefault("bad", first[None])
    unused = [mention.revision for mention in mentions if mention not in ends.values()]
    also = f" Also mentioned: {', '.join(unused[:_MOST_LISTED])}." if unused else ""

    yield from find_repo(subject, list(ends.values()))
    if "good" not in ends:
        yield CaseKey("good", None, "Give a revision that works, if you know one.")
    for role in _SAID:
        if role in ends:
            yield CaseKey(role, ends[role].revision, _doubt(ends[role]) + also * (role == "bad"))
        elif role == "bad":
            yield CaseKey("bad", None, f"Give a revision that fails.{_date_hint(lines)}{also}")


def _merged(mentions: list[Mention]) -> Iterator[Mention]:
    """Yield one mention of each revision, in its longest spelling and with its commonest role."""
    groups: dict[str, list[Mention]] = {}
    for mention in mentions:
        key = mention.revision[:7] if mention.is_commit else mention.revision.removeprefix("v")
        groups.setdefault(key, []).append(mention)
    for group in groups.values():
        roles = Counter(mention.role for mention in group if mention.role)
        role = roles.most_common(1)[0][0] if roles else None
        yield replace(max(group, key=lambda mention: len(mention.revision)), role=role)


def _doubt(end: Mention) -> str:
    doubt = "The report mentions it, but does not say that it fails there."
    if end.role:
        doubt = f"The report seems to say that it {_SAID[end.role]} there."
    if "dev" in end.revision:
        doubt += " A dev version spans months of commits; a hash or a date is better."
    return doubt


def _date_hint(lines: list[str]) -> str:
    posted = _POSTED.search("\n".join(lines))
    return f" A date will do: it was posted on {'-'.join(posted.groups())}." if posted else ""
