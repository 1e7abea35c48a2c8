"""Counts what each stage of a call costs, by listening to its events."""

from collections import Counter

from benchmarks.measure import cpu_seconds
from tvmbisect import Event, SearchEnded, StepBegan
from tvmbisect.workflows.culprit import VERIFYING


class Stages:
    """Counts CPU seconds, children included, and runs for `search`, `verify` and `explain`."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.runs: Counter[str] = Counter()
        self._stage, self._last = "search", _cpu_seconds()

    def catch_up(self) -> None:
        """Count the time since the last event. A fork server's is known only once it has ended."""
        now = _cpu_seconds()
        self.seconds[self._stage] += now - self._last
        self._last = now

    def __call__(self, event: Event) -> None:
        self.catch_up()
        match event:
            case StepBegan(text) if text.startswith(VERIFYING):
                self._stage = "verify"
            case StepBegan(text) if text.startswith("running"):
                self.runs[self._stage] += 1
            case SearchEnded():
                self._stage = "explain"


def _cpu_seconds() -> int:
    return round(cpu_seconds())
