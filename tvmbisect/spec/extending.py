"""Joins a user's config with the shipped one."""

from typing import Any, TypeVar

from tvmbisect.spec.config import Config, Downstream, Settings, Wheels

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
