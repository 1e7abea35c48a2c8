"""Explains a search's result with the culprit's hunks, the compiler pass and a small repro."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tvmbisect.errors import EXPECTED, Unavailable, as_error
from tvmbisect.explaining.forking import forking
from tvmbisect.explaining.hunks import reduce_diff
from tvmbisect.explaining.passes import find_pass
from tvmbisect.explaining.shrink import shrink_repro
from tvmbisect.explaining.subject import CannotApply, Found, SameBug, Sides, Subject
from tvmbisect.oracle.automatic import RUNS_FOR_NOISE, AutomaticOracle
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.oracle.protocol import Answer, runs_to_rule_out
from tvmbisect.probe.inputs import files_beside
from tvmbisect.probe.model import Request
from tvmbisect.probe.repro import Repro
from tvmbisect.results.events import Explained
from tvmbisect.results.explanation import Explanation, Part
from tvmbisect.results.folder import stem_for
from tvmbisect.results.result import Result
from tvmbisect.spec.load import Spec
from tvmbisect.verdict.model import Judgement, Run
from tvmbisect.workflows.bisect import FinishedSearch
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.search_log import CulpritFound, Stopped

# The parts that need no build go first, so that a short budget has something to show.
_SEARCHES: dict[Part, Callable[[Subject], Iterator[Found]]] = {
    "pass": forking(find_pass, confirms_passes=True),
    "repro": forking(shrink_repro),
    "hunks": reduce_diff,
}
PARTS = tuple(_SEARCHES)
# A run that lacks a statement, a pass or a hunk may never end, so it gets a shorter timeout.
_SLOWEST, _LEAST_SECONDS = 10, 30


def explain(searched: FinishedSearch, parts: Sequence[Part], folder: str) -> FinishedSearch:
    """Add an explanation to a search's result. If that is stopped, the parts so far are kept."""
    if searched.error or not (searched.calibration and searched.result.error):
        return searched
    result, progress = searched.result, searched.progress
    explained: dict[Part, object] = {}
    why_not: dict[Part, str] = {}

    def announce(files: Mapping[str, bytes], withdrawn: Collection[str] = ()) -> None:
        nonlocal result
        masked = [path for path, text in files.items() if progress.redact(text) != text]
        notes = [f"{one} has *** in place of a secret. Put that back to use it." for one in masked]
        result = result.model_copy()
        result.explanation = Explanation.model_validate({**explained, "why_not": why_not})
        result.notes = list(dict.fromkeys([*result.notes, *notes]))
        progress.send(Explained(result, files, withdrawn))

    try:
        subject = _subject(searched.case, searched, searched.calibration, folder)
        for part in (part for part in PARTS if part in parts):
            written: set[str] = set()
            try:
                for found in _SEARCHES[part](subject):
                    explained[part] = found.part
                    announce(found.files)
                    written.update(found.files)
            except (CannotApply, Unavailable) as error:
                explained[part] = None
                why_not[part] = f"{error.cause}." if isinstance(error, Unavailable) else str(error)
                announce({}, written)
    except EXPECTED as error:
        return replace(searched, result=result, ending=Stopped(as_error(error)))
    return replace(searched, result=result)


def folder_for(spec: Spec, result: Result, out: Path | None, is_only: bool) -> str:
    """Choose a subfolder that overwrites neither another result's files nor the case's."""
    case = spec.case
    named = [spec.path, case.script, *case.files, *files_beside(case, spec.folder)]
    own = [path.resolve() for path in filter(None, [*named, *(p.file for p in case.patches)])]
    folder = "" if is_only else f"{stem_for(result)}/"
    while out and any(path.is_relative_to((out / folder).resolve()) for path in own):
        folder += "explanation/"
    return folder


def _subject(
    case: OpenCase, searched: FinishedSearch, calibration: Calibration, folder: str
) -> Subject:
    runner, judge, repro = case.runner, calibration.judge, case.runner.repro
    ending = searched.ending
    boundary = (
        ending.boundary if isinstance(ending, CulpritFound) and not ending.is_by_person else None
    )
    searching = AutomaticOracle(runner, judge, calibration.good_end)
    buggy, clean = calibration.bad_end, calibration.good_end
    if clean and (not searched.result.good or searching.ask([clean])[0].verdict != "good"):
        clean = None
    ends = nearest = Sides(buggy, clean)
    if boundary:
        pair = boundary.child, boundary.parent
        nearest = Sides(*(pair if boundary.step.kind == "break" else pair[::-1]))
    seen = [answer.observation.run for answer in searching.ask([nearest.buggy, ends.buggy])]
    repro = _as_ported(repro, searching, nearest.buggy, ends.buggy)
    is_hang = any(run.timed_out for run in seen)
    enough = max(_SLOWEST * round(max(run.seconds for run in seen)), _LEAST_SECONDS)
    if not (is_hang or judge.metric) and enough < repro.case.timeout:
        repro = repro.with_timeout(enough)

    def oracle_for(judge: Callable[[Run], Judgement]) -> AutomaticOracle:
        return AutomaticOracle(runner, judge, calibration.good_end if is_hang else None)

    def pinned(request: Request) -> Request:
        """Pin the profile and repairs, so that an experiment cannot start a slow rebuild."""
        profile, repairs = searching.ask([request])[0].profile, runner.require_plan(request).repairs
        request = replace(request, profile=profile, repairs=repairs, may_fall_back=False)
        return replace(request, series="explain", repro=repro)

    def known_runs(side: Request) -> list[Run]:
        both = side, replace(side, series="verification")
        answers = searching.ask([request for request in both if runner.known(request)])
        same_form = (a for a in answers if a.port.applied_to(runner.repro).files == repro.files)
        return [run for answer in same_form for run in _with_bug(answer)]

    def failing_runs(side: Request) -> list[Run]:
        """Return runs with the bug, enough of them to show what varies in its message."""
        oracle, again, runs = oracle_for(judge), pinned(side), known_runs(side)
        wanted = 0 if is_hang else RUNS_FOR_NOISE  # each run of a hang takes the whole timeout
        if judge.metric or judge.in_build or len(runs) >= wanted:
            return runs
        [answer] = oracle.ask([again])
        most = wanted * runs_to_rule_out(searched.result.failure_rate or 1)
        while len(runs + _with_bug(answer)) < wanted and len(answer.judgements) < most:
            [answer] = oracle.ask_again([again])
        return runs + _with_bug(answer)

    # Verification has run the culprit often enough. If nothing ever varied, that covers the end.
    at_culprit, at_end = failing_runs(nearest.buggy), known_runs(ends.buggy)
    same_bug = end_bug = SameBug.learned(judge, at_culprit)
    exactly = SameBug.learned(judge, at_culprit[:1])
    if not at_end or any(exactly(run).verdict != "bug" for run in [*at_culprit, *at_end]):
        end_bug = SameBug.learned(judge, failing_runs(ends.buggy))
    cured = None
    if boundary and isinstance(ending, CulpritFound) and ending.cure.outcome == "cures":
        changes, backports = (ending.cure.diff,), boundary.child.backports
        cured = replace(buggy, changes=changes, backports=backports, may_fall_back=False)
    return Subject(
        searched.result,
        boundary.step if boundary else None,
        Sides(pinned(nearest.buggy), nearest.clean and pinned(nearest.clean)),
        Sides(pinned(ends.buggy), ends.clean and pinned(ends.clean)),
        pinned(cured) if cured and searching.ask([cured])[0].verdict == "good" else None,
        repro,
        same_bug,
        end_bug,
        oracle_for,
        runner.require_plan,
        case.history,
        runner.progress,
        folder,
        runner.can_fork(nearest.buggy),
    )


def _as_ported(repro: Repro, oracle: AutomaticOracle, nearest: Request, bad: Request) -> Repro:
    """Return the form of the repro that runs at the bad revision, as what is made from it should.

    Some changes are ported in one direction only, so that form may be of no use at the culprit.
    """
    near, far = (answer.port for answer in oracle.ask([nearest, bad]))
    ported = far.applied_to(repro)
    is_usable = near == far or oracle.ask([replace(nearest, repro=ported)])[0].verdict == "bug"
    return ported if is_usable else near.applied_to(repro)


def _with_bug(answer: Answer) -> list[Run]:
    pairs = zip(answer.observations, answer.judgements, strict=True)
    return [seen.run for seen, judgement in pairs if judgement.verdict == "bug"]
