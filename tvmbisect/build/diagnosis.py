"""Works out from a failure which repairs of the recipe could cure it.

The code under test writes the failure, so a name in it is never installed as it stands. It only
selects among what the tree has, what the tree declares, and what the config lists.
"""

import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tvmbisect.build.component import Component
from tvmbisect.build.declared import declared_requirements
from tvmbisect.build.model import Repair
from tvmbisect.build.plan import Plan
from tvmbisect.history.repository import FOLDER, GITLINK
from tvmbisect.spec.load import Spec
from tvmbisect.toolchain.pins import package_name
from tvmbisect.toolchain.pip import package_of
from tvmbisect.verdict import build_log
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run

_MOST_CANDIDATES = 2  # files with the name of a missing header
_LAST_LINES = 20  # pytest follows an error with its summary
_PYTHON_ALONE = re.compile(r"(Syntax|Indentation|Tab|ModuleNotFound)Error\b")


@dataclass(frozen=True)
class Symptom:
    """Holds the output of a probe's first failed step, and the reason in one line."""

    step: Literal["build", "smoke", "repro"]
    output: str
    reason: str
    part: str = ""

    @classmethod
    def of_build(cls, log: str, part: str = "") -> "Symptom":
        return cls("build", log, build_log.first_error(log), part)

    @classmethod
    def of_run(cls, step: Literal["smoke", "repro"], run: Run) -> "Symptom":
        """Read only the end of a failed run, since it may print a traceback and go on."""
        start = run.output.rfind("Traceback (most recent call last)")
        ending = (
            run.output[start:] if start >= 0 else "\n".join(run.output.splitlines()[-_LAST_LINES:])
        )
        failure = Judge().failure(run)
        return cls(step, ending, failure.summary if failure else "")


def may_depend_on_flags(smoke_failure: str) -> bool:
    """Tell whether compiler flags could cause a failure. Python's own errors rule that out."""
    return bool(smoke_failure) and not _PYTHON_ALONE.match(smoke_failure)


@dataclass(frozen=True)
class Diagnosis:
    spec: Spec
    plan: Plan
    day: str  # the commit's date

    def repairs_for(self, symptom: Symptom) -> Iterator[Repair]:
        """Yield the repairs that could cure a symptom, the likeliest first."""
        case, output, in_build = self.spec.case, symptom.output, symptom.step == "build"
        may_be_the_bug = in_build == (case.expect == "build_failure")
        is_the_bug = may_be_the_bug and any(text.strip() in output for text in case.match)
        is_strangers = case.untrusted and symptom.step == "repro"  # it could ask for any package
        if is_the_bug or is_strangers or not self.plan.components:
            return
        failed = next(one for one in self.plan.components if one.part == symptom.part)
        recipe = _recipe_of(failed)
        for path in build_log.missing_paths(output) if in_build else ():
            yield from _inputs(failed, path)
        kind: Literal["build_pip", "pip"] = "build_pip" if in_build else "pip"
        for program in build_log.missing_programs(output):
            if package := self._conda_package(program):
                yield Repair("packages", self.plan.recipe, package, as_of=self.day)
            elif requirement := self._requirement(program):
                yield Repair(kind, recipe, requirement, as_of=self.day)
        for module in build_log.missing_modules(output):
            if requirement := self._requirement(module):
                yield Repair(kind, recipe, requirement, as_of=self.day)
        if in_build and self._may_be_the_toolchain(output):
            for layer, neighbours in self.plan.components[-1].resolved["fast"].neighbours.items():
                yield from (
                    Repair("use", self.plan.recipe, other, (layer,)) for other in neighbours
                )

    def adapted(self, repair: Repair) -> Repair | None:
        """Adapt another commit's build repair to this commit, or return None if it cannot apply."""
        component = next((c for c in self.plan.components if _recipe_of(c) == repair.recipe), None)
        case = self.spec.case
        if component is None or (case.match and case.expect == "build_failure"):
            return None  # the failure that it cures might be the one that `match` names
        if repair.kind == "inputs":
            return next(_inputs(component, f"$SRC/{repair.value}"), None)
        if repair.kind == "build_pip":
            requirement = self._requirement(Requirement(repair.value).name)
            return replace(repair, value=requirement, as_of=self.day) if requirement else None
        names = [name for name, one in self.spec.config.programs.items() if one == repair.value]
        if any(name in text for name in (repair.value, *names) for text in case.match):
            return None  # this case's bug may be that the program is missing
        is_listed = repair.value in self.spec.config.programs.values() or self._conda_package(
            repair.value
        )
        return replace(repair, as_of=self.day) if repair.kind == "packages" and is_listed else None

    def _may_be_the_toolchain(self, output: str) -> bool:
        if self.spec.case.expect == "build_failure":  # another compiler would only hide the bug
            return False
        own = self.spec.config.under_test.packages
        lacks_own_header = any(p.split("/")[0] in own for p in build_log.missing_paths(output))
        return build_log.is_compiler_error(output) and not lacks_own_header

    def _conda_package(self, program: str) -> str | None:
        config = self.spec.config
        listed = {package_name(spec) for layer in config.layers() for spec in layer.packages}
        return config.programs.get(program) or (program if program in listed else None)

    def _requirement(self, module: str) -> str | None:
        """Return the requirement for a module, with only the bounds that the tree declares."""
        config = self.spec.config
        declared = (
            r for one in self.plan.components[::-1] for r in declared_requirements(one.tree)
        )
        listed = (Requirement(r).name for one in config.layers() for r in one.pip + one.build_pip)
        names = {canonicalize_name(name) for name in (module, package_of(module))}
        if any(
            name.replace("-", "_").endswith(tuple(config.under_test.packages)) for name in names
        ):
            return None
        python = self.plan.toolchain.versions().get("python") or platform.python_version()
        minor = ".".join(python.split(".")[:2])
        here = {"python_full_version": python, "python_version": minor, "extra": ""}
        for requirement in map(Requirement, [*declared, *listed]):
            applies = not requirement.marker or requirement.marker.evaluate(here)
            if applies and canonicalize_name(requirement.name) in names:
                return f"{requirement.name}{requirement.specifier}"
        return None


def _recipe_of(component: Component) -> str:
    return component.resolved["fast"].name


def _inputs(component: Component, named: str) -> Iterator[Repair]:
    """Yield repairs that add a missing file's outermost omitted folder: a build may glob it."""
    recipe, tree = component.resolved["fast"], component.tree
    for path in _paths_meant(component, named):
        lineage = [str(folder) for folder in [*path.parents[::-1][1:], path]]
        entries = [tree.entry(one) for one in lineage]
        is_in_tree = entries[-1] or any(entry and entry.mode == GITLINK for entry in entries)
        for one, entry in zip(lineage, entries, strict=True):
            if is_in_tree and entry and not recipe.inputs.touches(one):
                globs = (g for g in recipe.inputs.exclude if fnmatchcase(f"{one}/", f"{g}/*"))
                shown = f"{one}/" if entry.mode in (FOLDER, GITLINK) else one
                yield Repair("inputs", recipe.name, shown, tuple(globs))
                break


def _paths_meant(component: Component, named: str) -> list[PurePosixPath]:
    """Find the tree's files for a name that is relative to an unknown include or work folder."""
    path = PurePosixPath(named.removeprefix("$SRC/"))
    parts = [part for part in path.parts if part != ".."]
    if not parts or path.is_absolute() or parts[0].startswith("$"):
        return []
    if named.startswith("$SRC/") or component.tree.entry(str(path)):
        return [] if ".." in path.parts else [path]
    ending, inputs = "/".join(["", *parts]), component.resolved["fast"].inputs
    found = [
        p for p in component.tree.paths() if f"/{p}".endswith(ending) and not inputs.touches(p)
    ]
    return [PurePosixPath(one) for one in sorted(found, key=len)[:_MOST_CANDIDATES]]
