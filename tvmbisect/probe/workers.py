"""Who makes the observations: this process, or a cluster."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from tvmbisect.errors import Unavailable
from tvmbisect.probe.bench import Bench
from tvmbisect.probe.model import Observation, Target

Outcome = Observation | Unavailable


class Workers(Protocol):
    def width(self) -> int:
        """How many probes can run at once."""

    def observe(
        self, bench: Bench, targets: Sequence[Target], good_end: Target | None
    ) -> Iterator[tuple[Target, Outcome]]:
        """Each outcome as soon as it is there."""


class ThisProcess:
    def width(self) -> int:
        return 1

    def observe(
        self, bench: Bench, targets: Sequence[Target], good_end: Target | None
    ) -> Iterator[tuple[Target, Outcome]]:
        for target in targets:
            yield target, attempt(bench, target, good_end)


def attempt(bench: Bench, target: Target, good_end: Target | None) -> Outcome:
    try:
        return bench.observe(target, good_end)
    except Unavailable as error:  # such as a Python package that resolves but does not install
        return error
