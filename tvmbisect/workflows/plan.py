"""Estimates the cost of a search, without building anything."""

import math
from dataclasses import dataclass, replace

from tvmbisect.errors import BadInput
from tvmbisect.history.model import Kind
from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.search.decide import expected_work
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.costs import CostEstimator

_UNTIMED_BUILD_CPU_SECONDS = 450  # the full compiler under the fast profile; see docs/benchmarks.md


@dataclass(frozen=True)
class Forecast:
    """The size of one search, how much of it is cached, and the work that is left."""

    case: str
    kind: Kind
    good: str
    bad: str
    recipes: list[str]
    commits: int
    distinct_builds: int
    stored_builds: int
    known_probes: int
    expected_builds: int
    expected_seconds: float
    timed: bool
    """True if the time is estimated from builds in this range, and not from a typical build."""


def forecast(case: OpenCase) -> list[Forecast]:
    if not case.good_ends:
        raise BadInput(f"{case.spec.path} has no range to plan", "Give good, or pass --good.")
    return [_forecast(case, good) for good in case.good_ends]


def _forecast(case: OpenCase, good: str) -> Forecast:
    runner, start = case.runner, uncalibrated(case.runner, good, case.bad)
    span = case.history.between(good, case.bad)
    candidates = [start.request(revision) for revision in span.revisions]
    plans = [runner.require_plan(end) for end in start.ends]
    known = [at for at, one in enumerate(candidates) if runner.has_observed(one)]
    estimator = CostEstimator(case, span, candidates)
    costs = estimator(known)
    ends = {int(costs.builds[0]), int(costs.builds[-1])}
    builds, tests = expected_work(replace(costs, stored=costs.stored | ends), 0, span.last)
    compiles = any(plan.builds for plan in plans)
    builds = math.ceil(builds) + len(ends - costs.stored) if compiles else 0
    cores = case.session.options.cores
    each = costs.build_seconds if estimator.stored else _UNTIMED_BUILD_CPU_SECONDS / cores
    return Forecast(
        case.spec.name,
        span.kind,
        good,
        case.bad,
        recipes=list(dict.fromkeys(plan.recipe for plan in plans)),
        commits=span.last,
        distinct_builds=int(costs.builds[-1]) + 1 if compiles else 0,
        stored_builds=len(estimator.stored),
        known_probes=len(known),
        expected_builds=builds,
        expected_seconds=round(builds * each + tests * costs.test_seconds),
        timed=bool(estimator.stored) or not compiles,
    )
