"""Notices that the bug is a change to TVM's API, which then must not be ported away."""

from dataclasses import dataclass, replace

from tvmbisect.history.model import short
from tvmbisect.oracle.automatic import AutomaticOracle
from tvmbisect.oracle.protocol import UNSEEN_RATE, settle
from tvmbisect.porting.stops import Stop, mentions
from tvmbisect.probe.model import AS_WRITTEN, Port, Request
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run


@dataclass(frozen=True)
class Upgrade:
    """The change on which a repro stops at the bad revision, where it has no other failure."""

    name: str
    """The value for `Request.asked_about`."""
    note: str
    port: Port | None = None
    """The form to run everywhere, if the bad revision's own port does not get as far as `name`."""


def upgrade_between(runner: Runner, judge: Judge, good: Request, bad: Request) -> Upgrade | None:
    """Find the change, if `bad` fails only on it. The caller knows that `bad` is the newer."""
    if not (runner.spec.case.learns_bug and runner.meets_api_change(bad)):
        return None
    oracle = AutomaticOracle(runner, judge, good)
    [at_good] = oracle.ask([good])
    if at_good.verdict != "good":
        return None
    at_bad = settle(oracle, replace(bad, hash_seed="random"), rate=UNSEEN_RATE)  # it may be flaky
    seen, older = at_bad.observation, at_good.port
    if at_bad.verdict != "good" and not seen.run.missing_api:
        return None
    for form in dict.fromkeys([AS_WRITTEN, older, seen.port]):
        runner.ensure([unported := replace(bad, port=form)], good)
        if stop := new_stop(runner, runner.known(unported)[-1].run, form, older):
            said = f"At {short(bad.revision)}, the repro stops on a change to TVM's API"
            steps = "; ".join(step for step in seen.ports if step not in older.steps)
            said += f": {steps}." if steps else "."
            note = f"{said} {seen.run.missing_api or 'Ported, it passes.'}"
            return Upgrade(stop.name, note, None if {*form.steps} <= {*seen.ports} else form)
    return None


def new_stop(runner: Runner, run: Run, form: Port, older: Port) -> Stop | None:
    """Return what stopped a run of `form`, unless the good revision's port, `older`, covers it."""
    if not (stop := runner.stop_in(run)):
        return None
    if not stop.is_name:
        return None if older and not form else stop
    packages = runner.spec.config.under_test.packages
    return None if any(mentions(step, [stop.name], packages) for step in older.steps) else stop
