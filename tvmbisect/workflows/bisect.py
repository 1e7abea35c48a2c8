"""Finds the commit that broke or fixed a case. `_Search._bisect` has the steps in order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from tvmbisect.bisection.blocked import BlockedSearch
from tvmbisect.bisection.descend import Bisector
from tvmbisect.bisection.finding import Finding, interpret
from tvmbisect.bisection.narrow import narrowed_so_far
from tvmbisect.bisection.rewording import search_through_rewordings
from tvmbisect.bisection.slowdown import divide
from tvmbisect.bisection.stages import locate_stages
from tvmbisect.bisection.verify import (
    SearchAgain,
    verify_ambiguity,
)
from tvmbisect.errors import EXPECTED, BadInput, Error, as_error
from tvmbisect.events import Progress
from tvmbisect.history.model import Range, short
from tvmbisect.oracle.automatic import LearningOracle
from tvmbisect.oracle.calibration import (
    Calibration,
    answer_on,
    calibrate,
    describe_end,
    forms_of_tests,
    newer_of,
    raise_trouble,
    recalibrate,
    uncalibrated,
    with_good_end,
)
from tvmbisect.oracle.hangs import CuttingOff, shortened
from tvmbisect.oracle.manual import Asker, ManualOracle, Undone
from tvmbisect.oracle.marks import Marks
from tvmbisect.oracle.protocol import Answer, Oracle, settle
from tvmbisect.oracle.upgrade import Upgrade
from tvmbisect.oracle.yanked import try_yanked
from tvmbisect.probe.model import AS_WRITTEN, Request
from tvmbisect.probe.repro import Repro
from tvmbisect.results.events import SearchWithdrawn
from tvmbisect.results.result import Result
from tvmbisect.search.decide import outward, strides
from tvmbisect.search.model import Floats
from tvmbisect.search.prior import prior as even_prior
from tvmbisect.spec.bisect_log import BisectLog
from tvmbisect.util.units import count, some_of
from tvmbisect.verdict.failure import TIMEOUT, Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.costs import CostEstimator, question_costs
from tvmbisect.workflows.culprit import CameBack, CulpritCheck, Rejection
from tvmbisect.workflows.hints import gather_hints
from tvmbisect.workflows.mark import marks_of
from tvmbisect.workflows.search_log import (
    Ambiguous,
    BadEnds,
    CulpritFound,
    Ending,
    NoGoodVersion,
    SearchLog,
    Stopped,
)

_MOST_SEARCHES = 6
_NOISY = "Repeated runs do not point to one commit: the change is gradual, or too noisy."
_GRADUAL = "The slowdown is gradual: no single commit causes a tenth of it."
_NEVER_REPEATS = "No commit that was found behaved the same when run again, or explained the bug."


@dataclass(frozen=True)
class Guidance:
    confirm: bool = False
    ask: Asker | None = None
    log: BisectLog | None = None
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class FinishedSearch:
    case: OpenCase
    result: Result
    ending: Ending
    calibration: Calibration | None
    progress: Progress
    """Events that are sent through this carry the search's number."""
    missing_api: Sequence[str] = ()
    """The result's notes on the revisions at which the repro did not reach its check."""

    @property
    def error(self) -> Error | None:
        return self.ending.error if isinstance(self.ending, Stopped) else None

    @property
    def upgrade(self) -> Upgrade | None:
        return self.calibration.upgrade if self.calibration else None

    def withdraw(self) -> None:
        """Remove the search from the run's results, since it found nothing to report."""
        self.progress.send(SearchWithdrawn())


def search_case(
    case: OpenCase, guidance: Guidance, marks: Marks | None = None
) -> Iterator[FinishedSearch]:
    """Run the searches that a case asks for: one from each good end, or outward if it has none."""
    if guidance.ask and not case.good_ends:
        raise BadInput("--ask needs both ends", "Give good, or pass --good.")
    marks = marks or marks_of(case, guidance.log)
    searcher = Searcher(case, marks, guidance, case.yanked_beside_bad())
    upgrade = None  # if the break is a change to the API, the fix is the commit that undoes it
    if not (case.good or case.spec.case.needs_good_end or guidance.ask):
        for searched in _search_both_ways(case, searcher):
            upgrade = searched.upgrade
            yield searched
    for good in case.good_ends:
        yield (searched := replace(searcher, upgrade=upgrade).between(good, case.bad))
        upgrade = searched.upgrade


@dataclass(frozen=True)
class Searcher:
    case: OpenCase
    marks: Marks
    guidance: Guidance = field(default_factory=Guidance)
    yanked: Sequence[str] = ()
    """These releases are tried in place of a bad end that passes."""
    upgrade: Upgrade | None = None
    """The change to the API that an earlier search has shown to be the bug."""

    def between(self, good: str, bad: str) -> FinishedSearch:
        while True:
            search = _Search(self, log := SearchLog(self.case, good, bad))
            try:
                return self._finish(log, partial(search.between, good))
            except Undone:
                log.progress.send(SearchWithdrawn())

    def outward(self, bad: str, around: Callable[[str], Sequence[str]]) -> FinishedSearch:
        """Search from the first good revision of those that `around` lists for the bad end."""
        search = _Search(self, log := SearchLog(self.case, None, bad))
        return self._finish(log, partial(search.outward, around))

    def without_search(self, good: str | None, bad: str, ending: Ending) -> FinishedSearch:
        """Report an ending that was known before any search began."""
        return self._finish(SearchLog(self.case, good, bad), lambda: ending)

    def _finish(self, log: SearchLog, search: Callable[[], Ending]) -> FinishedSearch:
        try:
            ending = search()
        except EXPECTED as error:
            ending = Stopped(as_error(error))
        log.note(*self.marks.disagreements({one: a.verdict for one, a in log.outcomes().items()}))
        result, missing = log.finish(ending), log.notes_on_missing_api()
        return FinishedSearch(self.case, result, ending, log.calibration, log.progress, missing)


def _search_both_ways(case: OpenCase, searcher: Searcher) -> Iterator[FinishedSearch]:
    """Look for the break and the fix. The second is reported only if it has a good version too."""
    releases_around = cache(case.history.releases_around)

    def either_way(bad: str) -> list[str]:
        older, newer = releases_around(bad)
        return outward(older, [] if case.fixed else newer)

    yield (first := searcher.outward(case.bad, either_way))
    if first.error or not first.result.good or case.fixed:
        return
    older, newer = releases_around(first.result.bad or case.bad)
    way, others = ("newer", newer) if first.result.good in older else ("older", older)
    is_cheap = not case.runner.require_plan(Request(case.bad)).builds
    if not (tried := outward(others, []) if is_cheap else strides(others)):
        return
    second = replace(searcher, upgrade=first.upgrade).outward(case.bad, lambda _: tried)
    if isinstance(second.ending, NoGoodVersion):
        second.withdraw()
        for line in second.missing_api or [f"no {way} version that was tried passes"]:
            case.progress.say(f"{case.spec.name}: {line}")
    else:
        yield second


class _Search:
    def __init__(self, searcher: Searcher, log: SearchLog) -> None:
        self._case, self._marks, self._guidance = searcher.case, searcher.marks, searcher.guidance
        self._runner, self._history = searcher.case.runner, searcher.case.history
        self._untried_yanked, self._upgrade = searcher.yanked, searcher.upgrade
        self._log = log

    def between(self, good: str) -> Ending:
        span = self._log.choose_range(good)
        if self._guidance.ask:
            return self._ask_between(good, span)
        self._marks.check_order(span)
        try:
            calibration = calibrate(self._runner, good, self._log.bad, upgrade=self._upgrade)
        except EXPECTED:  # a slowdown's measurements so far are worth showing
            if (start := uncalibrated(self._runner, good, self._log.bad)).judge.metric:
                measured = [end for end in start.ends if self._runner.known(end)]
                self._log.recorder.judging(start, span).ask(measured)
            raise
        self._log.add_ends(calibration, span)
        if not calibration.mismatch:
            return self._bisect(calibration, span)
        return self.between(good) if self._move_to_yanked(calibration) else _bad_ends(calibration)

    def outward(self, around: Callable[[str], Sequence[str]]) -> Ending:
        if not self._upgrade and (upgrading := self._before_api_change(around)):
            assert upgrading.good
            self._log.add_ends(upgrading, span := self._log.choose_range(upgrading.good))
            return self._bisect(upgrading, span)
        at_bad = calibrate(self._runner, None, self._log.bad, upgrade=self._upgrade)
        self._log.add_ends(at_bad, None)
        if at_bad.mismatch:
            return self.outward(around) if self._move_to_yanked(at_bad) else _bad_ends(at_bad)
        tried = [one for one in around(at_bad.bad) if self._marks.get(one) != "skip"]
        tried.sort(key=lambda one: self._marks.get(one) == "bug")
        for revision in tried:
            if not (calibration := with_good_end(self._runner, at_bad, revision)):
                self._log.recorder.judging(at_bad).ask([at_bad.request(revision)])
                continue
            span = self._log.choose_range(revision)
            self._log.add_ends(calibration, span)
            if not isinstance(ending := self._bisect(calibration, span), BadEnds):
                return ending
        self._log.note(*self._doubtful_passes(at_bad, tried))
        stopped = [r for r in tried if self._runner.known(at_bad.request(r))[-1].run.missing_api]
        return _no_good_version(tried, stopped)

    def _before_api_change(self, around: Callable[[str], Sequence[str]]) -> Calibration | None:
        """If the bad end fails only on a change to the API, look for a good end from before it."""
        runner, start = self._runner, uncalibrated(self._runner, None, self._log.bad)

        def stop_at(request: Request) -> object:
            runner.ensure([written := replace(request, port=AS_WRITTEN)])
            return runner.stop_in(runner.known(written)[-1].run)

        runner.ensure([start.bad_end])
        if not (runner.spec.case.learns_bug and runner.meets_api_change(start.bad_end)):
            return None
        if answer_on(runner, start, start.bad_end).verdict == "bug":
            return None
        for revision in around(start.bad):
            is_older = newer_of(self._history, revision, start.bad) == start.bad
            is_usable = is_older and self._marks.get(revision) != "skip"
            if is_usable and stop_at(start.request(revision)) != stop_at(start.bad_end):
                found = with_good_end(runner, start, revision, retry=False)
                run = runner.known(start.request(revision))[-1].run
                if run.built and not run.missing_api:  # otherwise it has shown nothing
                    return found if found and found.upgrade else None
        return None

    def _bisect(self, calibration: Calibration, span: Range) -> Ending:
        """Search between two ends that are known to be good and bad."""
        self._marks.check_order(span)
        # Without --ask, a good or bug mark is only a hint, since it may be mistaken.
        marked = None if self._guidance.ask else self._marks.window(span)
        paths = self._guidance.paths
        hints, notes = gather_hints(self._case, calibration, span, self._log.probes, paths, marked)
        self._log.note(*notes)
        rest, prior = span, hints
        for _ in range(_MOST_SEARCHES):
            ending = self._search_once(calibration, span, rest, prior)
            if isinstance(ending, CameBack):
                rest = self._history.between(ending.good, calibration.bad)
                prior = even_prior(rest.last)
            elif isinstance(ending, SearchAgain):
                # One of the search's shortcuts misled it, so it starts again without that one.
                calibration, rest, prior = self._restart(calibration, span, ending), span, hints
                if calibration.mismatch:
                    return _bad_ends(calibration)
            else:
                return ending
        return self._give_up(rest, _NEVER_REPEATS)

    def _search_once(
        self, calibration: Calibration, whole: Range, span: Range, prior: Floats
    ) -> Ending | Rejection:
        if isinstance(narrowed := self._narrow(calibration, whole, span, prior), SearchAgain):
            return narrowed
        finding, bisector = narrowed
        ending: Ending | Rejection
        if not finding.step:
            ending = self._explain_no_commit(calibration, finding, bisector.oracle)
        elif largest := self._largest_step(calibration, span, finding, bisector):
            finding, bisector = largest
            ending = self._check(calibration, bisector).run(finding)
        else:
            return self._give_up(span, _GRADUAL)
        if isinstance(ending, CulpritFound | Ambiguous):
            self._locate_stages(calibration, whole, finding, bisector.oracle)
        return ending

    def _narrow(
        self, calibration: Calibration, whole: Range, span: Range, prior: Floats
    ) -> tuple[Finding, Bisector] | SearchAgain:
        """Narrow `span` as far as possible: through merges, rewordings and broken commits."""
        costs = partial(question_costs if self._guidance.ask else CostEstimator, self._case)

        def bisector_for(wordings: Sequence[Failure] | None) -> Bisector:
            judged = calibration if wordings is None else calibration.accepting(wordings)
            oracle = self._oracle(judged, whole)
            return Bisector(self._history, oracle, costs, self._pins, self._log.progress)

        def find(wordings: Sequence[Failure] | None) -> Finding:
            return bisector_for(wordings).find(span, calibration.request, prior)

        def can_be_undone(loose: Finding) -> bool:
            cure = loose.step and self._check(calibration, bisector_for(None)).cure(
                loose, must_try=True
            )
            return bool(cure and cure.outcome in ("cures", "does_not_cure"))

        try:
            if again := self._guess_at_hang(calibration, bisector_for(None), whole, span, prior):
                return again
            finding, wordings = search_through_rewordings(
                find, self._history, calibration.judge.bug, can_be_undone
            )
        except EXPECTED:
            candidates = [calibration.request(revision) for revision in span.revisions]
            so_far = narrowed_so_far(candidates, bisector_for(None).oracle, prior)
            self._log.add_finding(interpret(self._history, span, so_far))
            raise
        self._log.add_finding(finding)
        bisector = bisector_for(wordings)
        if not self._guidance.ask:  # it would take many more questions
            finding = BlockedSearch(bisector, calibration.request, self._runner.plan).search(
                finding
            )
            self._log.add_finding(finding)
        if (step := finding.step) and finding.backports:
            sides = calibration.request(step.parent), calibration.request(step.child)
            unpatched = [request for request in self._log.probes.of_search() if request in sides]
            self._log.probes.set_aside(unpatched, "without the backport")
        return finding, bisector

    def _guess_at_hang(
        self, calibration: Calibration, bisector: Bisector, whole: Range, span: Range, prior: Floats
    ) -> SearchAgain | None:
        """Find where a hang seems to begin with shortened runs, and run that revision in full.

        The search proper then has little left to do, unless that revision is only slow. Then a
        shortened repeat would not show that a hang repeats either, so the search starts again.
        """
        if not (repro := self._shortened(calibration)):
            return None
        quick = replace(bisector, oracle=self._oracle(calibration, whole, guessing=True))
        guess = quick.find(span, calibration.request, prior)
        first = calibration.request(guess.span.revisions[guess.conclusion.high])
        seen = settle(bisector.oracle, first, rate=guess.conclusion.rate).observations
        if not any(one.run.seconds > repro.case.timeout and not one.run.timed_out for one in seen):
            return None
        doubt = (
            f"{short(first.revision)} seemed to hang, but finished when it had the full timeout."
        )
        return SearchAgain(doubt, calibration.bad_end.restarted())

    def _explain_no_commit(
        self, calibration: Calibration, finding: Finding, oracle: Oracle
    ) -> Ending | SearchAgain:
        conclusion = finding.conclusion
        if conclusion.outcome == "good_end_has_it":
            if (start := finding.span.revisions[0]) != calibration.good:
                doubt = f"{short(start)} passed at first, and then showed the bug."
                return SearchAgain(doubt, calibration.bad_end.restarted())
            [answer] = oracle.ask(calibration.ends[:1])
            said = describe_end("good", calibration.ends[0].revision, answer)
            return BadEnds(f"{said} It passed at first, so the bug is flaky. Try another --good.")
        for position, answer in finding.answers.items():
            if conclusion.low < position < conclusion.high:
                raise_trouble(finding.span.revisions[position], answer)
        if again := verify_ambiguity(finding, oracle, calibration.bad_end):
            return again
        if conclusion.outcome == "unclear":
            return Ambiguous(_NOISY)
        errors = "; ".join(dict.fromkeys(one.summary for one in finding.blockers if one.summary))
        if self._runner.require_plan(calibration.bad_end).tree:
            kind, remedy = "commits", "To test them, add a fix for that to the case's patches."
        else:
            kind, remedy = "releases", "To test them, change the repro so that it runs there."
        between = (a for at, a in finding.answers.items() if conclusion.low < at < conclusion.high)
        if any(answer.deciding.reworded for answer in between):
            remedy += " If it is the same bug, pass --match with text that both errors have."
        failure = f"fail with another error: {errors[:600]}" if errors else "cannot be tested"
        return Ambiguous(f"The {kind} next to the change {failure.rstrip('.')}. {remedy}")

    def _locate_stages(
        self, calibration: Calibration, span: Range, finding: Finding, oracle: Oracle
    ) -> None:
        """On wheels, find where each outcome seen between the good end and the change begins."""
        conclusion = finding.conclusion
        is_wheel = not self._runner.require_plan(calibration.bad_end).tree
        is_noisy = calibration.judge.metric or conclusion.outcome == "unclear"
        if not is_wheel or is_noisy or self._guidance.ask:
            return

        def run(revision: str) -> Answer:
            return settle(oracle, calibration.request(revision), "between stages", conclusion.rate)

        last_good = span.revisions.index(finding.span.revisions[conclusion.low])
        locate_stages(span.revisions[: last_good + 1], self._log.outcomes(), run)

    def _largest_step(
        self, calibration: Calibration, span: Range, finding: Finding, bisector: Bisector
    ) -> tuple[Finding, Bisector] | None:
        """Pick a slowdown's largest step, or None if it is gradual. Other findings are kept."""
        if not (metric := calibration.judge.metric):
            return finding, bisector
        template = replace(calibration.request_template, backports=finding.backports)
        division = divide(bisector, span, template.at, metric, finding)
        self._log.shares = division.shares
        self._log.note(*division.notes)
        if not division.largest:
            return None
        self._log.add_finding(largest := replace(division.largest, backports=finding.backports))
        return largest, replace(bisector, oracle=division.oracle)

    def _check(self, calibration: Calibration, bisector: Bisector) -> CulpritCheck:
        confirm, asks_person = self._guidance.confirm, bool(self._guidance.ask)
        return CulpritCheck(self._log, calibration, bisector, confirm, asks_person)

    def _restart(self, calibration: Calibration, span: Range, again: SearchAgain) -> Calibration:
        log = self._log
        log.progress.say(f"{again.doubt} Searching again.")
        log.finding = None
        log.note(again.doubt)
        log.probes.set_aside(log.probes.of_search(), "before the search was restarted")
        template = replace(again.template, repairs=None, backports=(), changes=())
        log.add_ends(calibration := recalibrate(self._runner, calibration, template), span)
        return calibration

    def _give_up(self, span: Range, reason: str) -> Ambiguous:
        self._log.finding = None
        steps = span.steps() if span.kind == "break" else span.steps()[::-1]
        return Ambiguous(reason, self._history.with_merged_sides(steps, span.oldest_first()[0]))

    def _move_to_yanked(self, given: Calibration) -> bool:
        """Return True if the bad end passes, and a yanked release beside it is now the bad end."""
        versions = [one for one in self._untried_yanked if self._marks.get(one) != "skip"]
        self._untried_yanked = ()
        log, yanked = self._log, try_yanked(self._runner, given, versions)
        for trial in yanked.trials:
            log.recorder.judging(trial).ask([trial.bad_end], "yanked")
        if yanked.bad:
            log.progress.say(yanked.notes[0])
            passing = [one for one in log.probes.of_search() if one.revision == log.bad]
            log.probes.set_aside(passing, "given as bad")
            log.bad = yanked.bad
        log.note(*yanked.notes)
        return bool(yanked.bad)

    def _ask_between(self, good: str, span: Range) -> Ending:
        """Search by a person's verdicts. No calibration is needed, since they know the bug."""
        start = replace(uncalibrated(self._runner, good, self._log.bad), judge=Judge())
        start = start.with_tests_from(forms_of_tests(self._runner, good, start.bad)[-1])
        self._log.calibration, oracle = start, self._oracle(start, span)
        [at_bad], [at_good] = (oracle.ask([end]) for end in start.ends[::-1])
        if (at_good.verdict, at_bad.verdict) == ("good", "bug"):
            return self._bisect(start, span)
        said = f"{describe_end('good', good, at_good)} {describe_end('bad', start.bad, at_bad)}"
        return BadEnds(f"{said} To undo an answer: tvmbisect mark CASE REV forget")

    def _oracle(self, calibration: Calibration, span: Range, *, guessing: bool = False) -> Oracle:
        oracle: Oracle
        if ask := self._guidance.ask:
            oracle = ManualOracle(self._runner, self._history, self._marks, ask)
        else:
            repro, bad = self._shortened(calibration), calibration.bad_end
            ends = calibration.good_end, replace(bad, repro=repro)  # which it may have to repeat
            oracle = LearningOracle(self._runner, calibration.judge, *ends)
            oracle = CuttingOff(oracle, repro, bad, guessing) if repro else oracle
            oracle = self._marks.skipping(oracle, calibration.ends)
        return self._log.recorder.recording(oracle, span)

    def _shortened(self, calibration: Calibration) -> Repro | None:
        if not (bug := calibration.judge.bug) or bug.kind != TIMEOUT:
            return None
        return shortened(self._runner, calibration.good_end, calibration.bad_end)

    def _doubtful_passes(self, calibration: Calibration, tried: Sequence[str]) -> list[str]:
        for request in map(calibration.request, tried):
            probe = self._log.probes[request]
            if probe.verdict == "other" and self._runner.known(request)[-1].run.exited_cleanly:
                said = f"{short(probe.commit)} exits 0, but prints {probe.summary}."
                return [f"{said} If that is harmless, pass it as --good."]
        return []

    def _pins(self, request: Request) -> Mapping[str, str]:
        plan = self._runner.plan(request)
        return plan.tree.submodules if plan and plan.tree else {}


def _no_good_version(tried: Sequence[str], stopped: Sequence[str]) -> NoGoodVersion:
    """Say that no version passes. Those that `stopped` on a change to the API do not count."""
    said = f"The repro passes at no other version, with {count(len(tried), 'version')} tried."
    if stopped:
        where, rest = some_of(list(map(short, stopped))), len(tried) - len(stopped)
        said = f"The repro did not reach its check at {where}, so the bug may or may not be there."
        said += f" It does not pass at the {count(rest, 'other version')} tried." if rest else ""
    return NoGoodVersion(f"{said} If you know of a revision without the bug, give it with --good.")


def _bad_ends(calibration: Calibration) -> BadEnds:
    advice = calibration.advice
    said = f"{calibration.mismatch} {advice.text}" if advice else calibration.mismatch
    return BadEnds(said, suggests_scan=not (advice and advice.is_sure))
