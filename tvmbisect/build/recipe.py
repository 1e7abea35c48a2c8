"""Picks the recipe for a tree, and flattens the layers that fit into one set of settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tvmbisect.build.model import Repair
from tvmbisect.errors import Unavailable
from tvmbisect.history.tree import Selection, Tree
from tvmbisect.sandbox.model import layered
from tvmbisect.spec.case import Profile
from tvmbisect.spec.config import Config, Recipe, Settings, When
from tvmbisect.spec.messages import did_you_mean

PROFILES: tuple[Profile, ...] = ("fast", "faithful")
_STRUCTURE = {"why", "when", "use", "rules", "features", "fast", "faithful", "neighbours"}
_STRUCTURE |= {"name", "provides"}  # a recipe's own keys


@dataclass(frozen=True)
class ResolvedRecipe:
    name: str
    settings: Settings
    package_layers: list[list[str]]
    """The conda packages of the recipe itself, then of each feature."""
    feature_checks: dict[str, str]
    """The command that checks that a feature is on, by feature name."""
    neighbours: dict[str, list[str]]
    """The layers to try in place of each shared layer that is in use."""
    provides: dict[str, str] = field(default_factory=dict)

    @property
    def inputs(self) -> Selection:
        return Selection(tuple(self.settings.inputs or ["."]), tuple(self.settings.exclude))


def choose_recipe(config: Config, tree: Tree) -> Recipe:
    for recipe in config.recipes:
        if fits(recipe.when, tree):
            return recipe
    names = ", ".join(recipe.name for recipe in config.recipes) or "none"
    raise Unavailable(f"no recipe fits the tree (tried: {names})", "Add one to the config.")


def fits(when: When, tree: Tree) -> bool:
    return (
        all(tree.entry(path) for path in when.exists)
        and not any(tree.entry(path) for path in when.missing)
        and all(text in tree.read(path) for path, text in when.contains.items())
        and not any(text in tree.read(path) for path, text in when.lacks.items())
    )


def resolve_recipe(
    config: Config,
    recipe: Recipe,
    tree: Tree,
    features: Sequence[str] | None,
    profile: Profile,
    repairs: Sequence[Repair] = (),
) -> ResolvedRecipe:
    swaps = {repair.replaces[0]: repair.value for repair in repairs if repair.kind == "use"}
    neighbours: dict[str, list[str]] = {}

    def fitting(layer: Settings | None) -> Iterator[Settings]:
        if layer and fits(layer.when, tree):
            for name in layer.use:
                shared = config.shared[swaps.get(name, name)]
                if shared.neighbours and name not in swaps and fits(shared.when, tree):
                    neighbours[name] = shared.neighbours
                yield from fitting(shared)
            yield layer
            for rule in layer.rules:
                yield from fitting(rule)

    base = list(fitting(recipe.model_copy(update={"when": When()})))
    known = list(dict.fromkeys(name for layer in base for name in layer.features))
    wanted = (merge(base).default_features or []) if features is None else features
    for name in set(wanted) - set(known):
        remedy = did_you_mean(name, known, f"It has: {', '.join(known) or 'none'}.")
        raise Unavailable(f"recipe {recipe.name} has no feature {name!r}", remedy)
    by_feature = {
        name: [inner for layer in base for inner in fitting(layer.features.get(name))]
        for name in known  # the config's order, so that cases share image layers
        if name in wanted
    }
    layers = base + [layer for feature in by_feature.values() for layer in feature]
    by_profile = [inner for layer in layers for inner in fitting(getattr(layer, profile))]
    own = [repair for repair in repairs if repair.recipe == recipe.name]
    settings = _with_inputs(merge(layers + by_profile), own)
    if settings.refuse:
        raise Unavailable(settings.refuse, "Drop the feature, or pick other revisions.")
    groups = [base, *by_feature.values(), by_profile]
    checks = {name: check for name, group in by_feature.items() if (check := merge(group).proof)}
    packages = [merge(group).packages for group in groups]
    return ResolvedRecipe(recipe.name, settings, packages, checks, neighbours, recipe.provides)


def merge(layers: Sequence[Settings]) -> Settings:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key in layer.model_fields_set - _STRUCTURE:
            old, new = merged.get(key), getattr(layer, key)
            if old and key.startswith("env"):
                new = layered(old, new)
            elif isinstance(old, dict):
                new = old | new
            elif isinstance(old, list) and key != "default_features":
                new = old + [item for item in new if item not in old]
            merged[key] = new
    return Settings.model_construct(**merged)


def _with_inputs(settings: Settings, repairs: Sequence[Repair]) -> Settings:
    added = [repair for repair in repairs if repair.kind == "inputs"]
    paths = [repair.value.rstrip("/") for repair in added]
    dropped = {glob for repair in added for glob in repair.replaces}
    return settings.model_copy(
        update={
            "inputs": [*settings.inputs, *paths] if settings.inputs else [],
            "exclude": [glob for glob in settings.exclude if glob not in dropped],
        }
    )
