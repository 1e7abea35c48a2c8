"""The repository, and how to build each of its eras."""

from datetime import date
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, ValidationInfo, model_validator

from tvmbisect.spec.values import (
    FORMAT,
    CMakeOptions,
    CondaSpec,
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
    """Facts about a commit's tree. All of them must hold."""

    exists: Many[InnerPath] = []
    missing: Many[InnerPath] = []
    contains: dict[InnerPath, Filled] = {}
    """Literal text that each file has."""
    lacks: dict[InnerPath, Filled] = {}
    """Literal text that each file, if it exists, does not have."""


class Settings(StrictModel):
    """One layer of a recipe. Later layers extend lists and mappings, and replace the rest."""

    why: str = ""
    """The reason for this layer."""
    when: When = When()
    """The trees that this layer is for. Omitted: all."""
    use: Many[Name] = []
    """Layers from `shared` to apply first."""
    neighbours: Many[Name] = []
    """In a shared toolchain: those to try in its place, where it cannot compile a commit."""
    refuse: str | None = None
    """Stop with this message: what was asked for cannot be built here."""

    packages: Many[CondaSpec] = []
    """conda-forge packages. None at all means the tools already there."""
    pip: Many[PipRequirement] = []
    """Python packages for the repro."""
    build_pip: Many[PipRequirement] = []
    """Python packages for the build."""
    pip_as_of: date | None = None
    """Ignore Python packages uploaded after this day."""

    inputs: Many[InnerPath] = []
    """All that the build reads, submodules included. None at all means the whole tree."""
    exclude: Many[InnerPath] = []
    """Paths or globs under `inputs` that the build does not read."""
    cmake: CMakeOptions = {}
    """cmake options. `$SRC`, `$BUILD` and `$TOOLCHAIN` are expanded."""
    targets: Many[Filled] = []
    """Ninja targets. None at all means the default ones."""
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
    """In a feature: a shell command, run in `$BUILD`, that succeeds only if it is really on."""
    smoke: Many[Filled] = []
    """Shell commands that any working build passes. They run as a repro does, and before it."""
    outputs: Many[InnerPath] = []
    """Globs of what to keep from `$BUILD`. `*` crosses folders."""
    parts: dict[Name, InnerPath] = {}
    """Recipes to apply to folders of the tree. Each is stored apart, and lands in `$BUILD/NAME`."""
    patches: Patches = []
    """Diffs or cherry-picks that make a broken stretch testable."""

    env: Variables = {}
    """Variables for the build and the repro. Search paths, such as PYTHONPATH, accumulate."""
    env_without_gpu: Variables = {}
    """Variables for repros that do not ask for a GPU."""
    links: dict[InnerPath, Many[InnerPath]] = {}
    """Folders of the tree, each with the outputs (globs) to link into it for the repro."""

    default_features: Many[Name] | None = None
    """The features of a case that names none."""
    features: dict[Name, "Settings"] = {}
    """Layers applied when a case asks for them."""
    fast: "Settings | None" = None
    """A layer applied under the fast profile."""
    faithful: "Settings | None" = None
    """A layer applied under the faithful profile."""
    rules: list["Settings"] = []
    """Layers applied in order, each where its `when` fits."""

    def nested(self) -> list["Settings"]:
        """This layer and every one inside it."""
        inner = [*self.rules, *self.features.values(), self.fast, self.faithful]
        return [self, *(layer for child in inner if child for layer in child.nested())]


class Recipe(Settings):
    name: Name


class Wheels(StrictModel):
    """What a package's wheels do not declare."""

    why: str = ""
    repo: Repo | None = None
    """The git repository that they are built from."""
    pip: Many[PipRequirement] = []
    packages: Many[CondaSpec] = []
    env: Variables = {}


class Downstream(StrictModel):
    """What the repro needs of a repository that has TVM only as a submodule."""

    why: str = ""
    pip: Many[PipRequirement] = []
    env: Variables = {}


class UnderTest(StrictModel):
    """The names by which the code under test is told from everything else that a repro loads."""

    packages: Many[Name] = []
    """Top-level Python packages."""
    libraries: Many[Name] = []
    """How the names of its shared libraries begin."""
    add_ons: Many[Name] = []
    """How the names begin of libraries that look like its own, but come from other packages."""


class Era(StrictModel):
    name: Filled
    at: Revision
    """A revision that stands for the era."""
    features: Many[Name] | None = None
    """Omitted: the recipe's default."""


class Selftest(StrictModel):
    """What the `selftest` command builds and tries."""

    eras: list[Era] = []
    run: Filled = "true"
    """A shell command to try each build with. `$FEATURES` has the era's, with spaces between."""


class Docker(StrictModel):
    base_image: str = "debian:bookworm-slim"
    """Any image with apt and Python 3.11 or later in its archive."""
    build_network: str | None = None
    """The network for builds, and for repros that ask for one. Omitted: the engine's."""
    memory: Size = parse_size("8G")
    """A repro's memory limit."""
    processes: int = Field(default=1024, ge=1)
    """A repro's limit on processes and threads."""


class Config(StrictModel):
    format: Format = FORMAT
    """The version of this file's format."""
    extends: Literal["shipped"] | None = None
    """Add to the shipped config's recipes, `shared` and `wheels`, instead of replacing them."""
    repo: Repo | None = None
    """A git URL or path, `pypi:NAME` or `pypi-source:NAME`."""
    releases: Name | None = None
    """A package whose wheels are built from `repo`. They narrow a range before any build."""
    under_test: UnderTest = UnderTest()
    """What must come from the revision under test. Omitted: as in the shipped config."""
    index: str | None = None
    """The Python package index. Omitted: `UV_DEFAULT_INDEX`, `PIP_INDEX_URL` or PyPI."""
    channel: str = "conda-forge"
    """The name or URL of the conda channel, for mirrors."""
    docker: Docker = Docker()
    programs: dict[Name, Name] = {}
    """Programs that may be added where a build lacks them, each with its conda package."""
    selftest: Selftest = Selftest()
    wheels: dict[Name, Wheels] = {}
    """By package name."""
    downstream: Downstream = Downstream()
    """For a tree that no recipe fits, with a submodule that one does."""
    shared: dict[Name, Settings] = {}
    """Layers that recipes and rules can `use`."""
    recipes: list[Recipe] = []
    """The first whose `when` fits a commit's tree is used."""

    def layers(self) -> list[Settings]:
        """Every one, at any depth."""
        return [inner for one in [*self.recipes, *self.shared.values()] for inner in one.nested()]

    def undefined(self) -> tuple[set[str], set[str]]:
        """The recipes and the shared layers that it names, and does not have."""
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
            raise ValueError(f"shared layer {name!r} uses itself; break the circle") from error
        sizes: dict[str, int] = {}
        for name in order:
            sizes[name] = 1 + sum(sizes[used] for used in uses.get(name, ()))
            if sizes[name] > MAX_USES:
                raise ValueError(f"{name!r} uses more than {MAX_USES} layers in all; flatten it")


Layer = TypeVar("Layer", bound=Settings)
Needs = TypeVar("Needs", Wheels, Downstream)


def over_shipped(own: Config, shipped: Config) -> Config:
    """A config with recipes stands alone, unless it extends the shipped one or uses its names."""
    given = {key: getattr(own, key) for key in own.model_fields_set}
    if "under_test" in given:  # whatever else is under test, TVM still loads its add-ons
        add_ons = [*shipped.under_test.add_ons, *own.under_test.add_ons]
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


def _with_needs(shipped: Needs, own: Needs) -> Needs:
    joined: dict[str, Any] = own.model_dump(exclude_unset=True)
    joined |= {"pip": [*shipped.pip, *own.pip], "env": shipped.env | own.env}
    if isinstance(shipped, Wheels):
        joined["packages"] = [*shipped.packages, *own.packages]
    return shipped.model_copy(update=joined)
