"""The layout of the cache folder, and its locks."""

import fcntl
import json
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from filelock import BaseFileLock, FileLock

from tvmbisect.util.files import write_text

FORMAT = 1
T = TypeVar("T")


@dataclass
class Cache:
    root: Path
    recalled: dict[str, Any] = field(default_factory=dict)
    """The values that `remember` has returned. Cluster workers start with the coordinator's."""
    _kept: dict[str, ExitStack] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        # Code without a session, such as a cluster worker's task, never calls `release`.
        weakref.finalize(self, _close_all, self._kept)

    def folder(self, *names: str) -> Path:
        path = self.root.joinpath(f"v{FORMAT}", *names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def lock(self, name: str) -> BaseFileLock:
        return FileLock(self.folder("locks") / name)

    @contextmanager
    def using(self, name: str) -> Iterator[None]:
        """Protect an item from removal during a block, and record when it was last used.

        Several runs may hold this lock at once, which filelock does not support.
        """
        with self._use_lock(name).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            try:
                yield
            finally:
                os.utime(file.fileno())

    def keep(self, name: str) -> None:
        """Protect an item from removal until the run ends. Call this before checking it exists."""
        if name not in self._kept:
            self.hold(name, self.using(name))

    def hold(self, role: str, use: AbstractContextManager[None]) -> None:
        """Keep a context open until the run ends, or until another is given the same role."""
        held = ExitStack()
        held.enter_context(use)
        with self._kept.get(role, ExitStack()):
            self._kept[role] = held

    def release(self) -> None:
        _close_all(self._kept)

    @contextmanager
    def removing(self, name: str) -> Iterator[None]:
        """Lock an item while it is removed. Raise `BlockingIOError` if a run is using it."""
        with self._use_lock(name).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield

    def last_used(self, name: str) -> float:
        with suppress(FileNotFoundError):
            return self._use_lock(name).stat().st_mtime
        return 0

    def remember(self, kind: str, key: str, compute: Callable[[], T]) -> T:
        """Compute a JSON value once, so that every later run sees the same answer."""
        name = f"{kind}-{key}"
        if name not in self.recalled:
            path = self.folder("resolved") / f"{name}.json"
            with self.lock(name):
                try:
                    self.recalled[name] = json.loads(path.read_bytes())
                except (FileNotFoundError, ValueError):
                    self.recalled[name] = compute()
                    write_text(path, json.dumps(self.recalled[name]))
        value: T = self.recalled[name]
        return value

    def _use_lock(self, name: str) -> Path:
        return self.folder("locks") / f"use-{name}"


def _close_all(kept: dict[str, ExitStack]) -> None:
    while kept:
        kept.popitem()[1].close()
