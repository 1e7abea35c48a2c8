"""Collects the evidence of a search, and makes a `Result` of that and of how the search ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from tvmbisect.bisection.finding import Finding
from tvmbisect.bisection.verify import Boundary
from tvmbisect.errors import Error
from tvmbisect.history.model import Change, Range, short
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.probe.model import Request
from tvmbisect.results.events import RangeChosen, SearchAdvanced, SearchBegan, SearchEnded
from tvmbisect.results.result import Confirmation, Result, Share, SourceRange, Status, Submodule
from tvmbisect.verdict.parse import last_traceback
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.provenance import command_for, environment_of, ignored_options
from tvmbisect.workflows.standalone import source_of, standalone_command


@dataclass(frozen=True)
class CulpritFound:
    """One commit changes the outcome, and verification found no other explanation."""

    boundary: Boundary
    change: Change
    first_release: str | None
    source_range: SourceRange | None
    submodule: Submodule | None
    ruled_out: Sequence[str]
    is_by_person: bool


@dataclass(frozen=True)
class Ambiguous:
    reason: str
    candidates: Sequence[str] | None = None
    """The commits that remain. If None, the search's last finding lists them."""


@dataclass(frozen=True)
class BadEnds:
    """The good end does not pass, or the bad end does not show the bug."""

    reason: str


@dataclass(frozen=True)
class NoGoodVersion:
    """The case has no good end, and no revision that was tried passes."""

    reason: str


@dataclass(frozen=True)
class Stopped:
    """An error, the budget or an interrupt ended the search early. The same call resumes it."""

    error: Error

    @property
    def reason(self) -> str:
        return f"Stopped: {self.error.cause}. {self.error.remedy}"


Ending = CulpritFound | Ambiguous | BadEnds | NoGoodVersion | Stopped
_STATUSES: dict[type, Status] = {
    CulpritFound: "found",
    Ambiguous: "ambiguous",
    BadEnds: "bad_endpoints",
    NoGoodVersion: "no_good_version",
}


@dataclass
class SearchLog:
    """The evidence of one search so far. Each addition is announced, so a crash loses none."""

    case: OpenCase
    good: str | None
    bad: str
    calibration: Calibration | None = None
    finding: Finding | None = None
    shares: list[Share] | None = None
    confirmation: Confirmation | None = None
    _span: Range | None = None
    _error: str = ""
    _traceback: str = ""
    _environment: dict[str, str] = field(default_factory=dict)
    _notes: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        case, repro = self.case, self.case.runner.repro
        self.progress = case.progress.for_new_search()
        self.recorder = case.recorder(self.progress)
        self.probes = self.recorder.probes
        repo = case.history.public_address or case.spec.repo
        self._command = cache(partial(command_for, case.spec))
        self._standalone = cache(partial(standalone_command, case.spec, repro, repo))
        self.progress.send(SearchBegan(self._result(None)))

    def choose_range(self, good: str) -> Range:
        span = self.case.history.between(good, self.bad)
        self.good, self._span, self.finding = good, span, None
        self.note()
        self.progress.send(RangeChosen(self.case.spec.name, span.kind, span.last))
        return span

    def add_ends(self, calibration: Calibration, span: Range | None) -> None:
        self.calibration = calibration
        if rejected := calibration.rejected:
            self.recorder.judging(rejected).ask(rejected.ends[::-1], "under the fast profile")
        oracle = self.recorder.judging(calibration, span)
        if calibration.has_setup_error:  # the other end is not built
            oracle.ask(calibration.ends[:1])
            return
        # Earlier probes are judged again, now that the good end's output is known.
        at_bad, *_ = oracle.ask([*calibration.ends[::-1], *self.probes.of_search()])
        has_bug = at_bad.verdict == "bug"
        self._error = at_bad.deciding.summary if has_bug else ""
        self._traceback = last_traceback(at_bad.observation.run.output) if has_bug else ""
        self.note(*calibration.notes)
        self.add_environment(calibration.bad_end)

    def add_finding(self, finding: Finding) -> None:
        self.finding = finding
        self.note(*finding.notes)
        if names := "; ".join(one.name for one in finding.backports):
            self.note(
                f"To test commits that fail for another reason, this was backported: {names}."
            )

    def add_environment(self, request: Request) -> None:
        runner = self.case.runner
        known = runner.known(request) or runner.known(runner.only_building(request))
        if not (known and (plan := runner.plan(request))):
            return
        self._environment = environment_of(self.case.spec, plan, known[0])
        if ignored := ignored_options(known[0].build_log):
            warning = f"cmake ignored these options: {', '.join(ignored)}."
            if warning not in self._notes:
                self.progress.say(f"warning: {warning}")
            self._notes[warning] = None
        self.note()

    def note(self, *notes: str) -> None:
        """Add these notes, and announce the result so far."""
        self._notes |= dict.fromkeys(notes)
        self.progress.send(SearchAdvanced(self._result(None)))

    def finish(self, ending: Ending) -> Result:
        self._notes |= dict.fromkeys([*self._notes_on_fallbacks(), *self._notes_on_people()])
        self.progress.send(SearchAdvanced(result := self._result(ending)))
        self.progress.send(SearchEnded(result))
        return result

    def _result(self, ending: Ending | None) -> Result:
        spec, probes, span = self.case.spec, list(self.probes.values()), self._span
        good = None if isinstance(ending, NoGoodVersion) else self.good
        result = Result(
            case=spec.name,
            case_id=spec.stored_name,
            status=_STATUSES.get(type(ending), "incomplete"),
            reason="" if ending is None or isinstance(ending, CulpritFound) else ending.reason,
            repo=spec.repo,
            good=good,
            bad=self.bad,
            kind=span.kind if span else "break",
            span=span.last if span else 0,
            probes=[probe for probe in probes if not probe.purpose],
            checks=[probe for probe in probes if probe.purpose],
            repairs=list(dict.fromkeys(one for probe in probes for one in probe.repairs)),
            notes=list(self._notes),
            error=self._error,
            traceback=self._traceback,
            steps=self.shares,
            confirmation=self.confirmation,
            environment=self._environment,
            issue=spec.case.issue,
            post_to=spec.case.post_to,
            repro_source=source_of(self.case.runner.repro),
            command=self._command(good, self.bad),
            standalone_command=self._standalone(good, self.bad),
        )
        if calibration := self.calibration:
            result.profile = calibration.profile
            if metric := calibration.judge.metric:
                result.threshold, result.unit = metric.threshold, metric.unit
        if (finding := self.finding) and good:
            conclusion = finding.conclusion
            result.kind, result.candidates = finding.kind, finding.candidates
            result.marks, result.blockers = finding.marks, finding.blockers
            result.confidence = round(min(conclusion.confidence, 0.9999), 4)
            result.failure_rate = round(conclusion.rate, 2) if conclusion.rate < 1 else None
        if isinstance(ending, Ambiguous) and ending.candidates is not None:
            result.candidates = list(ending.candidates)
        if isinstance(ending, CulpritFound):
            result.culprit, result.parent = ending.boundary.step.child, ending.boundary.step.parent
            result.change, result.first_release = ending.change, ending.first_release
            result.source_range, result.submodule = ending.source_range, ending.submodule
            result.ruled_out = list(ending.ruled_out)
        return result

    def _notes_on_fallbacks(self) -> list[str]:
        commits: dict[str, dict[str, None]] = {}
        for probe in self.probes.values():
            if probe.fallback and probe.verdict != "unbuildable":
                commits.setdefault(probe.fallback, {})[short(probe.commit)] = None
        return [
            f"Upstream's flags were used at {', '.join(where)}, since {why}"
            for why, where in commits.items()
        ]

    def _notes_on_people(self) -> list[str]:
        given = sum(probe.by_person for probe in self.probes.values())
        return [f"A person gave {given} of the {len(self.probes)} verdicts."] if given else []
