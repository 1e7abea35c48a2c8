"""Builds a plan and runs the repro on it, on this machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tvmbisect.build.builder import Builder, Built
from tvmbisect.build.slots import free_slot
from tvmbisect.cache import Cache
from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.probe.model import Observation, Plan
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.stage import LOADED, Stage
from tvmbisect.progress import Progress
from tvmbisect.redact import redact
from tvmbisect.sandbox.model import Job, Sandbox, with_names_for_paths
from tvmbisect.sandbox.trouble import check_repro
from tvmbisect.verdict.model import Run


@dataclass(frozen=True)
class Runner:
    sandbox: Sandbox
    builder: Builder
    cache: Cache
    progress: Progress

    def observe(self, revision: str, plan: Plan, repro: Repro, timeout: float) -> Observation:
        with self.staged(revision, plan, repro) as (builds, job):
            build_log = "".join(built.log for built in builds)
            fell_back = any(
                built.stored.profile != b.profile
                for built, b in zip(builds, plan.builds, strict=False)
            )
            observation = Observation(
                Run(build_log, exit_code=int(job is None), built=job is not None),
                fell_back=fell_back,
                build_seconds=sum(built.seconds for built in builds),
                build_log=build_log,
            )
            if job is None or repro.case.expect == "build_failure":
                return observation
            self.sandbox.install(plan.toolchain)
            self.progress.step(f"running {repro.name} on {short(revision)}")
            finished = self.sandbox.run(replace(job, timeout=timeout))
            check_repro(finished, job.slot, network=job.network)
            run = Run(redact(finished.output), finished.exit_code, finished.timed_out)
            loaded = self._check_loaded(job, plan)
            return replace(observation, run=run, seconds=finished.seconds, loaded=loaded)

    @contextmanager
    def staged(
        self, revision: str, plan: Plan, repro: Repro
    ) -> Iterator[tuple[list[Built], Job | None]]:
        """The builds, and the job that runs the repro unless one of them failed."""
        with free_slot(self.cache) as slot, ExitStack() as in_use:
            self.sandbox.sweep(slot)
            builds: list[Built] = []
            for build in plan.builds:
                builds.append(in_use.enter_context(self.builder.built(build, revision, slot)))
                if not builds[-1].stored.succeeded:
                    yield builds, None
                    return
            yield builds, Stage(self.sandbox, self.cache, slot).set(plan, builds, repro)

    def _check_loaded(self, job: Job, plan: Plan) -> tuple[str, ...]:
        """A repro that finds an installed TVM gives every commit the same, meaningless, verdict."""
        record = Path(job.mounts["WORK"].path, LOADED)
        text = record.read_text(errors="replace") if record.is_file() else ""
        loaded = sorted(set(with_names_for_paths(text, self.sandbox.places(job)).splitlines()))
        homes = ("$SRC/", "$BUILD/") if plan.tree else ("$SITE/",)
        for path in loaded:
            if not path.startswith(homes):
                raise BadInput(
                    f"the repro loaded {path}, which is not the TVM under test",
                    "Drop that TVM from pip and packages, or mend the recipe's PYTHONPATH.",
                )
        return tuple(loaded)
