"""What the cases of one run share: the cache, the sandbox, the workers and the budget."""

from functools import cached_property

from tvmbisect.cache import Cache
from tvmbisect.errors import BadInput, BudgetSpent
from tvmbisect.options import Options
from tvmbisect.probe.notebook import Notebook
from tvmbisect.probe.workers import ThisProcess, Workers
from tvmbisect.progress import Progress
from tvmbisect.sandbox.choose import open_sandbox
from tvmbisect.sandbox.model import Sandbox
from tvmbisect.spec.config import Docker


class Workshop:
    def __init__(self, options: Options, progress: Progress) -> None:
        self.options = options
        self.progress = progress
        self.cache = Cache(options.cache_dir)
        self._sandboxes: dict[Docker, Sandbox] = {}
        self._notebooks: dict[str, Notebook] = {}
        self._has_worked = False

    @cached_property
    def workers(self) -> Workers:
        if not self.options.cluster:
            return ThisProcess()
        try:
            from tvmbisect.probe.cluster import Cluster
        except ImportError as error:
            remedy = "Install tvmbisect with its 'cluster' extra."
            raise BadInput(f"--cluster needs Dask: {error}", remedy) from error
        return Cluster(self.options, self.cache, self.progress)

    def sandbox(self, settings: Docker) -> Sandbox:
        if settings not in self._sandboxes:
            backend = self.options.backend
            self._sandboxes[settings] = open_sandbox(backend, settings, self.cache, self.progress)
        return self._sandboxes[settings]

    def notebook(self, key: str) -> Notebook:
        if key not in self._notebooks:
            self._notebooks[key] = Notebook(self.cache, key, fresh=self.options.fresh)
        return self._notebooks[key]

    def check_budget(self) -> None:
        """The first step is always taken, so that running again always gets further."""
        if self._has_worked and self.options.seconds_left() == 0:
            raise BudgetSpent
        self._has_worked = True
