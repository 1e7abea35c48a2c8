"""Observations of one case: recalled where possible, made where not, and always written down."""

import platform
from collections.abc import Sequence
from functools import cache

from tvmbisect.errors import BadInput, Unavailable
from tvmbisect.files import digest
from tvmbisect.history.model import short
from tvmbisect.probe.bench import Bench
from tvmbisect.probe.model import Observation, Plan, Target
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.workshop import Workshop
from tvmbisect.spec.load import Spec
from tvmbisect.spec.values import check_revision
from tvmbisect.verdict.model import Run


class Lab:
    def __init__(self, spec: Spec, workshop: Workshop) -> None:
        self.spec = spec
        self.workshop = workshop
        self.progress = workshop.progress
        self.sandbox = workshop.sandbox(spec.config.docker)
        repro = Repro.read(spec)
        self.bench = Bench.set_up(
            spec, repro, self.sandbox, workshop.cache, workshop.options, self.progress
        )
        self.history = self.bench.history
        # Timings from another machine cannot be compared with this one's.
        self.notebook = workshop.notebook(digest(repro.key, spec.case.metric and platform.node()))
        self.describe = cache(self.history.describe)
        self._unavailable: dict[Target, Observation] = {}

    def resolve(self, text: str, place: str) -> str:
        """The revision, once it is known to be one that the case can run on."""
        try:
            revision = self.history.resolve(check_revision(text))
        except ValueError as error:
            raise BadInput(f"{place}: {error}") from error
        except BadInput as error:
            raise BadInput(f"{place}: {error.cause}", error.remedy) from error
        try:
            self.bench.plan(Target(revision))
        except BadInput as error:
            raise BadInput(f"{place}: at {short(revision)}, {error.cause}", error.remedy) from error
        return revision

    def plan(self, target: Target) -> Plan | None:
        """None if the target cannot be had. That counts as unbuildable, and is not written down."""
        if target not in self._unavailable:
            try:
                return self.bench.plan(target)
            except Unavailable as error:
                self._give_up(target, error)
        return None

    def known(self, target: Target) -> list[Observation]:
        if plan := self.plan(target):
            return self.notebook.observations(plan.key)
        return [self._unavailable[target]]

    def unseen(self, targets: Sequence[Target]) -> list[Target]:
        return [target for target in dict.fromkeys(targets) if not self.known(target)]

    def observe(self, targets: Sequence[Target], good_end: Target | None = None) -> None:
        """Run the repro once more on each."""
        self.workshop.check_budget()
        runnable = list(filter(self.plan, targets))
        for target, outcome in self.workshop.workers.observe(self.bench, runnable, good_end):
            if isinstance(outcome, Unavailable):
                self._give_up(target, outcome)
            else:
                self.notebook.add(target.subject, self.bench.plan(target).key, outcome)

    def _give_up(self, target: Target, error: Unavailable) -> None:
        self._unavailable[target] = Observation(Run(f"error: {error.cause}", 1, built=False))
