"""Verdicts without a search: at one revision, or mapped over a range."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from tvmbisect.oracle.automatic import JudgingOracle, ProbeList
from tvmbisect.oracle.calibration import (
    Calibration,
    answer_on,
    calibrate,
    has_tried_faithful,
    raise_trouble,
    uncalibrated,
    with_good_end,
)
from tvmbisect.oracle.protocol import Answer, settle
from tvmbisect.oracle.setup_errors import setup_error_in
from tvmbisect.probe.runner import Runner
from tvmbisect.results.result import Probe
from tvmbisect.search.decide import outward
from tvmbisect.verdict.model import Verdict
from tvmbisect.workflows.case import OpenCase


@dataclass(frozen=True)
class Stretch:
    """Neighbouring revisions whose probes all ended alike. Only `probed` of the `size` were run."""

    first: str
    last: str
    size: int
    probed: int
    verdict: Verdict
    summary: str


def check(case: OpenCase, revision: str) -> Probe:
    """The verdict that a search would give."""
    calibration, probes = _calibration_for(case, revision), ProbeList()
    request, judge = calibration.request(revision), calibration.judge
    oracle = JudgingOracle(case.runner, calibration, probes)
    answer = settle(oracle, request, rate=_known_rate(case.runner, calibration))
    raise_trouble(revision, answer)
    probe = probes[request]
    if probe.verdict == "other" and (advice := setup_error_in(answer.observation.run, judge)):
        return probe.model_copy(update={"summary": f"{probe.summary}. {advice.text}"})
    is_unjudged = (probe.verdict == "bug" and not judge.knows_bug) or (
        probe.verdict == "other" and probe.values
    )
    if not is_unjudged:
        return probe
    summary = f"{probe.summary}. The bug could not be learned. {calibration.complaint}"
    return probe.model_copy(update={"verdict": "other", "bug_runs": 0, "summary": summary})


def scan(case: OpenCase, points: int) -> list[Stretch]:
    """Probe evenly, then bisect between each two neighbours that differ."""
    ranges = _ranges(case)
    answers: dict[str, Answer] = {}
    for good, revisions in ranges.items():
        answers |= _scan_range(case, good, revisions, max(points // len(ranges), 2))
    whole = list(dict.fromkeys(revision for revisions in ranges.values() for revision in revisions))
    probed = [at for at, revision in enumerate(whole) if revision in answers]
    groups = [list(group) for _, group in groupby(probed, lambda at: _outcome(answers[whole[at]]))]
    return [_stretch(whole, group, answers[whole[group[-1]]]) for group in groups]


def _scan_range(
    case: OpenCase, good: str | None, revisions: Sequence[str], points: int
) -> dict[str, Answer]:
    calibration = calibrate(case.runner, good, case.bad, retry=False, rebuild=False)
    answers: dict[int, Answer] = {}
    probes = ProbeList()
    oracle = JudgingOracle(case.runner, calibration, probes)
    wanted = {round((len(revisions) - 1) * point / (points - 1)) for point in range(points)}
    while wanted:
        for at in sorted(wanted, reverse=True):
            asked = [at]
            if better := _recalibrate(case.runner, calibration, revisions[at]):
                calibration, asked = better, [*answers, at]
                oracle = JudgingOracle(case.runner, calibration, probes)
            requests = [calibration.request(revisions[position]) for position in asked]
            answers.update(zip(asked, oracle.ask(requests), strict=True))
        pairs = pairwise(sorted(answers))
        flips = ((a, b) for a, b in pairs if _outcome(answers[a]) != _outcome(answers[b]))
        wanted = {(a + b) // 2 for a, b in flips} - answers.keys()
    return {revisions[at]: answer for at, answer in answers.items()}


def _outcome(answer: Answer) -> tuple[Verdict, str]:
    return answer.verdict, "" if answer.verdict in ("good", "bug") else answer.tally().obstacle


def _known_rate(runner: Runner, calibration: Calibration) -> float:
    """How often the bad end has been seen to fail. It is not built just for this."""
    bad_end = calibration.bad_end
    if not (runner.may_know(bad_end) and runner.known(bad_end)):
        return 1
    tally = answer_on(runner, calibration, bad_end).tally()
    return tally.bug / tally.decisive if tally.bug else 1


def _calibration_for(case: OpenCase, revision: str) -> Calibration:
    """The ends are only built if the verdict depends on them."""
    runner = case.runner
    is_after_bad = (
        case.fixed
        and (revision != case.bad or not case.good)
        and runner.history.is_ancestor(case.bad, revision)
    )
    needs_good_end = is_after_bad or (case.spec.case.needs_good_end and not case.good)
    good = case.fixed if needs_good_end else case.good
    start = uncalibrated(case.runner, good, case.bad)
    has_surprised = _known_rate(runner, start) < 1 or has_tried_faithful(runner, start)
    if _needs_no_ends(runner, start, revision) and not has_surprised:
        return start
    calibration = calibrate(runner, good, case.bad, rebuild=False)
    if good or revision == case.bad:
        return calibration
    # A search would take the first good release for its good end. None is built just for this.
    releases = map(calibration.request, outward(*runner.history.releases_around(case.bad)))
    known = [one.revision for one in releases if runner.may_know(one) and runner.known(one)]
    return _with_first_good(runner, calibration, [*known, revision]) or calibration


def _needs_no_ends(runner: Runner, start: Calibration, revision: str) -> bool:
    if runner.spec.case.needs_good_end:
        return False
    request = start.request(revision)
    runner.ensure([request])
    answer = answer_on(runner, start, request)
    if answer.verdict == "other":  # only a traceback that the good end prints too could undo it
        return not any(observation.run.exited_cleanly for observation in runner.known(request))
    return answer.verdict != "bug" or bool(start.judge.match)


def _with_first_good(
    runner: Runner, calibration: Calibration, revisions: Iterable[str]
) -> Calibration | None:
    return next(filter(None, (with_good_end(runner, calibration, r) for r in revisions)), None)


def _recalibrate(runner: Runner, calibration: Calibration, revision: str) -> Calibration | None:
    """A scan's ends may be missing or misbehave, so a revision on the way may serve as one."""
    request, judge = calibration.request(revision), calibration.judge
    runner.ensure([request], calibration.good_end)
    if not judge.knows_bug:
        if answer_on(runner, calibration, request).verdict != "bug":
            return None
        return calibrate(runner, calibration.good, revision, retry=False, rebuild=False)
    return None if calibration.good else with_good_end(runner, calibration, revision, retry=False)


def _ranges(case: OpenCase) -> dict[str | None, Sequence[str]]:
    """By good end, oldest first: between the case's ends, or all releases if it has only one."""
    history = case.runner.history
    if not case.good_ends:
        older, newer = history.releases_around(case.bad)
        return {None: [*older[::-1], case.bad, *newer]}
    return {good: history.between(good, case.bad).oldest_first() for good in case.good_ends}


def _stretch(revisions: Sequence[str], probed: Sequence[int], answer: Answer) -> Stretch:
    first, last = probed[0], probed[-1]
    size, summary = last - first + 1, answer.deciding.summary
    return Stretch(revisions[first], revisions[last], size, len(probed), answer.verdict, summary)
