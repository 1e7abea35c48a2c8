"""One machine's means of observing one case."""

from dataclasses import dataclass, field, replace

from tvmbisect.build.builder import Builder
from tvmbisect.cache import Cache
from tvmbisect.errors import MachineTrouble
from tvmbisect.history.locate import open_history
from tvmbisect.history.model import History, short
from tvmbisect.options import Options
from tvmbisect.probe.model import Observation, Plan, Target
from tvmbisect.probe.planner import Planner
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.toolchains import Toolchains
from tvmbisect.progress import Progress
from tvmbisect.sandbox.model import Sandbox
from tvmbisect.spec.load import Spec
from tvmbisect.units import show_duration

_HEADROOM = 3  # a timeout is a hang only if the good end, just then, needs under a third of it
_LONGEST_STRETCH = 64


@dataclass
class Bench:
    spec: Spec
    repro: Repro
    history: History
    planner: Planner
    runner: Runner
    _stretch: float = 1
    """How much longer than the case's timeout this machine is allowed."""
    _plans: dict[Target, Plan] = field(default_factory=dict)

    @classmethod
    def set_up(
        cls,
        spec: Spec,
        repro: Repro,
        sandbox: Sandbox,
        cache: Cache,
        options: Options,
        progress: Progress,
    ) -> "Bench":
        history = open_history(spec.repo, spec.config.index, cache, progress)
        planner = Planner(spec, history, Toolchains(spec, sandbox, cache, progress))
        runner = Runner(sandbox, Builder(sandbox, cache, options, progress), cache, progress)
        return cls(spec, repro, history, planner, runner)

    def plan(self, target: Target) -> Plan:
        if target not in self._plans:
            plan = self.planner.plan(target)
            self.repro.command(plan.tree)  # raises if the tree lacks the test
            self._plans[target] = plan
        return self._plans[target]

    def observe(self, target: Target, good_end: Target | None) -> Observation:
        """A run that times out is checked against `good_end`, since a slow machine is no hang."""
        first = observation = self._run(target)
        while observation.run.timed_out and good_end:
            if target == good_end:  # it has no yardstick but itself, so it gets one longer try
                self._allow_more_time(target)
                observation = self._run(target)
                break
            control = self._run(good_end)
            if not control.run.timed_out and control.seconds * _HEADROOM <= self._timeout:
                break
            self._allow_more_time(target)
            observation = self._run(target)
        return replace(observation, build_seconds=first.build_seconds)

    @property
    def _timeout(self) -> float:
        return self.spec.case.timeout * self._stretch

    def _run(self, target: Target) -> Observation:
        return self.runner.observe(target.revision, self.plan(target), self.repro, self._timeout)

    def _allow_more_time(self, target: Target) -> None:
        if self._stretch >= _LONGEST_STRETCH:
            raise MachineTrouble(
                f"even the good end no longer finishes well within {show_duration(self._timeout)}",
                "Run again when the machine is less busy, or raise the case's timeout.",
            )
        self._stretch *= 4
        self.runner.progress.say(
            f"{short(target.revision)} timed out, but the good end is slow too:"
            f" allowing {show_duration(self._timeout)}"
        )
