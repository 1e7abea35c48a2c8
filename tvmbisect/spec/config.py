"""Defines a config: the repository, and how to build each of its eras."""

from datetime import date
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, ValidationInfo, model_validator

from tvmbisect.spec.api_changes import ApiChange
from tvmbisect.spec.values import (
    FORMAT,
    CMakeOptions,
    CondaSpec,
    Duration,
    Filled,
    Format,
    InnerPath,
    Many,
    Name,
    Patches,
    PipRequirement,
    Repo,
    Revision,
    Size,
    StrictModel,
    Variables,
)
from tvmbisect.util.units import parse_size

MAX_USES = 200


class When(StrictModel):
    """Conditions on a commit's tree, all of which must hold."""

    exists: Many[InnerPath] = []
    missing: Many[InnerPath] = []
    contains: dict[InnerPath, Filled] = {}
    """Literal text that each of these files must contain."""
    lacks: dict[InnerPath, Filled] = {}
    """Literal text that each of these files, if it exists, must not contain."""


class Settings(StrictModel):
    """One layer of a recipe. Later layers extend lists and mappings, and replace the rest."""

    why: str = ""
    """The reason for this layer."""
    when: When = When()
    """The condition on a commit's tree under which this layer applies. Omitted: always."""
    use: Many[Name] = []
    """Layers from `shared` to apply first."""
    neighbours: Many[Name] = []
    """In a shared toolchain: other toolchains to try when it cannot compile a commit."""
    refuse: str | None = None
    """A message with which to stop, because what was asked for cannot be built for this tree."""

    packages: Many[CondaSpec] = []
    """The conda-forge packages to install. If no layer has any, the system's tools are used."""
    pip: Many[PipRequirement] = []
    """Python packages for the repro."""
    build_pip: Many[PipRequirement] = []
    """Python packages for the build."""
    pip_as_of: date | None = None
    """The last upload date that Python packages may have."""

    inputs: Many[InnerPath] = []
    """The paths that the build reads, including submodules. Omitted: the whole tree."""
    exclude: Many[InnerPath] = []
    """Paths or globs under `inputs` that the build does not read."""
    cmake: CMakeOptions = {}
    """cmake options. `$SRC`, `$BUILD` and `$TOOLCHAIN` are expanded."""
    targets: Many[Filled] = []
    """The Ninja targets to build. Omitted: the default targets."""
    precompile: Many[Filled] = []
    """Headers for the fast profile to precompile, where they exist."""
    ignore_flags: Many[Filled] = []
    """Per-file compiler flags for the fast profile to drop, so that those files can be merged."""
    cut_before: Many[InnerPath] = []
    """Sources that are known to clash with an earlier one, and so begin a unity chunk."""
    build: Filled | None = None
    """A shell command to run instead of cmake."""
    after: Many[Filled] = []
    """Shell commands to run in `$BUILD` after compiling."""
    proof: Filled | None = None
    """In a feature: a shell command, run in `$BUILD`, that succeeds only if the feature is on."""
    smoke: Many[Filled] = []
    """Shell commands that any working build passes. They run before the repro, in its set-up."""
    outputs: Many[InnerPath] = []
    """Globs for the files to keep from `$BUILD`. A `*` also matches across folders."""
    parts: dict[Name, InnerPath] = {}
    """Other recipes to apply to folders of the tree. Each is stored alone, as `$BUILD/NAME`."""
    patches: Patches = []
    """Diffs or cherry-picks that make a range of broken commits testable."""

    env: Variables = {}
    """Variables for the build and the repro. Search paths, such as PYTHONPATH, accumulate."""
    env_without_gpu: Variables = {}
    """Variables for repros that do not ask for a GPU."""
    links: dict[InnerPath, Many[InnerPath]] = {}
    """Folders of the tree, each with the outputs (globs) to link into it for the repro."""

    default_features: Many[Name] | None = None
    """The features to build for a case that names none."""
    features: dict[Name, "Settings"] = {}
    """The layers to apply when a case asks for them, by feature name."""
    fast: "Settings | None" = None
    """A layer applied under the fast profile."""
    faithful: "Settings | None" = None
    """A layer applied under the faithful profile."""
    rules: list["Settings"] = []
    """Further layers, applied in order, each only if its `when` condition holds."""

    def nested(self) -> list["Settings"]:
        inner = [*self.rules, *self.features.values(), self.fast, self.faithful]
        return [self, *(layer for child in inner if child for layer in child.nested())]


class Recipe(Settings):
    name: Name
    provides: dict[Name, Name] = {}
    """For a tree with only some of the code under test: each wheel it replaces, and its package."""


class Wheels(StrictModel):
    """The dependencies and variables that a package's wheels need but do not declare."""

    why: str = ""
    repo: Repo | None = None
    """The git repository from which the wheels are built."""
    pip: Many[PipRequirement] = []
    packages: Many[CondaSpec] = []
    env: Variables = {}


class Downstream(StrictModel):
    """The packages and variables that a repro needs in a repository with TVM as a submodule."""

    why: str = ""
    pip: Many[PipRequirement] = []
    env: Variables = {}


class UnderTest(StrictModel):
    """The names that distinguish the code under test from everything else that a repro loads."""

    packages: Many[Name] = []
    """The top-level Python packages under test."""
    libraries: Many[Name] = []
    """The name prefixes of the shared libraries under test."""
    add_ons: Many[Name] = []
    """The name prefixes of libraries that look like TVM's own, but come from other packages."""


class Era(StrictModel):
    name: Filled
    at: Revision
    """A revision that represents the era."""
    features: Many[Name] | None = None
    """The features to build for the era. Omitted: the recipe's default."""


class Selftest(StrictModel):
    """The revisions that the `selftest` command builds, and how it tests them."""

    eras: list[Era] = []
    run: Filled = "true"
    """A shell command that tests each build. `$FEATURES` lists the era's features."""


class Docker(StrictModel):
    base_image: str = "debian:bookworm-slim"
    """The base image. It must have apt, with Python 3.11 or later in its archive."""
    build_network: str | None = None
    """The Docker network for builds, and for repros that ask for one. Omitted: Docker's default."""
    memory: Size = parse_size("8G")
    """A repro's memory limit."""
    processes: int = Field(default=1024, ge=1)
    """A repro's limit on processes and threads."""


class TriageSettings(StrictModel):
    """What `triage` gives to the script of every report."""

    pip: Many[PipRequirement] = []
    """The Python packages to install, as wheels only. A report cannot add any."""
    timeout: Duration = 120
    """How long one run of a report's script may take."""


class Config(StrictModel):
    format: Format = FORMAT
    """The version of this file's format."""
    extends: Literal["shipped"] | None = None
    """Set to `shipped` to add to the shipped recipes, `shared` and `wheels`, not replace them."""
    repo: Repo | None = None
    """The repository: a git URL or path, `pypi:NAME` or `pypi-source:NAME`."""
    releases: Name | None = None
    """A package whose wheels are built from `repo`. They narrow a range before any build."""
    under_test: UnderTest = UnderTest()
    """The packages and libraries that must come from the tested revision. Omitted: TVM's."""
    index: str | None = None
    """The Python package index. Omitted: `UV_DEFAULT_INDEX`, `PIP_INDEX_URL` or PyPI."""
    channel: str = "conda-forge"
    """The name or URL of the conda channel, for mirrors."""
    docker: Docker = Docker()
    programs: dict[Name, Name] = {}
    """Programs that may be added where a build lacks them, each with its conda package."""
    selftest: Selftest = Selftest()
    triage: TriageSettings = TriageSettings()
    wheels: dict[Name, Wheels] = {}
    """The undeclared needs of published wheels, by package name."""
    downstream: Downstream = Downstream()
    """Extra settings for a repository that fits no recipe, but has a submodule that does."""
    api_changes: list[ApiChange] = []
    """Changes to the Python API that `port` should know, in addition to the shipped ones."""
    shared: dict[Name, Settings] = {}
    """Layers that recipes and rules can `use`."""
    recipes: list[Recipe] = []
    """The build recipes. A commit uses the first whose `when` condition fits its tree."""

    def layers(self) -> list[Settings]:
        return [inner for one in [*self.recipes, *self.shared.values()] for inner in one.nested()]

    def undefined(self) -> tuple[set[str], set[str]]:
        """Return the names of the recipes and the shared layers that are used but not defined."""
        parts = {part for layer in self.layers() for part in layer.parts}
        used = {name for layer in self.layers() for name in (*layer.use, *layer.neighbours)}
        return parts - {recipe.name for recipe in self.recipes}, used - self.shared.keys()

    @model_validator(mode="after")
    def _references_resolve(self, info: ValidationInfo) -> Self:
        shipped: Config = (info.context or {}).get("shipped") or self
        names = [recipe.name for recipe in self.recipes]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two recipes are named {name!r}; rename one")
        parts, used = self.undefined()
        for part in parts - {recipe.name for recipe in shipped.recipes}:
            raise ValueError(f"part {part!r} is not a recipe; add one of that name")
        for name in used - shipped.shared.keys():
            raise ValueError(f"{name!r} is used but not defined; add it under shared")
        self.check_uses_end()
        return self

    def check_uses_end(self) -> None:
        uses = {
            name: [used for layer in settings.nested() for used in layer.use]
            for name, settings in self.shared.items()
        }
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            name = error.args[1][0]
            raise ValueError(f"shared layer {name!r} uses itself; break the cycle") from error
        sizes: dict[str, int] = {}
        for name in order:
            sizes[name] = 1 + sum(sizes[used] for used in uses.get(name, ()))
            if sizes[name] > MAX_USES:
                raise ValueError(f"{name!r} uses more than {MAX_USES} layers in all; flatten it")


Layer = TypeVar("Layer", bound=Settings)
Undeclared = TypeVar("Undeclared", Wheels, Downstream)


def over_shipped(own: Config, shipped: Config) -> Config:
    """Merge a user's config with the shipped one.

    A config with recipes stands alone, unless it extends the shipped one or uses its names.
    """
    given = {key: getattr(own, key) for key in own.model_fields_set}
    if "under_test" in given:  # whatever else is under test, TVM still loads its add-ons
        add_ons = list(dict.fromkeys([*shipped.under_test.add_ons, *own.under_test.add_ons]))
        given["under_test"] = own.under_test.model_copy(update={"add_ons": add_ons})
    is_extending = own.extends or any(own.undefined())
    if "recipes" in given and not is_extending:
        inherited = {key: getattr(shipped, key) for key in ("under_test", "downstream")}
        return own.model_copy(update=inherited | given)
    recipes = {recipe.name: recipe for recipe in own.recipes}
    extended = [_with_rule(recipe, recipes.pop(recipe.name, None)) for recipe in shipped.recipes]
    shared = {name: _with_rule(one, own.shared.get(name)) for name, one in shipped.shared.items()}
    joined = {
        "recipes": [*recipes.values(), *extended],
        "shared": own.shared | shared,
        "wheels": shipped.wheels | own.wheels,
        "downstream": _with_needs(shipped.downstream, own.downstream),
    }
    if is_extending:
        both = shipped.wheels.keys() & own.wheels.keys()
        wheels = {name: _with_needs(shipped.wheels[name], own.wheels[name]) for name in both}
        joined["wheels"] = shipped.wheels | own.wheels | wheels
        joined["programs"] = shipped.programs | own.programs
    return shipped.model_copy(update=given | joined)


def _with_rule(layer: Layer, addition: Settings | None) -> Layer:
    return layer.model_copy(update={"rules": [*layer.rules, addition]}) if addition else layer


def _with_needs(shipped: Undeclared, own: Undeclared) -> Undeclared:
    joined: dict[str, Any] = own.model_dump(exclude_unset=True)
    joined |= {"pip": [*shipped.pip, *own.pip], "env": shipped.env | own.env}
    if isinstance(shipped, Wheels):
        joined["packages"] = [*shipped.packages, *own.packages]
    return shipped.model_copy(update=joined)
