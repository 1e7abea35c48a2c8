"""Counts what each stage of a call costs, by listening to its events."""

from collections import Counter

from benchmarks.measure import cpu_seconds
from tvmbisect import Event, SearchEnded, StepBegan


class Stages:
    """Counts CPU seconds, children included, and runs of the repro.

    The stages are `first build`, `search`, `verify`, `explain`, and `test` for explain's pytest
    test. A fork server's time is known only once it has ended, and counts as explain's.
    """

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.runs: Counter[str] = Counter()
        self._stage, self._last = "first build", round(cpu_seconds())

    def finish(self) -> None:
        """Count the time since the last event."""
        self._stage = "explain"
        self._catch_up()

    def __call__(self, event: Event) -> None:
        self._catch_up()
        match event:
            case StepBegan(text) if text.startswith("verifying"):
                self._stage = "verify"
            case StepBegan(text) if text.endswith("as a pytest test"):
                self._stage = "test"
            case StepBegan(text) if text.startswith("running"):
                self._stage = "search" if self._stage == "first build" else self._stage
                self.runs[self._stage] += 1
            case SearchEnded():
                self._stage = "explain"

    def _catch_up(self) -> None:
        now = round(cpu_seconds())
        self.seconds[self._stage] += now - self._last
        self._last = now
