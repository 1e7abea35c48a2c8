"""What the cases of one run share: the cache, the sandbox, the workers and the budget."""

import time
from collections.abc import Iterable

from tvmbisect.errors import BadInput, BudgetSpent
from tvmbisect.events import Progress
from tvmbisect.probe.observations import Observations
from tvmbisect.probe.workers import ThisProcess, Workers
from tvmbisect.sandbox.choose import open_sandbox
from tvmbisect.sandbox.model import Sandbox
from tvmbisect.spec.config import Docker
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import remove


class Session:
    def __init__(self, options: Options, progress: Progress, task: str = "unnamed") -> None:
        """`task` is the same whenever the same thing is asked for."""
        self.options = options
        self.progress = progress
        self.started = time.time()
        self.cache = Cache(options.cache_dir)
        self._forgotten = self.cache.folder("fresh") / task
        self._workers: Workers | None = None
        self._sandboxes: dict[Docker, Sandbox] = {}
        self._observations: dict[str, Observations] = {}
        self._contents: dict[str, bytes] = {}
        self._has_worked = False

    @property
    def workers(self) -> Workers:
        self._workers = self._workers or self._connect()
        return self._workers

    def sandbox(self, settings: Docker) -> Sandbox:
        if settings not in self._sandboxes:
            backend = self.options.backend
            self._sandboxes[settings] = open_sandbox(backend, settings, self.cache, self.progress)
        return self._sandboxes[settings]

    def observations(self, repro_key: str, private: Iterable[str]) -> Observations:
        """Under `fresh`, a task forgets earlier runs once, however often it is stopped."""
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
                self.progress.say("going on with the runs that were made since the last --fresh")
        return self._observations[repro_key]

    def check_budget(self) -> None:
        """The first step is always taken, so that running again always gets further."""
        if self._has_worked and self.options.seconds_left() == 0:
            raise BudgetSpent
        self._has_worked = True

    def close(self, *, will_resume: bool) -> None:
        if not will_resume:
            remove(self._forgotten)
        if self._workers:
            self._workers.close()
        self.cache.release()

    def _connect(self) -> Workers:
        if not self.options.cluster:
            return ThisProcess()
        try:
            from tvmbisect.probe.cluster import Cluster
        except ImportError as error:
            remedy = "Install tvmbisect with its 'cluster' extra."
            raise BadInput(f"--cluster needs Dask: {error}", remedy) from error
        return Cluster(self.options, self.cache, self.progress)
