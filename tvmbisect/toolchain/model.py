"""Describes the conda and Python packages that a job runs with."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tvmbisect.util.files import digest

CondaLock = list[dict[str, Any]]
"""The repodata records of one solved environment."""


@dataclass(frozen=True)
class Toolchain:
    """The exact conda and Python packages with which a revision is built and tested."""

    layers: tuple[CondaLock, ...] = ()
    """The conda locks, each adding a feature to the last. With none, system tools are used."""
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
        conda = {record["name"]: record["version"] for record in self.records}
        return conda | dict(map(name_and_version, self.pip))


def name_and_version(pin: str) -> tuple[str, str]:
    """Split a pin into its name and version. A package given by URL has the URL as its version."""
    name, version, *_ = *re.split("==| @ ", pin, maxsplit=1), ""
    return name, version
