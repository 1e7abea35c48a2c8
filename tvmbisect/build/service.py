"""Plans and builds revisions for all the cases of a session that share a repository and config."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tvmbisect.build.builder import Builder, Built
from tvmbisect.build.fallback import BuildOutcome, BuildSteps, Fallbacks, SmokeTest
from tvmbisect.build.model import Build
from tvmbisect.build.plan import BuildRequest, Needs, Plan
from tvmbisect.build.planner import Planner
from tvmbisect.build.repairing import IsRepairable, KnownRepairs, Repairer
from tvmbisect.build.toolchains import Toolchains
from tvmbisect.events import Progress
from tvmbisect.history.model import short
from tvmbisect.history.protocol import History
from tvmbisect.sandbox.model import Sandbox
from tvmbisect.spec.config import Config
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import BuildSummary, RebuildPolicy


class BuildService:
    """Builds for several cases, so a repair or fallback found for one serves them all."""

    def __init__(
        self,
        repo: str,
        config: Config,
        history: History,
        sandbox: Sandbox,
        cache: Cache,
        options: Options,
        progress: Progress,
    ) -> None:
        self.repo = repo
        self.config = config
        self.history = history
        self.sandbox = sandbox
        self.known_repairs = KnownRepairs(cache, repo, config)
        self.repairer = Repairer(progress)
        self._builder = Builder(history, sandbox, cache, options, progress)
        self.shared_store = self._builder.remote
        toolchains = Toolchains(config, sandbox, cache, progress, self.shared_store)
        self._planner = Planner(config, history, toolchains)
        self._fallbacks = Fallbacks(progress)

    def plan(self, request: BuildRequest, needs: Needs) -> Plan:
        """Work out a request's builds. Raise `Unavailable` if it has no source or no recipe."""
        return self._planner.plan(request.build_only(), needs)

    def stored_builds(self) -> dict[str, BuildSummary]:
        return self._builder.known()

    @contextmanager
    def built(
        self,
        plan: Plan,
        needs: Needs,
        revision: str,
        slot: Path,
        smoke_test: SmokeTest,
        is_repairable: IsRepairable,
        rebuild: RebuildPolicy,
    ) -> Iterator[BuildOutcome]:
        """Fetch or compile a plan's builds, and keep them in the cache while the block runs."""
        with ExitStack() as in_use:

            def obtain(build: Build) -> Built:
                return in_use.enter_context(self._builder.built(build, revision, slot, rebuild))

            steps = BuildSteps(short(revision), needs, obtain, smoke_test, is_repairable)
            yield self._fallbacks.build(plan.builds, steps)
