import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tvmbisect.util.files import digest

CondaLock = list[dict[str, Any]]
"""The repodata records of one solved environment."""


@dataclass(frozen=True)
class Toolchain:
    layers: tuple[CondaLock, ...] = ()
    """Each holds the one before it, plus a feature. None at all: the tools already there."""
    pip: tuple[str, ...] = ()
    """Pinned Python packages, complete with their dependencies."""
    index: str = ""

    @cached_property
    def conda_key(self) -> str:
        return digest(sorted(record["sha256"] or record["fn"] for record in self.records))

    @property
    def key(self) -> str:
        return digest(self.conda_key, self.pip)

    @property
    def records(self) -> CondaLock:
        return self.layers[-1] if self.layers else []

    def versions(self) -> dict[str, str]:
        """Of every package, conda's and pip's, by name."""
        conda = {record["name"]: record["version"] for record in self.records}
        return conda | dict(map(name_and_version, self.pip))


def name_and_version(pin: str) -> tuple[str, str]:
    """A package that is given by its URL has that for a version."""
    name, version, *_ = *re.split("==| @ ", pin, maxsplit=1), ""
    return name, version
