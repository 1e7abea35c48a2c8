"""The oracle that runs the repro, and the list of probes that its answers add up to."""

from collections.abc import Callable, Sequence
from functools import cache

from tvmbisect.history.model import Range, short
from tvmbisect.oracle.calibration import Calibration, answer_from
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.events import Probed
from tvmbisect.results.result import Probe
from tvmbisect.util.files import as_filename
from tvmbisect.verdict.model import Judgement, Run


class ProbeList:
    """The latest word on each request that one search has asked about, in the order asked."""

    def __init__(self) -> None:
        self._probes: dict[Request, Probe] = {}

    def __getitem__(self, request: Request) -> Probe:
        return self._probes[request]

    def requests(self, purpose: str = "") -> list[Request]:
        return [request for request, probe in self._probes.items() if probe.purpose == purpose]

    def all(self) -> list[Probe]:
        return list(self._probes.values())

    def set_aside(self, request: Request, purpose: str) -> Probe:
        """A probe that the search no longer rests on becomes a check beside it."""
        aside = {"purpose": purpose, "position": None}
        self._probes[request] = self._probes[request].model_copy(update=aside)
        return self._probes[request]

    def put(self, request: Request, probe: Probe) -> Probe:
        """A probe of the search itself stays one, and any other keeps its first purpose."""
        if probe.purpose and (earlier := self._probes.get(request)):
            kept = {"purpose": earlier.purpose, "position": earlier.position}
            probe = probe.model_copy(update=kept)
        self._probes[request] = probe
        return probe


class QuietOracle:
    """An `Oracle` that judges a runner's observations."""

    def __init__(
        self, runner: Runner, judge: Callable[[Run], Judgement], good_end: Request | None
    ) -> None:
        self._runner = runner
        self._judge = cache(judge)
        self._good_end = good_end

    def width(self) -> int:
        return self._runner.session.workers.width()

    def knows(self, request: Request) -> bool:
        return self._runner.may_know(request) and bool(self._runner.known(request))

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.ensure(requests, self._good_end)
        return [self._answer(request, purpose) for request in requests]

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.observe(requests, self._good_end)
        return [self._answer(request, purpose) for request in requests]

    def _answer(self, request: Request, purpose: str) -> Answer:
        return answer_from(self._judge, request, self._runner.known(request))


class JudgingOracle(QuietOracle):
    """One that also adds each answer to `probes`, and sends it on as an event."""

    def __init__(
        self, runner: Runner, calibration: Calibration, probes: ProbeList, span: Range | None = None
    ) -> None:
        super().__init__(runner, calibration.judge, calibration.good_end)
        self._probes = probes
        self._positions = {r: at for at, r in enumerate(span.oldest_first() if span else ())}
        self._describe = cache(runner.history.describe)

    def _answer(self, request: Request, purpose: str) -> Answer:
        return self._record(request, purpose, super()._answer(request, purpose))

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
        probe, logs = (
            (probe, {}) if answer.is_by_person else self._with_runs(probe, request, answer)
        )
        self._runner.progress.send(Probed(request.key, self._probes.put(request, probe), logs))
        return answer

    def _with_runs(
        self, probe: Probe, request: Request, answer: Answer
    ) -> tuple[Probe, dict[str, str]]:
        """And the text of its logs."""
        observations, deciding = answer.observations, answer.observation
        plan = self._runner.plan(request)
        folder = f"logs/{as_filename(self._runner.spec.name)}"
        stem = f"{folder}/{as_filename(short(request.subject))}-{request.key[:6]}"
        runs = {
            "bug_runs": answer.tally().bug,
            "values": [j.value for j in answer.judgements if j.value is not None],
            "patches": list(plan.patches) if plan else [],
            "repairs": list(map(str, plan.repairs)) if plan else [],
            "fallback": deciding.why_fell_back,
            "build_seconds": sum(observation.build_seconds for observation in observations),
            "test_seconds": sum(observation.seconds for observation in observations),
            "log": f"{stem}.log" if deciding.run.built else None,
            "build_log": f"{stem}.build.log" if deciding.build_log else None,
        }
        probe = probe.model_copy(update=runs)
        texts = {probe.log: deciding.run.output, probe.build_log: deciding.build_log}
        return probe, {path: text for path, text in texts.items() if path}
