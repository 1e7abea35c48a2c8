"""A person in the search: the oracle that takes their verdicts, and asks for more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tvmbisect.errors import BadInput
from tvmbisect.history.model import Range, short
from tvmbisect.oracle.automatic import JudgingOracle, ProbeList
from tvmbisect.oracle.calibration import Calibration, answer_from
from tvmbisect.oracle.marks import Marks, Opinion
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.shell import as_shell, repro_job
from tvmbisect.spec.bisect_log import BisectLog
from tvmbisect.verdict.model import Judgement
from tvmbisect.workflows.case import OpenCase, find_revision

Reply = Literal["good", "bug", "skip", "undo"]
_JUDGEMENTS = {
    "good": Judgement("good", by_person=True),
    "bug": Judgement("bug", by_person=True),
    "skip": Judgement("other", "skipped by a person", by_person=True),
}


@dataclass(frozen=True)
class Question:
    """A build that waits for a verdict. Its folders last until that is given."""

    commit: str
    title: str
    folders: Mapping[str, Path]
    """`SRC` has the tree, `BUILD` its build, and `WORK` whatever the repro wrote."""
    output: str
    """The repro's."""
    exit_code: int
    can_undo: bool
    """Whether `undo`, which takes back the last answer, may be given."""
    open_shell: Callable[[], int]
    """Hands the terminal to a shell in which this TVM can be imported."""


Asker = Callable[[Question], Reply]


class Undone(Exception):
    """An answer was taken back, so the search starts again from those that stand."""


@dataclass(frozen=True)
class Guidance:
    """What the caller adds to a case's searches."""

    confirm: bool = False
    ask: Asker | None = None
    log: BisectLog | None = None
    paths: tuple[str, ...] = ()


def marks_of(case: OpenCase, log: BisectLog | None) -> Marks:
    """Git calls the newer side bad even in the search for a fix, so the case's ends decide."""
    history, replayed = case.runner.history, dict[str, Opinion]()
    if log:
        kinds = {history.between(good, case.bad).kind for good in case.good_ends}
        is_fix = kinds == {"fix"} or (log.is_for_fix and kinds != {"break"})
        opinions: dict[str, Opinion] = {"old": "good", "new": "bug", "skip": "skip"}
        if is_fix:
            opinions["old"], opinions["new"] = "bug", "good"
        for entry in log.entries:
            revision = find_revision(case.spec, history, entry.revision, entry.place)
            replayed[revision] = opinions[entry.side]
    marks = Marks(case.runner.session.cache, case.spec, replayed)
    if marks.are_outdated:
        case.runner.progress.say(
            "warning: the case's marks were for another repro, and are left out"
        )
    return marks


class PersonOracle(JudgingOracle):
    """Where nobody has given a verdict, it asks for one if it can, and else runs the repro."""

    def __init__(
        self,
        runner: Runner,
        calibration: Calibration,
        probes: ProbeList,
        span: Range | None,
        marks: Marks,
        ask: Asker | None,
    ) -> None:
        super().__init__(runner, calibration, probes, span)
        self._marks = marks
        self._ask = ask
        self._ends = (calibration.good, calibration.bad)

    def width(self) -> int:
        return 1 if self._ask else super().width()

    def knows(self, request: Request) -> bool:
        return bool(self._opinion(request)) or (not self._ask and super().knows(request))

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.ensure(self._runs_for(requests), self._run_control())
        return [self._decide(request, purpose) for request in requests]

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self._runner.observe(self._runs_for(requests), self._run_control())
        return [self._decide(request, purpose) for request in requests]

    def _runs_for(self, requests: Sequence[Request]) -> list[Request]:
        open_ones = [request for request in requests if not self._opinion(request)]
        return list(map(self._runner.only_building, open_ones)) if self._ask else open_ones

    def _run_control(self) -> Request | None:
        return None if self._ask else self._good_end

    def _opinion(self, request: Request) -> Opinion | None:
        """An end that has been run speaks for itself, and an altered tree was not marked."""
        is_run_end = request.revision in self._ends and not (request.pins or self._ask)
        return None if is_run_end or request.changes else self._marks.get(_subject(request))

    def _decide(self, request: Request, purpose: str) -> Answer:
        if self._ask and not self._opinion(request):
            building = self._runner.known(self._runner.only_building(request))
            if not building[-1].run.built:
                return self._record(request, purpose, answer_from(self._judge, request, building))
            self._question(request, self._ask)
        if opinion := self._opinion(request):
            return self._record(request, purpose, Answer((_JUDGEMENTS[opinion],), request.profile))
        return self._answer(request, purpose)

    def _question(self, request: Request, ask: Asker) -> None:
        executor, progress = self._runner.executor, self._runner.progress
        with repro_job(executor, self._runner.mend(request)) as job:
            progress.step(f"running {executor.repro.name} on {short(request.subject)}")
            finished = executor.sandbox.run(replace(job, timeout=executor.spec.case.timeout))
            progress.step("")
            reply = ask(
                Question(
                    request.subject,
                    self._describe(request.subject).title,
                    {name: job.mounts[name].path for name in ("SRC", "BUILD", "WORK")},
                    progress.redact(finished.output),
                    finished.exit_code,
                    self._marks.can_undo,
                    lambda: executor.sandbox.interact(as_shell(job, request.subject)),
                )
            )
        if reply == "undo" and self._marks.can_undo:
            self._marks.undo()
            raise Undone
        if reply == "undo" or reply not in _JUDGEMENTS:
            raise BadInput(f"{reply!r} is no answer here", "Give good, bug or skip.")
        self._marks.put([_subject(request)], reply, asked=True)


def _subject(request: Request) -> str:
    pins = (f"{path}={commit}" for path, commit in sorted(dict(request.pins).items()))
    return " ".join([request.revision, *pins])
