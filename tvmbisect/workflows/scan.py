"""Maps the outcomes of a case over a range, without searching for one commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from tvmbisect.oracle.calibration import (
    Calibration,
    answer_on,
    calibrate,
    uncalibrated,
    with_good_end,
)
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.model import Verdict
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.examine import Examiner, calibrate_range, has_stored_runs, summary_of
from tvmbisect.workflows.foreign_tvm import require_tvm_under_test


@dataclass(frozen=True)
class Stretch:
    """Consecutive revisions with the same outcome. Only `probed` of the `size` were run."""

    first: str
    last: str
    size: int
    probed: int
    verdict: Verdict
    summary: str
    ports: tuple[str, ...] = ()
    """The changes to TVM's API that the repro was ported across at any of these revisions."""


def scan(case: OpenCase, points: int) -> list[Stretch]:
    """Probe evenly, then bisect between each two neighbours that differ."""
    ranges = _ranges(case)
    if any(_has_run_before(case, good, revisions) for good, revisions in ranges.items()):
        case.runner.reuses_runs = False  # the repro may read a file that has changed since
    answers: dict[str, Answer] = {}
    for good, revisions in ranges.items():
        answers |= _scan_range(case, good, revisions, max(points // len(ranges), 2))
    whole = list(dict.fromkeys(revision for revisions in ranges.values() for revision in revisions))
    probed = [at for at, revision in enumerate(whole) if revision in answers]
    groups = [list(group) for _, group in groupby(probed, lambda at: _outcome(answers[whole[at]]))]
    return [_summarise(whole, group, answers) for group in groups]


def _has_run_before(case: OpenCase, good: str | None, revisions: Sequence[str]) -> bool:
    requests = map(uncalibrated(case.runner, good, case.bad).request, revisions)
    return any(has_stored_runs(case.runner, request) for request in requests)


def _scan_range(
    case: OpenCase, good: str | None, revisions: Sequence[str], points: int
) -> dict[str, Answer]:
    recorder = case.recorder()
    examiner = Examiner(recorder, calibrate_range(case, good))
    answers: dict[int, Answer] = {}
    wanted = {round((len(revisions) - 1) * point / (points - 1)) for point in range(points)}
    while wanted:
        for at in sorted(wanted, reverse=True):
            judged_by = examiner.calibration
            if better := _recalibrate(case.runner, judged_by, revisions[at]):
                examiner = Examiner(recorder, better)
            answers[at] = examiner.examine(examiner.calibration.request(revisions[at]))
            while judged_by is not examiner.calibration:  # it has a new end, or a new wording
                judged_by = examiner.calibration
                answers = {at: examiner.examine(judged_by.request(revisions[at])) for at in answers}
        pairs = pairwise(sorted(answers))
        changes = ((a, b) for a, b in pairs if _outcome(answers[a]) != _outcome(answers[b]))
        wanted = {(a + b) // 2 for a, b in changes} - answers.keys()
    probed = [examiner.calibration.request(revisions[at]) for at in answers]
    require_tvm_under_test(case.runner, examiner.calibration, probed)
    return {revisions[at]: answer for at, answer in answers.items()}


def _outcome(answer: Answer) -> tuple[Verdict, str]:
    return answer.verdict, "" if answer.verdict in ("good", "bug") else answer.tally().obstacle


def _recalibrate(runner: Runner, calibration: Calibration, revision: str) -> Calibration | None:
    """Use a revision as an end of the scan, if that end is missing or does not behave as given."""
    request, judge = calibration.request(revision), calibration.judge
    runner.ensure_built(request, calibration.good_end)
    if not judge.knows_bug:
        if answer_on(runner, calibration, request).verdict != "bug":
            return None
        return calibrate(runner, calibration.good, revision, retry=False, rebuild=False)
    return None if calibration.good else with_good_end(runner, calibration, revision, retry=False)


def _ranges(case: OpenCase) -> dict[str | None, Sequence[str]]:
    """List the revisions to scan for each good end, oldest first, or all releases without one."""
    history = case.history
    if not case.good_ends:
        older, newer = history.releases_around(case.bad)
        return {None: [*older[::-1], case.bad, *newer]}
    return {good: history.between(good, case.bad).oldest_first() for good in case.good_ends}


def _summarise(
    revisions: Sequence[str], probed: Sequence[int], answers: Mapping[str, Answer]
) -> Stretch:
    first, last, size = revisions[probed[0]], revisions[probed[-1]], probed[-1] - probed[0] + 1
    ports = (port for at in probed for port in answers[revisions[at]].port.steps)
    outcome = answers[last].verdict, summary_of(answers[last])
    return Stretch(first, last, size, len(probed), *outcome, tuple(dict.fromkeys(ports)))
