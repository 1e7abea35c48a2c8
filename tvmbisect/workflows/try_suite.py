"""Lists the tests of a suite that a patch fixes, and those that it breaks."""

from dataclasses import replace

from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.oracle.survey import End, Survey, has_tests
from tvmbisect.probe.focus import Focus
from tvmbisect.results.result import PatchOutcome, Trial
from tvmbisect.results.suite import FAILED, PASSED, SKIPPED
from tvmbisect.util.units import some_of
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.follow_test import ChangedTest, focus_on
from tvmbisect.workflows.try_patch import Proposal, checked_files, try_patch


def try_on_suite(case: OpenCase, revision: str, proposal: Proposal) -> Trial:
    """Compare every test without and with the patch, then try it on one test as on any repro."""
    runner = case.runner
    checked_files(runner, revision, proposal)
    plain = uncalibrated(runner, next(iter(case.good_ends), None), revision).bad_end
    plain = replace(plain, tests_from=None)  # a patch may edit the tests
    before = End.run_whole(runner, plain)
    after = End.run_whole(runner, replace(plain, changes=proposal.diffs))
    survey = Survey((before, after))
    if not (before.is_testable and after.is_testable and has_tests(tests := survey.tests)):
        return try_patch(case, revision, proposal)
    survey.settle(tests)
    failing_end = {test: sides[1] for test in tests if (sides := survey.sides(test))}
    broken = [test for test, end in failing_end.items() if end is after]
    cured = [t for t, end in failing_end.items() if end is before and after.outcome(t) == PASSED]
    failing = [test for test in tests if before.outcome(test) == FAILED and test not in cured]
    new = survey.new_and_failing(tests)
    if first := next(iter(cured + failing), None):
        focus = focus_on(case, survey, ChangedTest(first, after, before), []) if cured else None
        focus = focus or Focus(tuple(dict.fromkeys([*cured, *failing])), first)
        case = replace(case, runner=runner.with_focus(focus))
    tried = try_patch(case, revision, proposal)
    outcome: PatchOutcome = tried.outcome
    if outcome == "cures" and (broken or new or failing):
        outcome = "fails_otherwise" if broken or new else "partly_cures"
    if tried.outcome != "cures" and first in cured:  # verification did not bear it out
        failing, cured = [first, *failing], cured[1:]
    notes = (
        [f"The runs without and with the patch that are shown here are those of {first}."]
        if first and len(tests) > 1
        else []
    )
    if hidden := [t for t in tests if before.outcome(t) != SKIPPED == after.outcome(t)]:
        notes.append(f"With the patch, these tests no longer run: {some_of(hidden)}.")
    lists = {"cured": cured, "broken": broken + new, "still_failing": failing}
    return tried.model_copy(update={"outcome": outcome, "notes": tried.notes + notes, **lists})
