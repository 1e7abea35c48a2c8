"""Describes a build, its key in the store, and a repair of its recipe."""

import json
from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from tvmbisect.history.tree import Tree
from tvmbisect.spec.case import Profile
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import digest

GUEST = Path(__file__).parent / "guest"
GUEST_VERSIONS: dict[Profile, str] = {
    "fast": "d6978aff4657fcad8ce83fbc",
    "faithful": "e41f777099a6c9ab4dea9604",
}
"""These versions stand for `guest/` in build keys. `faithful` uses only lookups.py.

Change one when an edit there can change a build's output. That profile's builds are then redone.
"""
SOURCES, _RECIPE, _VERSION = "sources", "recipe or its features", "version of tvmbisect"
SET_BY_PROFILE = (_RECIPE, _VERSION)


@dataclass(frozen=True)
class Build:
    """Holds everything that a build can see, and so everything that decides its output."""

    part: str
    """The build's folder in `$BUILD`, which is empty for the main build."""
    inputs: Tree
    script: str
    env: dict[str, str]
    outputs: tuple[str, ...]
    toolchain: Toolchain
    machine: str
    profile: Profile
    uses_cmake: bool
    fallback: "Build | None" = None
    """The same build with upstream's flags, used if the fast profile fails."""
    no_unity_files: tuple[str, ...] = ()
    secrets: Set[str] = field(default=frozenset(), repr=False)
    """The values in `script` and `env` that the build log must not show."""

    @cached_property
    def method_key(self) -> str:
        """Identify the script, variables and toolchain. Builds that share them share a folder."""
        return digest(self.script, self.env, self.toolchain.key, self.machine, self._guest_key)

    @cached_property
    def key(self) -> str:
        part = [self.part] if self.part else []  # main builds keep their keys of release 1.0
        separate = [self.no_unity_files] if self.no_unity_files else []
        return digest(self.inputs.sha, self.outputs, self.method_key, *part, *separate)

    @cached_property
    def key_parts(self) -> dict[str, str]:
        """Return the parts of the key by readable names, which are stored with the build."""
        return {
            SOURCES: self.inputs.sha,
            "files kept outside chunks": digest(self.no_unity_files),
            "profile": self.profile,
            _RECIPE: digest(self.script, self.env, self.outputs),
            "toolchain": self.toolchain.key,
            "machine": self.machine,
            _VERSION: self._guest_key or "",
        }

    @property
    def _guest_key(self) -> str | None:
        return GUEST_VERSIONS[self.profile] if self.uses_cmake else None


@dataclass(frozen=True)
class Repair:
    """Changes a recipe that turned out to be wrong for a tree."""

    kind: Literal["inputs", "pip", "build_pip", "packages", "use"]
    """The recipe key that the repair changes."""
    recipe: str
    value: str
    """The path, requirement, conda package or shared layer to add."""
    replaces: tuple[str, ...] = ()
    """The globs that excluded the added path, or the layer that is replaced."""
    as_of: str = ""
    """The date whose version of an added package is installed."""

    @property
    def subject(self) -> tuple[str, ...]:
        """Identify the repair, whichever commit it was made at."""
        return self.kind, self.recipe, self.value

    def __str__(self) -> str:
        """Say what was changed, and which line of config would make the repair needless."""
        line = f"`{self.kind}: {json.dumps([self.value])}`"
        replaced = " and ".join(self.replaces)
        if self.kind == "use":
            edit = f"put {line} in place of {replaced} for these commits"
            return f"used {self.value} instead of {replaced} (in recipe {self.recipe}: {edit})"
        edit = f"add {line}" + (f", and drop {replaced} from `exclude`" if replaced else "")
        return f"added {_NOUNS[self.kind]} {self.value} (in recipe {self.recipe}: {edit})"


_NOUNS = {
    "inputs": "the input",
    "pip": "the Python package",
    "build_pip": "the build's Python package",
    "packages": "the program",
}
