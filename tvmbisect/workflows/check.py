"""Gives the verdict on one revision, as a search would judge it."""

from dataclasses import replace

from tvmbisect.oracle.calibration import (
    Calibration,
    answer_on,
    calibrate,
    forms_of_tests,
    has_tried_faithful,
    raise_trouble,
    uncalibrated,
    with_good_end,
)
from tvmbisect.oracle.setup_errors import setup_error_in
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.runner import Runner
from tvmbisect.results.result import Probe
from tvmbisect.search.decide import outward
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.printed import reference_in
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.examine import (
    Examiner,
    calibrate_range,
    has_stored_runs,
    summary_of,
)
from tvmbisect.workflows.foreign_tvm import is_unwatched, require_tvm_under_test

_UNWATCHED = (
    "warning: the repro was not seen to load the TVM under test. Give a bad revision to have"
    " that checked."
)


def check(case: OpenCase, revision: str, *, has_bad_end: bool) -> Probe:
    """Judge a revision by new runs. `has_bad_end` is false if nobody says that `bad` is bad."""
    runner, recorder = case.runner, case.recorder()
    start = uncalibrated(runner, _good_end_for(case, revision), case.bad)
    has_run_before = has_stored_runs(runner, start.request(revision))
    calibration = _calibration_for(case, start, revision, has_bad_end=has_bad_end)
    request, earlier = calibration.request(revision), None
    if has_run_before and runner.known(request):
        earlier = answer_on(runner, calibration, request).verdict
        request = replace(request, series="verification")
    expects_bug = earlier == "bug" or (has_bad_end and revision == case.bad)
    tries = case.spec.case.tries if expects_bug and not start.judge.in_build else 1
    examiner = Examiner(recorder, calibration)
    answer, calibration = examiner.examine(request, tries=tries), examiner.calibration
    raise_trouble(revision, answer)
    probe = recorder.probes[request].model_copy(update={"summary": summary_of(answer)})
    judge = calibration.judge
    if probe.verdict == "other" and (advice := setup_error_in(answer.observation.run, judge)):
        return probe.model_copy(update={"summary": f"{answer.deciding.summary}. {advice.text}"})
    if has_bad_end:
        require_tvm_under_test(runner, calibration, [request])
    elif is_unwatched(answer.observation) and not judge.in_build:
        runner.progress.say(_UNWATCHED)
    if probe.verdict == "good" and not (judge.match or judge.in_build):
        caveat = what_passing_shows(runner.repro, answer.observation.run)
        return probe.model_copy(update={"summary": probe.summary or caveat})
    is_unjudged = (probe.verdict == "bug" and not judge.knows_bug) or (
        probe.verdict == "other" and probe.values
    )
    if not is_unjudged:
        return probe
    summary = f"{probe.summary}. It is not known whether that is the bug. {calibration.mismatch}"
    return probe.model_copy(update={"verdict": "other", "bug_runs": 0, "summary": summary})


def what_passing_shows(repro: Repro, run: Run) -> str:
    """Say how little a pass means if the script has no check, or else return an empty string."""
    if not repro.checks_nothing:
        return ""
    if repro.prints_its_results and (reference := reference_in(run.output)):
        return f"The script checks nothing, but what it prints for TVM is close to {reference!r}."
    return "The script checks nothing: it ran to its end, but a wrong result would pass too."


def _good_end_for(case: OpenCase, revision: str) -> str | None:
    is_after_bad = (
        case.fixed
        and (revision != case.bad or not case.good)
        and case.history.is_ancestor(case.bad, revision)
    )
    needs_good_end = is_after_bad or (case.spec.case.needs_good_end and not case.good)
    return case.fixed if needs_good_end else case.good


def _calibration_for(
    case: OpenCase, start: Calibration, revision: str, *, has_bad_end: bool
) -> Calibration:
    """Calibrate, but build an end only if the verdict on `revision` depends on it."""
    runner, good = case.runner, start.good
    needs_ends = case.spec.case.needs_good_end or has_tried_faithful(runner, start)
    if not needs_ends:
        runner.ensure_built(request := start.request(revision))
        verdict = answer_on(runner, start, request).verdict
        if good and has_bad_end and verdict != "bug" and runner.meets_api_change(request):
            return calibrate_range(case, good)  # that change may be the bug
        if verdict == "good" and has_bad_end and revision not in case.good_ends:
            # Only the bad end can show that the bug is flaky, or needs upstream's flags.
            return calibrate(runner, None, case.bad)
        if _can_judge_alone(runner, start, revision):
            return start
    if has_bad_end:
        calibration = calibrate_range(case, good)
    else:
        calibration = calibrate(runner, good, case.bad, rebuild=False)
    if good or revision == case.bad:
        return calibration
    # A search would use the first good release as its good end. Only stored runs are considered.
    releases = map(calibration.request, outward(*case.history.releases_around(case.bad)))
    known = [one.revision for one in releases if runner.has_observed(one)]
    with_good = (with_good_end(runner, calibration, one) for one in [*known, revision])
    return next(filter(None, with_good), calibration)


def _can_judge_alone(runner: Runner, start: Calibration, revision: str) -> bool:
    request = start.request(revision)
    verdict = answer_on(runner, start, request).verdict
    if verdict != "good" and len(forms_of_tests(runner, revision, start.bad)) > 1:
        return False  # the ends decide which form of the test counts
    if verdict == "other":  # it may pass after all, if the good end prints the same traceback
        return not any(observation.run.exited_cleanly for observation in runner.known(request))
    return verdict != "bug" or bool(start.judge.match)
