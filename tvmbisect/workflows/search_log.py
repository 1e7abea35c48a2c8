"""A search's result while its stages fill it in, so that one that is stopped keeps its part."""

from collections.abc import Sequence
from typing import Any

from tvmbisect.bisection.finding import Finding
from tvmbisect.bisection.verify import Boundary
from tvmbisect.history.model import Range, short
from tvmbisect.oracle.automatic import JudgingOracle, ProbeList
from tvmbisect.oracle.calibration import Calibration, YankedTrials, describe_end
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.events import Probed, RangeChosen, SearchAdvanced, SearchBegan, SearchEnded
from tvmbisect.results.result import Probe, Result
from tvmbisect.verdict.parse import last_traceback
from tvmbisect.workflows.provenance import command_for, environment_of, ignored_options
from tvmbisect.workflows.source_range import source_range
from tvmbisect.workflows.standalone import source_of, standalone_command

_USUAL_ADVICE = "To see what happens in between, run tvmbisect scan."


class ResultSoFar:
    """Each change is sent on as an event."""

    def __init__(self, runner: Runner, good: str | None, bad: str) -> None:
        spec = runner.spec
        self._runner = runner
        self._bad = bad
        self.probes = ProbeList()
        self.calibration: Calibration | None = None
        self.result = Result(
            case=spec.name,
            repo=spec.repo,
            bad=bad,
            issue=spec.case.issue,
            post_to=spec.case.post_to,
            repro_source=source_of(runner.executor.repro),
            **self._commands(good),
        )
        runner.progress.send(SearchBegan(self.result))

    def choose_range(self, good: str) -> Range:
        spec, span = self._runner.spec, self._runner.history.between(good, self._bad)
        self.update(good=good, kind=span.kind, span=span.last, **self._commands(good))
        self._runner.progress.send(RangeChosen(spec.name, span.kind, span.last))
        return span

    def add_ends(self, calibration: Calibration, span: Range | None) -> None:
        self.calibration = calibration
        if rejected := calibration.rejected:
            oracle = JudgingOracle(self._runner, rejected, self.probes)
            oracle.ask(rejected.ends[::-1], "under the fast profile")
        oracle = JudgingOracle(self._runner, calibration, self.probes, span)
        if calibration.has_setup_error:  # the other end is not built
            oracle.ask(calibration.ends[:1])
            self._complain(calibration)
            return
        # Probes from before the good end was known are judged again, with what it has taught.
        at_bad, *_ = oracle.ask([*calibration.ends[::-1], *self.probes.requests()])
        metric, has_bug = calibration.judge.metric, at_bad.verdict == "bug"
        self.update(
            profile=calibration.profile,
            threshold=metric.threshold if metric else None,
            unit=metric.unit if metric else "",
            error=at_bad.deciding.summary if has_bug else "",
            traceback=last_traceback(at_bad.observation.run.output) if has_bug else "",
        )
        self.note(*calibration.notes)
        self.add_environment(calibration.bad_end)
        if calibration.complaint:
            self._complain(calibration)

    def add_yanked(self, yanked: YankedTrials) -> None:
        """If one of them has the bug, start again with it as the bad end."""
        for trial in yanked.trials:
            JudgingOracle(self._runner, trial, self.probes).ask([trial.bad_end], "yanked")
        self.note(*yanked.notes)
        if yanked.bad:
            self._runner.progress.say(yanked.notes[0])
            given = [request for request in self.probes.requests() if request.revision == self._bad]
            self.set_aside(given, "given as bad")
            self._bad = yanked.bad
            commands = self._commands(self.result.good)
            self.update(bad=yanked.bad, status="incomplete", reason="", **commands)

    def add_asked_ends(self, start: Calibration, good: Answer, bad: Answer) -> bool:
        """Whether a person has found them to be as the case says."""
        self.update(profile=start.profile)
        if (good.verdict, bad.verdict) == ("good", "bug"):
            return True
        said = describe_end("good", start.good or "", good), describe_end("bad", start.bad, bad)
        remedy = "To take an answer back: tvmbisect mark CASE REV forget"
        self.update(status="bad_endpoints", reason=" ".join([*said, remedy]))
        return False

    def add_measurements(self, start: Calibration, span: Range) -> None:
        """Those of the ends, for a search that was stopped before it had a threshold."""
        if start.judge.metric:
            measured = [end for end in start.ends if self._runner.known(end)]
            JudgingOracle(self._runner, start, self.probes, span).ask(measured)

    def add_finding(self, finding: Finding) -> None:
        conclusion = finding.conclusion
        self.note(*finding.notes)
        self.update(
            kind=finding.kind,
            candidates=finding.candidates,
            marks=finding.marks,
            blockers=finding.blockers,
            confidence=round(min(conclusion.confidence, 0.9999), 4),
            failure_rate=round(conclusion.rate, 2) if conclusion.rate < 1 else None,
        )

    def add_culprit(self, boundary: Boundary) -> None:
        history, step = self._runner.history, boundary.step
        self.update(
            source_range=source_range(self._runner, boundary),
            status="found",
            reason="",
            culprit=step.child,
            parent=step.parent,
            change=history.describe(step.child),
            first_release=history.first_release(step.child),
        )

    def add_environment(self, request: Request) -> None:
        known = self._runner.known(request) or self._runner.known(
            self._runner.only_building(request)
        )
        if not (known and (plan := self._runner.plan(request))):
            return
        observation = known[0]
        self.update(environment=environment_of(self._runner.spec, plan, observation))
        if ignored := ignored_options(observation.build_log):
            warning = f"cmake ignored these options: {', '.join(ignored)}."
            if warning not in self.result.notes:
                self._runner.progress.say(f"warning: {warning}")
            self.note(warning)

    def give_up(self, span: Range, reason: str) -> None:
        steps = span.steps() if span.kind == "break" else span.steps()[::-1]
        candidates = self._runner.history.with_merged_sides(steps, span.oldest_first()[0])
        self.update(
            status="ambiguous", reason=reason, candidates=candidates, marks={}, confidence=0
        )

    def set_aside(self, requests: Sequence[Request], purpose: str) -> None:
        for request in requests:
            probe = self.probes.set_aside(request, purpose)
            self._runner.progress.send(Probed(request.key, probe, {}))

    def note(self, *notes: str) -> None:
        if notes:
            self.update(notes=list(dict.fromkeys([*self.result.notes, *notes])))

    def update(self, **fields: Any) -> None:
        probes = self.probes.all()
        fields["probes"] = [probe for probe in probes if not probe.purpose]
        fields["checks"] = [probe for probe in probes if probe.purpose]
        fields["repairs"] = list(dict.fromkeys(one for probe in probes for one in probe.repairs))
        self.result = self.result.model_copy(update=fields)
        self._runner.progress.send(SearchAdvanced(self.result))

    def finish(self) -> Result:
        self.note(*_fallbacks(self.probes.all()), *_by_person(self.probes.all()))
        self.update()
        self._runner.progress.send(SearchEnded(self.result))
        return self.result

    def _complain(self, calibration: Calibration) -> None:
        advice = calibration.advice.text if calibration.advice else _USUAL_ADVICE
        self.update(status="bad_endpoints", reason=f"{calibration.complaint} {advice}")

    def _commands(self, good: str | None) -> dict[str, Any]:
        spec, repro = self._runner.spec, self._runner.executor.repro
        repo = self._runner.history.public_address or spec.repo
        return {
            "command": command_for(spec, good, self._bad),
            "standalone_command": standalone_command(spec, repro, repo, good, self._bad),
        }


def _fallbacks(probes: Sequence[Probe]) -> list[str]:
    """A note for each reason why upstream's flags had to rescue a build."""
    commits: dict[str, list[str]] = {}
    for probe in probes:
        if probe.fallback and probe.verdict != "unbuildable":
            commits.setdefault(probe.fallback, []).append(short(probe.commit))
    return [
        f"Upstream's flags were used at {', '.join(dict.fromkeys(where))}, since {why}"
        for why, where in commits.items()
    ]


def _by_person(probes: Sequence[Probe]) -> list[str]:
    given = [probe for probe in probes if probe.by_person]
    return [f"A person gave {len(given)} of the {len(probes)} verdicts."] if given else []
