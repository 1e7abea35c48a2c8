"""Checks whether a patch fixes the bug, by running one revision without and with it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from statistics import median

from tvmbisect.bisection.verify import Boundary, SearchAgain, verify
from tvmbisect.build.patches import paths_in
from tvmbisect.build.planner import ChangeConflicts
from tvmbisect.errors import BadInput
from tvmbisect.history.checkout import uncommitted_diffs
from tvmbisect.history.model import Step, short
from tvmbisect.oracle.calibration import (
    Calibration,
    calibrate,
    newer_of,
    raise_trouble,
    uncalibrated,
)
from tvmbisect.oracle.protocol import Answer, settle
from tvmbisect.oracle.setup_errors import is_at_import
from tvmbisect.oracle.upgrade import Upgrade, upgrade_between
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.result import PatchOutcome, Trial
from tvmbisect.spec.text import read_diff
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.sequential import differ
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.examine import (
    FEWEST_ROUNDS,
    Examiner,
    calibrate_ends,
    has_stored_runs,
    summary_of,
)
from tvmbisect.workflows.foreign_tvm import require_tvm_under_test
from tvmbisect.workflows.untested_changes import warn_of_uncommitted

_LEAST_SHARE = 0.1  # of a slowdown, as in a search: less than this does not count
_FEWEST_MEASUREMENTS, _MOST_MEASUREMENTS = 7, 21  # a share needs more than a yes or no does
_PATCHED, _COMPARED = "with the patch", "for comparison"


@dataclass(frozen=True)
class Proposal:
    name: str
    diffs: tuple[bytes, ...]
    is_uncommitted: bool = False


@dataclass(frozen=True)
class _Effect:
    outcome: PatchOutcome
    note: str = ""
    share: float | None = None


def read_proposal(case: OpenCase, text: str) -> Proposal:
    """Read --patch. A folder must be the top of a checkout, since a branch may share its name."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (raises on an unknown user)
    try:
        if text and os.path.exists(path / ".git"):  # noqa: PTH110 (raises on a long name)
            name = f"the uncommitted changes in {path.resolve().name}"
            proposal = Proposal(name, tuple(uncommitted_diffs(path.resolve())), True)
        elif os.path.exists(path) and not path.is_dir():  # noqa: PTH110
            proposal = Proposal(path.name, (read_diff(path),))
        else:
            proposal = Proposal(text, (case.history.proposed(text),))
    except BadInput as error:
        remedy = f"{error.remedy} A patch can also be a diff file, or the top folder of a checkout."
        raise BadInput(f"--patch: {error.cause}", remedy) from error
    if not any(diff.strip() for diff in proposal.diffs):
        raise BadInput(f"--patch: there are no changes in {text}")
    return proposal


def try_patch(case: OpenCase, revision: str, proposal: Proposal) -> Trial:
    runner, recorder = case.runner, case.recorder()
    files = checked_files(runner, revision, proposal)
    if not proposal.is_uncommitted:
        warn_of_uncommitted(case.history, [revision], case.progress)
    start = uncalibrated(runner, next(iter(case.good_ends), None), revision)
    has_run_before = has_stored_runs(runner, start.bad_end)
    calibration = _calibrate(case, start.good, revision, proposal)
    plain = replace(calibration.request(revision), tests_from=None)  # a patch may edit the test
    plain = replace(plain, series="verification") if has_run_before else plain
    patched = replace(plain, changes=proposal.diffs)
    examiner = Examiner(recorder, calibration)
    tries = case.spec.case.tries if revision == calibration.bad and not start.judge.in_build else 1
    before, after, rate = _run_both(examiner, plain, patched, tries)
    calibration, judge = examiner.calibration, examiner.calibration.judge
    raise_trouble(revision, before)
    raise_trouble(revision, after)
    require_tvm_under_test(runner, calibration, [plain, patched])
    notes = [*calibration.notes, calibration.mismatch, _note_on_test(case.spec.case.tests, files)]
    notes += [calibration.advice.text] if calibration.advice else []
    effect = _effect(judge, before, after)
    if judge.metric and effect.outcome in ("cures", "does_not_cure"):
        effect = _effect_on_slowdown(examiner, plain, patched)
    outcome, oracle = effect.outcome, examiner.oracle
    notes.append(effect.note)
    if outcome == "cures":
        step = Step(revision, revision, "fix")
        plan = runner.require_plan
        verified = verify(Boundary(step, plain, patched, oracle, case.history, plan, rate))
        notes += [verified.doubt, *(() if isinstance(verified, SearchAgain) else verified.notes)]
        outcome = "does_not_cure" if verified.doubt else outcome
    without_patch, with_patch = (
        recorder.probes[request].model_copy(
            update={"summary": summary_of(answer)} if answer.deciding.reworded else {}
        )
        for request, answer in ((plain, before), (patched, after))
    )
    return Trial(
        case=runner.spec.name,
        repo=runner.spec.repo,
        commit=revision,
        patch=proposal.name,
        files=files,
        outcome=outcome,
        share=effect.share,
        without_patch=without_patch,
        with_patch=with_patch.model_copy(update={"patches": [proposal.name, *with_patch.patches]}),
        notes=list(filter(None, notes)),
    )


def checked_files(runner: Runner, revision: str, proposal: Proposal) -> list[str]:
    """Check that a patch applies, and return the files that it changes."""
    if not (tree := runner.require_plan(Request(revision)).tree):
        remedy = "Pass --repo with the git repository, or pypi-source:NAME."
        raise BadInput("--patch: a wheel has no source to patch", remedy)
    name = f"--patch: {proposal.name}"
    files = [path for diff in proposal.diffs for path in paths_in(diff, tree, name)]
    try:
        runner.require_plan(Request(revision, changes=proposal.diffs))
    except ChangeConflicts as error:
        cause = f"{name} does not apply to {short(revision)}, or is already applied"
        raise BadInput(
            cause, "Rebase it, or give the revision it was made for with --at."
        ) from error
    return files


def _note_on_test(tests: list[str], files: list[str]) -> str:
    names = {PurePosixPath(test.partition("::")[0]).name for test in tests}
    if not (edited := [path.name for path in map(PurePosixPath, files) if names & {*path.parts}]):
        return ""
    return f"The patch changes {edited[0]} itself, so before and after did not run the same test."


def _calibrate(case: OpenCase, good: str | None, revision: str, proposal: Proposal) -> Calibration:
    """Calibrate, but build the good end only if a verdict depends on it."""
    runner = case.runner
    bad = revision if case.spec.case.match else case.bad
    if not case.spec.case.needs_good_end:
        alone = calibrate(
            runner, None, bad, upgrade=_upgrade(runner, good, bad, revision, proposal)
        )
        requests = [alone.bad_end, replace(alone.request(revision), changes=proposal.diffs)]
        for request in requests:
            runner.ensure_built(request)
        runs = [observation.run for request in requests for observation in runner.known(request)]
        may_be_harmless = any(run.exited_cleanly and alone.judge.failure(run) for run in runs)
        if not (good and may_be_harmless):
            return alone
    return calibrate_ends(runner, good, bad)


def _upgrade(
    runner: Runner, good: str | None, bad: str, revision: str, proposal: Proposal
) -> Upgrade | None:
    """Find the change to the API that is the bug. The patch may stand in for an older good end."""
    start = uncalibrated(runner, None, bad)
    runner.ensure([start.bad_end])
    is_older = (
        good
        and runner.meets_api_change(start.bad_end)
        and newer_of(runner.history, good, bad) == bad
    )
    patched = replace(start.request(revision), changes=proposal.diffs)
    without_bug = start.request(good) if good and is_older else patched
    return upgrade_between(runner, start.judge, without_bug, start.bad_end)


def _run_both(
    examiner: Examiner, plain: Request, patched: Request, tries: int
) -> tuple[Answer, Answer, float]:
    """Return the answers without and with the patch, and how often the bug shows without it."""
    before, after = examiner.examine(plain, tries=tries), examiner.examine(patched, _PATCHED)
    for _ in range(min(len(before.judgements), len(after.judgements)), FEWEST_ROUNDS):
        if after.verdict == "good" and before.tally().decisive:
            before, after = examiner.oracle.ask_again([plain, patched], _PATCHED)
    tally = before.tally()
    rate = tally.bug / tally.decisive if tally.bug and not before.is_measured else 1
    settle(examiner.oracle, patched, _PATCHED, rate)
    return before, examiner.examine(patched, _PATCHED), rate


def _effect(judge: Judge, before: Answer, after: Answer) -> _Effect:
    if before.verdict == "good":
        return _Effect("no_bug")
    if before.verdict != "bug" or not judge.knows_bug:
        return _Effect("untestable")
    if after.verdict in ("good", "bug"):
        return _Effect("cures" if after.verdict == "good" else "does_not_cure")
    bug, other = (judge.failure(one.observation.run) for one in (before, after))
    if not other and after.deciding.reworded:
        return _Effect("fails_otherwise", "The compared file is still wrong, in another way.")
    is_broken = after.verdict == "unbuildable" or (after.smoke_failure and not before.smoke_failure)
    if is_broken or not (bug and other):
        return _Effect("untestable")
    further = _lines_further(bug, other)
    if further < 0 or (is_at_import(other) and not (further or is_at_import(bug))):
        return _Effect("untestable", "With the patch, the repro fails before it reaches the bug.")
    if further > 0:
        return _Effect("fails_otherwise", "With the patch, the repro gets past the bug's line.")
    note = "The bug's error is gone. The new one may come after the bug, or may hide it."
    return _Effect("fails_otherwise", note)


def _lines_further(bug: Failure, other: Failure) -> int:
    """Return how far below the bug's line the repro now fails, or 0 if that is not known."""
    if not (bug.stack and other.stack) or bug.stack[:-1] != other.stack[:-1]:
        return 0
    (file, _, old), (other_file, _, new) = (
        (one.site or "").rpartition(":") for one in (bug, other)
    )
    is_same_function = (file, bug.stack[-1].function) == (other_file, other.stack[-1].function)
    return int(new) - int(old) if is_same_function and old.isdigit() and new.isdigit() else 0


def _effect_on_slowdown(examiner: Examiner, plain: Request, patched: Request) -> _Effect:
    """Compare the patched revision with both sides, since passing the threshold is no cure."""
    requests = [examiner.calibration.ends[0], plain, patched]
    answers = examiner.oracle.ask(requests, _COMPARED)
    while True:
        good, before, after = (answer.levels for answer in answers)
        share = (median(before) - median(after)) / (median(before) - median(good))
        is_slower = share < 1 - _LEAST_SHARE and differ(good, after)
        has_gained = share > _LEAST_SHARE and differ(before, after)
        is_clear = (is_slower or share >= 1 - _LEAST_SHARE) and (
            has_gained or share <= _LEAST_SHARE
        )
        rounds = min(len(answer.judgements) for answer in answers)
        if rounds >= (_FEWEST_MEASUREMENTS if is_clear else _MOST_MEASUREMENTS):
            break
        answers = examiner.oracle.ask_again(requests, _COMPARED)
    if is_slower and has_gained:
        return _Effect("partly_cures", share=share)
    if is_slower or has_gained:
        return _Effect("cures" if has_gained else "does_not_cure", share=share)
    return _Effect("untestable", "The measurements are too noisy to tell what the patch does.")
