"""Fills in `good`, `bad` and `fixed` where a report states them, and leaves the rest to the user.

A wrong end is worse than a missing one: without `good`, `run` finds a release that passes.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.version import Version

from tvmbisect.draft.entry import CaseKey
from tvmbisect.draft.revisions import Stated
from tvmbisect.draft.syntax import imported_modules
from tvmbisect.draft.wheels import KnownWheel, all_wheels, default_wheel, wheels_named

_MOST_LISTED = 8
_DOUBTS = {
    "good": "The report says that it works there.",
    "bad": "The report says that it fails there.",
    "fixed": "The report says that it is fixed there.",
    "used": "The reporter seems to use it. Stated versions are often wrong.",
}
_POSTED = re.compile(r"^Posted .{1,200} on (\d{4})/(\d\d)/(\d\d)", re.M)


def find_ends(stated: list[Stated], report: str, script: str) -> Iterator[CaseKey]:
    """Yield the keys `good`, `bad` and `fixed`, and `repo` where that is not the default."""
    named = wheels_named(report)
    wheel = _subject(stated, named, script)
    # If several wheels have versions, one with no name before it could belong to any of them.
    only = wheel if {one.wheel for one in stated} <= {wheel, None} else None
    revisions = _merged(
        replace(s, wheel=s.wheel or (wheel if s.is_commit else only)) for s in stated
    )
    ends = _chosen([one for one in revisions if one.wheel == wheel])
    others = [_described(one, wheel) for one in revisions if one not in ends.values()]
    also = f" The report also states {', '.join(others[:_MOST_LISTED])}." if others else ""

    if any(end.is_commit for end in ends.values()):  # which an index of wheels does not know
        if wheel.repo and not wheel.is_default:
            yield CaseKey("repo", wheel.repo, f"The report names a commit of {wheel.project}.")
    elif wheel in named or not wheel.is_default:
        doubt = "The report seems to be about this wheel, so its releases are searched."
        yield CaseKey("repo", f"pypi:{wheel.name}", doubt)
    if "good" not in ends:
        yield CaseKey("good", None, "If this is empty, `run` looks for a release that passes.")
    for key in ("good", "bad", "fixed"):
        if key in ends:
            yield CaseKey(key, ends[key].revision, _doubt(ends[key]) + also * (key == "bad"))
        elif key == "bad":
            day = _POSTED.search(report)
            hint = f" A date will do: it was posted on {'-'.join(day.groups())}." if day else ""
            yield CaseKey("bad", None, f"Give a revision that fails.{hint}{also}")


def _subject(stated: list[Stated], named: list[KnownWheel], script: str) -> KnownWheel:
    """Choose the one wheel that all ends are taken from, since two have no range between them."""
    imported = [wheel for wheel in all_wheels() if wheel.module in imported_modules(script)]
    judged = {one.wheel for one in stated if one.role not in (None, "used")}
    owners = [one.wheel for one in stated if one.wheel]
    owners = owners + imported if owners else [*(named or imported or [default_wheel()])]
    if any(one.is_commit and not one.wheel for one in stated):
        owners += imported or [default_wheel()]
    return max(owners, key=lambda wheel: (wheel in judged, wheel in imported, wheel.is_default))


def _merged(stated: Iterable[Stated]) -> list[Stated]:
    """Return each revision once, in its longest spelling. Opposite claims leave it no role."""
    groups: dict[object, list[Stated]] = {}
    for one in stated:
        key = one.revision[:7] if one.is_commit else Version(one.revision)
        groups.setdefault((one.wheel, key), []).append(one)
    merged = []
    for group in groups.values():
        roles = {one.role for one in group if one.role}
        roles = roles - {"used"} or roles
        revision = max((one.revision for one in group), key=len)
        merged.append(Stated(revision, group[0].wheel, roles.pop() if len(roles) == 1 else None))
    return merged


def _chosen(revisions: list[Stated]) -> dict[str, Stated]:
    def having(role: str) -> list[Stated]:
        """List the revisions with a role: the commits, if there are any, as they say more."""
        found = [one for one in revisions if one.role == role]
        return [one for one in found if one.is_commit] or found

    # What the reporter uses is taken to fail, unless another revision could as well be the one.
    rivals = [one.is_commit for one in revisions if one.role in ("used", None)]
    used = [one for one in having("used") if rivals.count(one.is_commit) == 1]
    bad = next(iter(having("bad") or used), None)
    if not bad:
        return {"good": good[0]} if (good := having("good")) else {}
    ends = {"bad": bad}
    for one in [*having("good"), *having("fixed")]:
        # Only the history can show that a commit is newer. `run` takes a `good` on either side.
        if not (one.is_commit or bad.is_commit) and Version(one.revision) > Version(bad.revision):
            ends.setdefault("fixed", one)
        elif one.role == "good":
            ends.setdefault("good", one)
    return ends


def _described(one: Stated, subject: KnownWheel) -> str:
    name = f"{one.wheel.name} " if one.wheel and one.wheel != subject else ""
    return name + one.revision + (f" (as {one.role})" if one.role not in (None, "used") else "")


def _doubt(end: Stated) -> str:
    is_dev = "dev" in end.revision
    caution = " A dev version spans months of commits; a hash or a date is better."
    return _DOUBTS[end.role or "used"] + caution * is_dev
