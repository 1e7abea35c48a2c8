"""Gives the verdict on one revision, as a search would judge it."""

from tvmbisect.oracle.calibration import (
    Calibration,
    answer_on,
    calibrate,
    has_tried_faithful,
    raise_trouble,
    uncalibrated,
    with_good_end,
)
from tvmbisect.oracle.protocol import settle
from tvmbisect.oracle.setup_errors import setup_error_in
from tvmbisect.probe.runner import Runner
from tvmbisect.results.result import Probe
from tvmbisect.search.decide import outward
from tvmbisect.workflows.case import OpenCase


def check(case: OpenCase, revision: str) -> Probe:
    calibration, recorder = _calibration_for(case, revision), case.recorder()
    request, judge = calibration.request(revision), calibration.judge
    oracle = recorder.judging(calibration)
    answer = settle(oracle, request, rate=_known_rate(case.runner, calibration))
    raise_trouble(revision, answer)
    probe = recorder.probes[request]
    if probe.verdict == "other" and (advice := setup_error_in(answer.observation.run, judge)):
        return probe.model_copy(update={"summary": f"{probe.summary}. {advice.text}"})
    is_unjudged = (probe.verdict == "bug" and not judge.knows_bug) or (
        probe.verdict == "other" and probe.values
    )
    if not is_unjudged:
        return probe
    summary = f"{probe.summary}. It is not known whether that is the bug. {calibration.mismatch}"
    return probe.model_copy(update={"verdict": "other", "bug_runs": 0, "summary": summary})


def _known_rate(runner: Runner, calibration: Calibration) -> float:
    """Return how often the bad end's stored runs showed the bug, without building it."""
    bad_end = calibration.bad_end
    if not runner.has_observed(bad_end):
        return 1
    tally = answer_on(runner, calibration, bad_end).tally()
    return tally.bug / tally.decisive if tally.bug else 1


def _calibration_for(case: OpenCase, revision: str) -> Calibration:
    """Calibrate, but build the ends only if the verdict on `revision` depends on them."""
    runner = case.runner
    is_after_bad = (
        case.fixed
        and (revision != case.bad or not case.good)
        and case.history.is_ancestor(case.bad, revision)
    )
    needs_good_end = is_after_bad or (case.spec.case.needs_good_end and not case.good)
    good = case.fixed if needs_good_end else case.good
    start = uncalibrated(case.runner, good, case.bad)
    needs_ends = _known_rate(runner, start) < 1 or has_tried_faithful(runner, start)
    if _can_judge_alone(runner, start, revision) and not needs_ends:
        return start
    calibration = calibrate(runner, good, case.bad, rebuild=False)
    if good or revision == case.bad:
        return calibration
    # A search would use the first good release as its good end. Only stored runs are considered.
    releases = map(calibration.request, outward(*case.history.releases_around(case.bad)))
    known = [one.revision for one in releases if runner.has_observed(one)]
    with_good = (with_good_end(runner, calibration, one) for one in [*known, revision])
    return next(filter(None, with_good), calibration)


def _can_judge_alone(runner: Runner, start: Calibration, revision: str) -> bool:
    if runner.spec.case.needs_good_end:
        return False
    request = start.request(revision)
    runner.ensure([request])
    answer = answer_on(runner, start, request)
    if (
        answer.verdict == "other"
    ):  # it may pass after all, if the good end prints the same traceback
        return not any(observation.run.exited_cleanly for observation in runner.known(request))
    return answer.verdict != "bug" or bool(start.judge.match)
