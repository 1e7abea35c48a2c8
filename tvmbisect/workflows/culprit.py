"""Decides whether the commit that a search arrived at may be named as the culprit."""

from dataclasses import dataclass, replace
from functools import partial

from tvmbisect.bisection.cure import Curer, TriedCure
from tvmbisect.bisection.descend import Bisector
from tvmbisect.bisection.finding import Finding
from tvmbisect.bisection.spot_checks import SpotChecks, spot_check
from tvmbisect.bisection.verify import (
    Boundary,
    SearchAgain,
    Verification,
    check_bad_end,
    check_without_unity,
    optimisation_notes,
    rewording_notes,
    verify,
    yanked_first,
)
from tvmbisect.build.plan import Plan
from tvmbisect.history.model import Step, short
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.oracle.protocol import settle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import Confirmation
from tvmbisect.util.units import count
from tvmbisect.workflows.provenance import source_range
from tvmbisect.workflows.search_log import Ambiguous, CulpritFound, SearchLog

_NOT_STORED = "The store has no build of the bad revision with that change. --confirm compiles one."
_EXTRA_BUILDS = 2  # for the cure and the spot checks together
_MOST_OF_A_SLOWDOWN = 0.9  # undoing a smaller step leaves the bad revision slow


@dataclass(frozen=True)
class CameBack:
    """The bug is absent at a revision between the commit that was found and the bad one."""

    good: str


@dataclass(frozen=True)
class Verified:
    boundary: Boundary
    ruled_out: tuple[str, ...]


Rejection = Ambiguous | SearchAgain | CameBack


@dataclass(frozen=True)
class CulpritCheck:
    log: SearchLog
    calibration: Calibration
    bisector: Bisector
    confirm: bool
    asks_person: bool

    def run(self, finding: Finding) -> CulpritFound | Rejection:
        """Verify that the outcome changes at the commit, and that this explains the bad end."""
        assert finding.step
        step, rate, bad_end = finding.step, finding.conclusion.rate, self.calibration.bad_end
        if not isinstance(verified := self._verify(self._boundary(finding)), Verified):
            return verified
        if self.asks_person:
            return self._name(verified, TriedCure("not_tried", (step.child,)))
        if again := check_bad_end(self.bisector.oracle, bad_end, rate):
            return again
        cure = self.cure(finding)
        if doubt := self._confirm(verified.boundary, cure):
            return doubt
        if not isinstance(checks := self._spot_check(finding, cure), SpotChecks):
            return checks
        if cure.has_failed and not self._avoids_compiling:
            if isinstance(plain := check_without_unity(verified.boundary), SearchAgain):
                return plain
            self.log.note(*plain.notes)
            verified = replace(verified, ruled_out=(*verified.ruled_out, *plain.ruled_out))
        if cure.outcome == "does_not_cure":
            return self._search_on(finding, verified, cure, bad_end.revision)
        if cure.outcome != "cures" and (end := checks.before_edit):
            # Another cause may have come before the culprit's own lines were changed.
            curer = replace(self._curer(finding, checks.is_reverted), bad=end)
            if (earlier := curer.attempt([step], rate)).outcome == "does_not_cure":
                return self._search_on(finding, verified, earlier, end)
        self.log.note(*filter(None, [cure.why]))
        if cure.outcome != "cures":
            verified = self._with_coverage(verified)
        return self._name(verified, cure)

    def cure(self, finding: Finding, *, must_try: bool = False) -> TriedCure:
        """Try to undo a finding's culprit at the bad revision. Asking twice runs nothing again.

        With `must_try`, it is compiled even if a store is in use.
        """
        assert finding.step
        is_partial = self.log.shares and self.log.shares[0].share < _MOST_OF_A_SLOWDOWN
        # A whole release changes too much for a revert to work.
        if is_partial or not (self.bisector.history.has_commits or self.confirm):
            why = "Undoing it would win back only a part of the slowdown." if is_partial else ""
            return TriedCure("not_tried", (finding.step.child,), why=why)
        return self._curer(finding, must_try).attempt([finding.step], finding.conclusion.rate)

    def _verify(self, boundary: Boundary) -> Verified | Rejection:
        self.log.progress.step(f"verifying {short(boundary.step.child)}")
        if isinstance(verification := verify(boundary), SearchAgain):
            return verification
        self.log.note(*verification.notes)
        if verification.may_be_older:
            return self._look_before(boundary, verification)
        if verification.doubt:
            candidates = [boundary.step.child, *verification.other_candidates]
            return Ambiguous(verification.doubt, candidates)
        return Verified(boundary, verification.ruled_out)

    def _look_before(self, boundary: Boundary, verification: Verification) -> Rejection:
        """Search again with the test of the commit that was found, if the good end passes it."""
        step, history = boundary.step, self.bisector.history
        good = self.calibration.with_tests_from(step.child).ends[0]
        doubt, purpose = verification.doubt, f"with the test of {short(step.child)}"
        if verification.is_older:
            if settle(self.bisector.oracle, good, purpose, boundary.rate).verdict == "good":
                return SearchAgain(doubt, good.at(self.calibration.bad))
            doubt += (
                " The good end does not pass that test either. Search with"
                f" --bad {short(step.child)} and a --good that does."
            )
        steps = history.between(good.revision, step.child).steps()
        return Ambiguous(doubt, history.with_merged_sides(steps, good.revision))

    def _confirm(self, boundary: Boundary, cure: TriedCure) -> Ambiguous | None:
        if not self.confirm:
            return None
        self.log.confirmation = Confirmation(
            faithful=boundary.differs_under_faithful(),
            revert="untestable" if cure.outcome == "not_tried" else cure.outcome,
        )
        if self.log.confirmation.faithful:
            return None
        reason = f"With upstream's flags, {short(boundary.step.child)} behaves as its parent does."
        return Ambiguous(f"{reason} Search again with --profile faithful.", [boundary.step.child])

    def _spot_check(self, finding: Finding, cure: TriedCure) -> SpotChecks | Rejection:
        """Run revisions nearer the bad one. If the cure could be run, only the reverts matter."""
        step = finding.step
        assert step
        new_builds = None
        if cure.outcome not in ("cures", "does_not_cure"):
            spare = _EXTRA_BUILDS - (cure.outcome == "untestable")
            new_builds = 0 if self._avoids_compiling else spare
        at, bad = partial(self._request, finding), self.calibration.bad
        checks = spot_check(self.bisector, finding, at, bad, new_builds, cure.diff)
        if checks.good:
            self.log.note(
                f"The outcome also changes at {short(step.child)}, but the repro passes at"
                f" {short(checks.good)}, which lies between that and the bad revision."
            )
            return CameBack(checks.good)
        if checks.doubt and cure.outcome != "does_not_cure":  # else searching on will tell
            history = self.bisector.history
            steps = [step, *history.between(step.with_bug, bad).steps()]
            steps, oldest = (steps, step.parent) if step.kind == "break" else (steps[::-1], bad)
            return Ambiguous(checks.doubt, history.with_merged_sides(steps, oldest))
        return checks

    def _with_coverage(self, verified: Verified) -> Verified:
        """Say how much of the range from the culprit to the bad end was seen to have the bug."""
        step, seen = verified.boundary.step, self.log.outcomes()
        if step.with_bug == self.calibration.bad:
            return verified
        span = self.bisector.history.between(step.with_bug, self.calibration.bad)
        between, name = span.revisions[1:-1], short(step.with_bug)
        with_bug = sum(one in seen and seen[one].verdict == "bug" for one in between)
        if with_bug < len(between):
            self.log.note(
                f"The bug was seen at {with_bug} of the {count(len(between), 'revision')} between"
                f" {name} and the bad one. It was not shown that it did not go and come back"
                " among the others."
            )
            return verified
        always = f"A bug that went and came back: every revision from {name} to the bad one has it."
        return replace(verified, ruled_out=(*verified.ruled_out, always))

    def _search_on(
        self, first: Finding, verified: Verified, failed: TriedCure, end: str
    ) -> CulpritFound | Rejection:
        further = self._curer(first, must_try=True).search_on(first, failed, end)
        cure, finding = further.cure, further.finding
        undoing = "reverting" if first.kind == "break" else "applying"
        reason = (
            f"The outcome changes at {short(failed.commits[0])}, but {undoing} that commit does not"
            f" fix {short(end)}."
        )
        if not finding.step:
            return Ambiguous(
                f"{reason} No other commit could be shown to cause the bug there.",
                finding.candidates,
            )
        if len(cure.commits) == 1:
            self.log.note(reason)
        if finding is first:
            return self._name(verified, cure)
        backports = self._request(first, finding.step.without_bug).backports
        self.log.add_finding(finding := replace(finding, backports=backports))
        if not (boundary := self._boundary(finding)).differs("without other changes"):
            boundary = boundary.both(changes=further.changes)
        if not isinstance(other := self._verify(boundary), Verified):
            return other
        checks = self._spot_check(finding, cure)
        return self._name(other, cure) if isinstance(checks, SpotChecks) else checks

    def _name(self, verified: Verified, cure: TriedCure) -> CulpritFound:
        """Describe the culprit, following it into a submodule if it updates one."""
        log, boundary, history = self.log, verified.boundary, self.bisector.history
        step = boundary.step

        def doubt_inside(inner: Step, old: Request, new: Request) -> str:
            return verify(replace(boundary, step=inner, parent=old, child=new)).doubt

        bisector = replace(self.bisector, doubt=doubt_inside)
        bump = bisector.follow_bump(boundary.parent, boundary.child, step.kind, boundary.rate)
        log.note(*([] if cure.outcome == "cures" else rewording_notes(boundary)))
        log.note(*bump.notes, *yanked_first(boundary))
        if not (self.confirm or self.asks_person):
            log.note(*optimisation_notes(boundary, verified.ruled_out))
        log.add_environment(boundary.child)
        if boundary.child.changes or (step.kind == "fix" and boundary.child.backports):
            # The report says what the repro does at the commit itself, where it may still fail.
            boundary.oracle.ask([self.calibration.request(step.child)], "without other changes")
        return CulpritFound(
            boundary,
            history.describe(step.child),
            history.first_release(step.child),
            source_range(log.case.runner, boundary),
            bump.submodule,
            verified.ruled_out,
            self.asks_person,
            cure,
        )

    def _request(self, finding: Finding, revision: str) -> Request:
        """Give a revision the backports only if it needs them, since they may break any other."""
        backports = finding.backports if revision in finding.span.revisions[1:-1] else ()
        return replace(self.calibration.request(revision), backports=backports)

    def _boundary(self, finding: Finding) -> Boundary:
        step = finding.step
        assert step
        at, case = replace(self.calibration.bad_end, backports=finding.backports).at, self.log.case
        return Boundary(
            step,
            at(step.parent),
            at(step.child),
            self.bisector.oracle,
            case.history,
            case.runner.require_plan,
            finding.conclusion.rate,
            self.calibration.judge.bug,
            "PYTHONHASHSEED" in case.spec.case.env,
            self.log.progress,
        )

    def _curer(self, finding: Finding, must_try: bool) -> Curer:
        at, plan = partial(self._request, finding), self.log.case.runner.require_plan
        objection = None if must_try or not self._avoids_compiling else self._unless_stored
        return Curer(self.bisector, at, self.calibration.bad, plan, objection)

    @property
    def _avoids_compiling(self) -> bool:
        """Whether a store is in use, where even one build would be a cold one."""
        return bool(self.log.case.session.options.store) and not self.confirm

    def _unless_stored(self, cured: Plan) -> str:
        stored = self.log.case.builds.stored_builds()
        is_stored = all(build.key in stored for build in cured.builds)
        return "" if is_stored else _NOT_STORED
