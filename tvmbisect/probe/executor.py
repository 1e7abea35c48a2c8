"""Carries out a request on this machine: builds it, tries the build, and runs the repro."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from tvmbisect.build.builder import Builder, Built
from tvmbisect.build.diagnosis import Diagnosis, Symptom
from tvmbisect.build.fallback import Checked, Fallbacks, Steps
from tvmbisect.build.model import Build
from tvmbisect.build.planner import Planner
from tvmbisect.build.repair import Repair
from tvmbisect.build.repairing import Attempt, IsRepairable, Repairer
from tvmbisect.build.slots import free_slot
from tvmbisect.build.toolchains import Toolchains
from tvmbisect.errors import BadInput, MachineTrouble, Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.locate import open_history
from tvmbisect.history.model import short
from tvmbisect.probe.model import Observation, Plan, Request
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.workspace import Workspace
from tvmbisect.sandbox.model import Job, Sandbox
from tvmbisect.sandbox.trouble import KILLED, MissingTool, check_repro, trouble_in_repro
from tvmbisect.spec.load import Spec
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import RebuildPolicy
from tvmbisect.util.files import digest
from tvmbisect.util.redact import redact, secrets_in
from tvmbisect.util.units import show_duration
from tvmbisect.verdict.model import Run

_HEADROOM = 3  # a timeout is a hang only if the good end, just then, needs under a third of it
_MOST_TIMEOUTS = 64  # the longest that a slow machine is allowed, in the case's timeouts
_NO_DOUBT = RebuildPolicy()
_TRIES_THROUGH_TROUBLE = 3
_SMOKE_TRIES = 2  # one failure may be a fluke, and what follows it can take hours


@dataclass(frozen=True)
class Assignment:
    request: Request
    good_end: Request | None = None
    """Tells a hang from a slow machine."""
    may_repair: bool = False
    likely_repairs: tuple[Repair, ...] = ()
    """What other revisions have needed."""
    control: Request | None = None
    doubt: RebuildPolicy = _NO_DOUBT


@dataclass(frozen=True)
class Observed:
    observation: Observation
    repairs: tuple[Repair, ...]
    """Those that it was made under."""


Outcome = Observed | Unavailable


class Executor:
    def __init__(
        self,
        spec: Spec,
        repro: Repro,
        sandbox: Sandbox,
        cache: Cache,
        options: Options,
        progress: Progress,
    ) -> None:
        self.spec = spec
        self.repro = repro
        self.sandbox = sandbox
        self.history = open_history(spec.repo, spec.config.index, cache, progress)
        self.builder = Builder(self.history, sandbox, cache, options, progress)
        toolchains = Toolchains(spec, sandbox, cache, progress, self.builder.remote)
        self._planner = Planner(spec, self.history, toolchains)
        self._fallbacks = Fallbacks(progress)
        self._repairer = Repairer(self._diagnose, progress)
        self._cache = cache
        self._progress = progress
        self._timeout = spec.case.timeout

    def plan(self, request: Request) -> Plan:
        """Raises `Unavailable` if the request cannot be carried out."""
        plan = self._planner.plan(request)
        (request.repro or self.repro).command(plan.tree)  # raises if the tree lacks the test
        return plan

    def execute(self, assignment: Assignment) -> Outcome:
        request, attempt = assignment.request, partial(self._attempt, doubt=assignment.doubt)
        try:
            if assignment.may_repair:
                request, first = self._repairer.run(request, assignment.likely_repairs, attempt)
            else:
                first = attempt(request).observation
            observation = self._unless_slow_machine(request, first, assignment.good_end)
            if assignment.control and observation.run.built:
                is_own = assignment.control.revision == request.revision and assignment.may_repair
                control = self._attempt(request if is_own else assignment.control).observation.run
                output = control.output if control.exited_cleanly else ""
                observation = replace(observation, run=replace(observation.run, control=output))
        except Unavailable as error:  # such as a Python package that resolves but does not install
            return error
        observation = replace(observation, build_seconds=first.build_seconds)
        return Observed(observation, request.repairs or ())

    @contextmanager
    def built(
        self,
        request: Request,
        is_repairable: IsRepairable = lambda _: False,
        doubt: RebuildPolicy = _NO_DOUBT,
    ) -> Iterator[tuple[Checked, Workspace]]:
        """The request's builds, and a workspace to run them in, for as long as the block runs."""
        plan, name = self.plan(request), short(request.revision)
        with free_slot(self._cache) as slot, ExitStack() as in_use:
            self.sandbox.sweep(slot)
            workspace = Workspace(self.sandbox, self._cache, slot, self.spec.config.under_test)

            def obtain(build: Build) -> Built:
                building = self.builder.built(build, request.revision, slot, doubt)
                return in_use.enter_context(building)

            def smoke_test(builds: Sequence[Built]) -> Symptom | None:
                return self._smoke_test(name, plan, builds, workspace)

            steps = Steps(name, obtain, smoke_test, is_repairable)
            yield self._fallbacks.build(plan.builds, steps), workspace

    def could_repair(self, request: Request, observation: Observation) -> bool:
        """Whether what a stored run lacked can be had by now, as after an edit of the config."""
        if (run := observation.run).exited_cleanly:
            return False
        symptom = Symptom.of_run("repro", run) if run.built else Symptom.of_build(run.output)
        done = {repair.subject for repair in request.repairs or ()}
        repairs = self._diagnose(request).repairs_for(symptom)
        return any(repair.kind != "use" and repair.subject not in done for repair in repairs)

    def _diagnose(self, request: Request) -> Diagnosis:
        return Diagnosis(
            self.spec, self.plan(request), self.history.describe(request.revision).date
        )

    def _attempt(
        self,
        request: Request,
        is_repairable: IsRepairable = lambda _: False,
        doubt: RebuildPolicy = _NO_DOUBT,
    ) -> Attempt:
        try:
            with self.built(request, is_repairable, doubt) as (checked, workspace):
                unrun = Attempt(_of_builds(checked), checked.symptom)
                needs_no_run = (
                    self.spec.case.expect == "build_failure" or not unrun.observation.run.built
                )
                if needs_no_run or (checked.symptom and is_repairable(checked.symptom)):
                    return unrun
                return self._run_repro(request, checked, workspace, unrun)
        except MissingTool as error:
            if not is_repairable(symptom := Symptom.of_build(error.output)):
                raise
            return Attempt(Observation(Run(error.output, 1, built=False)), symptom)

    def _run_repro(
        self, request: Request, checked: Checked, workspace: Workspace, unrun: Attempt
    ) -> Attempt:
        plan, repro = self.plan(request), request.repro or self.repro
        tools, step = request.instrumentation, f"running {repro.name} on {short(request.revision)}"
        match = tuple(self.spec.case.match)
        timeout = repro.case.timeout * self._timeout / self.spec.case.timeout
        for _ in range(_TRIES_THROUGH_TROUBLE):
            job = workspace.lay_out(plan, checked.builds, repro, tools)
            finished = self._run(replace(job, timeout=timeout, wanted=match), step)
            if not (trouble := self._trouble(finished)):
                break
        compared = workspace.collect(
            [glob.escape(repro.case.compare)] if repro.case.compare else []
        )
        run = replace(
            _as_run(finished, job),
            trouble=trouble,
            written=next(iter(compared.values()), None),
        )
        observation = replace(
            unrun.observation,
            run=run,
            seconds=finished.seconds,
            loaded=_check_loaded(workspace.loaded(job), plan),
            files=workspace.collect(tools.collect if tools else ()),
        )
        symptom = None if run.exited_cleanly or trouble else Symptom.of_run("repro", run)
        return Attempt(observation, unrun.symptom or symptom)

    def _trouble(self, finished: Run) -> str:
        """What the case says is the bug is no trouble."""
        trouble = trouble_in_repro(finished)
        is_expected = self.spec.case.expect == "kill" and trouble == KILLED
        return "" if is_expected or self._is_named(finished) else trouble

    def _is_named(self, finished: Run) -> bool:
        return any(text.strip() in finished.output for text in self.spec.case.match)

    def _smoke_test(
        self, name: str, plan: Plan, builds: Sequence[Built], workspace: Workspace
    ) -> Symptom | None:
        """Only a pass is remembered."""
        passed = self._cache.folder("smoke") / digest(plan.key, [one.stored.key for one in builds])
        if not plan.smoke or self.spec.case.expect == "build_failure" or passed.exists():
            return None
        smoke = self.repro.with_only("\n".join(["set -e", *plan.smoke]))
        for _ in range(_SMOKE_TRIES):
            job = replace(workspace.lay_out(plan, builds, smoke, None), timeout=smoke.case.timeout)
            finished = self._run(job, f"trying the build of {name}")
            if finished.exit_code == 0:
                passed.touch()
                return None
        return Symptom.of_run("smoke", _as_run(finished, job))

    def _run(self, job: Job, step: str) -> Run:
        self.sandbox.install(job.toolchain)
        self._progress.step(step)
        finished = self.sandbox.run(job)
        check_repro(finished, job.slot, network=job.network, is_bug=self._is_named(finished))
        return finished

    def _unless_slow_machine(
        self, request: Request, observation: Observation, good_end: Request | None
    ) -> Observation:
        """A run that timed out is made again with more time, unless the good end is still quick."""
        while observation.run.timed_out and good_end:
            if self.plan(request).key == self.plan(good_end).key:
                self._allow_more_time(request)  # it has no control but itself: one longer try
                return self._attempt(request).observation
            control = self._attempt(good_end).observation
            if not control.run.timed_out and control.seconds * _HEADROOM <= self._timeout:
                break
            self._allow_more_time(request)
            observation = self._attempt(request).observation
        return observation

    def _allow_more_time(self, request: Request) -> None:
        if self._timeout >= _MOST_TIMEOUTS * self.spec.case.timeout:
            raise MachineTrouble(
                f"even the good end no longer finishes well within {show_duration(self._timeout)}",
                "Run again when the machine is less busy, or raise the case's timeout.",
            )
        self._timeout *= 4
        self._progress.say(
            f"{short(request.revision)} timed out, but the good end is slow too:"
            f" allowing {show_duration(self._timeout)}"
        )


def _as_run(finished: Run, job: Job) -> Run:
    """Other forwarded values are masked only after the verdict, which may depend on them."""
    output = redact(finished.output, secrets_in(job.env))
    return replace(finished, output=output)


def _of_builds(checked: Checked) -> Observation:
    """What has been observed before the repro runs."""
    log, symptom = "".join(build.log for build in checked.builds), checked.symptom
    built = not (symptom and symptom.step == "build")
    return Observation(
        Run(log if built else checked.builds[-1].log, exit_code=int(not built), built=built),
        fell_back=bool(checked.why_fell_back),
        why_fell_back=checked.why_fell_back,
        smoke_failure=symptom.reason if symptom and built else "",
        build_seconds=checked.seconds,
        build_log=log,
    )


def _check_loaded(loaded: tuple[str, ...], plan: Plan) -> tuple[str, ...]:
    """A repro that finds an installed TVM gives every commit the same, meaningless, verdict."""
    homes = ("$SRC/", "$BUILD/") if plan.tree else ("$SITE/",)
    for path in loaded:
        if not path.startswith(homes):
            raise BadInput(
                f"the repro loaded {path}, which is not the TVM under test",
                "Drop that TVM from pip and packages, or mend the recipe's PYTHONPATH.",
            )
    return loaded
