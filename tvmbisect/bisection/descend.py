"""Narrows a range to the commit responsible, following merges and submodules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tvmbisect.bisection.finding import Finding, interpret, verdicts_across
from tvmbisect.bisection.narrow import CostsAfter, narrow
from tvmbisect.errors import Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.model import Kind, Range, Step, short
from tvmbisect.history.protocol import History
from tvmbisect.oracle.protocol import Oracle, settle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import Submodule
from tvmbisect.search.model import Floats
from tvmbisect.search.prior import prior as even_prior

RequestAt = Callable[[str], Request]
"""Makes the request that runs a revision, either directly or as a submodule's pin."""


@dataclass(frozen=True)
class Bump:
    submodule: Submodule | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Bisector:
    history: History
    oracle: Oracle
    costs: Callable[[Range, Sequence[Request]], CostsAfter]
    pins: Callable[[Request], Mapping[str, str]]
    """Returns the commit of each submodule that a request uses, at any depth, by full path."""
    progress: Progress
    doubt: Callable[[Step, Request, Request], str] = lambda *_: ""
    """Says why a commit inside a submodule cannot be blamed, or returns an empty string."""

    def find(
        self, span: Range, at: RequestAt, prior: Floats | None = None, purpose: str = ""
    ) -> Finding:
        """Narrow the range, and continue in the merged branch if that ends at a merge."""
        finding = self._narrow(span, at, prior, purpose)
        return self._enter_merge(finding, finding.step, at, purpose) if finding.step else finding

    def follow_bump(
        self, parent: Request, child: Request, kind: Kind, rate: float, inside: str = ""
    ) -> Bump:
        """Search the submodule, if any, whose update alone changes the outcome."""
        old_pins, new_pins = self._own_pins(parent, inside), self._own_pins(child, inside)
        before, after = verdicts_across(kind)
        notes = []
        for path in sorted(old_pins.keys() & new_pins.keys()):
            old, new, purpose = old_pins[path], new_pins[path], f"in {path}"
            if old == new:
                continue
            if settle(self.oracle, child.pinning(path, old), purpose, rate).verdict == before:
                host = child
            elif settle(self.oracle, parent.pinning(path, new), purpose, rate).verdict == after:
                host = parent
            else:
                notes.append(f"It also bumps {path}, but that alone does not change the outcome.")
                continue
            good, bad = (old, new) if kind == "break" else (new, old)
            inner = self._enter_submodule(host, path, good, bad, rate, inside)
            return replace(inner, notes=(*notes, *inner.notes))
        return Bump(notes=tuple(notes))

    def _narrow(self, span: Range, at: RequestAt, prior: Floats | None, purpose: str) -> Finding:
        candidates = [at(revision) for revision in span.revisions]
        for request in [candidates[0], candidates[-1], *map(at, span.branch_points)]:
            self.oracle.ask([request], purpose)
        prior = even_prior(span.last) if prior is None else prior
        costs = self.costs(span, candidates)
        narrowing = narrow(candidates, self.oracle, prior, costs, purpose, self.progress)
        return interpret(self.history, span, narrowing)

    def _enter_merge(self, finding: Finding, step: Step, at: RequestAt, purpose: str) -> Finding:
        """Search the merged branches. A merge is blamed only if no parent shows the change."""
        before, _ = verdicts_across(step.kind)
        merge, merged = short(step.child), self.history.merged_parents(step)
        marks = dict(finding.marks)
        for parent in merged:
            if settle(self.oracle, at(parent), purpose, finding.conclusion.rate).verdict == before:
                marks[parent] = "old"
                continue
            inner = self._narrow(self.history.through_merge(step, parent), at, None, purpose)
            if inner.kind != step.kind:  # the merge undid a change of the merged branch
                return finding.noting(f"The merge {merge} restored older behaviour.")
            if inner.step and inner.step.child != step.child:
                inner = self._enter_merge(inner, inner.step, at, purpose)
            older = {commit: mark for commit, mark in marks.items() if mark != "new"}
            inner = replace(inner, marks=older | inner.marks)
            return inner.noting(f"The change came in through the merge {merge}.")
        if merged:
            finding = finding.noting(f"The merge {merge} behaves unlike each of its parents.")
        return replace(finding, marks=marks)

    def _enter_submodule(
        self, host: Request, path: str, good: str, bad: str, rate: float, inside: str
    ) -> Bump:
        found = Submodule(path=path.removeprefix(inside), culprit=None)
        try:
            span = self.history.between(good, bad)
        except Unavailable:
            return Bump(found, (f"{path} moved to an unrelated history, so it was not searched.",))
        at = partial(host.pinning, path)
        finding = self.find(span, at, purpose=f"in {path}")
        found = found.model_copy(update={"candidates": finding.candidates})
        notes = finding.notes + tuple(
            f"In {path}, {short(b.first)} to {short(b.last)} cannot be tested: {b.summary}"
            for b in finding.blockers
        )
        if not (step := finding.step):
            return Bump(found, notes)
        if doubt := self.doubt(step, at(step.parent), at(step.child)):
            steps = span.steps() if span.kind == "break" else span.steps()[::-1]
            found = found.model_copy(update={"candidates": [one.child for one in steps]})
            return Bump(found, (*notes, f"In {path}: {doubt}"))
        deeper = self.follow_bump(at(step.parent), at(step.child), step.kind, rate, f"{path}/")
        change = self.history.describe(step.child)
        inner = {"culprit": step.child, "title": change.title, "files": list(change.files)}
        found = found.model_copy(update=inner | {"submodule": deeper.submodule})
        return Bump(found, notes + deeper.notes)

    def _own_pins(self, request: Request, inside: str) -> dict[str, str]:
        """Return the pins of the direct submodules of the repository at path `inside`."""
        below = {path: pin for path, pin in self.pins(request).items() if path.startswith(inside)}
        return {
            path: pin
            for path, pin in below.items()
            if not any(path.startswith(f"{outer}/") for outer in below)
        }
