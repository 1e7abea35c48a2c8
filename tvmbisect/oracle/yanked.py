"""Tries yanked releases in place of a bad end that passes, since the report may be of one."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tvmbisect.errors import MachineTrouble
from tvmbisect.oracle.calibration import Calibration, answer_on, calibrate
from tvmbisect.oracle.setup_errors import is_at_import, setup_error_in
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner


@dataclass(frozen=True)
class YankedTrials:
    trials: tuple[Calibration, ...] = ()
    """A calibration for each yanked release that was run as the bad end."""
    notes: tuple[str, ...] = ()
    bad: str | None = None
    """The release that has the bug, if one does. The first note then says so."""


def try_yanked(runner: Runner, given: Calibration, versions: Sequence[str]) -> YankedTrials:
    """If the bad end passes, find the first of these yanked releases that has the bug."""
    # With a metric, any difference from the good end would be taken for the slowdown.
    if given.has_setup_error or given.judge.metric:
        return YankedTrials()
    if any(answer_on(runner, given, end).verdict != "good" for end in given.ends):
        return YankedTrials()
    trials, notes = list[Calibration](), list[str]()
    for version in versions:
        try:
            trial = calibrate(runner, given.good, version, retry=False, rebuild=False)
            why_not = _why_unusable(runner, given, trial)
        except MachineTrouble as error:  # it may have been yanked for a damaged file
            notes.append(f"The yanked release {version} could not be tested: {error.cause}")
            continue
        if why_not:
            notes.append(f"The yanked release {version} was tried too, and {why_not}")
            # The report must not show as the bug a failure that was not taken for it.
            trials.append(replace(trial, judge=replace(trial.judge, setup_error=trial.judge.bug)))
            continue
        said = [
            f"The repro passes at {given.bad}, which was given as bad, but fails at {version},"
            f" which was yanked. The search uses {version} as the bad end."
        ]
        if not given.judge.match and (bug := trial.judge.bug):
            said.append(f"Check that this is the failure that you saw: {bug.summary}")
        return YankedTrials((*trials, trial), (*said, *notes), version)
    return YankedTrials(tuple(trials), tuple(notes))


def _why_unusable(runner: Runner, given: Calibration, trial: Calibration) -> str:
    """Say why a yanked release cannot be the bad end, or return "" if it can."""
    answer = answer_on(runner, trial, trial.bad_end)
    error = answer.deciding.summary
    if answer.verdict == "good":
        return "passes."
    if answer.verdict == "unbuildable" or not runner.plan(trial.bad_end):
        return f"cannot be installed or built: {error}"
    if answer.verdict == "other":
        return f"fails in another way: {error}"
    # Without `match`, any failure counts as the bug. The user did not choose this release, so
    # they must confirm a failure that looks like a broken package.
    judge = trial.judge
    if not (judge.match or judge.comparison or judge.in_build):
        remedy = f"If that is the bug, run again with --bad {trial.bad}."
        if (
            answer.smoke_failure
            or is_at_import(judge.bug)
            or _importable(runner, given.bad_end) - _importable(runner, trial.bad_end)
        ):
            return f"does not import: {error}. {remedy}"
        if trial.upgrade or setup_error_in(answer.observation.run, judge):
            return f"lacks something that the repro uses: {error}. {remedy}"
    return f"fails, but not when it is run again: {error}" if trial.mismatch else ""


def _importable(runner: Runner, release: Request) -> set[str]:
    """Find which packages under test can be imported, whatever language the repro is in."""
    packages = runner.spec.config.under_test.packages
    imports = (
        f"python3 -c {shlex.quote(f'import {name}')} >/dev/null 2>&1 && echo {shlex.quote(name)}; "
        for name in packages
    )
    request = replace(release, repro=runner.repro.with_only(f"{''.join(imports)}true"))
    runner.ensure([request])
    return set(runner.known(request)[-1].run.output.split()) & set(packages)
