"""Makes one test of a suite look like a whole repro, so that an ordinary search can follow it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tvmbisect.probe.model import Observation, Request, Selection
from tvmbisect.verdict.model import Run


@dataclass(frozen=True)
class Focus:
    """Chooses the tests of each run, and the one whose outcome stands for the run."""

    tests: tuple[str, ...] | None = None
    """These tests run first, in this order, so that no other affects them. None is every test."""
    test: str = ""
    """The one of `tests` that is followed. If there is none, a run is returned whole."""
    waiting: Sequence[str] = ()
    """The tests to be searched for later. They run along at each new revision, to save builds."""
    followers: Sequence[str] = ()
    """The tests that may have the same culprit. Each is in every run until it differs once."""
    is_usual: Callable[[Run], bool] = bool
    """Tells whether the test passed, or failed as it does at the bad end."""
    expects_trouble: bool = False
    """True if the test's own failure looks like machine trouble, such as a refused connection."""
    seen: dict[Request, list[Observation]] = field(default_factory=dict)
    """The observations that the search has been given, with the runs of all their tests."""

    def key(self, request: Request) -> str:
        """Name the observations that may stand for a request.

        A search takes its test's outcome from any run that had it. Verification does not, since
        there the test may have run after others.
        """
        is_shared = self.tests == (self.test,) and _only_steers(request)
        return repr(("by test",) if is_shared else (self.tests, self.test))

    def selection(self, request: Request, *, is_first: bool) -> Selection:
        if self.tests is None or request.repro or request.instrumentation:
            return self.alone
        is_new_build = is_first and _only_steers(request) and not request.changes
        others = self.waiting if is_new_build else filter(self._keeps_step, self.followers)
        return Selection(tuple(dict.fromkeys([*self.tests, *others])), self.alone.followed)

    @property
    def alone(self) -> Selection:
        return Selection(self.tests, "" if self.expects_trouble else self.test)

    def view(self, observation: Observation) -> Observation | None:
        """Return an observation with the followed test's run, or None if it lacks the test."""
        run = outcome_in(observation, self.test) if self.test else observation.run
        if run and self.expects_trouble:
            run = replace(run, trouble="")
        return replace(observation, run=run) if run else None

    def show(self, request: Request, stored: Sequence[Observation]) -> list[Observation]:
        """Return the views of a request's observations, and add them to `seen`."""
        views = [view for view in map(self.view, stored) if view and self._counts(view)]
        if views:
            self.seen[request] = views
        return views

    def _counts(self, view: Observation) -> bool:
        """Discount an unusual failure after another test, which may have been its cause."""
        first = next(iter(view.tests), None)
        came_first = first in (None, *(self.tests or [first])[:1])
        return not view.run.trouble and (came_first or self.is_usual(view.run))

    def _keeps_step(self, follower: str) -> bool:
        pairs = ((one.run, one.tests.get(follower)) for all_ in self.seen.values() for one in all_)
        return all(run.exited_cleanly == other.exited_cleanly for run, other in pairs if other)


def _only_steers(request: Request) -> bool:
    """Tell whether a wrong outcome could at worst mislead the search, not decide its answer."""
    return request.series in ("search", "spot check") and not request.restarts


def outcome_in(observation: Observation, test: str) -> Run | None:
    """Return a test's run, or None if it was left out. A failed build is that of every test."""
    return observation.tests.get(test) if observation.run.built else observation.run
