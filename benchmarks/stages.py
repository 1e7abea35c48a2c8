"""Counts what each stage of a call costs, by listening to its events."""

from collections import Counter

from benchmarks.measure import cpu_seconds
from tvmbisect import Event, SearchEnded, StepBegan
from tvmbisect.workflows.bisect import VERIFYING


class Stages:
    """Counts CPU seconds, children included, and runs for `search`, `verify` and `explain`."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.runs: Counter[str] = Counter()
        self._stage, self._last = "search", _cpu_seconds()

    def __call__(self, event: Event) -> None:
        now = _cpu_seconds()
        self.seconds[self._stage] += now - self._last
        self._last = now
        match event:
            case StepBegan(text) if text.startswith(VERIFYING):
                self._stage = "verify"
            case StepBegan(text) if text.startswith("running"):
                self.runs[self._stage] += 1
            case SearchEnded():
                self._stage = "explain"


def _cpu_seconds() -> int:
    return round(cpu_seconds())
