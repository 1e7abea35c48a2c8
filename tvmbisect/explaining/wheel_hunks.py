"""Searches the hunks in which the Python of two wheels differs, or says where else the cause is.

Each wheel keeps its native libraries and its dependencies, so much of the other's Python does not
run in it. The hunks are first applied to the older wheel, and then reverted in the newer one.
"""

import re
from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import replace

from tvmbisect.bisection.verify import differences
from tvmbisect.explaining.dependencies import Dependencies
from tvmbisect.explaining.reduction import Reduction, tracing_lines
from tvmbisect.explaining.subject import CannotApply, Found, Subject
from tvmbisect.explaining.suspicion import Clues, by_suspicion
from tvmbisect.history import hunks
from tvmbisect.history.graph import Graph
from tvmbisect.history.hunks import Hunk
from tvmbisect.history.model import Step
from tvmbisect.history.protocol import Wheel
from tvmbisect.history.tree import Tree
from tvmbisect.probe.model import Request
from tvmbisect.util.units import count

_MOST_TRIES = 24  # in each wheel, until a set of hunks changes its outcome
_MOST_NEEDED = 64  # a hunk that needs more is part of a refactoring that reaches into the C++
_MISSING_NAME = re.compile(r"no attribute '(\w+)'|(?:name|keyword argument) '(\w+)'")


def reduce_python(subject: Subject, step: Step) -> Iterator[Found]:
    back = Step(step.parent, step.child, "fix" if step.kind == "break" else "break")
    sides = _Side(subject, step, is_reverting=False), _Side(subject, back, is_reverting=True)
    if unmoved := next((side for side in sides if side.ignores_other_python()), None):
        findings, suspects = [f"The Python alone is not the cause. {unmoved.finding}"], []
    else:
        for side in sides:
            if (yield from side.search()):
                return
        findings = ["No Python hunks were shown to be the cause.", *(s.finding for s in sides)]
        suspects = ["the Python that could not be tested"]
    if packages := sides[0].changed_packages():
        outcomes = []
        for side in sides:
            if (outcome := side.with_other_packages()) == "changes":
                raise CannotApply(
                    f"The cause is in a dependency. {side.finding} These differ: {packages}."
                )
            outcomes.append(outcome)
        suspects += [] if "stays" in outcomes else [f"the dependencies ({packages})"]
    left = "; or ".join(["the wheel's native libraries or data files", *suspects])
    raise CannotApply(" ".join([*findings, f"That leaves {left}."]))


class _Side(Reduction):
    """Makes one wheel more like the other. For a revert, the step runs from newer to older."""

    def __init__(self, subject: Subject, step: Step, *, is_reverting: bool) -> None:
        super().__init__(subject, step)
        self._is_reverting = is_reverting
        self._own, self._other = step.parent, step.child
        self._old, self._new = _python_of(subject, self._own), _python_of(subject, self._other)
        self._graph = Graph(self._new.repository)
        self._all = hunks.split(self._graph.diff(self._old.sha, self._new.sha))
        self._trimmed: dict[Hunk, Hunk] = {}
        """What is applied of each hunk that has lines which cannot run in this wheel."""
        self.finding = ""
        """What the last experiment showed, as a sentence."""

    def ignores_other_python(self) -> bool:
        if not self._all:
            self.finding = "It is the same in both."
            return True
        self._subject.progress.step(f"trying {self._own} with the Python of {self._other}")
        self.finding = f"With all the Python of {self._other}, {self._own} behaves as before."
        return self._subject.keeps_giving(self._before, self._parent_with({*self._all}))

    def changed_packages(self) -> str:
        old, new = self._subject.plan(self._parent), self._subject.plan(self._child)
        return differences(old, new, self._step, self._child.profile)

    def with_other_packages(self) -> str:
        self._subject.progress.step(f"trying {self._own} with the dependencies of {self._other}")
        self.finding = f"With those of {self._other}, {self._own} behaves as {self._other} does."
        mixed = replace(self._parent, environment_of=self._other)
        if self._subject.keeps_giving(self._after, mixed):
            return "changes"
        return "stays" if self._subject.ask(mixed).verdict == self._before else "untestable"

    def search(self) -> Generator[Found, None, bool]:
        """Yield ever fewer hunks that change the outcome. Return whether they are the answer."""
        subject = self._subject
        folders = sorted({"".join(hunk.path.partition("/")[:2]) for hunk in self._all})
        traced = [tracing_lines(side, "SITE", folders) for side in (self._parent, self._child)]
        self._clues = Clues(subject.failure, subject.result.repro_source, self._executed(traced))
        self._dependencies = Dependencies(self._all, self._old, self._new)
        kept: set[Hunk] = set()
        for kept in self._smaller_and_smaller(self._guesses(), self._changes_outcome):
            yield self._found(kept, only_reverted=self._is_reverting)
        if not kept:
            return False
        # They may be half of a refactoring, or one of two causes.
        if (without := self._without(kept)) == "stays":
            self.finding = (
                f"Some Python of {self._other} changes the outcome of {self._own},"
                f" but {self._other} behaves the same without it."
            )
            return False
        self._confirm(kept)
        yield self._found(
            kept,
            is_finished=True,
            without_them="flips_back" if self._is_reverting else without,
            only_reverted=self._is_reverting and without == "untestable",
        )
        return True

    def _guesses(self) -> Iterator[set[Hunk]]:
        """Add ever larger groups of hunks, likeliest first, and leave out those that do not run."""
        executed, applied, unusable = {*self._clues.executed}, set[Hunk](), set[Hunk]()
        waiting, size = by_suspicion(self._all, self._clues), 1
        for _ in range(_MOST_TRIES):
            if not (group := waiting[:size]):
                break
            needed = (self._dependencies.with_needed([hunk]) for hunk in group)
            few = (some for some in needed if len(some) <= _MOST_NEEDED)
            yield (guess := applied.union(group, *few) - unusable)
            answer = self._subject.ask(self._parent_with(guess))
            trimmed = self._without_name(answer.deciding.summary, waiting)
            if answer.verdict == self._before:
                applied, size = guess, 2 * len(group)
            elif not guess.isdisjoint(trimmed):
                self._trimmed |= {hunk: rest for hunk, rest in trimmed.items() if rest}
                unusable |= {hunk for hunk, rest in trimmed.items() if not rest}
            elif len(group) > 1:
                size = len(group) // 2
            else:
                unusable |= {*group}
            waiting = [hunk for hunk in waiting if hunk not in applied and hunk not in unusable]
        self._trimmed.clear()
        yield {*self._all}
        self.finding = (
            f"{'Reverting' if self._is_reverting else 'Applying'} {len(executed & applied)} of the"
            f" {count(len(executed), 'hunk')} that the repro runs does not affect {self._own}."
        )

    def _without_name(self, error: str, some: Sequence[Hunk]) -> dict[Hunk, Hunk | None]:
        """Map each hunk that starts to use a name that an error misses to what else it changes.

        A rename across the package often shares a hunk with the cause.
        """
        if not (missing := _MISSING_NAME.search(error)):
            return {}
        use = re.compile(rf"\.{missing[1]}\b" if missing[1] else rf"\b{missing[2]}\b")

        def starts_using(edit: Hunk) -> bool:
            return bool(use.search(edit.lines(b"+")) and not use.search(edit.lines(b"-")))

        pairs = ((hunk, self._trimmed.get(hunk, hunk)) for hunk in some)
        return {hunk: rest for hunk, now in pairs if (rest := now.without(starts_using)) != now}

    def _parent_with(self, some: Collection[Hunk]) -> Request:
        return replace(self._parent, changes=(self._diff(some),))

    def _child_without(self, some: Collection[Hunk]) -> Request:
        return replace(self._child, changes=(self._undoing(some),))

    def _patch(self, some: Collection[Hunk]) -> bytes:
        """Return the change as the newer wheel made it, even if it was found by reverting."""
        return self._undoing(some) if self._is_reverting else self._diff(some)

    def _diff(self, some: Collection[Hunk]) -> bytes:
        return hunks.join(self._trimmed.get(hunk, hunk) for hunk in self._all if hunk in some)

    def _undoing(self, some: Collection[Hunk]) -> bytes:
        changed = self._old.patched(self._diff(some)) or self._old
        return self._graph.diff(changed.sha, self._old.sha)


def _python_of(subject: Subject, version: str) -> Tree:
    wheel = subject.history.content(version)
    assert isinstance(wheel, Wheel)
    return wheel.python_files()
