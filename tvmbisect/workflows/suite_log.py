"""Collects what a suite's tests did at each revision, and announces it as a `Suite`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tvmbisect.history.model import short
from tvmbisect.oracle.survey import Survey, failures_in, outcome_of
from tvmbisect.probe.model import Observation, Request
from tvmbisect.results.events import SuiteAdvanced
from tvmbisect.results.suite import (
    FAILED,
    FLAKY,
    NOT_RUN,
    PASSED,
    SKIPPED,
    Suite,
    SuiteRevision,
    SuiteTest,
    TestStatus,
)
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run
from tvmbisect.workflows.case import OpenCase

_CHANGED = ("broken", "fixed")


@dataclass
class SuiteLog:
    case: OpenCase
    judge: Judge
    is_watched: bool = False
    tests: dict[str, SuiteTest] = field(default_factory=dict)
    last_passing: str | None = None
    need_port: set[str] = field(default_factory=set)
    """The tests that count as broken because they pass at the newer end only when ported."""
    _order: dict[str, None] = field(default_factory=dict)
    _outcomes: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    _errors: dict[str, str] = field(default_factory=dict)

    def add_range(self, oldest_first: Sequence[str]) -> None:
        """Give revisions their places. Runs of any other, as on a merged branch, are not shown."""
        comes_first = oldest_first[-1] in self._order and oldest_first[0] not in self._order
        new = dict.fromkeys(oldest_first)
        self._order = new | self._order if comes_first else self._order | new

    def add_survey(self, survey: Survey, tests: Iterable[str]) -> None:
        for test in tests:
            for end in survey.ends:
                self._outcomes[end.request.revision][test] = end.outcome(test)
            if test not in self.tests or self.tests[test].status not in _CHANGED:
                self.tests[test] = SuiteTest(
                    id=test, status=_status(survey, test), summary=self._summary(survey, test)
                )

    def add_runs(self, seen: Mapping[Request, Sequence[Observation]], own: Collection[str]) -> None:
        """Add the runs of unmodified revisions, but for a test that was settled at an end.

        The runs were ported for the `own` tests. Others are left out where that may not suit them.
        """
        runs: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for request, observations in seen.items():
            if request.changes or request.backports or request.pins or request.environment_of:
                continue
            if not (latest := observations[-1].run).built:
                self._errors[request.revision] = self.judge(latest).summary
            for observation in observations:
                for test, run in observation.tests.items():
                    is_hidden = observation.port and test in self.need_port
                    if test in own or not (is_hidden or self.case.runner.stop_in(run)):
                        runs[request.revision, test].append(run)
        for (revision, test), some in runs.items():
            self._outcomes[revision].setdefault(test, outcome_of(some))

    def set_status(self, tests: Iterable[str], status: TestStatus) -> None:
        for test in tests:
            self.tests[test] = self.tests[test].model_copy(update={"status": status})

    def with_status(self, *statuses: TestStatus) -> list[str]:
        return [test.id for test in self.tests.values() if test.status in statuses]

    def before_any_break(self) -> list[str]:
        """List the revisions that ran and come before each known failure of a broken test."""
        broken, found = self.with_status("broken"), []
        for revision in filter(self._outcomes.__contains__, self._order):
            if any(self._outcomes[revision].get(test) in (FAILED, FLAKY) for test in broken):
                break
            found.append(revision)
        return found

    def announce(self) -> Suite:
        case, spec = self.case, self.case.spec
        has_run = self._outcomes.keys() | self._errors.keys()
        suite = Suite(
            case=spec.name,
            case_id=spec.stored_name,
            repo=spec.repo,
            good=case.good or case.fixed,
            bad=case.bad,
            tests=list(self.tests.values()),
            revisions=[self._row(revision) for revision in self._order if revision in has_run],
            last_passing=self.last_passing,
            watched=self.is_watched,
        )
        case.progress.send(SuiteAdvanced(suite))
        return suite

    def _row(self, revision: str) -> SuiteRevision:
        outcomes = self._outcomes.get(revision, {})
        return SuiteRevision(
            commit=revision,
            title=self.case.history.describe(revision).title,
            outcomes="".join(outcomes.get(test, NOT_RUN) for test in self.tests),
            why_no_tests="" if outcomes else self._errors[revision],
        )

    def _summary(self, survey: Survey, test: str) -> str:
        """Describe a test's failure, or else say why it did not run at an end."""
        runs = [(end, run) for end in survey.ends[::-1] for run in end.runs(test)]
        if failures := failures_in(run for _, run in runs):
            return self.judge(failures[0]).summary
        skips = (f"At {short(e.request.revision)}: {run.skipped}" for e, run in runs if run.skipped)
        return next(skips, "")


def _status(survey: Survey, test: str) -> TestStatus:
    outcomes = {end.outcome(test) for end in survey.ends}
    if sides := survey.sides(test):
        return "broken" if sides[1] is survey.ends[-1] else "fixed"
    if SKIPPED in outcomes:
        return "not_run"
    return "passes" if outcomes == {PASSED} else "fails" if outcomes == {FAILED} else "flaky"
