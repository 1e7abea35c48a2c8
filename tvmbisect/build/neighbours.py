"""Uses stored builds of nearby commits to guide a new build."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from tvmbisect.build.model import SET_BY_PROFILE, SOURCES, Build
from tvmbisect.store.local import BuildSummary

_REFUSED_BY_LAUNCHER = re.compile(r"cannot compile \$SRC/(.*)")
_REFUSED_BY_NINJA = re.compile(r"^FAILED: .*\n.* -c \$SRC/(\S+)", re.MULTILINE)
_READABLE_PARTS = ("machine", "profile")


def refused_source(log: str) -> str:
    found = _REFUSED_BY_LAUNCHER.search(log) or _REFUSED_BY_NINJA.search(log)
    return found[1] if found else ""


def suspects(build: Build, day: date | None, known: Iterable[BuildSummary]) -> list[str]:
    """Return the sources that failed to compile at the nearest built revision on each side."""
    others = _nearest_first([other for other in known if other.part == build.part], day)
    earlier = [other for other in others if _days_after(other, day) <= 0]
    later = [other for other in others if _days_after(other, day) > 0]
    revisions = {side[0].revision for side in (earlier, later) if side}
    return list(dict.fromkeys(o.refused for o in others if o.refused and o.revision in revisions))


def most_alike(build: Build, day: date | None, known: Iterable[BuildSummary]) -> list[BuildSummary]:
    """Return the builds whose outputs may resemble this build's, the likeliest first."""
    kind = build.part, build.profile
    others = [other for other in known if other.succeeded and (other.part, other.profile) == kind]
    return sorted(
        _nearest_first([other for other in others if other.key != build.key], day),
        key=lambda other: other.key_parts.get("toolchain") != build.key_parts["toolchain"],
    )


def why_missing(build: Build, known: Iterable[BuildSummary]) -> str:
    """Say how a missing build differs from the most similar stored one."""
    ours = build.key_parts

    def differing(other: BuildSummary) -> list[str]:
        names = [name for name, value in ours.items() if other.key_parts.get(name) != value]
        return [name for name in names if "profile" not in names or name not in SET_BY_PROFILE]

    others = [other for other in known if other.part == build.part and differing(other)]
    if not others:
        return "it has no similar build either"
    nearest = min(others, key=lambda other: (SOURCES in differing(other), len(differing(other))))
    named = [
        f"the {name} ({nearest.key_parts.get(name)} there, {ours[name]} here)"
        if name in _READABLE_PARTS
        else f"the {name}"
        for name in differing(nearest)
    ]
    return f"its most similar build differs in {', and in '.join(named)}"


def _nearest_first(others: Sequence[BuildSummary], day: date | None) -> list[BuildSummary]:
    """Sort builds by distance in days. Within a day, the latest built is the best guess."""
    return sorted(others, key=lambda other: (abs(_days_after(other, day)), -other.made))


def _days_after(other: BuildSummary, day: date | None) -> int:
    return ((other.day or date.min) - (day or date.min)).days
