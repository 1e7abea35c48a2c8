"""Checks that a culprit explains the bad revision, by reverting it there or applying the fix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tvmbisect.bisection.descend import Bisector, RequestAt
from tvmbisect.bisection.finding import Finding
from tvmbisect.build.plan import Plan
from tvmbisect.errors import Unavailable
from tvmbisect.history.graph import Graph
from tvmbisect.history.model import Step, short
from tvmbisect.history.protocol import Source
from tvmbisect.oracle.protocol import Answer, settle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import CureOutcome

_MOST_COMMITS = 3


@dataclass(frozen=True)
class TriedCure:
    outcome: CureOutcome
    commits: tuple[str, ...]
    diff: bytes = b""
    """The change that cures the bad revision, if one was found."""
    parts: tuple[bytes, ...] = ()
    """The hunks of each commit that apply at the bad revision, in the order in which they do."""
    why: str = ""
    """A sentence on why the cure was not tried, or could not be tested."""

    @property
    def has_failed(self) -> bool:
        return self.outcome not in ("cures", "not_tried")


@dataclass(frozen=True)
class FurtherSearch:
    """The outcome of searching on, after undoing the first culprit did not fix the bug."""

    cure: TriedCure
    finding: Finding
    """The finding of the culprit to name. If the cure failed, it lists all the candidates."""
    changes: tuple[bytes, ...] = ()
    """The earlier commits' parts, which every revision of that finding was given."""


@dataclass(frozen=True)
class Curer:
    bisector: Bisector
    at: RequestAt
    bad: str
    plan: Callable[[Request], Plan]
    """Returns the build plan of a request, or raises `Unavailable`."""
    objection: Callable[[Plan], str] | None
    """Says why a cure with this plan should not be tried, or returns an empty string."""

    def attempt(self, steps: Sequence[Step], rate: float) -> TriedCure:
        """Undo the steps at the bad revision, and run it. They are given nearest to it first."""
        history, bad = self.bisector.history, short(self.bad)
        oldest_first = steps[::-1] if steps[0].kind == "break" else steps
        tried = TriedCure("not_tried", tuple(step.child for step in oldest_first))
        if not isinstance(source := history.content(self.bad), Source):
            return tried
        conflict, changed_end = replace(tried, outcome="conflicts"), f"{bad}, {_purpose(steps)},"
        tree, parts = source.tree, []
        for step in steps:
            part = tree.applicable(history.diff(step.with_bug, step.without_bug) or b"")
            if not (changed := tree.patched(part)):
                return conflict
            tree = changed
            parts.append(part)
        tried = replace(tried, parts=tuple(parts))
        cured = self._afresh(self.bad, tried.parts)
        try:
            plan = self.plan(cured)
        except Unavailable as error:
            return replace(tried, outcome="untestable", why=f"{changed_end} fails: {error.cause}.")
        if self.objection and (why := self.objection(plan)):
            return replace(tried, why=why)
        answer = self._run(cured, steps, rate)
        if answer.verdict == "good":
            diff = Graph(tree.repository).diff(source.tree.sha, tree.sha)
            return replace(tried, outcome="cures", diff=diff)
        if answer.verdict != "bug" or answer.deciding.reworded:
            why = f"{changed_end} fails with: {answer.deciding.summary}"
            return replace(tried, outcome="untestable", why=why)
        # The hunks that were left out may be the very ones that cause the bug.
        if self._run(self._afresh(steps[0].with_bug, tried.parts), steps, rate).verdict != "good":
            return conflict
        return replace(tried, outcome="does_not_cure")

    def search_on(self, first: Finding, cure: TriedCure, end: str) -> FurtherSearch:
        """Keep a cure that did not work at `end`, and look for what else causes the bug."""
        assert first.step
        history, rate = self.bisector.history, first.conclusion.rate
        searches, steps = [FurtherSearch(cure, first)], [first.step]
        candidates = list(first.candidates)
        while cure.outcome == "does_not_cure" and len(steps) < _MOST_COMMITS:
            rest = history.between(steps[0].with_bug, end)
            at = partial(self._changed, changes=cure.parts)
            found = self.bisector.find(rest, at, purpose=_purpose(steps))
            candidates += found.candidates
            if not found.step:
                break
            searches.append(FurtherSearch(cure, found, cure.parts))
            if (alone := self.attempt([found.step], rate)).outcome == "cures":
                return replace(searches[-1], cure=alone)
            cure, end = self.attempt(steps := [found.step, *steps], rate), self.bad
        if cure.outcome != "cures":
            left = candidates if first.kind == "break" else candidates[::-1]
            return FurtherSearch(cure, replace(first, step=None, candidates=left))
        # The other commits may only cause or fix a similar failure, which the bug hides.
        exact = (one for one in searches if not one.finding.reworded)
        return replace(next(exact, searches[-1]), cure=cure)

    def _changed(self, revision: str, changes: tuple[bytes, ...]) -> Request:
        # A revert that does not compile is common, and no reason for a slow build.
        return replace(self.at(revision), changes=changes, may_fall_back=False)

    def _afresh(self, revision: str, changes: tuple[bytes, ...]) -> Request:
        return replace(self._changed(revision, changes), series="verification")

    def _run(self, request: Request, steps: Sequence[Step], rate: float) -> Answer:
        return settle(self.bisector.oracle, request, _purpose(steps), rate)


def _purpose(steps: Sequence[Step]) -> str:
    names = " and ".join(short(step.child) for step in steps)
    return f"with {names} {'reverted' if steps[0].kind == 'break' else 'applied'}"
