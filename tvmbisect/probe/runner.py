"""Returns one case's stored observations, and runs the repro where there are none."""

import platform
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, partial

from tvmbisect.build.plan import Plan
from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.history.model import short
from tvmbisect.porting.detection import ANSWERS
from tvmbisect.porting.stops import Stop
from tvmbisect.probe.executor import Assignment, Executor
from tvmbisect.probe.focus import Focus
from tvmbisect.probe.model import AS_WRITTEN, Observation, Port, Request
from tvmbisect.probe.observations import Observations
from tvmbisect.probe.porter import Porter
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.session import Session
from tvmbisect.probe.workspace import Shell
from tvmbisect.spec.load import Spec
from tvmbisect.store.local import RebuildPolicy
from tvmbisect.util.files import digest
from tvmbisect.verdict.model import Run

_MOST_SPOILED = 3  # consecutive runs of a request that was observed before


def lasting_trouble(revision: str, summary: str) -> MachineTrouble:
    return MachineTrouble(
        f"{short(revision)} keeps running into {summary}",
        "If memory ran out, raise docker.memory in the config. If this failure is the bug,"
        " set 'expect: kill' in the case or pass --match.",
    )


@dataclass
class _RequestState:
    """Holds what this call has learned about one request. None of it is stored."""

    plan: Plan | Unavailable | None = None
    spoiled: list[Observation] = field(default_factory=list)
    """The runs that machine trouble spoiled, which say nothing about the commit."""
    has_run: bool = False
    was_rebuilt: bool = False
    is_outdated: bool | None = None
    """If true, the stored run failed for lack of something that a repair can now supply."""
    port: Port = AS_WRITTEN
    """The form in which the repro runs, unless the request names one."""
    inspection: Request | None = None
    """The repro has stopped, and cannot be ported before this has run."""


class Runner:
    """Runs one case's repro. A request that names no repairs or port gets those that it needs."""

    def __init__(self, spec: Spec, session: Session, focus: Focus | None = None) -> None:
        self.spec = spec
        self.focus = focus
        self.repro = Repro.read(spec)
        self.progress = session.progress
        self._session = session
        builds = session.builds(spec)
        self.history = builds.history
        self._repairs = builds.known_repairs
        self._executor = Executor(
            spec, self.repro, builds, session.cache, session.progress, session.forks
        )
        self.reuses_runs = True
        """If false, earlier calls' runs of the repro are left in the cache, and are not read."""
        self._no_repro = self.repro.with_only("true")
        self._states: dict[tuple[Request, str], _RequestState] = defaultdict(_RequestState)
        self._porter_of = cache(partial(Porter, spec, store=session.cache))
        self._ports: dict[Hashable, Port] = {}
        """The port that a repro needed in a build, so that no repeat has to stop there again."""

    def with_focus(self, focus: Focus) -> "Runner":
        """Return a runner of some of a suite's tests, which shares this one's runs."""
        focused = copy(self)
        focused.focus = focus
        return focused

    def can_fork(self, request: Request) -> bool:
        """Tell whether a request would be run in a fork, if its series were `forked`."""
        return bool(self._executor.preloads(request))

    def width(self, like: Request, *, compiling: bool) -> int:
        """Return how many requests like this one can be worked on at once."""
        if self.focus and like.series == "guess":  # a suite's tests can share only other runs
            return 1
        return self._session.workers.width(self._executor, like, compiling=compiling)

    def plan(self, request: Request) -> Plan | None:
        """Return a request's plan, or None if its source, recipe or packages are unavailable."""
        plan = self._plan_or_error(request)
        return None if isinstance(plan, Unavailable) else plan

    def require_plan(self, request: Request) -> Plan:
        """Return a request's plan, or raise the `Unavailable` that says why there is none."""
        if isinstance(plan := self._plan_or_error(request), Unavailable):
            raise plan
        return plan

    def has_observed(self, request: Request) -> bool:
        """Tell whether a request has observations. Most are ruled out without planning them."""
        is_unavailable = isinstance(self._state(request).plan, Unavailable)
        may_have = is_unavailable or request.subject in self._stored(request).revisions
        return may_have and bool(self.known(request))

    def known(self, request: Request) -> list[Observation]:
        """Return a request's observations so far, oldest first, without running anything.

        Once the repro has stopped on a known change, only the runs of its port count.
        """
        state, seen = self._state(request), self._in_current_form(request)
        if request.port is not None:
            return seen
        if seen:
            if not (stops := self._stops_in(request, seen)):
                return seen
            if (answers := self._answers(request, stops)) is None:
                return [] if state.inspection else seen
            porter = self._porter(request)
            port = porter.next_port(answers, state.port, stops, request.asked_about)
            if port == state.port:
                return [porter.marked(one, answers, request.asked_about) for one in seen]
            self._ports[self._ports_key(request)] = port
        elif state.port or not (port := self._needed_port(request)):
            return []
        state.port, state.spoiled, state.is_outdated = port, [], None
        return self.known(request)

    def meets_api_change(self, request: Request) -> bool:
        """Tell whether a request has been ported, or has stopped on something that has no port."""
        return any(one.port or one.run.missing_api for one in self.known(request))

    def stop_in(self, run: Run) -> Stop | None:
        """Return the error of a run of the case's repro, if a change to the API could cause it."""
        return self._porter_of(self.repro).last_stop(run)

    def ensure(self, requests: Sequence[Request], good_end: Request | None = None) -> None:
        """Run each of these requests that has never been observed."""
        while unseen := [request for request in dict.fromkeys(requests) if not self.known(request)]:
            width = max(self.width(unseen[0], compiling=either) for either in (True, False))
            self.observe(unseen[:width], good_end)

    def ensure_built(self, request: Request, good_end: Request | None = None) -> None:
        """Like `ensure`, but retry a failed build once: it may be a one-off, or from a store."""
        self.ensure([request], good_end)
        first, *later = self.known(request)
        if not (first.run.built or later or self._state(request).was_rebuilt):
            self._state(request).was_rebuilt = True
            self.repeat(request, good_end)

    def observe(self, requests: Sequence[Request], good_end: Request | None = None) -> None:
        """Run each request once more. After a timeout, `good_end` shows if the machine is slow."""
        self._session.check_budget()
        self._execute(requests, good_end)

    def repeat(self, request: Request, good_end: Request | None) -> None:
        """Run a failed request a second time, even if the budget is spent."""
        self._execute([request], good_end)

    def recheck_failure(self, request: Request, good_end: Request | None) -> None:
        """Rerun a request that failed in an earlier call. If it passes now, forget that failure."""
        has_passed = any(observation.run.exited_cleanly for observation in self.known(request))
        if not (has_passed or self._state(request).has_run):
            self._execute([request], good_end, is_recheck=True)

    def only_building(self, request: Request) -> Request:
        return replace(request, repro=self._no_repro, control=None)

    def shell(self, request: Request) -> AbstractContextManager[Shell]:
        """Build a request, with the repairs that it needs, for a person to look at."""
        built = request if self.known(request) else self.only_building(request)
        self.ensure([built])
        repairs = self.require_plan(built).repairs
        return self._executor.shell(replace(request, repairs=repairs))

    def _in_current_form(self, request: Request) -> list[Observation]:
        """Return the observations of a request with the port that it has so far."""
        if isinstance(plan := self._plan_or_error(request), Unavailable):
            return [Observation(Run(f"error: {plan.cause}", 1, built=False))]
        state, match = self._state(request), {*self.spec.case.match}
        stored = self._stored(request).under(self._key(request, plan))
        usable = [o for o in stored if o.run.searched_for is None or match <= {*o.run.searched_for}]
        if port := self._port(request):
            usable = [replace(one, port=port) for one in usable]
        if focus := self._focus_for(request):
            usable = focus.show(request, usable)
        if usable and state.is_outdated is None:
            state.is_outdated = request.repairs is None and self._executor.could_repair(
                self._with_known_repairs(request), usable[-1]
            )
        return [] if state.is_outdated else usable or state.spoiled

    def _stops_in(self, request: Request, seen: Sequence[Observation]) -> list[Stop]:
        focus, porter = self._focus_for(request), self._porter(request)
        is_whole = focus and not focus.test
        runs = (run for one in seen for run in ((is_whole and one.tests.values()) or [one.run]))
        stops = (stop for run in runs for stop in porter.stops_in(run))
        return [stop for stop in stops if stop.name not in request.asked_about]

    def _answers(self, request: Request, stops: Sequence[Stop]) -> bytes | None:
        """Return what a build says of its API. If it is yet to be asked, note that in the state."""
        state = self._state(request)
        inspection = self._porter(request).inspection(self._with_known_repairs(request), stops)
        seen = self.known(inspection)
        if seen and seen[-1].run.trouble:
            raise lasting_trouble(request.subject, seen[-1].run.trouble)
        answers = seen[-1].files.get(ANSWERS) if seen else None
        # An earlier call's failure may have been a one-off.
        is_asked = answers or self._state(inspection).has_run or (seen and not seen[-1].run.built)
        state.inspection = None if is_asked else inspection
        return answers

    def _porter(self, request: Request) -> Porter:
        return self._porter_of(request.repro or self.repro)

    def _port(self, request: Request) -> Port:
        return self._state(request).port if request.port is None else request.port

    def _ported(self, request: Request, port: Port) -> Request:
        if not port:
            return request
        return replace(request, repro=port.applied_to(request.repro or self.repro))

    def _state(self, request: Request) -> _RequestState:
        return self._states[request, self._focus_key(request)]

    def _focus_for(self, request: Request) -> Focus | None:
        """Return the focus, unless the request runs something other than the case's tests."""
        if not (self.focus and request.repro):
            return self.focus
        ours, theirs = (
            (one.uses_pytest, one.script, one.folder, one.case.run, one.case.test)
            for one in (self.repro, request.repro)
        )
        return self.focus if ours == theirs else None

    def _focus_key(self, request: Request) -> str:
        return focus.key(request) if (focus := self._focus_for(request)) else ""

    def _plan_or_error(self, request: Request) -> Plan | Unavailable:
        state = self._state(request)
        if state.plan is None:
            try:
                state.plan = self._executor.plan(self._with_known_repairs(request))
            except Unavailable as error:
                state.plan = error
        return state.plan

    def _execute(
        self, requests: Sequence[Request], good_end: Request | None, *, is_recheck: bool = False
    ) -> None:
        """Run each request once, and again with a port wherever it stops on a known change."""
        while requests:
            waiting = [r for r in requests if not self.known(r) and self._state(r).inspection]
            inspections = (self._state(request).inspection for request in waiting)
            self._run_once(list(dict.fromkeys(filter(None, inspections))), None)
            ready = [request for request in requests if request not in waiting]
            ports = {request: self._port(request) for request in ready}
            self._run_once(ready, good_end, is_recheck=is_recheck)
            # Those are left that need an inspection, or have a port that has not run.
            requests = [
                request
                for request in requests
                if not self.known(request)
                and (self._state(request).inspection or self._port(request) != ports.get(request))
            ]

    def _run_once(
        self, requests: Sequence[Request], good_end: Request | None, *, is_recheck: bool = False
    ) -> None:
        if not requests:
            return
        distrusts_cache = is_recheck or self._session.options.fresh
        pairs = [(self._assign(r, good_end, distrusts_cache), r) for r in requests if self.plan(r)]
        asked, work = dict(pairs), [assignment for assignment, _ in pairs]
        for assignment, outcome in self._session.workers.execute(self._executor, work):
            request = asked[assignment]
            if isinstance(outcome, Unavailable):
                self._state(request).plan = outcome
                continue
            if assignment.may_repair:
                self._repairs.add(self._repairs_key(request), outcome.repairs)
            self._keep(request, outcome, is_recheck=is_recheck)

    def _keep(self, request: Request, observation: Observation, *, is_recheck: bool) -> None:
        focus, state = self._focus_for(request), self._state(request)
        shown = (focus and focus.view(observation)) or observation
        run = shown.run
        state.plan = self._executor.plan(replace(request, repairs=observation.repairs))
        state.is_outdated = False
        state.has_run |= run.built or observation.build_seconds > 0
        if run.trouble:
            state.spoiled.append(shown)
            # Its earlier runs hide the trouble from the search, which would ask again for ever.
            is_hidden = not all(one.run.trouble for one in self._in_current_form(request))
            if is_hidden and len(state.spoiled) >= _MOST_SPOILED:
                raise lasting_trouble(request.subject, f"trouble with the machine: {run.trouble}")
            return
        state.spoiled = []
        earlier = [one.run for one in self._in_current_form(request)]
        now_builds = run.built and not any(one.built for one in earlier)
        # Only a recheck forgets a failure. Within one call, each failure of a flaky bug counts.
        replaces = bool(earlier) and (now_builds or (is_recheck and run.exited_cleanly))
        key = self._key(request, state.plan)
        self._stored(request).add(request.subject, key, observation, replaces=replaces)

    def _assign(
        self, request: Request, good_end: Request | None, distrusts_cache: bool
    ) -> Assignment:
        """Describe a run for a worker. A repeat keeps its repairs; a failed build gets a retry."""
        earlier, port = self._in_current_form(request), self._port(request)
        may_repair = request.repairs is None and not any(one.run.built for one in earlier)
        good_end, control = self._runnable(good_end), self._runnable(_control_of(request))
        if focus := self._focus_for(request):
            good_end = good_end and replace(good_end, selection=focus.alone)
            request = replace(request, selection=focus.selection(request, is_first=not earlier))
        return Assignment(
            self._ported(request if may_repair else self._with_known_repairs(request), port),
            good_end,
            may_repair,
            self._repairs.all() if may_repair else (),
            control,
            RebuildPolicy(self._session.started if distrusts_cache else 0, 2 if earlier else 0),
            is_repeat=bool(earlier),
        )

    def _runnable(self, request: Request | None) -> Request | None:
        if not (request and self.plan(request)):
            return None
        return self._ported(self._with_known_repairs(request), self._needed_port(request))

    def _needed_port(self, request: Request) -> Port:
        return self._ports.get(self._ports_key(request), AS_WRITTEN) if self._ports else AS_WRITTEN

    def _ports_key(self, request: Request) -> Hashable:
        plan, repro = self.plan(replace(request, repairs=())), request.repro or self.repro
        return plan and plan.key, repro.key, request.asked_about, self._focus_key(request)

    def _with_known_repairs(self, request: Request) -> Request:
        if request.repairs is not None:
            return request
        return replace(request, repairs=self._repairs.of(self._repairs_key(request)))

    def _key(self, request: Request, plan: Plan) -> str:
        control, tools = _control_of(request), request.instrumentation
        is_fresh = request.needs_fresh_runs or not (self.reuses_runs or request.repro)
        extras = (
            tools and tools.key,
            request.series_key + self._session.name * is_fresh,
            control and self._executor.plan(control).key,
        )
        key = digest(plan.key, *extras) if any(extras) else plan.key
        key = digest(key, tests) if (tests := self._focus_key(request)) else key
        ports = self._port(request), self._needed_port(control) if control else AS_WRITTEN
        key = digest(key, [port.key for port in ports]) if any(ports) else key
        index = self.spec.config.index  # its packages may differ from others of the same version
        return digest(key, index) if index and plan.toolchain.pip else key

    def _repairs_key(self, request: Request) -> str:
        # `match` counts, since the failure that it names is the bug, and must not be repaired.
        repro = request.repro or self.repro
        return digest(self._executor.plan(request).key, repro.key, self.spec.case.match)

    def _stored(self, request: Request) -> Observations:
        repro = request.repro or self.repro
        # Timings from another machine cannot be compared with this one's.
        key = digest(repro.key, repro.case.metric and platform.node())
        return self._session.observations(key, repro.private_values)


def _control_of(request: Request) -> Request | None:
    if not request.control:
        return None
    return Request(request.control, request.profile, tests_from=request.tests_from)
