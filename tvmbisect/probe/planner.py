"""Works out, without building, what a target needs."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from string import Template

from tvmbisect.build.model import Build
from tvmbisect.build.recipe import Fitted, choose_recipe, fit, merge
from tvmbisect.build.script import build_script
from tvmbisect.errors import Unavailable
from tvmbisect.history.model import History, Source, Wheel
from tvmbisect.history.tree import Selection, Tree
from tvmbisect.probe.model import Plan, Target
from tvmbisect.probe.patches import Patcher
from tvmbisect.probe.toolchains import Toolchains
from tvmbisect.sandbox.model import layered
from tvmbisect.spec.case import Profile
from tvmbisect.spec.config import Settings, Wheels
from tvmbisect.spec.load import Spec
from tvmbisect.toolchain.model import Toolchain


@dataclass(frozen=True)
class _Component:
    """The main build, or a part that is stored apart from it."""

    part: str
    folder: str
    tree: Tree
    fitted: dict[Profile, Fitted]


@dataclass
class Planner:
    spec: Spec
    history: History
    toolchains: Toolchains

    def plan(self, target: Target) -> Plan:
        content = self.history.content(target.revision)
        if isinstance(content, Wheel):
            return self._plan_wheel(content)
        return self._plan_source(target, content)

    @cached_property
    def _patcher(self) -> Patcher:
        return Patcher(self.history)

    def _plan_wheel(self, wheel: Wheel) -> Plan:
        needs = self.spec.config.wheels.get(wheel.package, Wheels())
        toolchain = self.toolchains.for_wheel(wheel, needs)
        return Plan(toolchain, self.toolchains.machine(toolchain), needs.env, recipe="wheel")

    def _plan_source(self, target: Target, source: Source) -> Plan:
        tree = source.tree
        if target.edit:
            tree = self._patcher.edited(tree, *target.edit)
        fitted = self._fit(tree, target.profile)
        parts = Selection(tuple(fitted.settings.parts.values()), fitted.inputs.exclude)
        tree = tree.with_submodules(
            lambda path: fitted.inputs.touches(path) or parts.touches(path), dict(target.pins)
        )
        patches = [*fitted.settings.patches, *self.spec.case.patches]
        patched = self._patcher.apply(tree, target.revision, patches)
        components = self._components(patched.tree, source.tree, fitted)
        everything = merge([_rebased(c, target.profile) for c in components])
        if target.environment_of:
            lender = self.plan(Target(target.environment_of, target.profile))
            toolchain = lender.toolchain
            for_building = lender.builds[-1].toolchain if lender.builds else toolchain
        else:
            toolchain, for_building = self.toolchains.for_source(
                fitted, everything, source.uploaded
            )
        builds = [self._build(component, target.profile, for_building) for component in components]
        return Plan(
            toolchain,
            self.toolchains.machine(toolchain),
            layered(everything.env, {} if self.spec.case.gpu else everything.env_without_gpu),
            fitted.name,
            patched.tree,
            tuple(filter(None, builds)),
            (
                *fitted.inputs.include,
                *parts.include,
                *tree.submodules,
                *(f":(exclude){glob}" for glob in fitted.inputs.exclude),
            ),
            everything.links,
            {str(PurePosixPath(c.folder, "build")): c.part for c in components},
            patched.names,
            patched.commits,
        )

    def _fit(self, tree: Tree, profile: Profile) -> Fitted:
        config, case = self.spec.config, self.spec.case
        fitted = fit(config, choose_recipe(config, tree), tree, case.features, profile)
        return replace(fitted, settings=merge([fitted.settings, Settings(cmake=case.cmake)]))

    def _components(self, tree: Tree, unpatched: Tree, main: Fitted) -> list[_Component]:
        """The parts, then the main build."""
        config = self.spec.config
        profiles: tuple[Profile, ...] = ("fast", "faithful")
        components = []
        for name, path in main.settings.parts.items():
            if not (inner := tree.folder(path)):
                raise Unavailable(f"the tree has no folder {path} for the part {name}")
            recipe = next(recipe for recipe in config.recipes if recipe.name == name)
            fitted = {profile: fit(config, recipe, inner, [], profile) for profile in profiles}
            components.append(_Component(name, path, inner, fitted))
        fitted = {profile: self._fit(unpatched, profile) for profile in profiles}
        return [*components, _Component("", ".", tree, fitted)]

    def _build(self, component: _Component, profile: Profile, toolchain: Toolchain) -> Build | None:
        fitted = component.fitted[profile]
        settings = fitted.settings
        uses_cmake = not settings.build and bool(
            settings.cmake or component.tree.entry("CMakeLists.txt")
        )
        if not (uses_cmake or settings.build or settings.after):
            return None
        if component.part:  # features are the main build's, so that all cases share the part
            toolchain = replace(toolchain, layers=toolchain.layers[:1])
        build = Build(
            component.part,
            component.tree.only(fitted.inputs),
            build_script(fitted, profile, uses_cmake=uses_cmake),
            settings.env,
            tuple(settings.outputs or ["*.so"] * uses_cmake),
            toolchain,
            self.toolchains.machine(toolchain),
            profile,
            uses_cmake,
        )
        faithful = self._build(component, "faithful", toolchain) if profile == "fast" else None
        return build.backed_by(faithful) if faithful else build


def _rebased(component: _Component, profile: Profile) -> Settings:
    """A part's settings, with its paths as the whole tree and the whole build see them."""
    settings = component.fitted[profile].settings
    if not component.part:
        return settings
    places = {"SRC": f"$SRC/{component.folder}", "BUILD": f"$BUILD/{component.part}"}
    return Settings.model_construct(
        pip=settings.pip,
        build_pip=settings.build_pip,
        env={name: Template(value).safe_substitute(places) for name, value in settings.env.items()},
        links={
            f"{component.folder}/{folder}": [f"{component.part}/{glob}" for glob in globs]
            for folder, globs in settings.links.items()
        },
    )
