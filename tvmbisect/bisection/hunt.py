"""One search, from its ends to its answer."""

from dataclasses import dataclass

from tvmbisect.bisection.clues import suspects
from tvmbisect.bisection.crosscheck import CrossCheck
from tvmbisect.bisection.ends import check_ends, describe_end
from tvmbisect.bisection.examiner import Examiner, judge_for
from tvmbisect.bisection.finding import Finding, find, so_far
from tvmbisect.bisection.narrow import Narrowing
from tvmbisect.bisection.provenance import command_for, record_environment
from tvmbisect.bisection.submodules import follow_bump
from tvmbisect.bisection.wheel_hint import window_from_wheels
from tvmbisect.errors import STOPS
from tvmbisect.history.model import Line, Step
from tvmbisect.probe.lab import Lab
from tvmbisect.probe.model import Target
from tvmbisect.record.folder import Record
from tvmbisect.search.outward import outward
from tvmbisect.search.prior import prior
from tvmbisect.spec.case import Case, Profile
from tvmbisect.units import count

_SCAN = "To see what happens in between, run tvmbisect scan."


def first_profile(case: Case) -> Profile:
    """Timings and compiler errors are only meaningful under upstream's flags."""
    return case.profile or ("faithful" if case.metric or case.expect == "build_failure" else "fast")


@dataclass(frozen=True)
class Hunt:
    lab: Lab
    record: Record
    confirm: bool = False

    def between(self, good: str, bad: str) -> None:
        line = self._announce(good, bad)
        if examiner := self._examine_ends(good, bad, line):
            self._search(examiner, line)

    def outward_from(self, bad: str, *, older_only: bool) -> None:
        if not (examiner := self._examine_ends(None, bad, None)):
            return
        older, newer = self.lab.history.releases_around(bad)
        tried = outward(older, [] if older_only else newer)
        for good in map(examiner.target, tried):
            examiner.ensure([good])
            if examiner.judgement(good).verdict == "good":
                examiner.good_end = good
                if self._search(examiner, self._announce(good.revision, bad)):
                    return
        self.record.set(
            status="no_good_version",
            good=None,
            candidates=[],
            reason=f"None of the {count(len(tried), 'other version')} that were tried passes.",
        )

    def _announce(self, good: str, bad: str) -> Line:
        line = self.lab.history.line(good, bad)
        self.record.set(
            good=good,
            kind=line.kind,
            span=len(line.stops) - 1,
            command=command_for(self.lab.spec, good, bad),
        )
        among = count(len(line.stops) - 1, "candidate")
        self.lab.progress.say(f"{self.lab.spec.name}: looking for the {line.kind} among {among}")
        return line

    def _examine_ends(self, good: str | None, bad: str, line: Line | None) -> Examiner | None:
        case = self.lab.spec.case
        ends = [end for end in (good, bad) if end]
        examiner, complaint = self._try_ends(first_profile(case), good, bad, line)
        if (
            complaint
            and not case.profile
            and examiner.profile == "fast"
            and self._profiles_differ(ends)
        ):
            said = f"Under the fast profile: {complaint} The faithful profile was used instead."
            self.lab.progress.say(said)
            self.record.note(said)
            examiner.rewrite("under the fast profile")
            examiner, complaint = self._try_ends("faithful", good, bad, line)
        elif first_profile(case) == "faithful" and not case.profile:
            self.record.note("The faithful profile was used: the case depends on compiler flags.")
        record_environment(examiner, examiner.target(bad))
        if complaint:
            self.record.set(status="bad_endpoints", reason=f"{complaint} {_SCAN}")
            return None
        return examiner

    def _try_ends(
        self, profile: Profile, good: str | None, bad: str, line: Line | None
    ) -> tuple[Examiner, str | None]:
        examiner = Examiner(self.lab, self.record, profile, judge_for(self.lab.spec.case))
        examiner.positions = _positions(line) if line else {}
        self.record.set(profile=profile)
        bad_end = examiner.target(bad)
        complaint = check_ends(examiner, examiner.target(good) if good else None, bad_end)
        if examiner.tally(bad_end).bug:
            self.record.set(error=examiner.judgement(bad_end).summary)
        return examiner, complaint

    def _profiles_differ(self, ends: list[str]) -> bool:
        plans = [self.lab.plan(Target(end)) for end in ends]
        return any(build.fallback for plan in plans if plan for build in plan.builds)

    def _search(self, examiner: Examiner, line: Line) -> bool:
        """False if the good end turns out to have the bug too."""
        examiner.positions = _positions(line)
        hints = suspects(self.lab, line, examiner.judge.bug), window_from_wheels(examiner, line)
        narrowing = Narrowing(examiner, line, examiner.target, prior(len(line.stops) - 1, *hints))
        try:
            finding = find(narrowing)
        except STOPS:
            self._write(so_far(narrowing))
            raise
        self._write(finding)
        conclusion = finding.conclusion
        examiner.rate = conclusion.rate
        if conclusion.outcome == "good_end_has_it":
            said = describe_end(examiner, "good", narrowing.at(0))
            self.record.set(
                status="bad_endpoints", reason=f"{said} It passed at first: the bug is flaky."
            )
            return False
        if finding.step:
            self._accuse(examiner, finding.step, line.stops[-1])
        elif conclusion.outcome == "blocked":
            reason = (
                "The commits round the boundary cannot be tested. Patches in the case may help."
            )
            self.record.set(status="ambiguous", reason=reason)
        else:
            reason = (
                "Repeated runs did not settle on one commit: the change is gradual, or too noisy."
            )
            self.record.set(status="ambiguous", reason=reason)
        return True

    def _write(self, finding: Finding) -> None:
        conclusion = finding.conclusion
        self.record.set(
            kind=finding.kind,
            candidates=finding.candidates,
            marks=finding.marks,
            blockers=finding.blockers,
            confidence=round(min(conclusion.confidence, 0.9999), 4),
            failure_rate=round(conclusion.rate, 2) if conclusion.rate < 1 else None,
        )

    def _accuse(self, examiner: Examiner, step: Step, bad: str) -> None:
        check = CrossCheck(examiner, step)
        if doubt := check.doubt() or (check.confirm(bad) if self.confirm else None):
            candidates = [step.child, *doubt.other_candidates]
            self.record.set(status="ambiguous", reason=doubt.reason, candidates=candidates)
            return
        pair = examiner.target(step.parent), examiner.target(step.child)
        submodule = follow_bump(examiner, *pair, step.kind)
        record_environment(examiner, pair[1])
        self.record.set(
            status="found",
            reason="",
            culprit=step.child,
            parent=step.parent,
            change=self.lab.describe(step.child),
            submodule=submodule,
        )


def _positions(line: Line) -> dict[str, int]:
    return {stop: position for position, stop in enumerate(line.oldest_first())}
