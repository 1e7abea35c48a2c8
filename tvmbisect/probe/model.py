from dataclasses import dataclass, field, replace
from functools import cached_property

from tvmbisect.build.model import Build
from tvmbisect.files import digest
from tvmbisect.history.tree import Tree
from tvmbisect.spec.case import Profile
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.verdict.model import Run


@dataclass(frozen=True)
class Target:
    """A revision, perhaps altered, to run the repro on."""

    revision: str
    profile: Profile = "fast"
    pins: tuple[tuple[str, str], ...] = ()
    """Submodules, by path, to take at other commits than the revision does."""
    edit: tuple[str, str] | None = None
    """Apply the difference between these two commits."""
    environment_of: str | None = None
    """Use the toolchain and Python packages of this revision."""

    @property
    def subject(self) -> str:
        """The commit that a search is asking about: the innermost pinned one, if any."""
        return self.pins[-1][1] if self.pins else self.revision

    @property
    def commits(self) -> set[str]:
        """Of the main repository: all that planning it reads."""
        return {self.revision, self.environment_of or self.revision, *(self.edit or ())}

    def pinning(self, path: str, commit: str) -> "Target":
        return replace(self, pins=(*self.pins, (path, commit)))


@dataclass(frozen=True)
class Plan:
    """Everything about a target that a run of the repro depends on."""

    toolchain: Toolchain
    machine: str
    env: dict[str, str]
    recipe: str = ""
    tree: Tree | None = None
    """None for a wheel."""
    builds: tuple[Build, ...] = ()
    reads: tuple[str, ...] = ()
    """Git pathspecs: a commit that changes none of them most likely needs no build of its own."""
    links: dict[str, list[str]] = field(default_factory=dict)
    """Paths in the tree, each with the outputs to link into it."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Paths in the tree that lead to a folder of `$BUILD`."""
    patches: tuple[str, ...] = ()
    picked: tuple[str, ...] = ()
    """The commits among the patches."""

    @cached_property
    def key(self) -> str:
        builds = [build.key for build in self.builds]
        tree = self.tree and self.tree.sha
        return digest(tree, builds, self.toolchain.key, self.machine, self.env, self.links)


@dataclass(frozen=True)
class Observation:
    run: Run
    fell_back: bool = False
    """The fast profile failed to build it, so upstream's flags were used."""
    seconds: float = 0
    build_seconds: float = 0
    build_log: str = ""
    loaded: tuple[str, ...] = ()
    """The TVM packages and libraries that the repro's Python processes loaded."""
