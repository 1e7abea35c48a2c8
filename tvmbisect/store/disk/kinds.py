"""The kinds of things that we keep on disk, and which of them may be removed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    name: str
    folders: tuple[str, ...] = ()
    cost: int | None = None
    """Of getting one back, relative to the others. None if it must never be removed."""
    lock: str = "{folder}-{name}"
    """What a run passes to `Cache.using` or `Cache.keep` for one of them."""
    names: str = "[0-9a-f]{24}"
    """How ours begin. Anything else in their folder is someone else's, and stays."""


BUILDS = Kind("builds", ("builds",), 32, lock="{name}")
CCACHE = Kind("ccache", ("ccache",), 16, lock="ccache")
WORK = Kind("work folders", ("slots",), 1, names=r"\d+$")
IMAGES = Kind("images", cost=4)
LEFTOVERS = Kind("leftovers", cost=0)
OTHER = Kind("other")

# A file with several hard links counts for the first kind that has it.
KINDS = (
    BUILDS,
    CCACHE,
    WORK,
    Kind("toolchains", ("toolchains",), 4),
    Kind("Python packages", ("sites",), 2),
    Kind("local packages", ("local-packages",), 2),
    # Nothing installed needs these, and while they link to its files, removing it frees nothing.
    Kind("package downloads", ("package-downloads",), 0, lock="{folder}", names="uv|rattler"),
    IMAGES,
    Kind("clones", ("repositories",), 8),
    Kind("downloads", ("downloads",), 8),
    LEFTOVERS,
    Kind("journals", ("journals", "logs", "files", "fresh")),
    Kind("watch state", ("watch",)),
    Kind("marks", ("marks",)),
    Kind("repairs", ("repairs",)),
    # Resolving again may give newer versions, for which no journal or build holds.
    Kind("resolved versions", ("resolved",)),
    OTHER,
)


def kind_of(folder: str) -> Kind:
    return next((kind for kind in KINDS if folder in kind.folders), OTHER)
