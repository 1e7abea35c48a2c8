"""Gets through a stretch of commits that cannot be tested, where it hides the boundary."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.bisection.descend import Descent, RequestAt
from tvmbisect.bisection.finding import Finding, verdicts_across
from tvmbisect.build.plan import Backport, Plan
from tvmbisect.errors import Unavailable
from tvmbisect.history import hunks
from tvmbisect.history.model import Range, short
from tvmbisect.oracle.protocol import settle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import Mark
from tvmbisect.search.minimise import minimise
from tvmbisect.util.units import count
from tvmbisect.verdict.model import Verdict

_MOST_MERGES = 8
_MOST_CARRIED = 3  # a stretch can be several failures, one after another
_MOST_TRIES_TO_SHRINK = 12
_MOST_FILES_NAMED = 3
_MENDING = "with later changes carried back"


@dataclass(frozen=True)
class Unblocker:
    descent: Descent
    at: RequestAt
    plan: Callable[[Request], Plan | None]

    def get_through(self, finding: Finding) -> Finding:
        """A better finding, or else the same."""
        if not _stretch_of(finding):
            return finding
        finding = self._search_merged_sides(finding)
        return self._carry_back(finding) if _stretch_of(finding) else finding

    def _search_merged_sides(self, finding: Finding) -> Finding:
        """A merge that cannot be tested may have brought in commits that can."""
        history, stretch = self.descent.history, _stretch_of(finding)
        assert stretch
        old_end, (before, after) = stretch.oldest_first()[0], verdicts_across(stretch.kind)
        steps = stretch.steps() if stretch.kind == "break" else stretch.steps()[::-1]
        merges = [(step, sides) for step in steps if (sides := history.merged_parents(step))]
        for step, sides in merges[:_MOST_MERGES]:
            verdicts = {side: self._verdict(self.at(side), "", finding) for side in sides}
            for side in (side for side in sides if verdicts[side] == after):
                ends = (old_end, side) if stretch.kind == "break" else (side, old_end)
                try:
                    span = history.between(*ends)
                except Unavailable:  # a project that was merged in whole
                    continue
                inner = self.descent.find(span, self.at)
                # Otherwise the side only lacks something that happened on ours.
                if inner.kind == stretch.kind and inner.candidates:
                    return inner.noting(
                        f"The change arrived through the merge {short(step.child)}."
                    )
            if set(verdicts.values()) == {before}:
                cleared = set(history.with_merged_sides([step], old_end)) - {step.child}
                left = [commit for commit in finding.candidates if commit not in cleared]
                marks: dict[str, Mark] = {**finding.marks, **dict.fromkeys(sides, "old")}
                finding = replace(finding, candidates=left, marks=marks)
        return finding

    def _carry_back(self, blocked: Finding) -> Finding:
        """Applies the least of the commit that ends the stretch, and searches the stretch again."""
        finding = blocked
        movers: dict[str, Backport] = {}
        while (stretch := _stretch_of(finding)) and len(finding.backports) < _MOST_CARRIED:
            if not (mend := self._least_mend(stretch, finding)):
                break
            carried = (mend, *finding.backports)
            at = self._carrying(stretch, carried)
            if self._flips_by_itself(stretch, at, carried, finding):
                return blocked.noting(_too_entangled(mend))
            finding = replace(self.descent.find(stretch, at, purpose=_MENDING), backports=carried)
            if not finding.candidates:
                break
            *_, broken, mended = stretch.oldest_first()
            if _is_half_a_move(mend, self.descent.history.diff(broken, mended) or b""):
                movers[mended] = mend
            # Code that the mend takes away may have had the bug before its commit put it back.
            if hiding := [movers[commit] for commit in finding.candidates if commit in movers]:
                return blocked.noting(_too_entangled(hiding[0]))
            oldest = finding.span.revisions[_old_side(finding)]
            if self._holds(at(oldest), carried):
                # A commit has it all and is still as things were, so none of it makes the flip.
                blocked = finding = _as_found_in(blocked, finding)
        return blocked

    def _least_mend(self, stretch: Range, finding: Finding) -> Backport | None:
        *_, broken, mended = stretch.oldest_first()
        whole = hunks.split(self.descent.history.diff(broken, mended) or b"")
        request = replace(self.at(broken), backports=finding.backports)
        if not whole or not self.plan(request):
            return None

        def carrying(some: list[hunks.Hunk]) -> Backport:
            paths = list(dict.fromkeys(hunk.path for hunk in some))
            files = (
                ", ".join(paths) if len(paths) <= _MOST_FILES_NAMED else count(len(paths), "file")
            )
            name = f"{len(some)} of {count(len(whole), 'hunk')} of {short(mended)} ({files})"
            return Backport(name, hunks.join(some))

        def mends(some: list[hunks.Hunk]) -> bool:
            trial = replace(request, backports=(carrying(some), *finding.backports))
            return self._is_testable(trial)

        failure = finding.blockers[-1].summary
        at_failure = [hunk for hunk in whole if PurePosixPath(hunk.path).name in failure]
        start = at_failure if at_failure and mends(at_failure) else whole
        least = minimise(start, mends, _MOST_TRIES_TO_SHRINK)
        return carrying(least) if mends(least) else None

    def _carrying(self, stretch: Range, carried: tuple[Backport, ...]) -> RequestAt:
        """The old end goes without the mends that would make it untestable."""
        old_end = stretch.oldest_first()[0]
        options = (
            replace(self.at(old_end), backports=carried[n:]) for n in range(len(carried) + 1)
        )
        old = next(filter(self._is_testable, options), self.at(old_end))

        def at(revision: str) -> Request:
            return old if revision == old_end else replace(self.at(revision), backports=carried)

        return at

    def _flips_by_itself(
        self, stretch: Range, at: RequestAt, carried: tuple[Backport, ...], finding: Finding
    ) -> bool:
        """Or else may, with no commit left that could show otherwise."""
        old_end, first, *_ = stretch.oldest_first()
        _, after = verdicts_across(stretch.kind)
        if self._holds(at(old_end), carried):
            return self._verdict(at(old_end), _MENDING, finding) == after
        return self._verdict(at(first), _MENDING, finding) == after

    def _is_testable(self, request: Request) -> bool:
        return self.descent.oracle.ask([request], _MENDING)[0].verdict in ("good", "bug")

    def _holds(self, request: Request, carried: tuple[Backport, ...]) -> bool:
        plan = self.plan(request)
        return bool(plan and {one.name for one in carried} <= {*plan.patches, *plan.contained})

    def _verdict(self, request: Request, purpose: str, finding: Finding) -> Verdict:
        return settle(self.descent.oracle, request, purpose, finding.conclusion.rate).verdict


def _stretch_of(finding: Finding) -> Range | None:
    """The blocked commits with the testable one at each end, if they are on one branch."""
    conclusion = finding.conclusion
    if conclusion.outcome != "blocked":
        return None
    stretch = finding.span.part(conclusion.low, conclusion.high)
    return stretch if stretch.oldest in (0, stretch.last) else None


def _is_half_a_move(mend: Backport, whole: bytes) -> bool:
    """Whether it takes out a line that only the rest of its commit puts back."""

    def lines(diff: bytes, sign: bytes) -> set[str]:
        found = (line for hunk in hunks.split(diff) for line in hunk.lines(sign).splitlines())
        return {line.strip() for line in found if re.search(r"\w\W+\w", line)}

    return bool((lines(mend.diff, b"-") - lines(mend.diff, b"+")) & lines(whole, b"+"))


def _old_side(finding: Finding) -> int:
    return finding.conclusion.low if finding.kind == "break" else finding.conclusion.high


def _as_found_in(blocked: Finding, inner: Finding) -> Finding:
    outside = {commit: mark for commit, mark in blocked.marks.items() if mark == "old"}
    rate = min(blocked.conclusion.rate, inner.conclusion.rate)
    return replace(
        inner,
        conclusion=replace(inner.conclusion, rate=rate),
        marks=outside | inner.marks,
        notes=(*blocked.notes, *inner.notes),
    )


def _too_entangled(mend: Backport) -> str:
    return f"Carrying back {mend.name} makes the commits testable, but may itself flip the repro."
