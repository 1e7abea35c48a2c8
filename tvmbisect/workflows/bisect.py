"""One search, from its ends to its result: calibrate, narrow, verify, descend."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from tvmbisect.bisection.blocked import Unblocker
from tvmbisect.bisection.descend import Bump, Descent
from tvmbisect.bisection.finding import Finding, interpret
from tvmbisect.bisection.narrow import narrowed_so_far
from tvmbisect.bisection.rewording import search_through_rewordings
from tvmbisect.bisection.slowdown import divide
from tvmbisect.bisection.verify import (
    Boundary,
    Verification,
    confirm,
    verify,
    verify_ambiguity,
    yanked_first,
)
from tvmbisect.errors import EXPECTED, BadInput, Error, as_error
from tvmbisect.history.model import Range, Step, short
from tvmbisect.oracle.automatic import JudgingOracle
from tvmbisect.oracle.calibration import (
    Calibration,
    calibrate,
    describe_end,
    raise_trouble,
    recalibrate,
    try_yanked,
    uncalibrated,
    with_good_end,
)
from tvmbisect.oracle.manual import Guidance, PersonOracle, Undone, marks_of
from tvmbisect.oracle.marks import Marks
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.events import SearchWithdrawn
from tvmbisect.results.result import Result
from tvmbisect.search.decide import outward, strides
from tvmbisect.search.model import Floats
from tvmbisect.util.units import count
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.costs import CostEstimator, question_costs
from tvmbisect.workflows.hints import gather_hints
from tvmbisect.workflows.search_log import ResultSoFar

VERIFYING = "trying to refute"
_MOST_SEARCHES = 4
_WHY_AMBIGUOUS = {
    "blocked": "The commits round the boundary cannot be tested. Patches in the case may help.",
    "blocked wheels": "The releases round the boundary cannot be tested. Make the repro run there.",
    "unclear": "Repeated runs did not settle on one commit: the change is gradual, or too noisy.",
}


@dataclass(frozen=True)
class SearchOutcome:
    result: Result
    error: Error | None = None
    """What stopped the search, if its result is incomplete."""
    calibration: Calibration | None = None
    boundary: Boundary | None = None
    """The flip, if it was proved."""


def search_case(case: OpenCase, guidance: Guidance) -> Iterator[SearchOutcome]:
    """The searches that a case asks for: from its good end or without one, then for its fix."""
    if guidance.ask and not case.good_ends:
        raise BadInput("--ask needs both ends", "Give good, or pass --good.")
    searcher = Searcher(
        case.runner, marks_of(case, guidance.log), guidance, case.yanked_beside_bad()
    )
    if not (case.good or case.spec.case.needs_good_end or guidance.ask):
        yield from _search_both_ways(case, searcher)
    for good in case.good_ends:
        yield searcher.between(good, case.bad)


@dataclass(frozen=True)
class Searcher:
    """What the searches of one case share."""

    runner: Runner
    marks: Marks
    guidance: Guidance = field(default_factory=Guidance)
    yanked: Sequence[str] = ()
    """The releases to try in place of a bad end that passes."""

    def between(self, good: str, bad: str) -> SearchOutcome:
        while True:
            search = _Search(self, good, bad)
            try:
                return search.conclude(partial(search.between, good))
            except Undone:
                self.runner.progress.send(SearchWithdrawn())

    def outward(self, bad: str, around: Callable[[str], Sequence[str]]) -> SearchOutcome:
        """Search from the first good revision of those that `around` lists for the bad end."""
        search = _Search(self, None, bad)
        return search.conclude(partial(search.outward, around))


def _search_both_ways(case: OpenCase, searcher: Searcher) -> Iterator[SearchOutcome]:
    """The second way gives a result only if it has a good version too."""
    runner, releases_around = case.runner, cache(case.runner.history.releases_around)

    def either_way(bad: str) -> list[str]:
        older, newer = releases_around(bad)
        return outward(older, [] if case.fixed else newer)

    yield (first := searcher.outward(case.bad, either_way))
    if first.error or not first.result.good or case.fixed:
        return
    older, newer = releases_around(first.result.bad or case.bad)
    way, others = ("newer", newer) if first.result.good in older else ("older", older)
    is_cheap = not runner.require_plan(Request(case.bad)).builds
    if not (tried := outward(others, []) if is_cheap else strides(others)):
        return
    second = searcher.outward(case.bad, lambda _: tried)
    if second.result.status == "no_good_version":
        runner.progress.send(SearchWithdrawn())
        runner.progress.say(f"{case.spec.name}: no {way} version that was tried passes")
    else:
        yield second


class _Search:
    """Puts the stages in order, and hands what each returns to the result."""

    def __init__(self, searcher: Searcher, good: str | None, bad: str) -> None:
        self._runner = searcher.runner
        self._marks = searcher.marks
        self._guidance = searcher.guidance
        self._yanked = searcher.yanked
        self._bad = bad
        self._so_far = ResultSoFar(searcher.runner, good, bad)
        self._proved: Boundary | None = None

    def conclude(self, stages: Callable[[], None]) -> SearchOutcome:
        error = None
        try:
            stages()
        except EXPECTED as caught:
            error = as_error(caught)
            self._so_far.update(
                status="incomplete", reason=f"Stopped: {error.cause}. {error.remedy}"
            )
        return SearchOutcome(self._so_far.finish(), error, self._so_far.calibration, self._proved)

    def between(self, good: str) -> None:
        span = self._so_far.choose_range(good)
        if self._guidance.ask:
            self._ask_between(good, span)
            return
        self._marks.check_order(span)
        try:
            calibration = calibrate(self._runner, good, self._bad)
        except EXPECTED:
            self._so_far.add_measurements(uncalibrated(self._runner, good, self._bad), span)
            raise
        self._so_far.add_ends(calibration, span)
        if not calibration.complaint:
            self._search(calibration, span)
        elif self._move_to_yanked(calibration):
            self.between(good)

    def outward(self, around: Callable[[str], Sequence[str]]) -> None:
        at_bad = calibrate(self._runner, None, self._bad)
        self._so_far.add_ends(at_bad, None)
        if at_bad.complaint:
            if self._move_to_yanked(at_bad):
                self.outward(around)
            return
        tried = [one for one in around(self._bad) if self._marks.get(one) in (None, "good")]
        oracle = JudgingOracle(self._runner, at_bad, self._so_far.probes)
        for revision in tried:
            if not (calibration := with_good_end(self._runner, at_bad, revision)):
                oracle.ask([at_bad.request(revision)])
                continue
            span = self._so_far.choose_range(revision)
            self._so_far.add_ends(calibration, span)
            self._search(calibration, span)
            if self._so_far.result.status != "bad_endpoints":
                return
        reason = f"None of the {count(len(tried), 'other version')} that were tried passes."
        self._so_far.update(status="no_good_version", good=None, candidates=[], reason=reason)
        self._so_far.note(*self._doubtful_passes(at_bad, tried))

    def _move_to_yanked(self, given: Calibration) -> bool:
        """Return True if the bad end passes, and a yanked release beside it is now the bad end."""
        versions = [one for one in self._yanked if self._marks.get(one) in (None, "bug")]
        self._yanked = ()
        self._so_far.add_yanked(yanked := try_yanked(self._runner, given, versions))
        self._bad = yanked.bad or self._bad
        return bool(yanked.bad)

    def _ask_between(self, good: str, span: Range) -> None:
        """Nothing is learned at the ends: the person knows the bug."""
        start = replace(uncalibrated(self._runner, good, self._bad), judge=Judge())
        oracle = self._oracle(start, span)
        [at_bad], [at_good] = (oracle.ask([end]) for end in start.ends[::-1])
        if self._so_far.add_asked_ends(start, at_good, at_bad):
            self._search(start, span)

    def _oracle(self, calibration: Calibration, span: Range) -> PersonOracle:
        probes, ask = self._so_far.probes, self._guidance.ask
        return PersonOracle(self._runner, calibration, probes, span, self._marks, ask)

    def _search(self, calibration: Calibration, span: Range) -> None:
        """Each time that the proof refutes an answer, it goes on without the shortcut at fault."""
        self._marks.check_order(span)
        probes, paths = self._so_far.probes, self._guidance.paths
        hints = gather_hints(self._runner, calibration, span, probes, paths)
        self._so_far.note(*hints.notes)
        for _ in range(_MOST_SEARCHES):
            if not (refuted := self._search_once(calibration, span, hints.prior)):
                return
            assert refuted.search_like
            self._runner.progress.say(f"{refuted.doubt} Searching again.")
            self._so_far.note(refuted.doubt)
            self._so_far.set_aside(self._so_far.probes.requests(), "before the flip went")
            like = replace(refuted.search_like, repairs=None, backports=())
            calibration = recalibrate(self._runner, calibration, like)
            self._so_far.add_ends(calibration, span)
            if calibration.complaint:
                self._so_far.update(candidates=[], marks={}, confidence=0)
                return
        self._so_far.give_up(span, "Each flip that the search found went when it was tried again.")

    def _search_once(
        self, calibration: Calibration, span: Range, prior: Floats
    ) -> Verification | None:
        """The proof, if it calls for another search."""
        finding, descent = self._locate(calibration, span, prior)
        if finding.conclusion.outcome == "good_end_has_it":
            [answer] = descent.oracle.ask(calibration.ends[:1])
            said = describe_end("good", span.revisions[0], answer)
            reason = f"{said} It passed at first: the bug is flaky."
            self._so_far.update(status="bad_endpoints", reason=reason)
            return None
        if not finding.step:
            for position, answer in finding.answers.items():
                if finding.conclusion.low < position < finding.conclusion.high:
                    raise_trouble(finding.span.revisions[position], answer)
            if refuted := verify_ambiguity(finding, descent.oracle, calibration.bad_end):
                return refuted
            why: str = finding.conclusion.outcome
            if why == "blocked" and not self._runner.require_plan(calibration.bad_end).tree:
                why = "blocked wheels"
            self._so_far.update(status="ambiguous", reason=_WHY_AMBIGUOUS[why])
            return None
        carrying = replace(
            calibration,
            request_template=replace(calibration.request_template, backports=finding.backports),
        )
        is_all_measured = not any(
            a.is_by_person and a.tally().decisive for a in finding.answers.values()
        )
        if (metric := calibration.judge.metric) and is_all_measured:
            division = divide(descent, span, carrying.request, metric, finding)
            self._so_far.update(steps=division.shares)
            self._so_far.note(*division.notes)
            if not division.largest:
                self._so_far.give_up(
                    span, "No commit makes a tenth of the difference: it creeps in."
                )
                return None
            finding, descent = division.largest, replace(descent, oracle=division.oracle)
            self._so_far.add_finding(finding)
        return self._accuse(carrying, descent, finding)

    def _locate(
        self, calibration: Calibration, span: Range, prior: Floats
    ) -> tuple[Finding, Descent]:
        runner = self._runner

        def descent_for(wordings: Sequence[Failure] | None) -> Descent:
            judged = calibration if wordings is None else calibration.accepting(wordings)
            oracle = self._oracle(judged, span)
            costs = partial(question_costs if self._guidance.ask else CostEstimator, runner)
            return Descent(runner.history, oracle, costs, self._pins, runner.progress)

        def find(wordings: Sequence[Failure] | None) -> Finding:
            return descent_for(wordings).find(span, calibration.request, prior)

        try:
            finding, wordings = search_through_rewordings(
                find, runner.history, calibration.judge.bug
            )
        except EXPECTED:
            candidates = [calibration.request(revision) for revision in span.revisions]
            so_far = narrowed_so_far(candidates, descent_for(None).oracle, prior)
            self._so_far.add_finding(interpret(runner.history, span, so_far))
            raise
        self._so_far.add_finding(finding)
        descent = descent_for(wordings)
        if not self._guidance.ask:  # it would take many more questions
            finding = Unblocker(descent, calibration.request, runner.plan).get_through(finding)
            self._so_far.add_finding(finding)
        return finding, descent

    def _accuse(
        self, calibration: Calibration, descent: Descent, finding: Finding
    ) -> Verification | None:
        history, step, rate = self._runner.history, finding.step, finding.conclusion.rate
        assert step
        parent, child = calibration.request(step.parent), calibration.request(step.child)
        if finding.backports:
            blocked = [replace(side, backports=()) for side in (parent, child)]
            self._so_far.set_aside(
                [r for r in self._so_far.probes.requests() if r in blocked], "as it stands"
            )
        plan, bug = self._runner.require_plan, calibration.judge.bug
        boundary = Boundary(step, parent, child, descent.oracle, history, plan, rate, bug)
        self._runner.progress.step(f"{VERIFYING} {short(step.child)}")
        proof = verify(boundary)
        if proof.search_like:
            return proof
        self._so_far.note(*proof.notes)
        doubt, rests_on_person = proof.doubt, boundary.rests_on_person()
        if self._guidance.confirm and not (doubt or rests_on_person):
            confirmation = confirm(boundary, calibration.bad_end)
            self._so_far.update(confirmation=confirmation)
            if not confirmation.faithful:
                doubt = "The flip does not hold under upstream's compiler flags."
        if doubt:
            candidates = [step.child, *proof.other_candidates]
            self._so_far.update(status="ambiguous", reason=doubt, candidates=candidates)
            return None

        def doubt_inside(inner: Step, old: Request, new: Request) -> str:
            return verify(replace(boundary, step=inner, parent=old, child=new)).doubt

        bump = Bump()
        if self._guidance.ask or not rests_on_person:  # else no run is known to tell the two apart
            bump = replace(descent, doubt=doubt_inside).follow_bump(parent, child, step.kind, rate)
        self._so_far.note(*bump.notes, *yanked_first(boundary))
        self._so_far.add_environment(child)
        self._so_far.update(submodule=bump.submodule, ruled_out=list(proof.ruled_out))
        self._so_far.add_culprit(boundary)
        self._proved = None if rests_on_person else boundary
        return None

    def _doubtful_passes(self, calibration: Calibration, tried: Sequence[str]) -> list[str]:
        for request in map(calibration.request, tried):
            probe = self._so_far.probes[request]
            if probe.verdict == "other" and self._runner.known(request)[-1].run.exited_cleanly:
                said = f"{short(probe.commit)} exits 0, but prints {probe.summary}."
                return [f"{said} If that is harmless, give it as the good end."]
        return []

    def _pins(self, request: Request) -> Mapping[str, str]:
        plan = self._runner.plan(request)
        return plan.tree.submodules if plan and plan.tree else {}
