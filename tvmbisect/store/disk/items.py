"""The things that are kept on disk, and which kinds of them may be removed."""

from collections.abc import Callable
from dataclasses import dataclass, field

Inode = tuple[int, int]
IN_USE = "in use"


@dataclass(frozen=True)
class ItemKind:
    name: str
    folders: tuple[str, ...] = ()
    cost: int | None = None
    """The relative cost of making such an item again, or None if it must never be removed."""
    lock: str = "{folder}-{name}"
    """The template of the name that a run passes to `Cache.using` or `Cache.keep` for an item."""
    names: str = "[0-9a-f]{24}"
    """A regex for the start of our items' names. Anything else in the folder is left alone."""


BUILDS = ItemKind("builds", ("builds",), 32, lock="{name}")
CCACHE = ItemKind("ccache", ("ccache",), 16, lock="ccache")
WORK = ItemKind("work folders", ("slots",), 1, names=r"(forks-)?\d+$")
IMAGES = ItemKind("images", cost=4)
LEFTOVERS = ItemKind("leftovers", cost=0)
OTHER = ItemKind("other")

# A file with several hard links counts for the first kind that has it.
KINDS = (
    BUILDS,
    CCACHE,
    WORK,
    ItemKind("toolchains", ("toolchains",), 4),
    ItemKind("Python packages", ("sites",), 2),
    ItemKind("bytecode", ("bytecode",), 1),
    ItemKind("local packages", ("local-packages",), 2),
    # Nothing installed needs these, and while they link to its files, removing it frees nothing.
    ItemKind("package downloads", ("package-downloads",), 0, lock="{folder}", names="uv|rattler"),
    IMAGES,
    ItemKind("clones", ("repositories",), 8),
    ItemKind("downloads", ("downloads",), 8),
    LEFTOVERS,
    ItemKind("journals", ("journals", "logs", "files", "fresh")),
    ItemKind("watch state", ("watch",)),
    ItemKind("marks", ("marks",)),
    ItemKind("repairs", ("repairs",)),
    # Resolving again may give newer versions, for which no journal or build holds.
    ItemKind("resolved versions", ("resolved",)),
    OTHER,
)


def kind_of(folder: str) -> ItemKind:
    return next((kind for kind in KINDS if folder in kind.folders), OTHER)


class NotRemoved(Exception):
    """An item had to stay on disk. The message gives the reason."""


@dataclass(eq=False)
class Item:
    """One thing on disk, which is removed whole or not at all."""

    kind: ItemKind
    remove: Callable[[], None] | None = None
    lock: str = ""
    """The name of the lock that a run holds while it uses the item."""
    last_used: float = 0
    own_bytes: int = 0
    linked: dict[Inode, int] = field(default_factory=dict)
    """The sizes of the item's files that have several hard links, and so may be shared."""
