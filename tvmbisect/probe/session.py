"""Holds what one call's cases share: cache, sandboxes, histories, builds, workers and budget."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Protocol
from uuid import uuid4

from tvmbisect.build.service import BuildService
from tvmbisect.errors import BadInput, BudgetSpent, Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.locate import open_history
from tvmbisect.history.protocol import History
from tvmbisect.probe.executor import Assignment, Executor
from tvmbisect.probe.forks import ForkServers
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.observations import Observations
from tvmbisect.probe.parallel import ThisMachine
from tvmbisect.sandbox.choose import open_sandbox
from tvmbisect.sandbox.model import Sandbox
from tvmbisect.spec.config import Docker
from tvmbisect.spec.load import Spec
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import remove, write_text


class Workers(Protocol):
    """The processes that build revisions and run repros: this one, or a cluster's."""

    def width(self, executor: Executor, like: Request, *, compiling: bool) -> int:
        """Return how many requests like this one can be worked on at once."""

    def execute(
        self, executor: Executor, assignments: Sequence[Assignment]
    ) -> Iterator[tuple[Assignment, Observation | Unavailable]]:
        """Yield the outcome of each assignment as soon as it is known."""

    def close(self) -> None: ...


class Session:
    def __init__(self, options: Options, progress: Progress, task: str = "unnamed") -> None:
        """Start a session. `task` must be the same whenever the same thing is asked for."""
        self.options = options
        self.progress = progress
        self.started = time.time()
        self.cache = Cache(options.cache_dir)
        self._forgotten = self.cache.folder("fresh") / task
        self._paused = self._forgotten / "session"
        self.name = self._paused.read_text() if self._paused.exists() else uuid4().hex
        """A name of this call's own. Only a call that continues after the budget inherits it."""
        remove(self._paused)
        self._sandboxes: dict[Docker, Sandbox] = {}
        self._histories: dict[tuple[str, str | None], History] = {}
        self._services: list[BuildService] = []
        self._observations: dict[str, Observations] = {}
        self._contents: dict[str, bytes] = {}
        self._has_worked = False
        self.forks = None if options.cluster else ForkServers(self.cache)

    @cached_property
    def workers(self) -> Workers:
        if not self.options.cluster:
            return ThisMachine(self.options)
        try:
            from tvmbisect.probe.cluster import Cluster
        except ImportError as error:
            remedy = "Install tvmbisect with its 'cluster' extra."
            raise BadInput(f"--cluster needs Dask: {error}", remedy) from error
        return Cluster(self.options, self.cache, self.progress)

    def history(self, spec: Spec) -> History:
        if (key := (spec.repo, spec.config.index)) not in self._histories:
            self._histories[key] = open_history(*key, self.cache, self.progress)
        return self._histories[key]

    def builds(self, spec: Spec) -> BuildService:
        """Return the one build service for the case's repository and config."""
        for service in self._services:
            if (service.repo, service.config) == (spec.repo, spec.config):
                return service
        if (docker := spec.config.docker) not in self._sandboxes:
            backend = self.options.backend
            self._sandboxes[docker] = open_sandbox(backend, docker, self.cache, self.progress)
        shared = self._sandboxes[docker], self.cache, self.options, self.progress
        self._services.append(BuildService(spec.repo, spec.config, self.history(spec), *shared))
        return self._services[-1]

    def observations(self, repro_key: str, private: Iterable[str]) -> Observations:
        """Return a repro's stored runs. `--fresh` forgets them once, even if the task resumes."""
        if repro_key not in self._observations:
            mark = self._forgotten / repro_key
            forget = self.options.fresh and not mark.exists()
            self._observations[repro_key] = Observations(
                self.cache, repro_key, self._contents, private, forget=forget
            )
            if forget:
                mark.parent.mkdir(exist_ok=True)
                mark.touch()
            elif self.options.fresh:
                self.progress.say("resuming with the runs that were made since the last --fresh")
        return self._observations[repro_key]

    def drop_observations(self) -> None:
        """Free the memory that finished cases' runs hold. They stay in the cache."""
        self._observations.clear()
        self._contents.clear()
        self.progress.redact.drop_texts()

    def check_budget(self) -> None:
        """Raise if time is up. The first step is always allowed, so every call makes progress."""
        if self._has_worked and self.options.seconds_left() == 0:
            raise BudgetSpent
        self._has_worked = True

    def close(self, *, will_resume: bool) -> None:
        if not will_resume:
            remove(self._forgotten)
        elif self.options.seconds_left() == 0:
            write_text(self._paused, self.name)
        if self.forks:
            self.forks.close()
        if "workers" in vars(self):
            self.workers.close()
        self.cache.release()
