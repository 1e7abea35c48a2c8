"""Runs probes on the workers of a Dask cluster."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed
from distributed.client import FutureCancelledError

from tvmbisect.build.service import BuildService
from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.locate import open_history
from tvmbisect.probe.executor import Assignment, Executor
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.repro import Repro
from tvmbisect.sandbox.choose import open_sandbox
from tvmbisect.spec.load import Spec
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.util.units import count

_TIMEOUT_SECONDS = 30
_REMEDY = "Check that the scheduler and its workers are up, then run the same command again."


@dataclass(frozen=True)
class _Task:
    """Carries all that a worker needs, since it shares no files with the coordinator."""

    spec: Spec
    repro: Repro
    options: Options
    resolved: dict[str, Any]
    assignment: Assignment
    plan_key: str

    def __call__(self) -> Observation | Unavailable:
        cache_dir = Path(os.environ.get("TVMBISECT_CACHE_DIR", self.options.cache_dir))
        cache, quiet = Cache(cache_dir.resolve(), self.resolved), Progress()
        repo, config = self.spec.repo, self.spec.config
        sandbox = open_sandbox(self.options.backend, config.docker, cache, quiet)
        history = open_history(repo, config.index, cache, quiet)
        builds = BuildService(repo, config, history, sandbox, cache, self.options, quiet)
        executor = Executor(self.spec, self.repro, builds, cache, quiet)
        request, good_end = self.assignment.request, self.assignment.good_end
        for revision in request.revisions | (good_end or request).revisions:
            history.fetch(revision)
        if _portable_key(executor, request) != self.plan_key:
            machine = executor.plan(request).machine
            raise MachineTrouble(
                f"a worker ({machine}) plans a different build from this machine's",
                "Give all machines the same tvmbisect, architecture and base image.",
            )
        return executor.execute(self.assignment)


def _portable_key(executor: Executor, request: Request) -> str:
    """Return the plan's key without the ID that this machine's engine gives the base image."""
    plan, sandbox = executor.plan(request), executor.sandbox
    return replace(plan, machine=plan.machine.replace(sandbox.identity(), sandbox.aliases()[0])).key


class Cluster:
    def __init__(self, options: Options, cache: Cache, progress: Progress) -> None:
        try:
            self._client = Client(options.cluster, timeout=_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MachineTrouble(
                f"no Dask scheduler at {options.cluster}: {error}", _REMEDY
            ) from error
        self._options = options
        self._cache = cache
        self._progress = progress

    def width(self, executor: Executor, like: Request, *, compiling: bool) -> int:
        # Without a store, each worker would have to compile a build that one of them has.
        is_at_hand = self._options.store or not executor.plan(like).builds
        return self._count_workers() if compiling or is_at_hand else 1

    def execute(
        self, executor: Executor, assignments: Sequence[Assignment]
    ) -> Iterator[tuple[Assignment, Observation | Unavailable]]:
        self._progress.step(f"running {count(len(assignments), 'probe')} on the cluster")
        options = replace(self._options, backend=executor.sandbox.name)
        keys = [_portable_key(executor, assignment.request) for assignment in assignments]
        shared = executor.spec, executor.repro, options, self._cache.recalled
        # A worker keeps its place in each batch, and so gets commits near those that it has built.
        workers = cycle(sorted(self._client.nthreads()) or [None])
        futures = {
            self._client.submit(
                _Task(*shared, assignment, key),
                pure=False,
                workers=(worker := next(workers)),
                allow_other_workers=bool(worker),
            ): assignment
            for assignment, key in zip(assignments, keys, strict=True)
        }
        # Dask itself hands the probe of a lost worker to another.
        for future in self._completed(list(futures)):
            try:
                yield futures[future], future.result()
            except (KilledWorker, FutureCancelledError) as error:
                raise MachineTrouble(f"the cluster lost a probe: {error}", _REMEDY) from error

    def close(self) -> None:
        self._client.close()

    def _count_workers(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=_TIMEOUT_SECONDS)
            return len(self._client.nthreads()) or 1
        except OSError as error:
            raise MachineTrouble(f"the cluster has no workers: {error}", _REMEDY) from error

    def _completed(self, futures: list[Any]) -> Iterator[Any]:
        while futures:
            try:
                done = next(as_completed(futures, loop=self._client.loop, timeout=_TIMEOUT_SECONDS))
                futures.remove(done)
                yield done
            except TimeoutError:
                self._count_workers()  # raises if every worker is gone, rather than wait for ever
