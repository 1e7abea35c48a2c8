"""Searches a range of untestable commits, through merged branches and with backports."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.bisection.descend import Bisector, RequestAt
from tvmbisect.bisection.finding import Finding, verdicts_across
from tvmbisect.build.plan import Backport, Plan
from tvmbisect.errors import Unavailable
from tvmbisect.history import hunks
from tvmbisect.history.model import Range, short
from tvmbisect.history.protocol import Source
from tvmbisect.oracle.protocol import settle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import BisectMark
from tvmbisect.search.minimise import minimise
from tvmbisect.util.units import count
from tvmbisect.verdict.model import Verdict

_MOST_MERGES = 8
_MOST_BACKPORTS = 3  # a range can have several failures, one after another
_MOST_TRIES_TO_SHRINK = 12
_MOST_FILES_NAMED = 3
_PURPOSE = "with a backport"


@dataclass(frozen=True)
class _Donor:
    """A commit that ends a range of untestable commits, and so supplies a backport."""

    fix: Backport
    whole: bytes
    old_end: Request
    """The last testable revision before that range."""


@dataclass(frozen=True)
class BlockedSearch:
    bisector: Bisector
    at: RequestAt
    plan: Callable[[Request], Plan | None]

    def search(self, finding: Finding) -> Finding:
        """If untestable commits hide the culprit, try to narrow it down among them."""
        if not _blocked_range(finding):
            return finding
        finding = self._search_merged_sides(finding)
        return self._search_with_backports(finding) if _blocked_range(finding) else finding

    def _search_merged_sides(self, finding: Finding) -> Finding:
        """Search the branches of untestable merges, since their commits may be testable."""
        history, gap = self.bisector.history, _blocked_range(finding)
        assert gap
        old_end, (before, after) = gap.oldest_first()[0], verdicts_across(gap.kind)
        steps = gap.steps() if gap.kind == "break" else gap.steps()[::-1]
        merges = [(step, sides) for step in steps if (sides := history.merged_parents(step))]
        for step, sides in merges[:_MOST_MERGES]:
            verdicts = {side: self._verdict(self.at(side), "", finding) for side in sides}
            for side in (side for side in sides if verdicts[side] == after):
                ends = (old_end, side) if gap.kind == "break" else (side, old_end)
                try:
                    span = history.between(*ends)
                except Unavailable:  # a project that was merged in whole
                    continue
                inner = self.bisector.find(span, self.at)
                # Otherwise the merged branch only lacks a change from the main one.
                if inner.kind == gap.kind and inner.candidates:
                    return inner.noting(
                        f"The change came in through the merge {short(step.child)}."
                    )
            if set(verdicts.values()) == {before}:
                cleared = set(history.with_merged_sides([step], old_end)) - {step.child}
                left = [commit for commit in finding.candidates if commit not in cleared]
                marks: dict[str, BisectMark] = {**finding.marks, **dict.fromkeys(sides, "old")}
                finding = replace(finding, candidates=left, marks=marks)
        return finding

    def _search_with_backports(self, blocked: Finding) -> Finding:
        """Backport the smallest part of the commit that ends the range, and search it again."""
        finding = blocked
        donors: dict[str, _Donor] = {}
        while (gap := _blocked_range(finding)) and len(finding.backports) < _MOST_BACKPORTS:
            if not (fix := self._smallest_fix(gap, finding)):
                break
            fixes = (fix, *finding.backports)
            at = self._backporting(gap, fixes)
            if self._may_change_verdict(gap, at, fixes, finding):
                return blocked.noting(_unsafe_note(fix))
            finding = replace(self.bisector.find(gap, at, purpose=_PURPOSE), backports=fixes)
            if not finding.candidates:
                break
            *_, broken, fixed = gap.oldest_first()
            whole = self.bisector.history.diff(broken, fixed) or b""
            donors[fixed] = _Donor(fix, whole, at(gap.oldest_first()[0]))
            for donor in (donors[commit] for commit in finding.candidates if commit in donors):
                if not self._changes_verdict_alone(donor, finding):
                    return blocked.noting(_unsafe_note(donor.fix))
            oldest = finding.span.revisions[_old_side(finding)]
            if self._has_all(at(oldest), fixes):
                # A commit with all the backports behaves as before, so they are not the cause.
                blocked = finding = _as_found_in(blocked, finding)
        return blocked

    def _smallest_fix(self, gap: Range, finding: Finding) -> Backport | None:
        *_, broken, fixed = gap.oldest_first()
        whole = hunks.split(self.bisector.history.diff(broken, fixed) or b"")
        request = replace(self.at(broken), backports=finding.backports)
        if not whole or not self.plan(request):
            return None

        def backport_of(some: list[hunks.Hunk]) -> Backport:
            paths = list(dict.fromkeys(hunk.path for hunk in some))
            files = (
                ", ".join(paths) if len(paths) <= _MOST_FILES_NAMED else count(len(paths), "file")
            )
            name = f"{len(some)} of {count(len(whole), 'hunk')} of {short(fixed)} ({files})"
            return Backport(name, hunks.join(some))

        def is_enough(some: list[hunks.Hunk]) -> bool:
            trial = replace(request, backports=(backport_of(some), *finding.backports))
            return self._is_testable(trial)

        failure = finding.blockers[-1].summary
        at_failure = [hunk for hunk in whole if PurePosixPath(hunk.path).name in failure]
        start = at_failure if at_failure and is_enough(at_failure) else whole
        least = minimise(start, is_enough, _MOST_TRIES_TO_SHRINK)
        return backport_of(least) if is_enough(least) else None

    def _backporting(self, gap: Range, fixes: tuple[Backport, ...]) -> RequestAt:
        """Add the backports to each request, except those that would break the old end."""
        old_end = gap.oldest_first()[0]
        options = (replace(self.at(old_end), backports=fixes[n:]) for n in range(len(fixes) + 1))
        old = next(filter(self._is_testable, options), self.at(old_end))

        def at(revision: str) -> Request:
            return old if revision == old_end else replace(self.at(revision), backports=fixes)

        return at

    def _may_change_verdict(
        self, gap: Range, at: RequestAt, fixes: tuple[Backport, ...], finding: Finding
    ) -> bool:
        """Return True if the backports alone change the verdict, or no commit can rule that out."""
        old_end, first, *_ = gap.oldest_first()
        _, after = verdicts_across(gap.kind)
        if self._has_all(at(old_end), fixes):
            return self._verdict(at(old_end), _PURPOSE, finding) == after
        return self._verdict(at(first), _PURPOSE, finding) == after

    def _changes_verdict_alone(self, donor: _Donor, finding: Finding) -> bool:
        """Tell whether a commit changes the verdict without the untestable commits before it.

        If not, its backported part may only have hidden a change that one of those made.
        """
        source = self.bisector.history.content(donor.old_end.revision)
        if _is_half_a_move(donor.fix, donor.whole) or not isinstance(source, Source):
            return False
        taken = {(h.path, h.lines(b"-"), h.lines(b"+")) for h in hunks.split(donor.fix.diff)}
        rest = [
            hunk
            for hunk in hunks.split(donor.whole)
            if (hunk.path, hunk.lines(b"-"), hunk.lines(b"+")) not in taken
        ]
        request = replace(donor.old_end, changes=(source.tree.applicable(hunks.join(rest)),))
        [answer] = self.bisector.oracle.ask([request], _PURPOSE)
        if answer.verdict == "other" and (failure := answer.deciding.reworded):
            # A later commit's backport may be what gives the bug the bad revision's wording.
            others = (one.diff for one in finding.backports if one != donor.fix)
            parts = (hunk for diff in others for hunk in hunks.split(diff))
            rest += [hunk for hunk in parts if PurePosixPath(hunk.path).name == failure.origin]
            request = replace(request, changes=(source.tree.applicable(hunks.join(rest)),))
        return self._verdict(request, _PURPOSE, finding) == verdicts_across(finding.kind)[1]

    def _is_testable(self, request: Request) -> bool:
        return self.bisector.oracle.ask([request], _PURPOSE)[0].verdict in ("good", "bug")

    def _has_all(self, request: Request, fixes: tuple[Backport, ...]) -> bool:
        plan = self.plan(request)
        return bool(plan and {one.name for one in fixes} <= {*plan.patches, *plan.contained})

    def _verdict(self, request: Request, purpose: str, finding: Finding) -> Verdict:
        return settle(self.bisector.oracle, request, purpose, finding.conclusion.rate).verdict


def _blocked_range(finding: Finding) -> Range | None:
    """Return the untestable commits and their two neighbours, if they are on one branch."""
    conclusion = finding.conclusion
    if conclusion.outcome != "blocked":
        return None
    gap = finding.span.part(conclusion.low, conclusion.high)
    return gap if gap.oldest in (0, gap.last) else None


def _is_half_a_move(fix: Backport, whole: bytes) -> bool:
    """Return True if a backport deletes a line that only the rest of its commit adds again."""

    def lines(diff: bytes, sign: bytes) -> set[str]:
        found = (line for hunk in hunks.split(diff) for line in hunk.lines(sign).splitlines())
        return {line.strip() for line in found if re.search(r"\w\W+\w", line)}

    return bool((lines(fix.diff, b"-") - lines(fix.diff, b"+")) & lines(whole, b"+"))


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


def _unsafe_note(fix: Backport) -> str:
    return f"Backporting {fix.name} makes the commits testable, but may itself change the outcome."
