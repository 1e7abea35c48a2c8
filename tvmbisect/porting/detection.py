"""Asks a build about its API, and tells from the answers which side of each change it is on."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tvmbisect.porting.changes import Changes, Step, prefixes
from tvmbisect.spec.api_changes import ApiChange

INSPECTOR = Path(__file__).with_name("guest") / "inspect_api.py"
QUESTIONS, ANSWERS = "questions.json", "answers.json"


@dataclass(frozen=True)
class Member:
    """Something that a dotted name stands for in a build."""

    module: str
    """For a module, the name under which it can be imported."""
    needs_import: bool
    """True for a module that importing its package does not bring in."""
    parameters: list[str]
    has_fixed_keywords: bool
    """True for a function whose signature is known, and has no `**keywords`."""


@dataclass(frozen=True)
class Spelling:
    name: str
    steps: tuple[Step, ...] = ()


def questions_for(changes: Changes, names: Iterable[str]) -> bytes:
    """Return what `INSPECTOR` must find out to port sources that use these names."""
    tests = [test for change in changes.all for test in _tests(change) if test]
    tested = {name for test in tests for name in changes.names_in(test)}
    written = {name for step in changes.steps("code") for name in changes.names_in(step.target)}
    parts = {part for name in {*names, *tested, *written} for part in prefixes(name)}
    spellings = {one for part in parts for one in changes.spellings(part)}
    questions = {
        "packages": changes.packages,
        "names": sorted({part for one in spellings for part in prefixes(one)}),
        "tests": sorted({_runnable(changes, test) for test in tests}),
        "spellings": {name: list(changes.spellings(name)) for name in sorted(tested)},
    }
    return json.dumps(questions).encode()


class BuildApi:
    """The API of one build, as far as it was asked about."""

    def __init__(self, changes: Changes, answers: bytes) -> None:
        found = json.loads(answers)
        self.changes = changes
        self.members = {name: Member(**member) for name, member in found["names"].items()}
        self.similar: dict[str, list[str]] = found["similar"]
        """The likely successors of each name that is missing from a module."""
        self._tests: dict[str, bool] = found["tests"]

    def accepts(self, change: ApiChange) -> tuple[bool, bool]:
        """Tell whether the build accepts the old form, and whether it accepts the new one."""
        old, new = (
            None if test is None else self._tests[_runnable(self.changes, test)]
            for test in _tests(change)
        )
        return (not new if old is None else old), (not old if new is None else new)

    def needs(self, step: Step) -> bool:
        """Tell whether the build refuses the form that a step starts from, and takes its result."""
        is_forward = step.direction == "forward"
        return self.accepts(step.change) == (not is_forward, is_forward)

    def spell(self, name: str) -> Spelling | None:
        """Return the build's spelling of a name, or None if the build has nothing like it."""
        for part in prefixes(name):
            for spelling, steps in self.changes.spellings(part).items():
                if member := self.members.get(spelling):
                    if part != name and member.module:
                        return None
                    # What is missing from a class may be an attribute of its instances.
                    return Spelling(spelling + name.removeprefix(part), steps)
        return None

    def vanished(self, name: str) -> str:
        """Return the shortest start of a missing name that is missing, as the build spells it."""
        for part in prefixes(name)[1:]:
            if parent := self.spell(part):
                return f"{parent.name}.{name.removeprefix(f'{part}.').partition('.')[0]}"
        return name.partition(".")[0]

    def modules_to_import(self, name: str) -> list[str]:
        """List the modules on the way to a name that `import tvm` leaves out, innermost first."""
        members = (self.members.get(part) for part in prefixes(name))
        return [member.module for member in members if member and member.needs_import]


def _tests(change: ApiChange) -> tuple[str | None, str | None]:
    """Return the tests for the old and the new form. Where one is None, it is the other negated."""
    if change.has_old or change.has_new:
        return change.has_old, change.has_new
    if change.kind == "attribute":
        old, new = (
            form and f"any(hasattr(one, {form[1:]!r}) for one in [{', '.join(change.of)}])"
            for form in (change.old, change.new)
        )
        return old, new
    if change.kind == "code":  # the old form lasts as long as the name that it starts with
        return f"{change.leading_name} is not None", None
    return None, None  # names and keywords are looked up one by one


def _runnable(changes: Changes, test: str) -> str:
    pieces = changes.split(test)
    return "".join(f"api({piece!r})" if is_name else piece for piece, is_name in pieces)
