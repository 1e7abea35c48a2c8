"""The hint from what the repro executes at the ends. Failing to record that loses only the hint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.bisection.calibrate import Calibration
from tvmbisect.bisection.prober import Prober
from tvmbisect.build.store import Store
from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.executed.record import Executed, recording
from tvmbisect.executed.relevance import EXECUTED, Relevance
from tvmbisect.history.model import Range, short
from tvmbisect.probe.model import Request
from tvmbisect.units import count

_FEWEST_COMMITS = 12
_LONGEST_RUN_SECONDS = 60  # a record saves about one build, so it must cost less than one


@dataclass(frozen=True)
class ExecutedHint:
    relevance: Sequence[float] = ()
    """Of each step of the range."""
    notes: tuple[str, ...] = ()


class _NoRecord(Exception):
    """With the reason."""


def executed_hint(prober: Prober, calibration: Calibration, span: Range) -> ExecutedHint:
    if not _can_pay(prober, calibration, span):
        return ExecutedHint()
    if not (ends := [end for end in calibration.ends if _is_worth_recording(prober, end)]):
        return ExecutedHint()
    executed = Executed()
    try:
        for end in ends:
            executed |= _record(prober, calibration, end)
    except _NoRecord as reason:
        return ExecutedHint(notes=(f"What the repro executes gave no hint: {reason}.",))
    prober.progress.step("looking for commits that change what the repro executes")
    plans = [prober.require_plan(end) for end in calibration.ends]
    assert plans[0].tree
    built = sorted({path for plan in plans for path in plan.reads})
    relevance = Relevance(executed, plans[0].tree.repository).of_steps(span, built)
    prober.progress.say(
        f"the repro executes code that is changed in {relevance.count(EXECUTED)}"
        f" of {count(span.last, 'commit')}"
    )
    notes = [f"Only the Python that the repro executes gave a hint: {executed.problem}."]
    return ExecutedHint(relevance, tuple(notes) if executed.problem else ())


def _can_pay(prober: Prober, calibration: Calibration, span: Range) -> bool:
    if not prober.history.has_commits:  # every release would have to be fetched
        return False
    if any(observation.smoke_failure for observation in prober.known(calibration.bad_end)):
        return False  # the bug strikes on import, which is not recorded
    builds = {tuple(b.key for b in prober.require_plan(end).builds) for end in calibration.ends}
    return span.last >= _FEWEST_COMMITS and len(builds) > 1


def _is_worth_recording(prober: Prober, end: Request) -> bool:
    """It must be quick, load a library under test, and need no build."""
    seen, libraries = prober.known(end), tuple(prober.spec.config.under_test.libraries)
    names = (PurePosixPath(path).name for observation in seen for path in observation.loaded)
    if not any(name.startswith(libraries) for name in names):
        return False
    if seen[-1].seconds > _LONGEST_RUN_SECONDS:
        return False
    is_on_a_worker = bool(prober.session.options.cluster) and any(o.build_seconds for o in seen)
    return is_on_a_worker or bool(prober.known(_recording(prober, end))) or _is_stored(prober, end)


def _is_stored(prober: Prober, end: Request) -> bool:
    """An end's verdict may be recalled long after its build was dropped."""
    store = Store(prober.session.cache)
    return all(
        any(store.record(one.key) for one in (build, build.fallback) if one)
        for build in prober.require_plan(end).builds
    )


def _recording(prober: Prober, end: Request) -> Request:
    """With its repairs fixed, since mending a failure of this run could take another build."""
    return recording(replace(end, repairs=prober.require_plan(end).repairs))


def _record(prober: Prober, calibration: Calibration, end: Request) -> Executed:
    request, name = _recording(prober, end), short(end.revision)
    prober.progress.step(f"recording what the repro executes on {name}")
    try:
        prober.ensure([request])  # with no good end to compare, a timeout earns no more time
    except (BadInput, MachineTrouble) as error:
        raise _NoRecord(error.cause) from error
    observation = prober.known(request)[-1]
    failure = None if observation.run.exited_cleanly else calibration.judge(observation.run)
    if failure and failure.verdict != "bug":
        raise _NoRecord(f"{name} fails in another way while it is recorded ({failure.summary})")
    if not (executed := Executed.read(observation.files)):
        raise _NoRecord(executed.problem or f"nothing of {name} runs after it is imported")
    return executed
