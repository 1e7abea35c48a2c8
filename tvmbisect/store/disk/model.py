"""One thing on disk, which is removed whole or not at all."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tvmbisect.store.disk.kinds import Kind

Inode = tuple[int, int]
IN_USE = "in use"


class NotRemoved(Exception):
    """Says why."""


@dataclass(eq=False)
class Item:
    kind: Kind
    remove: Callable[[], None] | None = None
    lock: str = ""
    """Held while a run uses it."""
    last_used: float = 0
    own_bytes: int = 0
    linked: dict[Inode, int] = field(default_factory=dict)
    """The sizes of files with several hard links, which other items may have too."""
