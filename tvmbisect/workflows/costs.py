"""Estimates what it would cost to probe each revision of a range."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from tvmbisect.history.model import Range
from tvmbisect.probe.model import Request
from tvmbisect.search.model import Costs
from tvmbisect.store.local import BuildSummary
from tvmbisect.workflows.case import OpenCase

_LEAST_BUILD_SECONDS = 20  # a quick build was lucky with ccache; the next may not be
_PROBE_OVERHEAD_SECONDS = 0.5
_MOST_PLANNED = 32


class CostEstimator:
    """Returns the cost of every position, when called with those that were already probed."""

    def __init__(self, case: OpenCase, span: Range, candidates: Sequence[Request]) -> None:
        self._case, self._runner = case, case.runner
        self._span = span
        self._candidates = candidates
        self._ends = list(filter(None, map(self._runner.plan, (candidates[0], candidates[-1]))))
        self._builds = np.cumsum([0, *self._needs_new_build()])
        self.stored = self._find_stored()
        """The builds that the cache and the store had when the search began, by number."""

    def __call__(self, probed: Collection[int]) -> Costs:
        seen = [o for at in probed for o in self._runner.known(self._candidates[at])]
        tests = [observation.run.seconds for observation in seen if observation.run.built]
        builds = [o.build_seconds for o in seen] + [s.seconds for s in self.stored.values()]
        stored = frozenset({*self.stored, *map(int, self._builds[list(probed)])})
        return Costs(
            self._builds,
            stored,
            max(median(list(filter(None, builds)) or [0]), _LEAST_BUILD_SECONDS),
            median(tests or [0]) + _PROBE_OVERHEAD_SECONDS,
            compiles=any(plan.builds for plan in self._ends)
            and len(stored) <= int(self._builds[-1]),
        )

    def _needs_new_build(self) -> list[bool]:
        """Say which steps change the build. One walk of the log is cheaper than a plan for each."""
        plans, steps = self._ends, self._span.steps()
        if self._candidates[0].pins or self._candidates[-1].pins:
            return [True for _ in steps]
        reads = sorted({path for plan in plans if plan.builds for path in plan.reads})
        has_wheels = not all(plan.tree for plan in plans)
        changing = self._case.history.changing(self._span, reads) if reads or has_wheels else set()
        return [changing is None or step.child in changing for step in steps]

    def _find_stored(self) -> dict[int, BuildSummary]:
        """Find the range's stored builds, planning only a sample, since planning all is slow."""
        known = self._case.builds.stored_builds()
        first_built = {stored.revision: stored for stored in known.values()}
        revisions = self._span.revisions
        likely = [at for at, revision in enumerate(revisions) if revision in first_built]

        def stored_at(at: int) -> BuildSummary | None:
            plan = self._runner.plan(self._candidates[at])
            return known.get(plan.builds[-1].key) if plan and plan.builds else None

        sample = likely[:: len(likely) // _MOST_PLANNED + 1]
        found = {at: stored_at(at) for at in (0, *sample, self._span.last)}
        is_whole = all(found[at] for at in sample)
        for at in set(likely) - found.keys():
            found[at] = first_built[revisions[at]] if is_whole else stored_at(at)
        return {int(self._builds[at]): stored for at, stored in found.items() if stored}


def question_costs(
    case: OpenCase, span: Range, candidates: Sequence[Request]
) -> Callable[[Collection[int]], Costs]:
    """Give every revision the same cost, since a person's time matters more than any build."""
    costs = CostEstimator(case, span, candidates)([])
    return lambda _: replace(costs, stored=frozenset())
