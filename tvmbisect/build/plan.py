"""Defines requests to the build service, and the plans that it returns."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

from tvmbisect.build.component import Component
from tvmbisect.build.model import Build, Repair
from tvmbisect.history.tree import Tree
from tvmbisect.spec.case import Profile
from tvmbisect.spec.load import Spec
from tvmbisect.spec.scripts import is_cpp
from tvmbisect.spec.values import Patch
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import digest


@dataclass(frozen=True)
class Needs:
    """Holds the settings of a case that affect its plans. Equal needs share plans."""

    features: tuple[str, ...] | None
    cmake: tuple[tuple[str, str], ...]
    patches: tuple[Patch, ...]
    python: str | None
    pip: tuple[str, ...]
    packages: tuple[str, ...]
    gpu: bool
    uses_pytest: bool
    tests: tuple[str, ...]
    compiles_repro: bool
    only_wheels: bool

    @classmethod
    def of(cls, spec: Spec) -> Self:
        case = spec.case
        return cls(
            None if case.features is None else tuple(case.features),
            tuple(case.cmake.items()),
            tuple(case.patches),
            case.python,
            tuple(case.pip),
            tuple(case.packages),
            case.gpu,
            spec.uses_pytest,
            tuple(case.tests),
            is_cpp(case.script),
            case.untrusted,
        )


@dataclass(frozen=True)
class Backport:
    """A later commit's fix for an unrelated failure. It is applied wherever it applies cleanly."""

    name: str
    diff: bytes = field(repr=False)


@dataclass(frozen=True)
class BuildRequest:
    """A revision to build, with any changes to make to it or to its recipe first."""

    revision: str
    profile: Profile = "fast"
    pins: tuple[tuple[str, str], ...] = ()
    """Each of these submodule paths is checked out at the given commit, not the revision's own."""
    changes: tuple[bytes, ...] = field(default=(), repr=False)
    """These diffs are applied in order. One may bump a submodule, or change files inside one.

    Of a wheel, they can change only the Python.
    """
    backports: tuple[Backport, ...] = ()
    without_patches: tuple[str, ...] = ()
    environment_of: str | None = None
    """The recipe's rules, the toolchain and the Python packages are taken from this revision."""
    repairs: tuple[Repair, ...] | None = None
    """The recipe gets exactly these repairs. If None, it gets whichever it turns out to need."""
    upstream_files: tuple[str, ...] = ()
    """A fast build compiles these files alone, with upstream's compiler and flags."""
    may_fall_back: bool = True
    """If true, a fast build that fails is tried again with upstream's flags."""
    without_unity: bool = False
    """If true, a fast build has no unity chunks, and no precompiled header with shared code."""
    tests_from: str | None = None
    """The case's `test` runs as this revision has it, except at its descendants. Builds stay."""

    def build_only(self) -> "BuildRequest":
        """Return a copy without the fields that a subclass adds."""
        return BuildRequest(*(getattr(self, one.name) for one in fields(BuildRequest)))


@dataclass(frozen=True)
class PatchedWheel:
    """A wheel's Python files, before and after a request's changes."""

    installed: Tree
    patched: Tree


@dataclass(frozen=True)
class Plan:
    """Everything that the outcome of a run depends on, except the repro itself."""

    toolchain: Toolchain
    machine: str
    env: dict[str, str]
    recipe: str = ""
    tree: Tree | None = None
    """The source tree after patches. A wheel has none."""
    builds: tuple[Build, ...] = ()
    reads: tuple[str, ...] = ()
    """A commit that changes none of these git pathspecs most likely needs no build of its own."""
    links: dict[str, list[str]] = field(default_factory=dict)
    """Each of these folders of the tree gets links to the build outputs that match its globs."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Each of these paths in the tree becomes a link to a folder of `$BUILD`."""
    patches: tuple[str, ...] = ()
    """The names of the patches and backports that were applied."""
    patch_digests: frozenset[tuple[str, str]] = frozenset()
    picked: tuple[str, ...] = ()
    """The commits that were cherry-picked."""
    contained: tuple[str, ...] = ()
    """The names of the patches whose change the tree already has."""
    smoke: tuple[str, ...] = ()
    components: tuple[Component, ...] = ()
    """The folders and recipes that `builds` come from: the parts first, and the main one last."""
    repairs: tuple[Repair, ...] = ()
    provides: tuple[str, ...] = ()
    """If any are listed, only these Python packages and their libraries come from the tree."""
    wheel: PatchedWheel | None = None
    """The changes to a wheel's Python, if there are any."""

    @cached_property
    def key(self) -> str:
        builds = [build.key for build in self.builds]
        tree = self.wheel.patched if self.wheel else self.tree
        surroundings = self.toolchain.key, self.machine, self.env, self.links
        return digest(tree and tree.sha, builds, *surroundings, *self.smoke)
