"""Works out a request's builds and toolchain, without building."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from tvmbisect.build.component import Component
from tvmbisect.build.model import Repair
from tvmbisect.build.patches import Patched, Patcher
from tvmbisect.build.plan import BuildRequest, Needs, PatchedWheel, Plan
from tvmbisect.build.recipe import (
    PROFILES,
    ResolvedRecipe,
    choose_recipe,
    fits,
    merge,
    resolve_recipe,
)
from tvmbisect.build.toolchains import Toolchains
from tvmbisect.build.tree_tests import with_tests_of
from tvmbisect.errors import Unavailable
from tvmbisect.history.model import short
from tvmbisect.history.protocol import History, Source, Wheel
from tvmbisect.history.tree import Selection, Tree
from tvmbisect.sandbox.model import layered
from tvmbisect.spec.case import Profile
from tvmbisect.spec.config import Config, Settings, Wheels
from tvmbisect.toolchain.pip import project_of


class ChangeConflicts(Unavailable):
    """One of a request's diffs does not apply to its revision."""


class Planner:
    def __init__(self, config: Config, history: History, toolchains: Toolchains) -> None:
        self._config = config
        self._history = history
        self._toolchains = toolchains
        self._patcher = Patcher(history)
        self._plans: dict[tuple[BuildRequest, Needs], Plan] = {}

    def plan(self, request: BuildRequest, needs: Needs) -> Plan:
        if (request, needs) not in self._plans:
            match self._history.content(request.revision):
                case _ if request.tests_from:
                    self._plans[request, needs] = self._with_tests(request, needs)
                case Wheel() as wheel:
                    self._plans[request, needs] = self._plan_wheel(request, needs, wheel)
                case Source() as source:
                    self._plans[request, needs] = self._plan_source(request, needs, source)
        return self._plans[request, needs]

    def _with_tests(self, request: BuildRequest, needs: Needs) -> Plan:
        own, donor = self.plan(replace(request, tests_from=None), needs), request.tests_from
        if not (donor and own.tree and needs.tests):
            return own
        if donor != request.revision and self._history.is_ancestor(donor, request.revision):
            return own
        tests = self.plan(BuildRequest(donor, request.profile), needs).tree
        assert tests
        return replace(own, tree=with_tests_of(tests, own.tree, needs.tests))

    def _plan_wheel(self, request: BuildRequest, needs: Needs, wheel: Wheel) -> Plan:
        undeclared = self._config.wheels.get(wheel.package, Wheels())
        if request.environment_of:
            donor = self.plan(BuildRequest(request.environment_of), needs).toolchain
            if not donor.versions()["python"].startswith(tuple(f"{v}." for v in wheel.pythons)):
                raise Unavailable(f"{wheel.version} has no wheel for the Python of the other")
            others = (pin for pin in donor.pip if project_of(pin) != project_of(wheel.package))
            toolchain = replace(donor, pip=(*others, f"{wheel.package}=={wheel.version}"))
        else:
            toolchain = self._toolchains.for_wheel(wheel, undeclared, needs)
        plan = Plan(toolchain, self._toolchains.machine(toolchain), undeclared.env, recipe="wheel")
        if not request.changes:
            return plan
        installed = wheel.python_files()
        patched, waiting = _changed(installed, request.changes)
        if waiting:
            raise ChangeConflicts(f"the change does not apply to the Python of {wheel.version}")
        return replace(plan, wheel=PatchedWheel(installed, patched))

    def _plan_source(self, request: BuildRequest, needs: Needs, source: Source) -> Plan:
        repairs = request.repairs or ()
        donor = request.environment_of and self.plan(
            replace(request, revision=request.environment_of, environment_of=None, changes=()),
            needs,
        )
        # A submodule bump applies before submodules are added, and a diff inside them after.
        tree, waiting = _changed(source.tree, request.changes)
        patched = Patched(tree)
        for backport in request.backports:
            patched = patched.with_diff(backport.name, backport.diff)
        main = donor.components[-1] if donor else self._main(patched.tree, request, needs)
        recipe = main.resolved[request.profile]
        parts = {name: main.path_of(folder) for name, folder in recipe.settings.parts.items()}
        read = Selection(
            (*map(main.path_of, recipe.inputs.include), *parts.values()),
            tuple(map(main.path_of, recipe.inputs.exclude)),
        )
        grafted = patched.tree.with_submodules(read.touches, dict(request.pins))
        tree, waiting = _changed(grafted, waiting)
        if waiting:
            raise ChangeConflicts(f"the change does not apply cleanly to {short(request.revision)}")
        patched = self._patcher.apply(
            replace(patched, tree=tree),
            request.revision,
            [*recipe.settings.patches, *needs.patches],
            request.without_patches,
        )
        components = [
            *(
                Component.part_of(patched.tree, self._config, *part, repairs)
                for part in parts.items()
            ),
            replace(main, tree=patched.tree.folder(main.folder) or main.tree),
        ]
        if donor:
            pairs = zip(components, donor.components, strict=True)
            components = [replace(own, resolved=other.resolved) for own, other in pairs]
        layers = [component.settings_in_whole(request.profile) for component in components]
        if main.folder != ".":
            downstream = self._config.downstream
            layers.insert(0, Settings(pip=downstream.pip, env=downstream.env))
        whole = merge(layers)
        toolchain, for_building = (
            (donor.toolchain, donor.builds[-1].toolchain if donor.builds else donor.toolchain)
            if donor
            else self._toolchains.for_source(recipe, whole, source.uploaded, repairs, needs)
        )
        machine = self._toolchains.build_machine
        builds = [
            c.build(
                request.profile,
                for_building,
                machine,
                request.upstream_files,
                request.without_unity,
            )
            for c in components
        ]
        return Plan(
            toolchain,
            self._toolchains.machine(toolchain),
            env=layered(whole.env, {} if needs.gpu else whole.env_without_gpu),
            recipe=recipe.name,
            tree=patched.tree,
            builds=tuple(
                build if request.may_fall_back else replace(build, fallback=None)
                for build in filter(None, builds)
            ),
            reads=(*read.include, *tree.submodules, *(f":(exclude){g}" for g in read.exclude)),
            links=whole.links,
            aliases={str(PurePosixPath(c.folder, "build")): c.part for c in components},
            patches=patched.names,
            patch_digests=patched.digests,
            picked=patched.commits,
            contained=patched.contained,
            smoke=tuple(whole.smoke),
            components=tuple(components),
            repairs=repairs,
            provides=tuple(recipe.provides.values()),
        )

    def _main(self, tree: Tree, request: BuildRequest, needs: Needs) -> Component:
        """Return the whole tree as the main component or, if no recipe fits, its TVM submodule."""
        repairs = request.repairs or ()
        if not self._has_recipe(tree):
            named = (path for path in tree.submodule_paths() if "tvm" in path.lower())
            for path in sorted(named, key=len):  # TVM itself, before an FFI beside it
                inner = tree.with_submodules(path.__eq__, dict(request.pins)).folder(path)
                if inner and self._has_recipe(inner):
                    return Component(inner, self._recipe(inner, repairs, needs), folder=path)
        return Component(tree, self._recipe(tree, repairs, needs))

    def _has_recipe(self, tree: Tree) -> bool:
        return any(fits(recipe.when, tree) for recipe in self._config.recipes)

    def _recipe(
        self, tree: Tree, repairs: Sequence[Repair], needs: Needs
    ) -> Mapping[Profile, ResolvedRecipe]:
        config = self._config
        chosen, own = choose_recipe(config, tree), Settings(cmake=dict(needs.cmake))
        recipes = {
            profile: resolve_recipe(config, chosen, tree, needs.features, profile, repairs)
            for profile in PROFILES
        }
        return {p: replace(r, settings=merge([r.settings, own])) for p, r in recipes.items()}


def _changed(tree: Tree, diffs: Sequence[bytes]) -> tuple[Tree, Sequence[bytes]]:
    """Apply diffs until one conflicts, and return the tree and the remaining diffs."""
    for number, diff in enumerate(diffs):
        if not (changed := tree.patched(diff)):
            return tree, diffs[number:]
        tree = changed
    return tree, ()
