"""Names what differs between two plans, other than their source."""

from typing import Any

from tvmbisect.build.plan import Plan
from tvmbisect.history.model import Step
from tvmbisect.spec.case import Profile

_MOST_NAMED = 12
# The others steer the fast profile, or show up as packages and patches.
_RECIPE_KEYS = {
    *("inputs", "exclude", "cmake", "targets", "build", "after", "outputs", "parts"),
    *("env", "env_without_gpu", "links"),
}


def differences(old: Plan, new: Plan, step: Step, profile: Profile) -> str:
    """Empty if there are none. A release's own version is no difference."""
    before, after = _facts(old, profile), _facts(new, profile)
    changes = [
        f"{name} {before.get(name, 'absent')} to {after.get(name, 'absent')}"
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
        and (before.get(name), after.get(name)) != (step.parent, step.child)
    ]
    more = len(changes) - _MOST_NAMED
    return ", ".join(changes[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _facts(plan: Plan, profile: Profile) -> dict[str, str]:
    toolchains = [*(build.toolchain for build in plan.builds), plan.toolchain]
    facts = {name: version for one in toolchains for name, version in one.versions().items()}
    for component in plan.components:
        owner = f"{component.part}'s" if component.part else "the recipe's"
        settings = component.resolved[profile].settings
        for key, value in settings.model_dump(include=_RECIPE_KEYS).items():
            facts |= _flattened(f"{owner} {key}", value)
    return facts


def _flattened(name: str, value: Any) -> dict[str, str]:
    if isinstance(value, dict):
        return {f"{name} {key}": repr(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return {f"{name} {item!r}": "present" for item in value}
    return {name: repr(value)} if value else {}
