"""Checks whether a patch cures the bug, by running one revision without and with it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from tvmbisect.bisection.verify import Boundary, SearchAgain, verify
from tvmbisect.build.patches import paths_in
from tvmbisect.build.planner import ChangeConflicts
from tvmbisect.errors import BadInput
from tvmbisect.history.checkout import uncommitted_diffs
from tvmbisect.history.model import Step, short
from tvmbisect.oracle.calibration import Calibration, calibrate, raise_trouble
from tvmbisect.oracle.protocol import Answer, Oracle, settle
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.result import PatchOutcome, Trial
from tvmbisect.spec.text import read_diff
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.untested_changes import warn_of_uncommitted

_ROUNDS = 5  # so that a flaky bug which showed in its first runs is seen to be flaky
_PATCHED = "with the patch"


@dataclass(frozen=True)
class Proposal:
    name: str
    diffs: tuple[bytes, ...]
    is_uncommitted: bool = False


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
    files = _checked_files(runner, revision, proposal)
    if not proposal.is_uncommitted:
        warn_of_uncommitted(case.history, [revision], case.progress)
    calibration = _calibrate(case, revision, proposal)
    plain = calibration.request(revision)
    patched = replace(plain, changes=proposal.diffs)
    oracle = recorder.judging(calibration)
    before, after, rate = _run_both(oracle, plain, patched)
    raise_trouble(revision, before)
    raise_trouble(revision, after)
    notes = [*calibration.notes, calibration.mismatch, _note_on_test(case.spec.case.test, files)]
    notes += [calibration.advice.text] if calibration.advice else []
    outcome = _outcome(before, after, is_known=calibration.judge.knows_bug)
    if outcome == "cures":
        step = Step(revision, revision, "fix")
        plan = runner.require_plan
        verified = verify(Boundary(step, plain, patched, oracle, case.history, plan, rate))
        notes += [verified.doubt, *(() if isinstance(verified, SearchAgain) else verified.notes)]
        outcome = "does_not_cure" if verified.doubt else outcome
    with_patch = recorder.probes[patched]
    return Trial(
        case=runner.spec.name,
        repo=runner.spec.repo,
        commit=revision,
        patch=proposal.name,
        files=files,
        outcome=outcome,
        without_patch=recorder.probes[plain],
        with_patch=with_patch.model_copy(update={"patches": [proposal.name, *with_patch.patches]}),
        notes=list(filter(None, notes)),
    )


def _checked_files(runner: Runner, revision: str, proposal: Proposal) -> list[str]:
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


def _note_on_test(test: str | None, files: list[str]) -> str:
    name = PurePosixPath((test or "").partition("::")[0]).name
    if name not in (PurePosixPath(file).name for file in files):
        return ""
    return f"The patch changes {name} itself, so before and after did not run the same test."


def _calibrate(case: OpenCase, revision: str, proposal: Proposal) -> Calibration:
    """Calibrate, but build the good end only if a verdict depends on it."""
    runner, good = case.runner, next(iter(case.good_ends), None)
    bad = revision if case.spec.case.match else case.bad
    if not case.spec.case.needs_good_end:
        alone = calibrate(runner, None, bad, rebuild=False)
        requests = [alone.bad_end, replace(alone.request(revision), changes=proposal.diffs)]
        runner.ensure(requests)
        runs = [observation.run for request in requests for observation in runner.known(request)]
        may_be_harmless = any(run.exited_cleanly and alone.judge.failure(run) for run in runs)
        if not (good and may_be_harmless):
            return alone
    return calibrate(runner, good, bad, rebuild=False)


def _run_both(oracle: Oracle, plain: Request, patched: Request) -> tuple[Answer, Answer, float]:
    """Return the answers without and with the patch, and how often the bug shows without it."""
    before, after = settle(oracle, plain), settle(oracle, patched, _PATCHED)
    for _ in range(len(after.judgements), _ROUNDS):
        if after.verdict == "good" and before.tally().decisive:
            before, after = oracle.ask_again([plain, patched], _PATCHED)
    tally = before.tally()
    rate = tally.bug / tally.decisive if tally.bug and not before.is_measured else 1
    return before, settle(oracle, patched, _PATCHED, rate), rate


def _outcome(before: Answer, after: Answer, *, is_known: bool) -> PatchOutcome:
    if before.verdict == "good":
        return "no_bug"
    if before.verdict != "bug" or not is_known:
        return "untestable"
    outcomes: dict[str, PatchOutcome] = {"good": "cures", "bug": "does_not_cure"}
    return outcomes.get(after.verdict, "untestable")
