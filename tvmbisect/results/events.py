"""The events of a search. The journal, the terminal and the reports listen to them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tvmbisect.events import Event
from tvmbisect.history.model import Kind
from tvmbisect.results.result import Probe, Problem, Result, Results


@dataclass(frozen=True)
class SearchBegan(Event):
    """Searches run one after another, so the events that follow are about this one."""

    result: Result


@dataclass(frozen=True)
class RangeChosen(Event):
    """Both ends are known, and so is what lies between them."""

    case: str
    kind: Kind
    candidates: int


@dataclass(frozen=True)
class Probed(Event):
    """A verdict, which replaces any earlier one with the same `key`."""

    key: str
    probe: Probe
    logs: Mapping[str, str]
    """The text of the probe's `log` and `build_log`, by those paths."""


@dataclass(frozen=True)
class SearchAdvanced(Event):
    """The result as it stands now."""

    result: Result


@dataclass(frozen=True)
class SearchEnded(Event):
    """The answer is final."""

    result: Result


@dataclass(frozen=True)
class Explained(Event):
    """The result of the search that has just ended, with as much of its explanation as there is."""

    result: Result
    files: Mapping[str, bytes]
    """Those that the explanation newly names, by their paths."""
    withdrawn: Collection[str] = ()
    """The paths of earlier ones, whose part did not hold when it was confirmed."""


@dataclass(frozen=True)
class SearchWithdrawn(Event):
    """The search that has just ended is no news after all, and makes no result."""


@dataclass(frozen=True)
class CaseStopped(Event):
    """An error ended the work on one case."""

    problem: Problem


@dataclass(frozen=True)
class RunAdvanced(Event):
    """All the results and errors so far. Sent before posting, and when the run ends."""

    results: Results
