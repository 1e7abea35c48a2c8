"""Turns an oracle's answers into the probes that results list and events announce."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from tvmbisect.events import Progress
from tvmbisect.history.model import Range, short
from tvmbisect.history.protocol import History
from tvmbisect.oracle.automatic import LearningOracle
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.events import Probed
from tvmbisect.results.result import Probe
from tvmbisect.util.files import as_filename, digest


class ProbeLog(dict[Request, Probe]):
    """The latest verdict on each request of one search, in the order in which they were asked."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress
        self.answers: dict[Request, Answer] = {}

    def of_search(self) -> list[Request]:
        """Return the requests of the search itself, without those of its extra checks."""
        return [request for request, probe in self.items() if not probe.purpose]

    def add(self, request: Request, probe: Probe, logs: dict[str, str]) -> None:
        """Record and announce a probe. A request that is checked again keeps its first purpose."""
        if probe.purpose and (earlier := self.get(request)):
            probe.purpose, probe.position = earlier.purpose, earlier.position
        self[request] = probe
        self._progress.send(Probed(request.key, probe, logs))

    def set_aside(self, requests: Sequence[Request], purpose: str) -> None:
        """Relabel probes as extra checks, since the answer no longer depends on them."""
        for request in requests:
            self[request] = self[request].model_copy(update={"purpose": purpose, "position": None})
            self._progress.send(Probed(request.key, self[request], {}))


@dataclass(frozen=True)
class Recorder:
    """Makes oracles whose answers about one case are added to a `ProbeLog`."""

    runner: Runner
    history: History
    probes: ProbeLog

    def recording(self, oracle: Oracle, span: Range | None = None) -> Oracle:
        return _RecordingOracle(self, oracle, span)

    def judging(self, calibration: Calibration, span: Range | None = None) -> Oracle:
        ends = calibration.good_end, calibration.bad_end
        oracle = LearningOracle(self.runner, calibration.judge, *ends)
        return self.recording(oracle, span)


class _RecordingOracle:
    def __init__(self, recorder: Recorder, inner: Oracle, span: Range | None) -> None:
        self.width, self.knows = inner.width, inner.knows
        self._runner, self._probes, self._inner = recorder.runner, recorder.probes, inner
        self._positions = {r: at for at, r in enumerate(span.oldest_first() if span else ())}
        self._describe = cache(recorder.history.describe)

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        answers = zip(requests, self._inner.ask(requests), strict=True)
        return [self._record(request, purpose, answer) for request, answer in answers]

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        answers = zip(requests, self._inner.ask_again(requests), strict=True)
        return [self._record(request, purpose, answer) for request, answer in answers]

    def _record(self, request: Request, purpose: str, answer: Answer) -> Answer:
        probe = Probe(
            commit=request.subject,
            verdict=answer.verdict,
            title=self._describe(request.subject).title,
            purpose=purpose,
            position=None if purpose else self._positions.get(request.subject),
            profile=answer.profile,
            runs=len(answer.observations),
            summary=answer.deciding.summary,
            by_person=answer.is_by_person,
        )
        logs = {} if answer.is_by_person else self._add_runs(probe, request, answer)
        self._probes.answers[request] = answer
        self._probes.add(request, probe, logs)
        return answer

    def _add_runs(self, probe: Probe, request: Request, answer: Answer) -> dict[str, str]:
        """Add run statistics to the probe, and return the text of its logs by path."""
        deciding, folder = answer.observation, f"logs/{as_filename(self._runner.spec.name)}"
        focus = self._runner.focus
        key = digest(request.key, focus.test) if focus else request.key
        stem = f"{folder}/{as_filename(short(request.subject))}-{key[:6]}"
        if plan := self._runner.plan(request):
            probe.patches, probe.repairs = list(plan.patches), list(map(str, plan.repairs))
        probe.ports = list(deciding.ports)
        probe.bug_runs = answer.tally().bug
        probe.values = [one.value for one in answer.judgements if one.value is not None]
        probe.fallback = deciding.why_fell_back
        probe.build_seconds = sum(one.build_seconds for one in answer.observations)
        probe.test_seconds = sum(one.run.seconds for one in answer.observations)
        probe.log = f"{stem}.log" if deciding.run.built else None
        probe.build_log = f"{stem}.build.log" if deciding.build_log else None
        texts = {probe.log: deciding.run.output, probe.build_log: deciding.build_log}
        return {path: text for path, text in texts.items() if path}
