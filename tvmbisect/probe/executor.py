"""Builds a request on this machine, smoke-tests the build, and runs the repro."""

import glob
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

from tvmbisect.build.builder import Built
from tvmbisect.build.diagnosis import Diagnosis, Symptom
from tvmbisect.build.fallback import BuildOutcome
from tvmbisect.build.model import Repair
from tvmbisect.build.plan import Needs, Plan
from tvmbisect.build.repairing import IsRepairable
from tvmbisect.build.service import BuildService
from tvmbisect.build.slots import free_slot
from tvmbisect.errors import BadInput, MachineTrouble, Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.model import short
from tvmbisect.probe.forks import ForkServer, ForkServers, modules_to_preload
from tvmbisect.probe.model import Instrumentation, Observation, Request
from tvmbisect.probe.pytest_runs import Attempt, Done, run_tests
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.workspace import Shell, Workspace
from tvmbisect.sandbox.model import Job
from tvmbisect.sandbox.trouble import KILLED, MissingTool, check_repro, trouble_in_repro
from tvmbisect.spec.load import Spec
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import RebuildPolicy
from tvmbisect.util.files import digest
from tvmbisect.util.redact import redact, secrets_in
from tvmbisect.util.units import show_duration
from tvmbisect.verdict.model import Run

_HEADROOM = 3  # a timeout is a hang only if the good end, just then, needs under a third of it
_MOST_TIMEOUTS = 64  # a slow machine gets at most this many times the case's timeout
_CONTROL = "control run"
_KEEP_FAILURES = RebuildPolicy()
_TRIES_IF_SPOILED = 3
_SMOKE_TRIES = 2  # a one-off failure must not cost a rebuild of hours
_TELLING_SHARE = 0.1  # of a timeout; with less spent on compiling, the run is a hang
_ONLY_IMPORTS = re.compile(r"python3 -c 'import (\w+)'")

_Rehearsal = Callable[[Sequence[Built], Workspace], set[str]]
"""Runs the repro ahead of a smoke test, and returns the packages that it showed to be sound."""


def _never(symptom: Symptom) -> bool:
    return False


@dataclass(frozen=True)
class Assignment:
    """Holds a request for a worker, with what the worker cannot look up in its own cache."""

    request: Request
    good_end: Request | None = None
    """The good revision, run after a timeout to tell a hang from a slow machine."""
    may_repair: bool = False
    likely_repairs: tuple[Repair, ...] = ()
    """The repairs that other revisions needed."""
    control: Request | None = None
    rebuild: RebuildPolicy = _KEEP_FAILURES
    is_repeat: bool = False

    @property
    def purpose(self) -> str:
        """Say what the run is for, unless it is a plain first run."""
        if self.request.series in ("verification", "spot check"):
            return "repeated verification run" if self.is_repeat else "verification run"
        return "repeat" if self.is_repeat else ""


class Executor:
    """Carries out one case's assignments on this machine. It stores no observation."""

    def __init__(
        self,
        spec: Spec,
        repro: Repro,
        builds: BuildService,
        cache: Cache,
        progress: Progress,
        forks: ForkServers | None = None,
    ) -> None:
        self.spec = spec
        self.repro = repro
        self.sandbox = builds.sandbox
        self._builds = builds
        self._needs = Needs.of(spec)
        self._cache = cache
        self._progress = progress
        self._forks = forks
        self._timeout = spec.case.timeout
        self._is_stopped = False
        self._running: Job | None = None

    def plan(self, request: Request) -> Plan:
        """Return a request's plan, or raise `Unavailable` if it cannot be carried out."""
        plan = self._builds.plan(request, self._needs)
        (request.repro or self.repro).command(plan.tree)  # raises if the tree lacks the test
        return plan

    def execute(self, assignment: Assignment) -> Observation | Unavailable:
        request, seconds = assignment.request, 0.0

        def attempt(one: Request, is_repairable: IsRepairable = _never) -> Observation:
            nonlocal seconds
            observation = self._attempt(one, assignment.purpose, is_repairable, assignment.rebuild)
            seconds += observation.build_seconds
            return observation

        try:
            if assignment.may_repair:
                repairer, likely = self._builds.repairer, assignment.likely_repairs
                request, first = repairer.run(request, likely, self._diagnose, attempt)
            else:
                first = attempt(request)
            observation = self._unless_slow_machine(request, first, assignment.good_end)
            if assignment.control and observation.run.exited_cleanly:  # a failure is not measured
                own = self.plan(replace(request, repairs=assignment.control.repairs))
                is_own = own.key == self.plan(assignment.control).key  # it needs no second run
                beside = observation if is_own else self._attempt(assignment.control, _CONTROL)
                output = beside.run.output if beside.run.exited_cleanly else ""
                observation = replace(observation, run=replace(observation.run, control=output))
        except Unavailable as error:  # such as a Python package that resolves but does not install
            return error
        return replace(observation, build_seconds=seconds, repairs=request.repairs or ())

    @contextmanager
    def built(
        self,
        request: Request,
        is_repairable: IsRepairable = _never,
        rebuild: RebuildPolicy = _KEEP_FAILURES,
        rehearse: _Rehearsal | None = None,
        server: ForkServer | None = None,
    ) -> Iterator[tuple[BuildOutcome, Workspace]]:
        """Build a request, and hold a workspace to run it in while the block runs."""
        plan, revision = self.plan(request), request.revision
        with free_slot(self._cache) as slot:
            self.sandbox.sweep(slot)
            stage = server.slot if server else slot
            workspace = Workspace(self.sandbox, self._cache, stage, self.spec)
            smoke = partial(self._smoke_test, short(revision), plan, workspace, rehearse)
            with self._builds.built(
                plan, self._needs, revision, slot, smoke, is_repairable, rebuild
            ) as outcome:
                yield outcome, workspace

    @contextmanager
    def shell(self, request: Request) -> Iterator[Shell]:
        """Build a request, and keep its folders as they are while the block runs."""
        with self.built(request) as (outcome, workspace):
            if not all(built.stored.succeeded for built in outcome.builds):
                raise BadInput(
                    f"{short(request.revision)} does not build:\n{outcome.builds[-1].log[-2000:]}",
                    "Pick another revision, or add a patch to the case.",
                )
            job = workspace.lay_out(self.plan(request), outcome.builds, self.repro, None)
            self.sandbox.install(job.toolchain)
            yield Shell(self.sandbox, _seeded(job, request), request.subject)

    def stop(self) -> None:
        """End the job that another thread is running, and let it start no other."""
        self._is_stopped = True
        while job := self._running:  # which may only be starting
            with suppress(MachineTrouble):  # the job removes its container too
                self.sandbox.sweep(job.slot)
            time.sleep(0.02)

    def preloads(self, request: Request) -> tuple[str, ...]:
        """Return the modules to import before forking a request's run, or none if it cannot be."""
        repro = request.repro or self.repro
        if not self._forks or repro.case.env.get("PYTHONHASHSEED", request.hash_seed) == "random":
            return ()
        return modules_to_preload(repro, self.spec.config.under_test.packages)

    def could_repair(self, request: Request, observation: Observation) -> bool:
        """Tell whether a stored failure can now be repaired, as after an edit of the config."""
        if (run := observation.run).exited_cleanly:
            return False
        symptom = Symptom.of_run("repro", run) if run.built else Symptom.of_build(run.output)
        done = {repair.subject for repair in request.repairs or ()}
        repairs = self._diagnose(request).repairs_for(symptom)
        return any(repair.kind != "use" and repair.subject not in done for repair in repairs)

    def _diagnose(self, request: Request) -> Diagnosis:
        day = self._builds.history.describe(request.revision).date
        return Diagnosis(self.spec, self.plan(request), day)

    def _fork_server(self, request: Request) -> AbstractContextManager[ForkServer | None]:
        if not (request.series == "forked" and self._forks and (modules := self.preloads(request))):
            return nullcontext()
        if (plan := self.plan(request)).wheel:  # each run links a patched wheel's folder anew
            return nullcontext()
        # A server is one case's, so that no other case's repro ever shares its container.
        return self._forks.lend((self, plan.key), self.sandbox, modules)

    def _attempt(
        self,
        request: Request,
        purpose: str,
        is_repairable: IsRepairable = _never,
        rebuild: RebuildPolicy = _KEEP_FAILURES,
    ) -> Observation:
        ran: dict[str, Observation] = {}

        def run_once(builds: Sequence[Built], workspace: Workspace) -> Observation:
            if (key := _key_of(builds)) not in ran:
                ran[key] = self._run_repro(request, purpose, builds, workspace, server)
            return ran[key]

        def rehearse(builds: Sequence[Built], workspace: Workspace) -> set[str]:
            # Any other ending may be a crash as the library is unloaded.
            run = run_once(builds, workspace).run
            return workspace.imported() if run.exit_code in (0, 1) and not run.timed_out else set()

        early = rehearse if (request.repro or self.repro).is_python else None
        try:
            with (
                self._fork_server(request) as server,
                self.built(request, is_repairable, rebuild, early, server) as (outcome, workspace),
            ):
                so_far = _before_run(outcome)
                needs_no_run = self.spec.case.expect == "build_failure" or not so_far.run.built
                if needs_no_run or (outcome.symptom and is_repairable(outcome.symptom)):
                    return so_far
                return _with_run(so_far, run_once(outcome.builds, workspace))
        except MissingTool as error:
            if not is_repairable(symptom := Symptom.of_build(error.output)):
                raise
            return Observation(Run(error.output, 1, built=False), symptom=symptom)

    def _run_repro(
        self,
        request: Request,
        purpose: str,
        builds: Sequence[Built],
        workspace: Workspace,
        server: ForkServer | None,
    ) -> Observation:
        plan, repro = self.plan(request), request.repro or self.repro
        tools, step = request.instrumentation, f"running {repro.name} on {short(request.revision)}"
        step += f" ({purpose})" if purpose else ""
        match, compare = tuple(self.spec.case.match), repro.case.compare
        timeout = repro.case.timeout * self._timeout / self.spec.case.timeout
        selection, jobs = request.selection, []
        loaded: set[str] = set()

        if server:  # its forks share their variables, whether or not they are instrumented
            tools = tools or Instrumentation()

        def laid_out(done: Done) -> Job:
            job = _seeded(workspace.lay_out(plan, builds, repro, tools), request)
            job = replace(job, timeout=timeout, wanted=match)
            if selection:
                names = repro.names_of_tests(plan.tree)
                job = workspace.with_plugin(job, selection.tests, done, names)
            return job

        def attempt(done: Done = (), *, may_retry: bool = True) -> Attempt:
            job = laid_out(done)
            with self._starting(job, step):
                if not (run := server and server.run(job, _key_of(builds))):
                    # A fork that was lost may have left files.
                    run = self.sandbox.run(laid_out(done) if server else job)
                self._check_machine(run, job, is_by_test=bool(selection))
                lost = workspace.store_bytecode(job)  # the run spent as long on compiling
            is_cut_short = run.timed_out and lost > _TELLING_SHARE * timeout
            if may_retry and (is_cut_short or (lost and repro.case.metric)):
                return attempt(done, may_retry=False)
            jobs.append(job)
            loaded.update(workspace.loaded(job))
            return workspace.recorded(job, run) if selection else Attempt(run, (), (), timeout)

        def finished(run: Run) -> Run:
            return replace(_masked(run, jobs[-1], repro), trouble=self._trouble(run))

        for _ in range(_TRIES_IF_SPOILED):
            whole, each = run_tests(attempt, selection.tests) if selection else (attempt().run, {})
            tests = {name: finished(run) for name, run in each.items()}
            run = replace(finished(whole), trouble="") if tests else finished(whole)
            if not tests.get(selection.followed if selection else "", run).trouble:
                break
        compared = workspace.collect([glob.escape(compare)] if compare else [])
        return Observation(
            replace(run, written=next(iter(compared.values()), None)),
            tests=tests,
            loaded=_check_loaded(tuple(sorted(loaded)), plan),
            files=workspace.collect(tools.collect if tools else ()),
            symptom=_symptom_of(tests.values() or [run]),
        )

    def _trouble(self, run: Run) -> str:
        """Return the machine trouble that spoiled a run, unless the case says that is the bug."""
        trouble = trouble_in_repro(run)
        is_expected = self.spec.case.expect == "kill" and trouble == KILLED
        return "" if is_expected or self._shows_match(run) else trouble

    def _shows_match(self, run: Run) -> bool:
        return any(text.strip() in run.output for text in self.spec.case.match)

    def _smoke_test(
        self,
        name: str,
        plan: Plan,
        workspace: Workspace,
        rehearse: _Rehearsal | None,
        builds: Sequence[Built],
    ) -> Symptom | None:
        """Run the recipe's smoke test, and return its failure. Only a pass is cached."""
        passed = self._cache.folder("smoke") / digest(plan.key, [one.stored.key for one in builds])
        if not plan.smoke or self.spec.case.expect == "build_failure" or passed.exists():
            return None
        # A smoke test that only imports is needless once the repro has imported the same.
        packages = {found and found[1] for found in map(_ONLY_IMPORTS.fullmatch, plan.smoke)}
        is_watched = packages <= {*self.spec.config.under_test.packages}
        if rehearse and is_watched and packages <= rehearse(builds, workspace):
            return None
        smoke = self.repro.with_only("\n".join(["set -e", *plan.smoke]))
        for _ in range(_SMOKE_TRIES):
            job = replace(workspace.lay_out(plan, builds, smoke, None), timeout=smoke.case.timeout)
            with self._starting(job, f"trying the build of {name} (smoke test)"):
                self._check_machine(run := self.sandbox.run(job), job)
                workspace.store_bytecode(job)
            if run.exit_code == 0:
                passed.touch()
                return None
        return Symptom.of_run("smoke", _masked(run, job, smoke))

    @contextmanager
    def _starting(self, job: Job, step: str) -> Iterator[None]:
        """Install a job's toolchain and announce it. While the block runs, `stop` ends the job."""
        self.sandbox.install(job.toolchain)
        self._running = job
        try:
            if self._is_stopped:
                raise CancelledError
            self._progress.step(step)
            yield
        finally:
            self._running = None

    def _check_machine(self, run: Run, job: Job, *, is_by_test: bool = False) -> None:
        # What one test prints says nothing about the machine on which the others ran.
        check_repro(run, job.slot, network=job.network, is_bug=is_by_test or self._shows_match(run))

    def _unless_slow_machine(
        self, request: Request, observation: Observation, good_end: Request | None
    ) -> Observation:
        """Repeat a timed-out run with more time, unless the good revision is still quick."""
        followed = request.selection.followed if request.selection else ""
        while observation.tests.get(followed, observation.run).timed_out and good_end:
            if self.plan(request).key == self.plan(good_end).key:
                return self._with_more_time(request)  # it has no control, so only once
            control = self._attempt(good_end, _CONTROL)
            timed = control.tests.get(followed, control.run)
            if not timed.timed_out and timed.seconds * _HEADROOM <= self._timeout:
                break
            observation = self._with_more_time(request)
        return observation

    def _with_more_time(self, request: Request) -> Observation:
        if self._timeout >= _MOST_TIMEOUTS * self.spec.case.timeout:
            raise MachineTrouble(
                f"even the good revision nears the timeout of {show_duration(self._timeout)}",
                "Run again when the machine is less busy, or raise the case's timeout.",
            )
        self._timeout *= 4
        self._progress.say(
            f"{short(request.revision)} timed out, but the good end is slow too:"
            f" allowing {show_duration(self._timeout)}"
        )
        return self._attempt(request, "repeat with more time")


def _key_of(builds: Sequence[Built]) -> str:
    return digest([one.stored.key for one in builds])


def _seeded(job: Job, request: Request) -> Job:
    return replace(job, env={"PYTHONHASHSEED": request.hash_seed, **job.env})


def _masked(run: Run, job: Job, repro: Repro) -> Run:
    """Mask the output, but for the repro's own values: the verdict may depend on those."""
    output = redact(run.output, secrets_in(job.env), apart_from=repro.private_values)
    return replace(run, output=output)


def _symptom_of(runs: Iterable[Run]) -> Symptom | None:
    """Join the failures of a repro's tests, since any of them may lack a package."""
    failed = dict.fromkeys(r for r in runs if not (r.exited_cleanly or r.trouble or r.skipped))
    if not (symptoms := [Symptom.of_run("repro", run) for run in failed]):
        return None
    reasons = dict.fromkeys(one.reason for one in symptoms)
    return Symptom("repro", "\n".join(one.output for one in symptoms), "; ".join(reasons))


def _before_run(outcome: BuildOutcome) -> Observation:
    log, symptom = "".join(build.log for build in outcome.builds), outcome.symptom
    built = not (symptom and symptom.step == "build")
    return Observation(
        Run(log if built else outcome.builds[-1].log, exit_code=int(not built), built=built),
        fell_back=bool(outcome.why_fell_back),
        why_fell_back=outcome.why_fell_back,
        smoke_failure=symptom.reason if symptom and built else "",
        build_seconds=outcome.seconds,
        build_log=log,
        symptom=symptom,
    )


def _with_run(so_far: Observation, ran: Observation) -> Observation:
    return replace(
        so_far,
        run=ran.run,
        tests=ran.tests,
        loaded=ran.loaded,
        files=ran.files,
        symptom=so_far.symptom or ran.symptom,
    )


def _check_loaded(loaded: tuple[str, ...], plan: Plan) -> tuple[str, ...]:
    """Refuse a run that loaded an installed TVM, which gives every commit the same verdict."""
    homes = ("$SRC/", "$BUILD/") if plan.tree else ("$SITE/",)
    # What depends on the tree may be installed, as TVM is when only its FFI is under test.
    own = [end for name in plan.provides for end in (f"/{name}/__init__.py", f"/lib{name}.so")]
    for path in [path for path in loaded if path.endswith(tuple(own))] or loaded:
        if not path.startswith(homes):
            raise BadInput(
                f"the repro loaded {path}, which is not the TVM under test",
                "Drop that TVM from pip, packages and the repro's search paths, or fix the"
                " recipe's PYTHONPATH. The revision's tree is $SRC, and its build is $BUILD.",
            )
    return loaded
