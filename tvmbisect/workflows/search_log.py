"""Collects the evidence of a search, and makes a `Result` of that and of how the search ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from tvmbisect.bisection.cure import TriedCure
from tvmbisect.bisection.finding import Finding
from tvmbisect.bisection.stages import stages_of
from tvmbisect.bisection.verify import Boundary
from tvmbisect.errors import Error
from tvmbisect.history.model import Change, Range, short
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.oracle.protocol import Answer, runs_to_rule_out
from tvmbisect.probe.model import Request
from tvmbisect.results.events import RangeChosen, SearchAdvanced, SearchBegan, SearchEnded
from tvmbisect.results.folder import JournalWriter
from tvmbisect.results.result import (
    Confirmation,
    Cure,
    Result,
    Share,
    SourceRange,
    Status,
    Submodule,
)
from tvmbisect.util.files import as_filename
from tvmbisect.util.units import some_of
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
    cure: TriedCure


@dataclass(frozen=True)
class Ambiguous:
    reason: str
    candidates: Sequence[str] | None = None
    """The commits that remain. If None, the search's last finding lists them."""


@dataclass(frozen=True)
class BadEnds:
    """The good end does not pass, or the bad end does not show the bug."""

    reason: str
    suggests_scan: bool = False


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


def _rank(answer: Answer) -> int:
    """Order one revision's answers: a flaky bug outweighs a pass, and that a one-off failure."""
    return ["bug", "good", "other", "unbuildable"].index(answer.verdict)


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
    _cure: Cure | None = None
    _ports: Sequence[str] = ()
    _ported: list[str] = field(default_factory=list)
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

    def outcomes(self) -> dict[str, Answer]:
        """Return what each unmodified revision did since the search last started.

        A pass that a flaky bug could explain is left out, as are a single measurement and a run
        that was cut off.
        """
        if not self.calibration:
            return {}
        rate = self.finding.conclusion.rate if self.finding else 1
        step = self.finding.step if self.finding else None
        verified = {self.good, self.bad, *([step.parent, step.child] if step else [])}

        def is_settled(answer: Answer) -> bool:
            if answer.is_measured:
                return answer.is_measured_enough
            if answer.is_cut_off:
                return False
            return answer.verdict != "good" or answer.tally().good >= runs_to_rule_out(rate)

        found: dict[str, Answer] = {}
        for request, answer in self.probes.answers.items():
            revision, template = request.revision, self.calibration.request_template
            plain = replace(request, series=template.series, repairs=template.repairs)
            is_skipped = answer.is_by_person and answer.verdict == "other"
            if plain != template.at(revision) or is_skipped or answer.deciding.is_trouble:
                continue
            if request.series != "guess" and (revision in verified or is_settled(answer)):
                found[revision] = min(found.get(revision, answer), answer, key=_rank)
        return found

    def finish(self, ending: Ending) -> Result:
        if isinstance(ending, CulpritFound):
            self._add_cure(ending.cure)
        if not isinstance(ending, Stopped):
            self._add_ported_files()
        self._notes |= dict.fromkeys(self.notes_on_missing_api())
        self._notes |= dict.fromkeys([*self._notes_on_fallbacks(), *self._notes_on_people()])
        self.progress.send(SearchAdvanced(result := self._result(ending)))
        self.progress.send(SearchEnded(result))
        return result

    def _add_cure(self, tried: TriedCure) -> None:
        self._cure = Cure(outcome=tried.outcome, commits=list(tried.commits))
        if not (tried.diff and self.case.out):
            return
        self._cure.patch = self._write(self.case.out, "cure.patch", tried.diff, "applying")

    def _add_ported_files(self) -> None:
        """Write the repro's Python files as they are ported to the bad revision, if they are."""
        if not (self.calibration and (out := self.case.out)):
            return
        runner = self.case.runner
        bad_end = replace(self.calibration.bad_end, asked_about=(), port=None)
        if not (runner.has_observed(bad_end) and (port := runner.known(bad_end)[-1].port)):
            return
        self._ports = port.steps
        folder = f"ported/{as_filename(self.case.spec.name)}"
        self._ported = [
            self._write(out, f"{folder}/{name}", file.content, "running")
            for name, file in port.applied_to(runner.repro).files.items()
            if name.lower().endswith(".py")
        ]

    def _write(self, out: JournalWriter, wanted: str, content: bytes, use: str) -> str:
        case, layers = self.case.spec.case, self.case.spec.config.layers()
        patches = [*case.patches, *(patch for layer in layers for patch in layer.patches)]
        given = case.script, *case.files, *(patch.file for patch in patches)
        masked = self.progress.redact(content)
        name = out.write_for_user(wanted, masked, [path.resolve() for path in given if path])
        if masked != content:
            self.note(f"A secret in {name} was replaced by ***. Put it back before {use} it.")
        return name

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
            ports=list(dict.fromkeys([*self._ports, *(one for p in probes for one in p.ports)])),
            ported=self._ported,
            notes=list(self._notes),
            error=self._error,
            traceback=self._traceback,
            steps=self.shares,
            confirmation=self.confirmation,
            cure=self._cure,
            environment=self._environment,
            tests=[focus.test] if (focus := self.case.runner.focus) else [],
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
                result.baseline = metric.baseline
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
        if isinstance(ending, CulpritFound | Ambiguous) and span:
            result.stages = stages_of(span, outcomes := self.outcomes())
            at_culprit = outcomes.get(result.culprit or "")
            if result.kind == "fix" and at_culprit and at_culprit.verdict in ("other", "bug"):
                result.still_fails = at_culprit.deciding.summary or "an error with no message"
        if isinstance(ending, BadEnds) and ending.suggests_scan:
            result.next_command = command_for(spec, good, self.bad, "scan")
            result.reason += f" To see what other revisions do, run: {result.next_command}"
        return result

    def notes_on_missing_api(self) -> list[str]:
        revisions: dict[str, dict[str, None]] = {}
        for request in self.probes.of_search():
            answer = self.probes.answers[request]
            if answer.observations and (why := answer.observation.run.missing_api):
                revisions.setdefault(why, {})[short(request.revision)] = None
        return [f"{some_of(list(where))}: {why}" for why, where in revisions.items()]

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
