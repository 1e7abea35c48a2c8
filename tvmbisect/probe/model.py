"""What is asked of a probe, what that takes, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256

from tvmbisect.build.component import Component
from tvmbisect.build.model import Build
from tvmbisect.build.repair import Repair
from tvmbisect.history.tree import Tree
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.case import Profile
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import digest
from tvmbisect.verdict.model import Run


@dataclass(frozen=True)
class Instrumentation:
    """A way to see inside a run without editing the repro."""

    python: str = ""
    """Source that each Python process of the repro executes as it starts."""
    collect: tuple[str, ...] = ()
    """Globs in the repro's folder. The files that match come back with the observation."""

    @property
    def key(self) -> str:
        """This text is in the keys of stored runs, so it stays the same if a field is renamed."""
        return f"Instrumentation(python={self.python!r}, collect={self.collect!r})"


@dataclass(frozen=True)
class Backport:
    """A later commit's mend of an unrelated failure. Like a patch, it goes wherever it applies."""

    name: str
    diff: bytes = field(repr=False)


@dataclass(frozen=True)
class Request:
    """One run of a repro on a revision, which may be altered first."""

    revision: str
    profile: Profile = "fast"
    pins: tuple[tuple[str, str], ...] = ()
    """Submodules, by path, to take at other commits than the revision does."""
    changes: tuple[bytes, ...] = field(default=(), repr=False)
    """Diffs to apply, in order. A diff may move a submodule's pin, or change files inside one."""
    backports: tuple[Backport, ...] = ()
    without_patches: tuple[str, ...] = ()
    """The names of patches to leave out."""
    environment_of: str | None = None
    """Use the recipe's rules, the toolchain and the Python packages of this revision."""
    repairs: tuple[Repair, ...] | None = None
    """Mend the recipe in exactly this way. None: as the revision turns out to need."""
    no_unity_files: tuple[str, ...] = ()
    """Source files to compile outside any unity chunk."""
    may_fall_back: bool = True
    """Whether a fast build that fails is tried again under upstream's flags."""
    series: str = ""
    """Runs are recalled only within their own series."""
    control: str | None = None
    """A revision to measure right after this one, which shows how fast the machine is just then."""
    repro: Repro | None = field(default=None, repr=False)
    """None for the case's own."""
    instrumentation: Instrumentation | None = None

    @property
    def key(self) -> str:
        """This tells the probes of one run apart. Nothing is looked up by it in the cache."""
        diffs = [*self.changes, *(one.diff for one in self.backports)]
        checksums = [sha256(diff).hexdigest() for diff in diffs]
        return digest(repr(self), checksums, self.repro and self.repro.key)

    @property
    def subject(self) -> str:
        """The commit that a search is asking about: the innermost pinned one, if any."""
        return self.pins[-1][1] if self.pins else self.revision

    @property
    def revisions(self) -> set[str]:
        """All of the main history that planning this reads."""
        return set(filter(None, [self.revision, self.environment_of, self.control]))

    def at(self, revision: str) -> "Request":
        return replace(self, revision=revision)

    def pinning(self, path: str, commit: str) -> "Request":
        return replace(self, pins=(*self.pins, (path, commit)))


@dataclass(frozen=True)
class Plan:
    """Everything but the repro that a request's outcome depends on."""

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
    """The names of the patches that were applied: the recipe's, the case's and those carried."""
    patch_digests: frozenset[tuple[str, str]] = frozenset()
    """Each of those names, with the checksum of what it stands for."""
    picked: tuple[str, ...] = ()
    """The commits among those patches."""
    contained: tuple[str, ...] = ()
    """The names of the patches whose change the tree has of itself."""
    smoke: tuple[str, ...] = ()
    components: tuple[Component, ...] = ()
    """What `builds` were made from: the parts, then the main one."""
    repairs: tuple[Repair, ...] = ()

    @cached_property
    def key(self) -> str:
        builds = [build.key for build in self.builds]
        tree = self.tree and self.tree.sha
        surroundings = self.toolchain.key, self.machine, self.env, self.links
        return digest(tree, builds, *surroundings, *self.smoke)


@dataclass(frozen=True)
class Observation:
    """What one run did. Whether that is the bug is for a judge to say."""

    run: Run
    fell_back: bool = False
    """The fast profile did not give a working build, so upstream's flags were used."""
    seconds: float = 0
    build_seconds: float = 0
    build_log: str = ""
    loaded: tuple[str, ...] = ()
    """The packages and libraries under test that the repro's Python processes loaded."""
    why_fell_back: str = ""
    smoke_failure: str = ""
    """One line on how the build failed its smoke test, where that is the commit's own doing."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Those that the instrumentation collects, by their paths in the repro's folder."""
