"""A folder of source and its recipe: the main build, or a library that is built separately."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from string import Template

from tvmbisect.build.model import Build, Repair
from tvmbisect.build.recipe import PROFILES, ResolvedRecipe, resolve_recipe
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
            raise Unavailable(f"the tree has no folder {folder} for the recipe's part {name}")
        recipe = next(recipe for recipe in config.recipes if recipe.name == name)
        resolved = {p: resolve_recipe(config, recipe, tree, [], p, repairs) for p in PROFILES}
        return cls(tree, resolved, name, folder)

    def build(
        self,
        profile: Profile,
        toolchain: Toolchain,
        machine: Callable[[Toolchain], str],
        no_unity_files: Sequence[str] = (),
    ) -> Build | None:
        """Describe this component's build, or return None if it has nothing to build."""
        resolved = self.resolved[profile]
        settings = resolved.settings
        has_cmake = bool(settings.cmake or self.tree.entry("CMakeLists.txt"))
        uses_cmake = has_cmake and not settings.build
        if not (uses_cmake or settings.build or settings.after):
            return None
        if self.part:  # features are the main build's, so that all cases share the part
            toolchain = replace(toolchain, layers=toolchain.layers[:1])
        inputs = self.tree.only(resolved.inputs)
        has_chunks = no_unity_files and uses_cmake and profile == "fast"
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
            no_unity_files=self._sources_among(no_unity_files, inputs) if has_chunks else (),
            secrets=layer_secrets(settings),
        )
        faithful = self.build("faithful", toolchain, machine) if profile == "fast" else None
        if faithful and faithful.key != build.key:
            return replace(build, fallback=faithful)
        return build

    def path_of(self, inner: str) -> str:
        """Make a path or glob of this component relative to the whole tree."""
        return inner if self.folder == "." else str(PurePosixPath(self.folder, inner))

    def settings_in_whole(self, profile: Profile) -> Settings:
        """Return the settings, with paths relative to the repository's root and the main build."""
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
        """Return this component's C++ sources among `paths`, relative to its own folder."""
        wanted = {PurePosixPath(path) for path in paths}
        sources = (path for path in inputs.paths() if path.endswith(_CHUNKED_SUFFIXES))
        return tuple(path for path in sources if PurePosixPath(self.folder, path) in wanted)
