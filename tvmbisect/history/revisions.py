"""Parses revisions as people write them: hashes, URLs, pull requests, versions and dates."""

import re
from datetime import UTC, date, datetime, time

from packaging.version import InvalidVersion, Version

_HASH = r"([0-9a-f]{4,40})"
_HASH_SPELLINGS = (
    _HASH,
    rf"https?://\S+?/(?:commits?|tree|blob)/{_HASH}(?:[/?#.]\S*)?",
    rf"v?\d\S*[+-]g{_HASH}(?:[.-]\S+)?",  # 0.8.dev238+gdc7220447, or git describe
    rf"v?\d\S*\s*\({_HASH}\)",  # 0.20.dev0 (f6236ce41)
)


def hash_in(text: str) -> str | None:
    for spelling in _HASH_SPELLINGS:
        if found := re.fullmatch(spelling, text.lower()):
            return found[1]
    return None


def pull_in(text: str) -> tuple[str | None, str] | None:
    """Parse a pull request into its repository's address, if one is given, and its ref."""
    if found := re.fullmatch(r"(?:refs/)?pull/(\d+)(?:/(head|merge))?", text):
        return None, f"refs/pull/{found[1]}/{found[2] or 'head'}"
    if found := re.fullmatch(r"([\w.-]+/[\w.-]+)?#(\d+)", text):
        return found[1] and f"https://github.com/{found[1]}", f"refs/pull/{found[2]}/head"
    found = re.fullmatch(r"(https?://\S+?)/pull/(\d+)(?:[/?#.]\S*)?", text)
    return (found[1], f"refs/pull/{found[2]}/head") if found else None


def name_in(text: str) -> str:
    """Return the tag or branch that a URL points at. Other text is returned unchanged."""
    found = re.fullmatch(r"https?://\S+?/(?:tree|releases/tag)/(\S+?)/?", text)
    return found[1] if found else text


def version_in(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def moment_in(text: str) -> datetime | None:
    """Parse an ISO date or time, in UTC by default. A date alone means the end of that day."""
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return None
    try:
        if len(text) == len("2021-01-15"):
            return end_of(date.fromisoformat(text))
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def end_of(day: date) -> datetime:
    return datetime.combine(day, time(23, 59, 59), UTC)
