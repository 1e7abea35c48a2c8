"""Runs one API call on its cases, and owns the call's listeners, session and errors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from tvmbisect.errors import EXPECTED, BadInput, Error, Interrupted, as_error
from tvmbisect.events import Listener, Progress
from tvmbisect.probe.session import Session
from tvmbisect.report.folder import ReportWriter
from tvmbisect.report.publish import check_posting, post_case
from tvmbisect.results.events import CaseStopped, RunAdvanced
from tvmbisect.results.folder import JournalWriter, writing_to
from tvmbisect.results.result import Problem, Result, Results
from tvmbisect.results.suite import Suite
from tvmbisect.spec.case import Case
from tvmbisect.spec.keywords import read_keywords
from tvmbisect.spec.load import Overrides, Spec, load_spec, name_of
from tvmbisect.util.files import digest
from tvmbisect.workflows.bisect import FinishedSearch
from tvmbisect.workflows.case import OpenCase

T = TypeVar("T")
Opener = Callable[[Spec, Session], OpenCase]


class Findings(list[Result]):
    """A list of results, one for each search, with the run's errors and remarks."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        super().__init__(results)
        self.errors: list[Problem] = []
        """With `keep_going`, the error of each case that stopped early."""
        self.remarks: list[str] = []
        """Messages from `watch` that belong to no search, such as an untestable tip."""
        self.suites: list[Suite] = []
        """The outcome of every test, for each case that runs a suite."""

    def as_results(self) -> Results:
        """Return what `result.json` holds."""
        return Results(results=list(self), errors=list(self.errors), suites=list(self.suites))


@dataclass
class Batch:
    sources: Sequence[Path | Case]
    overrides: Overrides
    session: Session
    posting: str | bool = False
    """The issue to post to, or True to post to each case's `post_to`."""
    out: JournalWriter | None = None
    findings: Findings = field(default_factory=Findings)
    errors: list[Error] = field(default_factory=list)

    def load(self, source: Path | Case) -> Spec:
        spec = load_spec(source, self.overrides)
        self.session.progress.redact.add(spec.secrets)
        return spec

    def redacted(self, value: T) -> T:
        """Mask the secrets in what is returned or posted. Events are masked as they are sent."""
        return self.session.progress.redact(value)

    def open(self, source: Path | Case, opener: Opener) -> OpenCase:
        case = replace(opener(self.load(source), self.session), out=self.out)
        if issue := self.issue_for(case.spec):
            check_posting(issue, self.session.progress)
        return case

    def work_on_each(
        self, opener: Opener, work: Callable[[OpenCase], None], *, keep_going: bool
    ) -> Findings:
        """Open every case, so that bad input fails before any build, then work on each."""
        cases: list[OpenCase] = []
        for source in self.sources:
            if self._may_go_on(keep_going):
                with self._isolating(name_of(source)):
                    cases.append(self.open(source, opener))
                    cases[-1].history.stop_processes()
        for case in cases:
            if self._may_go_on(keep_going):
                with self._isolating(case.spec.name):
                    work(case)
                case.history.stop_processes()
        self._report()
        if self.errors and not keep_going:
            raise KeyboardInterrupt if isinstance(self.errors[0], Interrupted) else self.errors[0]
        return self.findings

    def add(self, searched: FinishedSearch) -> None:
        """Keep a result, then raise whatever stopped its search."""
        self.findings.append(self.redacted(searched.result))
        if searched.error:
            raise searched.error

    def add_suite(self, suite: Suite | None) -> None:
        self.findings.suites += [self.redacted(suite)] if suite else []

    def note(self, error: Error) -> Error:
        """Mask an error's secrets and record it. The errors decide whether the call can resume."""
        error.args = error.cause, error.remedy = self.redacted((error.cause, error.remedy))
        self.errors.append(error)
        return error

    def post(self, case: OpenCase, suffix: str = "") -> None:
        """Post a case's results. The reports are written first, so a failed post loses nothing."""
        if issue := self.issue_for(case.spec):
            url = post_case(self._report(), case.spec.name, issue, self.session.progress, suffix)
            self.session.progress.say(f"posted {url}")

    def issue_for(self, spec: Spec) -> str | None:
        return spec.case.post_to if self.posting is True else self.posting or None

    def _may_go_on(self, keep_going: bool) -> bool:
        return all(keep_going and not isinstance(error, Interrupted) for error in self.errors)

    def _report(self) -> Results:
        results = self.findings.as_results()
        self.session.progress.send(RunAdvanced(results))
        return results

    @contextmanager
    def _isolating(self, case: str) -> Iterator[None]:
        try:
            yield
        except EXPECTED as caught:
            error = self.note(as_error(caught))
            problem = Problem(
                case=case, cause=error.cause, remedy=error.remedy, exit_code=error.exit_code
            )
            self.findings.errors.append(problem)
            self.session.progress.send(CaseStopped(problem))


@contextmanager
def start_batch(
    task: object,
    sources: Sequence[Path | Case],
    keywords: Mapping[str, Any],
    out: Path | None = None,
    on_event: Listener | None = None,
    posting: str | bool = False,
    *,
    defaults: Mapping[str, tuple[str, str]] | None = None,
    fills_store: bool = False,
) -> Iterator[Batch]:
    """Open a session. `task` identifies the call, so that it can resume after being stopped."""
    overrides, options = read_keywords(keywords)
    overrides = replace(overrides, defaults=defaults or {})
    options = replace(options, fills_store=fills_store)
    named = [
        source.resolve() if isinstance(source, Path) else source.model_dump(exclude_defaults=True)
        for source in sources
    ]
    try:
        with ExitStack() as stack:
            journal = stack.enter_context(writing_to(out)) if out else None
            listeners = journal, ReportWriter(out) if out else None, on_event
            progress = Progress(tuple(one for one in listeners if one is not None))
            progress.redact.add(overrides.forwarded_values)
            session = Session(options, progress, digest(task, named, overrides.keys))
            batch = Batch(sources, overrides, session, posting, journal)
            try:
                yield batch
            except EXPECTED as error:
                batch.note(as_error(error))
                raise
            finally:
                paused = any(not isinstance(error, BadInput) for error in batch.errors)
                session.close(will_resume=paused)
    except OSError as error:
        raise as_error(error) from error
