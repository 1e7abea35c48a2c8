"""Observations of one case: recalled where possible, made where not, and always stored."""

import platform
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tvmbisect.build.known_repairs import KnownRepairs
from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.history.model import short
from tvmbisect.probe.executor import Assignment, Executor, Observed
from tvmbisect.probe.model import Observation, Plan, Request
from tvmbisect.probe.observations import Observations
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Spec
from tvmbisect.store.local import RebuildPolicy
from tvmbisect.util.files import digest
from tvmbisect.verdict.model import Run

_MOST_SPOILED = 3  # in a row, of a request that has been observed before


def lasting_trouble(revision: str, summary: str) -> MachineTrouble:
    return MachineTrouble(
        f"{short(revision)} keeps running into {summary}",
        "Mend that, perhaps with more docker.memory. If it is the bug, say so with"
        " 'expect: kill' or match.",
    )


class Runner:
    """A request that names no repairs stands for itself with those that it turns out to need."""

    def __init__(self, spec: Spec, session: Session) -> None:
        self.spec = spec
        self.session = session
        self.progress = session.progress
        sandbox = session.sandbox(spec.config.docker)
        self.executor = Executor(
            spec, Repro.read(spec), sandbox, session.cache, session.options, session.progress
        )
        self.history = self.executor.history
        self._no_repro = self.executor.repro.with_only("true")
        self._repairs = KnownRepairs(session.cache, spec)
        self._plans: dict[Request, Plan] = {}
        self._unavailable: dict[Request, Unavailable] = {}
        self._troubled: dict[Request, list[Observation]] = defaultdict(list)
        """Runs that the machine spoiled. They are never stored."""
        self._made_now: set[Request] = set()
        self._doubted: set[Request] = set()
        self._outdated: dict[Request, bool] = {}

    def plan(self, request: Request) -> Plan | None:
        """None if it cannot be had. That counts as unbuildable, and is never stored."""
        if request not in self._plans and request not in self._unavailable:
            try:
                self._plans[request] = self.executor.plan(self._with_known_repairs(request))
            except Unavailable as error:
                self._unavailable[request] = error
        return None if request in self._unavailable else self._plans[request]

    def require_plan(self, request: Request) -> Plan:
        """Raises `Unavailable` if there is none."""
        if plan := self.plan(request):
            return plan
        raise self._unavailable[request]

    def may_know(self, request: Request) -> bool:
        """A quick first guess at `known`, which has to plan the request."""
        return request in self._unavailable or request.subject in self._stored(request).revisions

    def known(self, request: Request) -> list[Observation]:
        """The observations so far, oldest first. Nothing is run."""
        if not (plan := self.plan(request)):
            return [Observation(Run(f"error: {self._unavailable[request].cause}", 1, built=False))]
        stored, match = self._stored(request).under(self._key(request, plan)), self.spec.case.match
        whole = [
            o for o in stored if o.run.searched_for is None or {*match} <= {*o.run.searched_for}
        ]
        if whole and self._is_outdated(request, whole[-1]):
            return []
        return whole or self._troubled.get(request, [])

    def ensure(self, requests: Sequence[Request], good_end: Request | None = None) -> None:
        """Observe those that have never been observed."""
        while unseen := [request for request in dict.fromkeys(requests) if not self.known(request)]:
            self.observe(unseen[: self.session.workers.width()], good_end)

    def observe(self, requests: Sequence[Request], good_end: Request | None = None) -> None:
        """Run each once more. `good_end` tells a hang from a slow machine."""
        self.session.check_budget()
        self._execute(requests, good_end, doubting=self.session.options.fresh)

    def repeat(self, request: Request, good_end: Request | None) -> None:
        """Run a failure a second time. That belongs to its first run, whatever the budget."""
        self._execute([request], good_end, doubting=self.session.options.fresh)

    def check_failure(self, request: Request, good_end: Request | None) -> None:
        """Try again what failed in an earlier run. If it works now, that failure is forgotten."""
        has_worked = any(observation.run.exited_cleanly for observation in self.known(request))
        if not (has_worked or request in self._made_now):
            self._doubted.add(request)
            self._execute([request], good_end, doubting=True)

    def only_building(self, request: Request) -> Request:
        return replace(request, repro=self._no_repro, control=None)

    def mend(self, request: Request) -> Request:
        """With the repairs that it needs, as far as is known without running the repro."""
        trial = request if self.known(request) else self.only_building(request)
        self.ensure([trial])
        return replace(request, repairs=self.require_plan(trial).repairs)

    def _execute(
        self, requests: Sequence[Request], good_end: Request | None, *, doubting: bool
    ) -> None:
        assignments = [(self._assign(r, good_end, doubting), r) for r in requests if self.plan(r)]
        asked = dict(assignments)
        work = [assignment for assignment, _ in assignments]
        for assignment, outcome in self.session.workers.execute(self.executor, work):
            if isinstance(outcome, Unavailable):
                self._unavailable[asked[assignment]] = outcome
            else:
                self._keep(asked[assignment], outcome, is_mended=assignment.may_repair)

    def _keep(self, request: Request, outcome: Observed, *, is_mended: bool) -> None:
        run = outcome.observation.run
        self._outdated[request] = False
        plan = self._plans[request] = self.executor.plan(replace(request, repairs=outcome.repairs))
        if is_mended:
            self._repairs.add(self._repairs_key(request), outcome.repairs)
        if run.trouble:
            self._troubled[request].append(outcome.observation)
            # Its earlier runs hide the trouble from the search, which would ask again for ever.
            is_hidden = not all(one.run.trouble for one in self.known(request))
            if is_hidden and len(self._troubled[request]) >= _MOST_SPOILED:
                raise lasting_trouble(request.subject, f"trouble with the machine: {run.trouble}")
        else:
            self._troubled.pop(request, None)
            earlier = [observation.run for observation in self.known(request)]
            now_builds = run.built and not any(one.built for one in earlier)
            # One that fails now and then within a run is flaky, and each of its failures counts.
            now_passes = run.exited_cleanly and request in self._doubted
            self._stored(request).add(
                request.subject,
                self._key(request, plan),
                outcome.observation,
                replaces=bool(earlier) and (now_builds or now_passes),
            )
        self._doubted.discard(request)
        if run.built or outcome.observation.build_seconds:
            self._made_now.add(request)

    def _assign(self, request: Request, good_end: Request | None, doubting: bool) -> Assignment:
        """A run that is repeated keeps its repairs. A failed build gets a second attempt."""
        earlier = self.known(request)
        doubt = RebuildPolicy(self.session.started if doubting else 0, 2 if earlier else 0)
        may_repair = request.repairs is None and not any(one.run.built for one in earlier)
        return Assignment(
            request if may_repair else self._with_known_repairs(request),
            self._runnable(good_end),
            may_repair,
            self._repairs.all() if may_repair else (),
            self._runnable(_control_of(request)),
            doubt,
        )

    def _is_outdated(self, request: Request, stored: Observation) -> bool:
        if request not in self._outdated:
            mended = self._with_known_repairs(request)
            is_open = request.repairs is None
            self._outdated[request] = is_open and self.executor.could_repair(mended, stored)
        return self._outdated[request]

    def _runnable(self, request: Request | None) -> Request | None:
        return self._with_known_repairs(request) if request and self.plan(request) else None

    def _with_known_repairs(self, request: Request) -> Request:
        if request.repairs is not None:
            return request
        return replace(request, repairs=self._repairs.of(self._repairs_key(request)))

    def _key(self, request: Request, plan: Plan) -> str:
        control = _control_of(request)
        extras = (
            request.instrumentation and request.instrumentation.key,
            request.series,
            control and self.executor.plan(control).key,
        )
        key = digest(plan.key, *extras) if any(extras) else plan.key
        index = self.spec.config.index  # its packages may differ from others of the same version
        return digest(key, index) if index and plan.toolchain.pip else key

    def _repairs_key(self, request: Request) -> str:
        """`match` counts, since what it names is the bug, and is left unmended."""
        repro = request.repro or self.executor.repro
        return digest(self.executor.plan(request).key, repro.key, self.spec.case.match)

    def _stored(self, request: Request) -> Observations:
        repro = request.repro or self.executor.repro
        # Timings from another machine cannot be compared with this one's.
        key = digest(repro.key, repro.case.metric and platform.node())
        return self.session.observations(key, repro.private_values)


def _control_of(request: Request) -> Request | None:
    return Request(request.control, request.profile) if request.control else None
