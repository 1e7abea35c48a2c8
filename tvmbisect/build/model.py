"""One build, and the key under which it is stored."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tvmbisect.history.tree import Tree
from tvmbisect.spec.case import Profile
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import digest

GUEST = Path(__file__).parent / "guest"
GUEST_VERSIONS: dict[Profile, str] = {
    "fast": "d6978aff4657fcad8ce83fbc",
    "faithful": "e41f777099a6c9ab4dea9604",
}
"""These stand in keys for the files in `guest/`, of which `faithful` uses only lookups.py.

Change one, to any new text, when an edit there can change what a build produces. Every stored
build of that profile then has to be made again.
"""
SOURCES, _RECIPE, _VERSION = "sources", "recipe or its features", "version of tvmbisect"
SET_BY_PROFILE = (_RECIPE, _VERSION)


@dataclass(frozen=True)
class Build:
    """All that decides what a build produces. The build can see nothing else."""

    part: str
    """Its folder in `$BUILD`; empty for the main build."""
    inputs: Tree
    script: str
    env: dict[str, str]
    outputs: tuple[str, ...]
    toolchain: Toolchain
    machine: str
    profile: Profile
    uses_cmake: bool
    fallback: "Build | None" = None
    """The same with upstream's flags, for when the fast profile fails."""
    no_unity_files: tuple[str, ...] = ()
    """Sources among the inputs that stay outside every unity chunk."""
    secrets: Set[str] = field(default=frozenset(), repr=False)
    """The values in `script` and `env` that its log must not show."""

    @cached_property
    def method_key(self) -> str:
        """Builds that agree on this can share a work folder."""
        return digest(self.script, self.env, self.toolchain.key, self.machine, self._guest_key)

    @cached_property
    def key(self) -> str:
        part = [self.part] if self.part else []  # main builds keep their keys of release 1.0
        apart = [self.no_unity_files] if self.no_unity_files else []
        return digest(self.inputs.sha, self.outputs, self.method_key, *part, *apart)

    @cached_property
    def key_parts(self) -> dict[str, str]:
        """What the key is made of, under names for people."""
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

    def backed_by(self, faithful: "Build") -> "Build":
        return self if faithful.key == self.key else replace(self, fallback=faithful)
