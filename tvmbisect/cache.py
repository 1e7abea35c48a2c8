"""The layout of the cache folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from filelock import BaseFileLock, FileLock

from tvmbisect.files import write_text

FORMAT = 1
T = TypeVar("T")


@dataclass
class Cache:
    root: Path
    recalled: dict[str, Any] = field(default_factory=dict)
    """What `remember` has answered so far. Cluster workers start from the coordinator's."""

    def folder(self, *names: str) -> Path:
        path = self.root.joinpath(f"v{FORMAT}", *names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def lock(self, name: str) -> BaseFileLock:
        return FileLock(self.folder("locks") / name)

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
