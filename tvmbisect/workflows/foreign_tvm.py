"""Refuses a repro that does not use the TVM under test, where no loaded file gives that away.

A program that is linked statically, or started with an empty environment, cannot be watched.
"""

from collections.abc import Sequence
from dataclasses import replace

from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.failure import gist


def require_tvm_under_test(
    runner: Runner, calibration: Calibration, requests: Sequence[Request]
) -> None:
    """Raise if the repro does the same for these requests, at the ends, and with no TVM at all."""
    request, everywhere = requests[0], [*requests, *calibration.ends]

    def may_ignore_tvm(*more: Request) -> bool:
        seen = [runs[-1] for runs in map(runner.known, [*everywhere, *more]) if runs]
        outcomes = {(_outcome(one), calibration.judge(one.run).verdict) for one in seen}
        return len(outcomes) == 1 and all(map(is_unwatched, seen))

    if calibration.judge.in_build or not may_ignore_tvm():
        return
    without = replace(
        request,
        repro=replace(runner.repro, without_tvm=True),
        repairs=runner.require_plan(request).repairs,
        series="verification",
    )
    runner.progress.say("the repro was not seen to load TVM; trying it without any")
    runner.ensure([without])
    if not may_ignore_tvm(without):
        return
    # A repro that only looks for a file fails alike where the file, or the whole tree, is missing.
    runner.ensure(calibration.ends, calibration.good_end)
    if may_ignore_tvm(without):
        raise BadInput(
            f"the repro does the same at {short(request.revision)} as with no TVM at all, so it"
            " does not seem to use the TVM under test",
            "Take TVM from the revision's tree, $SRC, and its build, $BUILD. If the repro does,"
            " give a good revision at which it behaves differently.",
        )


def is_unwatched(observation: Observation) -> bool:
    """Tell whether the repro ran, and was not seen to load a package or library under test."""
    return observation.run.built and not (observation.loaded or observation.run.trouble)


def _outcome(observation: Observation) -> tuple[object, ...]:
    run = observation.run
    return run.exit_code, run.timed_out, run.written, *gist(run.output)
