"""Resolves the toolchain for a wheel or a tree, with what the case adds."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property

from tvmbisect.build.model import Repair
from tvmbisect.build.plan import Needs
from tvmbisect.build.recipe import ResolvedRecipe
from tvmbisect.build.slots import free_slot
from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.index import index_url
from tvmbisect.history.protocol import Wheel
from tvmbisect.history.revisions import end_of
from tvmbisect.sandbox.model import Job, Mount, Sandbox
from tvmbisect.spec.config import Config, Settings, Wheels
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import BuildSummary, Store
from tvmbisect.store.remote import RemoteStore
from tvmbisect.toolchain.conda import solve_layers, spec_as_of
from tvmbisect.toolchain.local_packages import frozen
from tvmbisect.toolchain.model import Toolchain, name_and_version
from tvmbisect.toolchain.pins import package_name
from tvmbisect.toolchain.pip import PipResolver, package_of, project_of
from tvmbisect.util.files import digest, empty_folder

_UPLOAD_MARGIN = timedelta(minutes=1)  # the cut-off must let in the release itself
_COMPILER_FOR_WHEELS = "gxx=13"  # as in the newest toolchain; the case's packages may name another
_TOOL_VERSIONS = (
    "for tool in python3 c++ clang++ cmake llvm-config; do $tool --version; done 2>/dev/null"
)


@dataclass
class Toolchains:
    config: Config
    sandbox: Sandbox
    cache: Cache
    progress: Progress
    remote: RemoteStore | None = None
    _frozen: dict[str, str] = field(default_factory=dict, init=False)

    def for_wheel(self, wheel: Wheel, undeclared: Wheels, needs: Needs) -> Toolchain:
        asked = needs.python
        if asked and ".".join(asked.split(".")[:2]) not in wheel.pythons:
            raise Unavailable(
                f"{wheel.package} {wheel.version} has no wheel for Python {asked}",
                f"Set python to one of {', '.join(wheel.pythons)}, or leave it out.",
            )
        compiler = [_COMPILER_FOR_WHEELS] if needs.compiles_repro else []
        conda = self._conda([[f"python={wheel.pythons[0]}", *undeclared.packages], compiler], needs)
        requirements = [f"{wheel.package}=={wheel.version}", *undeclared.pip]
        as_of = wheel.uploaded and wheel.uploaded + _UPLOAD_MARGIN
        extra = _case_pip(needs, requirements)
        return self._with_pip(conda, requirements, as_of, extra, needs, requirements[0])

    def for_source(
        self,
        recipe: ResolvedRecipe,
        settings: Settings,
        uploaded: datetime | None,
        repairs: Sequence[Repair],
        needs: Needs,
    ) -> tuple[Toolchain, Toolchain]:
        """Return the toolchains for running the repro and for building."""
        conda = self._with_programs(recipe.package_layers, _of_kind("packages", repairs), needs)
        as_of = end_of(settings.pip_as_of) if settings.pip_as_of else None
        if uploaded:
            as_of = uploaded + _UPLOAD_MARGIN
        extra = _case_pip(needs, settings.pip)
        for_repro = self._with_pip(conda, settings.pip, as_of, extra, needs)
        built = set(map(project_of, recipe.provides))
        for_repro = replace(
            for_repro, pip=tuple(pin for pin in for_repro.pip if project_of(pin) not in built)
        )
        for_build = self._with_pip(conda, settings.build_pip, as_of)
        for_repairs = replace(needs, packages=())
        return (
            self._with_modules(for_repro, _of_kind("pip", repairs), as_of, for_repairs),
            self._with_modules(for_build, _of_kind("build_pip", repairs), as_of, for_repairs),
        )

    def machine(self, toolchain: Toolchain) -> str:
        """Name the machine for a run's key. Its own tools count if the toolchain lacks Python."""
        return self._machine(self.sandbox.identity(), toolchain)

    def build_machine(self, toolchain: Toolchain) -> str:
        """Name the machine for a build's key, which must be the same wherever a store is read."""
        return self._machine(self._build_identity, toolchain)

    def _machine(self, identity: str, toolchain: Toolchain) -> str:
        own_tools = "" if "python" in toolchain.versions() else digest(self._tools_found)
        return f"{self.sandbox.name} {identity} {own_tools}".strip()

    @cached_property
    def _build_identity(self) -> str:
        """Choose the base image's name once. Cluster workers get it through `recalled`."""
        choice = f"build-identity-{digest(self.sandbox.aliases()[0])}"
        if choice not in self.cache.recalled:
            self.cache.recalled[choice] = self._alias_in_use()
        return str(self.cache.recalled[choice])

    def _alias_in_use(self) -> str:
        """Return the image alias of the store's builds, else the cache's, else the portable one."""
        portable, *others = self.sandbox.aliases()
        if not others:
            return portable
        in_store = self._alias_in(self.remote.entries().values()) if self.remote else None
        # The cache's is remembered, because observations outlive the builds in their keys.
        return in_store or self.cache.remember(
            "image-alias",
            digest(portable, self.sandbox.identity()),
            lambda: self._alias_in(Store(self.cache).records()) or portable,
        )

    def _alias_in(self, builds: Iterable[BuildSummary]) -> str | None:
        """Find an image alias that some build uses, preferring this Docker engine's."""
        machines = {build.key_parts.get("machine", "") for build in builds}
        for alias in (self.sandbox.identity(), *self.sandbox.aliases()):
            if any(f"{one} ".startswith(f"{self.sandbox.name} {alias} ") for one in machines):
                return alias
        return None

    def _conda(self, layers: Sequence[Sequence[str]], needs: Needs) -> Toolchain:
        config = self.config
        added = [*([f"python={needs.python}"] if needs.python else []), *needs.packages]
        locks = solve_layers(self.cache, config.channel, [*layers, added], self.progress)
        return Toolchain(locks, index=index_url(config.index))

    def _with_programs(
        self, layers: Sequence[Sequence[str]], added: Sequence[Repair], needs: Needs
    ) -> Toolchain:
        """Add repairs' programs to the first conda layer, the only one that a part's build gets."""
        own, *features = layers
        channel = self.config.channel
        dated = [
            spec_as_of(self.cache, channel, one.value, date.fromisoformat(one.as_of), self.progress)
            for one in added
            if one.as_of
        ]
        if added and len(specs := list(filter(None, dated))) == len(added):
            with suppress(Unavailable):  # an old program may not fit beside the pinned libraries
                return self._conda([[*own, *specs], *features], needs)
        return self._conda([[*own, *(one.value for one in added)], *features], needs)

    def _with_modules(
        self,
        toolchain: Toolchain,
        added: Sequence[Repair],
        otherwise: datetime | None,
        needs: Needs,
    ) -> Toolchain:
        """Add repairs' Python packages, without changing any version already pinned."""
        for one in added:
            day = end_of(date.fromisoformat(one.as_of)) if one.as_of else otherwise
            try:
                pins = self._with_pip(toolchain, [one.value], day, needs=needs).pip
            except Unavailable:  # nothing of that time suits the toolchain's Python
                pins = self._with_pip(toolchain, [one.value], otherwise, needs=needs).pip
            by_name = {name_and_version(pin)[0]: pin for pin in (*pins, *toolchain.pip)}
            toolchain = replace(toolchain, pip=tuple(by_name[name] for name in sorted(by_name)))
        return toolchain

    def _with_pip(
        self,
        conda: Toolchain,
        requirements: Sequence[str],
        as_of: datetime | None,
        extra: Sequence[str] = (),
        needs: Needs | None = None,
        under_test: str = "",
    ) -> Toolchain:
        if not (requirements or extra):
            return conda
        python = conda.versions().get("python") or self._python_found()
        requirements, extra = self._freeze(requirements), self._freeze(extra)
        named = set(map(project_of, [*requirements, *extra]))
        installed = sorted(_python_projects(conda, needs.packages if needs else ()) - named)
        only_wheels = bool(needs and needs.only_wheels)
        resolver = PipResolver(
            self.cache, conda.index, python, self.progress, installed, under_test, only_wheels
        )
        pins = resolver.pins(requirements, as_of, extra)
        return replace(conda, pip=self._freeze(pins))  # a package may require a local one

    def _freeze(self, requirements: Sequence[str]) -> tuple[str, ...]:
        """Snapshot each local package once, so that an edit cannot affect a running search."""
        for requirement in set(requirements) - self._frozen.keys():
            self._frozen[requirement] = frozen(requirement, self.cache)
        return tuple(self._frozen[requirement] for requirement in requirements)

    def _python_found(self) -> str:
        if found := re.search(r"Python (\d+\.\d+\.\d+)", self._tools_found):
            return found[1]
        raise MachineTrouble("there is no python3 on PATH", "Add python to the recipe's packages.")

    @cached_property
    def _tools_found(self) -> str:
        with free_slot(self.cache) as slot:
            mounts = {"WORK": Mount(empty_folder(slot / "versions"))}
            return self.sandbox.run(Job(_TOOL_VERSIONS, Toolchain(), slot, mounts)).output


def _case_pip(needs: Needs, recipes_own: Sequence[str]) -> list[str]:
    lacks_pytest = needs.uses_pytest and (bool(needs.tests) or "pytest" not in recipes_own)
    return [*needs.pip, *(["pytest"] if lacks_pytest else [])]


def _python_projects(conda: Toolchain, specs: Sequence[str]) -> set[str]:
    """Return pip's names for those of these conda packages that are Python packages."""
    names = set(map(package_name, specs))
    return {
        project_of(package_of(record["name"]))
        for record in conda.records
        if record["name"] in names and "python" in map(package_name, record.get("depends", ()))
    }


def _of_kind(kind: str, repairs: Sequence[Repair]) -> list[Repair]:
    return [repair for repair in repairs if repair.kind == kind]
