"""Finds the commits that broke or fixed the tests of a suite, with one result for each commit.

The whole suite runs at the ends. Each changed test is then the repro of an ordinary search, unless
it did exactly as an earlier one. All the others run along, so a build serves every later search.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

from tvmbisect.errors import EXPECTED, as_error
from tvmbisect.history.model import short
from tvmbisect.oracle.calibration import calibrate, forms_of_tests, newer_of, uncalibrated
from tvmbisect.oracle.setup_errors import setup_error_in
from tvmbisect.oracle.survey import End, Survey, has_tests, outcome_of, run_some
from tvmbisect.probe.focus import Focus
from tvmbisect.probe.model import Request
from tvmbisect.probe.pytest_runs import run_of
from tvmbisect.results.events import SearchAdvanced
from tvmbisect.results.result import Result
from tvmbisect.results.suite import FAILED, FLAKY, PASSED, SKIPPED, Suite
from tvmbisect.spec.load import Spec
from tvmbisect.util.units import count, some_of
from tvmbisect.verdict.model import Run
from tvmbisect.workflows.bisect import FinishedSearch, Guidance, Searcher, search_case
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.follow_test import (
    ChangedTest,
    before_module_went,
    focus_on,
    follow,
    sharing_answer,
)
from tvmbisect.workflows.mark import marks_of
from tvmbisect.workflows.new_tests import where_they_pass
from tvmbisect.workflows.search_log import BadEnds, NoGoodVersion, Stopped
from tvmbisect.workflows.suite_log import SuiteLog

_MOST_WHOLE_RUNS = 2  # to find the last revision at which everything passes


def is_suite(spec: Spec) -> bool:
    """Tell whether a case is judged test by test. One that says what its bug is, is not."""
    return spec.uses_pytest and spec.case.learns_bug


@dataclass(frozen=True)
class SearchedSuite:
    searches: Sequence[FinishedSearch]
    """One for each culprit. If the work was stopped, the last has the error."""
    suite: Suite | None
    """None if pytest gave no outcomes to search by."""


def search_suite(case: OpenCase, guidance: Guidance) -> SearchedSuite:
    search = SuiteSearch(case, guidance)
    for good in case.good_ends:
        search.between(good, case.bad)
    if not case.good_ends:
        search.between(None, case.bad)
    return search.finish()


class SuiteSearch:
    def __init__(self, case: OpenCase, guidance: Guidance, *, is_watched: bool = False) -> None:
        self._case, self._guidance, self._runner = case, guidance, case.runner
        self._marks = marks_of(case, guidance.log)
        self._judge = uncalibrated(case.runner, None, case.bad).judge
        self._searches: list[FinishedSearch] = []
        self.log = SuiteLog(case, self._judge, is_watched)

    def between(self, good: str | None, bad: str, only: Collection[str] | None = None) -> None:
        """Search for the tests that changed in a range, or for those of them that are in `only`."""
        if self._is_stopped:
            return
        searcher, earlier = Searcher(self._case, self._marks), len(self._searches)
        try:
            has_changes = self._search_changes(good, bad, only)
        except EXPECTED as error:
            self._searches.append(searcher.without_search(good, bad, Stopped(as_error(error))))
            return
        if self.log.is_watched or has_changes:
            return
        if flaky := self.log.with_status("flaky"):
            reason = (
                f"No test was broken or fixed. {some_of(flaky)} both passed and failed at one"
                " revision, no more at one end than at the other."
            )
            self._searches.append(searcher.without_search(good, bad, BadEnds(reason)))
        else:  # a search of the whole repro says what is wrong with the ends
            whole = replace(self._case, good=good, bad=bad, fixed=None)
            self._searches += search_case(whole, self._guidance, self._marks)
            if any(one.result.candidates for one in self._searches[earlier:]):
                self.log.tests.clear()  # it has found other ends, which were not surveyed

    def finish(self) -> SearchedSuite:
        return SearchedSuite(self._searches, self.log.announce() if self.log.tests else None)

    @property
    def _is_stopped(self) -> bool:
        return any(one.error for one in self._searches)

    def _search_changes(self, good: str | None, bad: str, only: Collection[str] | None) -> bool:
        """Return True if some test has a result, which may be one of an earlier range."""
        template = uncalibrated(self._runner, good, bad).request_template
        if not (survey := self._survey(template, good, bad)):
            return False
        if only is None and not any(map(survey.has_failed, survey.tests)):
            survey = self._look_harder(good, bad) or survey
        tests = [test for test in survey.tests if only is None or test in only]
        survey.settle(tests)
        self.log.add_survey(survey, tests)
        self.log.announce()
        changed = [ChangedTest(test, *sides) for test in tests if (sides := survey.sides(test))]
        # A test that needs a newer API says nothing about the older end, so nothing fixed it.
        too_new = [one for one in changed if one.passing is survey.ends[-1] and one.lacks_api]
        self.log.set_status([one.id for one in too_new], "not_run")
        has_results = self._search_for_all(survey, [c for c in changed if c not in too_new], bad)
        if good and not self._is_stopped:
            has_results |= self._search_new_tests(survey, tests, bad)
        if good and not self._is_stopped:
            self._find_last_passing(survey)
        return has_results

    def _search_for_all(self, survey: Survey, changed: list[ChangedTest], bad: str) -> bool:
        # A hang is the dearest test to follow, and a flaky one can have no followers.
        changed.sort(key=lambda one: (not one.is_steady, one.failing.runs(one.id)[0].timed_out))
        has_results = False
        while changed and not self._is_stopped:
            answered = self._search_for(survey, changed[0], changed[1:], bad)
            has_results |= bool(answered)
            changed = [one for one in changed[1:] if one.id not in answered]
            self.log.announce()
        return has_results

    def _search_new_tests(self, survey: Survey, tests: Sequence[str], bad: str) -> bool:
        """Search for the tests that fail at the newer end, and did not run at the older."""
        (older, newer), has_results = survey.ends, False
        if not (new := survey.new_and_failing(tests)):
            return False
        self.log.set_status(new, "fails")
        line = self._case.history.between(older.request.revision, newer.request.revision).revisions
        for passing, some in where_they_pass(self._runner, newer.request, line, new):
            self.log.set_status(some, "broken")
            changed = [ChangedTest(test, passing, newer) for test in some]
            has_results |= self._search_for_all(Survey((passing, newer)), changed, bad)
        return has_results

    def _survey(self, template: Request, good: str | None, bad: str) -> Survey | None:
        """Run the whole suite at the ends. Return None if they cannot be compared test by test."""
        runner, history = self._runner, self._case.history
        ends = [End.run_whole(runner, template.at(good or bad))]
        if not ends[0].is_testable or (good and self._is_hopeless(ends[0])):
            return None
        ends += [End.run_whole(runner, template.at(bad))] if good else []
        is_fix = bool(good) and newer_of(history, good or bad, bad) != bad
        survey = Survey(tuple(ends[::-1] if is_fix else ends))
        if not (ends[-1].is_testable and has_tests(survey.tests)):
            return None
        older, has_two_forms = survey.ends[0], len(forms_of_tests(runner, good, bad)) > 1
        if has_two_forms and FAILED in map(older.outcome, survey.tests):
            own = End.run_whole(runner, replace(older.request, tests_from=None))
            survey.prefer_own_forms(self._judge, own, wants_fixes=is_fix)
        if good and not is_fix:
            self.log.need_port.update(survey.keep_api_changes())
        self.log.add_range(history.between(good, bad).oldest_first() if good else [bad])
        return survey

    def _is_hopeless(self, good: End) -> bool:
        """Tell whether the good end alone shows a mistake in the case, which saves a build."""
        runs = [good.runs(test)[0] for test in Survey((good,)).tests]
        if self.log.is_watched or any(run.exited_cleanly for run in runs):
            return False
        return all(setup_error_in(run, self._judge) for run in runs)

    def _look_harder(self, good: str | None, bad: str) -> Survey | None:
        """Survey again if a failure shows in repeated runs, or with upstream's flags."""
        calibration = calibrate(self._runner, good, bad)
        template = calibration.request_template
        if calibration.mismatch or not (survey := self._survey(template, good, bad)):
            return None
        [at_bad] = (end for end in survey.ends if end.request.revision == bad)
        for times in range(2, 2 * self._case.spec.case.tries):
            if any(map(survey.has_failed, survey.tests)):
                break
            at_bad.repeat_whole(times)
        return survey

    def _search_for(
        self, survey: Survey, leader: ChangedTest, others: Sequence[ChangedTest], bad: str
    ) -> set[str]:
        """Search for one test. Return it and the tests that share its answer, if it has one."""
        more = f", with {count(len(others), 'more test')} to go" if others else ""
        self._case.progress.say(f"searching for the commit that changed {leader.id}{more}")
        if not (focus := focus_on(self._case, survey, leader, others)):
            self.log.set_status([leader.id], "flaky")
            return set()
        marks = self._marks if leader.failing.request.revision == bad else self._marks.only_skips()
        searches = list(follow(self._case, leader, focus, self._guidance, marks))
        results = [one.result for one in searches]
        for one in searches:
            if not leader.passing and one.result.good and one.result.bad:
                span = self._case.history.between(one.result.good, one.result.bad)
                self.log.add_range(span.oldest_first())
        followers = [] if searches[-1].error else [o for o in others if o.may_follow(leader)]
        tests = [leader.id, *sharing_answer(followers, leader, focus, results, self._judge)]
        self.log.add_runs(focus.seen, tests)
        if isinstance(searches[0].ending, BadEnds) and _is_flaky_at_an_end(leader, focus):
            searches[0].withdraw()
            self.log.set_status([leader.id], "flaky")
            return set()
        if leader.passing and (earlier := before_module_went(results[0])):
            searches[0].withdraw()
            self._search_before(survey, leader.passing, tests, earlier, results[0])
            return set(tests)
        if isinstance(searches[0].ending, NoGoodVersion):
            self.log.set_status(tests, "fails")
        elif not leader.passing and results[0].kind == "fix":
            self.log.set_status(tests, "fixed")
        for one in searches:
            self._add(one, tests, _notes_on_order(focus))
        return set(tests)

    def _search_before(
        self, survey: Survey, passing: End, tests: Sequence[str], last: str, later: Result
    ) -> None:
        """Search for an earlier failure of some tests, which lasts up to the revision `last`."""
        request = survey.ends[-1].request.at(last)
        failing = End(self._runner, request, run_some(self._runner, request, tests))
        changed = [ChangedTest(test, passing, failing) for test in tests]
        self._search_for_all(Survey((passing, failing)), changed, last)
        note = f"After {short(last)}, the error becomes: {later.error}"
        for at, one in enumerate(self._searches):
            if not {*tests}.isdisjoint(one.result.tests):
                self._amend(at, (), [note])

    def _add(self, searched: FinishedSearch, tests: Sequence[str], notes: Sequence[str]) -> None:
        """Keep a result, or add its tests to an earlier one that has the same answer."""
        result = searched.result
        answers = [_answer(one.result) for one in (*self._searches, searched)]
        if (at := answers.index(answers[-1])) == len(self._searches):
            self._searches.append(searched)
        else:
            searched.withdraw()
            notes = [*notes, *_notes_on_differences(result, self._searches[at].result, tests)]
        self._amend(at, tests, notes)

    def _amend(self, at: int, tests: Sequence[str], notes: Sequence[str]) -> None:
        kept = self._searches[at]
        more = {"tests": [*kept.result.tests, *tests], "notes": [*kept.result.notes, *notes]}
        result = kept.result.model_copy(update={k: list(dict.fromkeys(v)) for k, v in more.items()})
        self._searches[at] = replace(kept, result=result)
        kept.progress.send(SearchAdvanced(result))

    def _find_last_passing(self, survey: Survey) -> None:
        """Run all that passes at the older end on the newest revision before any break."""
        (older, newer), log = survey.ends, self.log
        if all(newer.outcome(test) == PASSED for test in log.with_status("broken")):
            has_any = bool(log.with_status("passes", "fixed", "broken"))
            log.last_passing = newer.request.revision if has_any else None
            return
        if log.last_passing:  # an earlier range has the first break
            return
        wanted = log.with_status("passes", "broken")
        log.last_passing = older.request.revision
        for revision in log.before_any_break()[:0:-1][:_MOST_WHOLE_RUNS]:
            runs: dict[str, Run] = {}
            for end, own in older.by_form(wanted):
                port = older.whole[-1].port if log.need_port else None
                request = replace(end.request.at(revision), port=port)
                *_, seen = run_some(self._runner, request, None)
                log.add_runs({request: [seen]} if end is older else {}, own)
                runs |= {t: run_of(t, seen.tests) for t in own}
            may_be_absent = {test for test in wanted if older.outcome(test) == SKIPPED}
            if all(r.exited_cleanly or (r.skipped and t in may_be_absent) for t, r in runs.items()):
                log.last_passing = revision
                return


def _is_flaky_at_an_end(test: ChangedTest, focus: Focus) -> bool:
    """Tell whether a test has now both passed and failed at the end that was to be its good one."""
    if not (end := test.passing):
        return False
    revision = end.request.revision
    there = (seen for r, seen in focus.seen.items() if r.revision == revision and not r.changes)
    return outcome_of([*end.runs(test.id), *(one.run for seen in there for one in seen)]) == FLAKY


def _answer(result: Result) -> Hashable:
    inner = result.submodule.model_dump_json() if result.submodule else None
    if result.status == "found":
        return result.kind, result.culprit, inner, *(result.cure.commits if result.cure else ())
    return result.status, result.kind, result.reason, result.good, *result.candidates


def _notes_on_order(focus: Focus) -> list[str]:
    if not (companions := [test for test in focus.tests or () if test != focus.test]):
        return []
    return [f"{focus.test} behaves differently alone, so it was run with {some_of(companions)}."]


def _notes_on_differences(result: Result, kept: Result, tests: Sequence[str]) -> list[str]:
    """Keep what a second search with the same answer has to say about its own tests."""
    notes = [note for note in result.notes if note not in kept.notes]
    if result.cure and kept.cure and result.cure.outcome != kept.cure.outcome:
        is_cured = result.cure.outcome == "cures"
        notes.append(f"Undoing the change was {'seen' if is_cured else 'not seen'} to fix it.")
    return [f"For {some_of(tests)}: {note}" for note in notes]
