"""The events of a search. The journal, the terminal and the reports listen to them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tvmbisect.events import Event
from tvmbisect.history.model import Kind
from tvmbisect.results.result import Probe, Problem, Result, Results
from tvmbisect.results.suite import Suite


@dataclass(frozen=True)
class SearchBegan(Event):
    """A search has begun. Its later events carry the same `search` number."""

    result: Result


@dataclass(frozen=True)
class RangeChosen(Event):
    """Both ends of a search are known, and so is the number of commits between them."""

    case: str
    kind: Kind
    candidates: int


@dataclass(frozen=True)
class Probed(Event):
    """A revision has a verdict, which replaces any earlier one with the same `key`."""

    key: str
    probe: Probe
    logs: Mapping[str, str]
    """The text of the probe's `log` and `build_log`, by path."""


@dataclass(frozen=True)
class SearchAdvanced(Event):
    """A search's result has changed. After the search has ended, only its `tests` can."""

    result: Result


@dataclass(frozen=True)
class SearchEnded(Event):
    """A search has ended, and its answer is final."""

    result: Result


@dataclass(frozen=True)
class Explained(Event):
    """More of the explanation of a finished search is known."""

    result: Result
    files: Mapping[str, bytes]
    """The content of the explanation's new files, by path."""
    withdrawn: Collection[str] = ()
    """The paths of earlier files to delete, since their part could not be confirmed."""


@dataclass(frozen=True)
class SearchWithdrawn(Event):
    """A search had nothing to report, and is removed from the results."""


@dataclass(frozen=True)
class SuiteAdvanced(Event):
    """More is known about the tests of a case. It replaces the case's earlier suite."""

    suite: Suite


@dataclass(frozen=True)
class CaseStopped(Event):
    """An error ended the work on one case."""

    problem: Problem


@dataclass(frozen=True)
class RunAdvanced(Event):
    """Gives all the results and errors so far. It is sent before posting, and at the end."""

    results: Results
