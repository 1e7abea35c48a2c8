"""A folder of a tree with the recipe that builds it: the main build, or a part stored apart."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from string import Template

from tvmbisect.build.model import Build
from tvmbisect.build.recipe import PROFILES, ResolvedRecipe, resolve_recipe
from tvmbisect.build.repair import Repair
from tvmbisect.build.script import build_script
from tvmbisect.errors import Unavailable
from tvmbisect.history.tree import Tree
from tvmbisect.spec.case import Profile
from tvmbisect.spec.config import Config, Settings
from tvmbisect.spec.load import layer_secrets
from tvmbisect.toolchain.model import Toolchain

_CHUNKED_SUFFIXES = (".cc", ".cpp", ".cxx")  # as in fast.cmake


@dataclass(frozen=True)
class Component:
    tree: Tree
    resolved: Mapping[Profile, ResolvedRecipe]
    part: str = ""
    folder: str = "."

    @classmethod
    def part_of(
        cls, whole: Tree, config: Config, name: str, folder: str, repairs: Sequence[Repair]
    ) -> "Component":
        if not (tree := whole.folder(folder)):
            raise Unavailable(f"the tree has no folder {folder} for the part {name}")
        recipe = next(recipe for recipe in config.recipes if recipe.name == name)
        resolved = {p: resolve_recipe(config, recipe, tree, [], p, repairs) for p in PROFILES}
        return cls(tree, resolved, name, folder)

    def build(
        self,
        profile: Profile,
        toolchain: Toolchain,
        machine: Callable[[Toolchain], str],
        apart: Sequence[str] = (),
    ) -> Build | None:
        """None if there is nothing to build.

        `apart` are paths in the whole tree that the fast profile compiles outside any unity chunk.
        """
        resolved = self.resolved[profile]
        settings = resolved.settings
        has_cmake = bool(settings.cmake or self.tree.entry("CMakeLists.txt"))
        uses_cmake = has_cmake and not settings.build
        if not (uses_cmake or settings.build or settings.after):
            return None
        if self.part:  # features are the main build's, so that all cases share the part
            toolchain = replace(toolchain, layers=toolchain.layers[:1])
        inputs = self.tree.only(resolved.inputs)
        has_chunks = uses_cmake and profile == "fast"
        build = Build(
            self.part,
            inputs,
            build_script(resolved, profile, uses_cmake=uses_cmake),
            settings.env,
            tuple(settings.outputs or ["*.so"] * uses_cmake),
            toolchain,
            machine(toolchain),
            profile,
            uses_cmake,
            no_unity_files=self._sources_among(apart, inputs) if apart and has_chunks else (),
            secrets=layer_secrets(settings),
        )
        faithful = self.build("faithful", toolchain, machine) if profile == "fast" else None
        return build.backed_by(faithful) if faithful else build

    def path_of(self, inner: str) -> str:
        """A path or a glob of its own tree, as the whole tree has it."""
        return inner if self.folder == "." else str(PurePosixPath(self.folder, inner))

    def settings_in_whole(self, profile: Profile) -> Settings:
        """With its paths as the whole tree and the whole build see them."""
        settings = self.resolved[profile].settings
        if self.folder == "." and not self.part:
            return settings
        places = {"SRC": f"$SRC/{self.folder}", "BUILD": str(PurePosixPath("$BUILD", self.part))}
        env = {name: Template(v).safe_substitute(places) for name, v in settings.env.items()}
        links = {
            f"{self.folder}/{folder}": [str(PurePosixPath(self.part, glob)) for glob in globs]
            for folder, globs in settings.links.items()
        }
        if not self.part:
            return settings.model_copy(update={"env": env, "links": links})
        return Settings.model_construct(
            pip=settings.pip, build_pip=settings.build_pip, env=env, links=links
        )

    def _sources_among(self, paths: Sequence[str], inputs: Tree) -> tuple[str, ...]:
        """Those that could be in a chunk, as the component's own tree names them."""
        wanted = {PurePosixPath(path) for path in paths}
        sources = (path for path in inputs.paths() if path.endswith(_CHUNKED_SUFFIXES))
        return tuple(path for path in sources if PurePosixPath(self.folder, path) in wanted)
