"""Cuts a hang off early, where the answer does not depend on the run.

A shortened run is a run of the same repro with a shorter timeout. The timeout is in the key of a
stored run, so the cache never gives one in place of a full run.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.runner import Runner
from tvmbisect.util.units import show_duration

_MULTIPLE, _LEAST_SECONDS = 10, 4


def shortened(runner: Runner, good: Request | None, bad: Request) -> Repro | None:
    """Return the repro with a shorter timeout, if the bad end hangs and the good end is quick.

    A search that has started again cuts nothing off, since that may be what misled it.
    """
    if bad.restarts or not (good and any(seen.run.timed_out for seen in runner.known(bad))):
        return None
    if not (passes := [seen.run for seen in runner.known(good) if seen.run.exited_cleanly]):
        return None
    # The first run and a power of two keep the limit, and so the stored runs, from call to call.
    seconds = 2 ** math.ceil(math.log2(max(_MULTIPLE * passes[0].seconds, _LEAST_SECONDS)))
    return runner.repro.with_timeout(seconds) if 2 * seconds <= runner.repro.case.timeout else None


def hangs_again(runner: Runner, good: Request | None, bad: Request) -> bool:
    """Tell whether a bad end that waited out the timeout also hangs in a shortened run."""
    if not (repro := shortened(runner, good, bad)):
        return False
    if not runner.known(again := replace(bad, repro=repro)):
        runner.repeat(again, good)
    return any(seen.run.timed_out for seen in runner.known(again))


@dataclass(frozen=True)
class CuttingOff:
    """An `Oracle` that shortens the runs of a request once it has waited out the full timeout."""

    inner: Oracle
    repro: Repro
    """The case's repro, with the shorter timeout."""
    bad_end: Request
    is_guessing: bool = False
    """If true, first runs are shortened too, and a revision that is only slow seems to hang."""
    _asked: set[Request] = field(default_factory=set)

    def width(self, like: Request, *, compiling: bool = False) -> int:
        return self.inner.width(like, compiling=compiling)

    def knows(self, request: Request) -> bool:
        return self._recall(request) is not None

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        while new := [self._next_run(one) for one in requests if not self.knows(one)]:
            self.inner.ask(new, purpose)
            self._asked.update(new)
        return list(filter(None, map(self._recall, requests)))

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self.inner.ask_again(runs := list(map(self._next_run, requests)), purpose)
        self._asked.update(runs)
        return self.ask(requests, purpose)

    def _next_run(self, request: Request) -> Request:
        return replace(request, repro=self.repro) if self._may_cut_off(request) else request

    def _may_cut_off(self, request: Request) -> bool:
        # The bad end is run afresh only to see whether the hang that calibration saw has gone.
        is_bad_end = replace(request, series=self.bad_end.series) == self.bad_end
        full = self._stored(self.bad_end if is_bad_end else request)
        return self.is_guessing or bool(full and any(o.run.timed_out for o in full.observations))

    def _recall(self, request: Request) -> Answer | None:
        """Join a request's full runs with those of its shortened runs that may count."""
        full, short = self._stored(request), self._stored(replace(request, repro=self.repro))
        if not short:
            return full
        runs = list(zip(full.judgements, full.observations, strict=True)) if full else []
        runs += [
            (judgement, seen)
            for judgement, seen in zip(short.judgements, short.observations, strict=True)
            if not seen.run.timed_out or self._may_cut_off(request)
        ]
        if not runs:
            return None
        judgements, observations = zip(*runs, strict=True)
        if is_cut_off := not full and any(seen.run.timed_out for seen in observations):
            after = f" (cut off after {show_duration(self.repro.case.timeout)})"
            judgements = tuple(
                replace(judgement, summary=judgement.summary + after * seen.run.timed_out)
                for judgement, seen in runs
            )
        return replace(
            full or short, judgements=judgements, observations=observations, is_cut_off=is_cut_off
        )

    def _stored(self, request: Request) -> Answer | None:
        is_known = request in self._asked or self.inner.knows(request)
        return self.inner.ask([request])[0] if is_known else None
