"""Runs a suite at its ends until it is known which tests pass, fail or are flaky at each."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tvmbisect.oracle.calibration import SIGHTINGS
from tvmbisect.oracle.protocol import runs_to_rule_out
from tvmbisect.oracle.upgrade import new_stop
from tvmbisect.probe.focus import Focus
from tvmbisect.probe.model import AS_WRITTEN, Observation, Request
from tvmbisect.probe.pytest_runs import OUTSIDE, enclosing, run_of
from tvmbisect.probe.runner import Runner
from tvmbisect.results.suite import FAILED, FLAKY, PASSED, SKIPPED
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run

_RUNS_IF_UNSTEADY = 4
_WHOLE_RUNS_FOR_ORDER = 3
_BEST_FIRST = (PASSED, FLAKY, FAILED, SKIPPED)


def outcome_of(runs: Iterable[Run]) -> str:
    """Sum up one test's runs at one revision, as a character of `SuiteRevision.outcomes`."""
    passes = {run.exited_cleanly for run in runs if not run.skipped}
    if len(passes) != 1:
        return FLAKY if passes else SKIPPED
    return PASSED if passes.pop() else FAILED


def failures_in(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if outcome_of([run]) == FAILED]


def run_some(
    runner: Runner, request: Request, tests: Sequence[str] | None, times: int = 1
) -> list[Observation]:
    """Run tests, or all for None, until this call has done so `times` times or they cannot run."""
    focused = runner.with_focus(Focus(None if tests is None else tuple(tests)))
    request = replace(request, series="verification")  # no later step checks a test that passes
    focused.ensure_built(request)
    for _ in range(len(known := focused.known(request)), times if known[-1].run.built else 0):
        focused.observe([request])
    return focused.known(request)


@dataclass
class End:
    """The runs of a suite's tests at one revision."""

    runner: Runner
    request: Request
    whole: list[Observation] = field(default_factory=list)
    """The runs of the whole suite."""
    parts: dict[tuple[str, ...], list[Observation]] = field(default_factory=dict)
    """The runs of a few tests without the others."""
    needs_order: set[str] = field(default_factory=set)
    """The tests whose outcome depends on the others, so that only whole runs count for them."""
    stand_ins: dict[str, "End"] = field(default_factory=dict)
    """The tests that are judged in the revision's own form, or unported, with those runs."""

    @classmethod
    def run_whole(cls, runner: Runner, request: Request) -> "End":
        return cls(runner, request, run_some(runner, request, None))

    @property
    def is_testable(self) -> bool:
        return self.whole[-1].run.built and not self.whole[-1].run.trouble

    @property
    def tests(self) -> list[str]:
        return list(self.whole[-1].tests)

    def for_test(self, test: str) -> "End":
        return self.stand_ins.get(test, self)

    def by_form(self, tests: Sequence[str]) -> Iterator[tuple["End", tuple[str, ...]]]:
        """Group tests by the runs that they are judged by: this end's, or a stand-in's."""
        for end in {id(end): end for end in map(self.for_test, tests)}.values():
            yield end, tuple(test for test in tests if self.for_test(test) is end)

    def runs(self, test: str) -> list[Run]:
        end = self.for_test(test)
        parts = [] if test in end.needs_order else end._in_parts(test)
        runs = [*end._in_whole(test), *(run for part in parts for run in part)]
        # Repeated runs at both ends tell a fault of the machine from that of one test.
        return [replace(run, trouble="") if run.trouble else run for run in runs]

    def outcome(self, test: str) -> str:
        return outcome_of(self.runs(test))

    def is_steady(self, test: str) -> bool:
        return len({outcome_of([run]) for run in self.runs(test)}) == 1

    def repeat_whole(self, times: int) -> None:
        self.whole = run_some(self.runner, self.request, None, times)

    def repeat(self, tests: Sequence[str], times: int) -> None:
        """Run some tests without the others."""
        for end, own in self.by_form(tests):
            end.parts[own] = run_some(end.runner, end.request, own, times)

    def find_needs_for_order(self, tests: Iterable[str]) -> None:
        """Tell the flaky tests from those whose outcome depends only on which others run."""

        def is_contrary(test: str) -> bool:
            outcomes = {
                outcome_of(runs) for runs in (self._in_whole(test), *self._in_parts(test)) if runs
            }
            return len(outcomes) > 1 and FLAKY not in outcomes

        if suspects := list(filter(is_contrary, tests)):
            self.repeat_whole(_WHOLE_RUNS_FOR_ORDER)
            self.needs_order.update(filter(is_contrary, suspects))

    def _in_whole(self, test: str) -> list[Run]:
        return [run_of(test, one.tests) for one in self.whole if one.run.built]

    def _in_parts(self, test: str) -> list[list[Run]]:
        parts = self.parts.values()
        return [[one.tests[test] for one in part if test in one.tests] for part in parts]


@dataclass(frozen=True)
class Survey:
    """A suite at one revision, or at two."""

    ends: tuple[End, ...]
    """The older end comes first."""

    @property
    def tests(self) -> list[str]:
        return self.without_outer(test for end in self.ends[::-1] for test in end.tests)

    def without_outer(self, tests: Iterable[str]) -> list[str]:
        """Leave out a file, a subtest's parent or the like whose failure is that of its tests."""
        ids = dict.fromkeys(tests)
        if all(end.outcome(OUTSIDE) != FAILED for end in self.ends):
            ids.pop(OUTSIDE, None)
        needless = {
            outer
            for test in ids
            for outer in enclosing(test)
            if outer in ids and outer != test and self._stands_for(test, outer)
        }
        return [test for test in ids if test not in needless]

    def has_failed(self, test: str) -> bool:
        return any(failures_in(end.runs(test)) for end in self.ends)

    def new_and_failing(self, tests: Iterable[str]) -> list[str]:
        """List the tests that fail at the newer end, and did not run at the older."""
        older, newer = self.ends
        return [t for t in tests if (older.outcome(t), newer.outcome(t)) == (SKIPPED, FAILED)]

    def settle(self, tests: Sequence[str]) -> None:
        """Repeat the tests that have failed, and more often those that have also passed."""
        failing = list(filter(self.has_failed, tests))
        for end in self.ends:
            end.repeat(failing, 1)
        self.settle_unsteady([t for t in failing if not all(e.is_steady(t) for e in self.ends)])

    def settle_unsteady(self, unsteady: Sequence[str]) -> None:
        """Find out whether these tests are flaky, and at which ends, or depend on other tests."""
        for end in self.ends:
            end.repeat(unsteady, _RUNS_IF_UNSTEADY)
            end.find_needs_for_order(unsteady)
        while doubtful := [test for test in unsteady if self._is_in_doubt(test)]:
            before = [len(end.runs(test)) for end in self.ends for test in doubtful]
            for end in self.ends:
                end.repeat(doubtful, len(end.parts.get(tuple(doubtful), ())) + 1)
            if before == [len(end.runs(test)) for end in self.ends for test in doubtful]:
                break

    def sides(self, test: str) -> tuple[End | None, End] | None:
        """Return the end at which a changed test passes, and the one at which it fails.

        With a single end, a test that fails counts as changed, and has no end that passes.
        """
        ends = sorted(self.ends, key=lambda end: _BEST_FIRST.index(end.outcome(test)))
        outcomes = [end.outcome(test) for end in ends]
        has_failed = len(failures_in(ends[-1].runs(test))) >= SIGHTINGS
        if not has_failed or len(set(outcomes)) < len(ends):
            return None
        return ends[0] if len(ends) > 1 else None, ends[-1]

    def prefer_own_forms(self, judge: Judge, own: End, *, wants_fixes: bool) -> None:
        """Judge a test of the tree by the older end's own form, where the newer form is no use.

        That is so if it fails there for another reason, as when it uses a newer API.
        """
        older, newer = self.ends
        for test in self.tests:
            if older.outcome(test) != FAILED or own.outcome(test) == FAILED:
                continue
            if newer.outcome(test) == FAILED:
                there = judge.learning(newer.runs(test))(older.runs(test)[0])
                is_of_use = there.verdict == "bug" and not there.reworded
            else:
                is_of_use = wants_fixes
            if not is_of_use:
                older.stand_ins[test] = own

    def keep_api_changes(self) -> list[str]:
        """Let a test fail at the newer end if only a new port makes it pass. List such tests."""
        older, newer = self.ends
        known, found = older.whole[-1].port, []
        is_ported = newer.whole[-1].port not in (AS_WRITTEN, known)
        passing = [t for t in self.tests if older.outcome(t) == newer.outcome(t) == PASSED]
        for form in dict.fromkeys([AS_WRITTEN, known]) if is_ported else ():
            unported = End.run_whole(newer.runner, replace(newer.request, port=form))
            for test in passing:
                if test not in found and new_stop(
                    newer.runner, unported.runs(test)[0], form, known
                ):
                    newer.stand_ins[test] = unported
                    found.append(test)
        return found

    def _stands_for(self, test: str, outer: str) -> bool:
        firsts = [(end.runs(test)[0], end.runs(outer)[0]) for end in self.ends]
        is_inherited = any(own == other and not own.exited_cleanly for own, other in firsts)
        return is_inherited and all(own == other or not own.skipped for own, other in firsts)

    def _is_in_doubt(self, test: str) -> bool:
        """Tell whether a test is flaky at one end, and may only have been lucky at the other."""
        flaky = [end.runs(test) for end in self.ends if end.outcome(test) == FLAKY]
        steady = [end for end in self.ends if end.outcome(test) in (PASSED, FAILED)]
        if not (flaky and steady) or test in steady[0].needs_order:
            return False
        rate = len(failures_in(flaky[0])) / len(flaky[0])
        unseen = rate if steady[0].outcome(test) == PASSED else 1 - rate
        most = self.ends[0].runner.spec.case.tries
        return len(steady[0].runs(test)) < min(runs_to_rule_out(unseen), most)


def has_tests(tests: Collection[str]) -> bool:
    """Tell whether pytest reported on any test. If not, the repro is searched as a whole."""
    return any(test != OUTSIDE for test in tests)
