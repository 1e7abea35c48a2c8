"""Runs a suite at a branch's tip, and bisects the tests whose outcome has changed."""

from collections import defaultdict
from dataclasses import replace

from tvmbisect.history.model import short
from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.oracle.survey import End, Survey, has_tests
from tvmbisect.probe.pytest_runs import NOT_COLLECTED, OUTSIDE, enclosing
from tvmbisect.results.suite import FAILED, FLAKY, PASSED, SKIPPED
from tvmbisect.util.units import some_of
from tvmbisect.verdict.model import Run
from tvmbisect.workflows.bisect import Guidance
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.suite import SuiteSearch
from tvmbisect.workflows.watch import (
    LastOutcome,
    Outcome,
    State,
    Update,
    on_branch,
    steps_back,
    tip_of,
    untestable,
    watch,
)

_NAMES: dict[str, Outcome] = {PASSED: "passes", FAILED: "fails", FLAKY: "flaky"}


def watch_suite(case: OpenCase, state: State, branch: str | None) -> Update:
    tip, redact = tip_of(case, branch), case.progress.redact
    start = uncalibrated(case.runner, None, tip)
    end = End.run_whole(case.runner, start.bad_end)
    if not end.is_testable:
        return untestable(case, state, tip, start.judge(end.whole[-1].run).summary)
    survey = Survey((end,))
    if not (has_tests(survey.tests) or state.tests):
        return watch(case, state, branch)
    # A test that no longer imports is known only from the state, and fails with its file.
    known = dict.fromkeys([*survey.tests, *state.tests])
    tests = [test for test in survey.without_outer(known) if end.outcome(test) != SKIPPED]
    tests += [OUTSIDE] * (OUTSIDE in state.tests and end.outcome(OUTSIDE) == PASSED)
    survey.settle(tests)
    now = {test: LastOutcome(outcome=_NAMES[end.outcome(test)], revision=tip) for test in tests}
    changed = _changed_since(state, {redact(test): (test, now[test]) for test in tests}, tip)
    ports = end.whole[-1].ports
    if {*ports} - {*state.ports} and state.revision and state.revision != tip:
        passing = [test for test in tests if now[test].outcome == "passes"]  # perhaps only ported
        changed[state.revision] = [*changed.get(state.revision, ()), *passing]
    between_tips = replace(case, good=state.revision, bad=tip, fixed=None)
    search, remarks = SuiteSearch(between_tips, Guidance(), is_watched=True), []
    for revision, some in changed.items():
        if not (before := on_branch(case, revision, tip)):
            remarks.append(f"{short(revision)}, the last tip that was tested, has left the branch")
        if good := before or next(iter(steps_back(case, tip)[-1:]), None):
            search.between(good, tip, set(some))
    for test in search.log.with_status("flaky"):
        now[test] = LastOutcome(outcome="flaky", revision=tip)
    searched = search.finish()
    answered = {test for one in searched.searches for test in one.result.tests}
    differing = (test for some in changed.values() for test in some)
    if new := [t for t in differing if t not in answered and now[t].outcome == "fails"]:
        remarks.append(f"failing at {short(tip)}, and not seen to pass before it: {some_of(new)}")
    # A skipped test keeps its last outcome, and one that is gone is forgotten.
    skipped = {redact(test) for test in known if _is_skipped(end.runs(test)[0])}
    kept = {test: last for test, last in state.tests.items() if test in skipped}
    has_bug = any(last.outcome == "fails" for last in now.values())
    outcomes = kept | {redact(test): last for test, last in now.items()}
    saved = State(repo=state.repo, revision=tip, has_bug=has_bug, ports=list(ports), tests=outcomes)
    return Update(saved, searched.searches, tuple(remarks), searched.suite)


def _is_skipped(run: Run) -> bool:
    return bool(run.skipped) and run != NOT_COLLECTED


def _changed_since(
    state: State, now: dict[str, tuple[str, LastOutcome]], tip: str
) -> dict[str, list[str]]:
    """Group the tests that may have changed by the revision at which they last had an outcome."""
    changed = defaultdict(list)
    for stored_id, (test, latest) in now.items():
        # The tests of a file that did not import are new, but their file has an outcome.
        around = (state.tests.get(name) for name in enclosing(stored_id)[:0:-1])
        if last := state.tests.get(stored_id) or next(filter(None, around), None):
            since: str | None = last.revision
            differs = (last.outcome == "fails") != (latest.outcome == "fails")
            differs |= (last.outcome, latest.outcome) == ("passes", "flaky")
        else:  # a new test, or any test of a state that was saved for the suite as a whole
            since = state.revision
            differs = latest.outcome != "passes" or (state.has_bug and not state.tests)
        if differs and since and since != tip:
            changed[since].append(test)
    return changed
