"""The hint from what the repro executes at the ends. Failing to record that loses only the hint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.executed.record import Executed, recording
from tvmbisect.executed.relevance import EXECUTED, Relevance
from tvmbisect.history.model import Range, short
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.store.local import Store
from tvmbisect.util.units import count

_FEWEST_COMMITS = 12
_LONGEST_RUN_SECONDS = 60  # a record saves about one build, so it must cost less than one


@dataclass(frozen=True)
class ExecutedHint:
    relevance: Sequence[float] = ()
    """Of each step of the range."""
    notes: tuple[str, ...] = ()


class _NoRecord(Exception):
    """With the reason."""


def executed_hint(runner: Runner, calibration: Calibration, span: Range) -> ExecutedHint:
    if not _can_pay(runner, calibration, span):
        return ExecutedHint()
    if not (ends := [end for end in calibration.ends if _is_worth_recording(runner, end)]):
        return ExecutedHint()
    executed = Executed()
    try:
        for end in ends:
            executed |= _record(runner, calibration, end)
    except _NoRecord as reason:
        return ExecutedHint(notes=(f"What the repro executes gave no hint: {reason}.",))
    runner.progress.step("looking for commits that change what the repro executes")
    plans = [runner.require_plan(end) for end in calibration.ends]
    assert plans[0].tree
    built = sorted({path for plan in plans for path in plan.reads})
    relevance = Relevance(executed, plans[0].tree.repository).of_steps(span, built)
    runner.progress.say(
        f"the repro executes code that is changed in {relevance.count(EXECUTED)}"
        f" of {count(span.last, 'commit')}"
    )
    notes = [f"Only the Python that the repro executes gave a hint: {executed.problem}."]
    return ExecutedHint(relevance, tuple(notes) if executed.problem else ())


def _can_pay(runner: Runner, calibration: Calibration, span: Range) -> bool:
    if not runner.history.has_commits:  # every release would have to be fetched
        return False
    if any(observation.smoke_failure for observation in runner.known(calibration.bad_end)):
        return False  # the bug strikes on import, which is not recorded
    builds = {tuple(b.key for b in runner.require_plan(end).builds) for end in calibration.ends}
    return span.last >= _FEWEST_COMMITS and len(builds) > 1


def _is_worth_recording(runner: Runner, end: Request) -> bool:
    """It must be quick, load a library under test, and need no build."""
    seen, libraries = runner.known(end), tuple(runner.spec.config.under_test.libraries)
    names = (PurePosixPath(path).name for observation in seen for path in observation.loaded)
    if not any(name.startswith(libraries) for name in names):
        return False
    if seen[-1].seconds > _LONGEST_RUN_SECONDS:
        return False
    is_on_a_worker = bool(runner.session.options.cluster) and any(o.build_seconds for o in seen)
    return is_on_a_worker or bool(runner.known(_recording(runner, end))) or _is_stored(runner, end)


def _is_stored(runner: Runner, end: Request) -> bool:
    """An end's verdict may be recalled long after its build was dropped."""
    store = Store(runner.session.cache)
    return all(
        any(store.record(one.key) for one in (build, build.fallback) if one)
        for build in runner.require_plan(end).builds
    )


def _recording(runner: Runner, end: Request) -> Request:
    """With its repairs fixed, since mending a failure of this run could take another build."""
    return recording(replace(end, repairs=runner.require_plan(end).repairs))


def _record(runner: Runner, calibration: Calibration, end: Request) -> Executed:
    request, name = _recording(runner, end), short(end.revision)
    runner.progress.step(f"recording what the repro executes on {name}")
    try:
        runner.ensure([request])  # with no good end to compare, a timeout earns no more time
    except (BadInput, MachineTrouble) as error:
        raise _NoRecord(error.cause) from error
    observation = runner.known(request)[-1]
    failure = None if observation.run.exited_cleanly else calibration.judge(observation.run)
    if failure and failure.verdict != "bug":
        raise _NoRecord(f"{name} fails in another way while it is recorded ({failure.summary})")
    if not (executed := Executed.read(observation.files)):
        raise _NoRecord(executed.problem or f"nothing of {name} runs after it is imported")
    return executed
