"""The verdicts that people have given on a case's revisions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tvmbisect.errors import BadInput
from tvmbisect.history.model import Range, short
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.load import Spec
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest
from tvmbisect.util.journal import Journal
from tvmbisect.util.redact import redact
from tvmbisect.verdict.model import Judgement

Opinion = Literal["good", "bug", "skip"]
Marking = Literal["good", "bug", "skip", "forget"]
_JUDGEMENTS = {
    "good": Judgement("good", by_person=True),
    "bug": Judgement("bug", by_person=True),
    "skip": Judgement("other", "skipped by a person", by_person=True),
}
_REMEDY = "Correct the replayed log, or remove a mark: tvmbisect mark CASE REV forget"


class Marks:
    """The marks of one case. Editing the repro voids them, since it may then show another bug."""

    def __init__(
        self, cache: Cache, spec: Spec, replayed: Mapping[str, Opinion] | None = None
    ) -> None:
        self._journal = Journal(cache.folder("marks") / digest(redact(spec.repo), spec.stored_name))
        entries = self._journal.read()
        self._replayed = replayed or {}
        self._repro = _bug_of(spec)
        self._kept: dict[str, Opinion] = {}
        self._asked: list[str] = []
        for entry in (entry for entry in entries if entry["repro"] == self._repro):
            self._take(entry["subjects"], entry["verdict"], entry["asked"])
        self.are_outdated = bool(entries) and all(e["repro"] != self._repro for e in entries)
        """True if the case has marks, but all were made before its repro was edited."""

    @property
    def can_undo(self) -> bool:
        return bool(self._asked)

    def get(self, subject: str) -> Opinion | None:
        return self._kept.get(subject) or self._replayed.get(subject)

    def answer(self, request: Request) -> Answer | None:
        """Return a person's verdict on the revision, if any, unless the request patches it."""
        opinion = None if request.changes else self.get(_subject(request))
        return Answer((_JUDGEMENTS[opinion],), request.profile) if opinion else None

    def keep_answer(self, request: Request, opinion: Opinion) -> Answer:
        """Store a person's answer to a question, so that it can be undone."""
        self.put([_subject(request)], opinion, asked=True)
        return Answer((_JUDGEMENTS[opinion],), request.profile)

    def ahead_of(self, oracle: Oracle, ends: Sequence[Request]) -> Oracle:
        """Return an oracle that takes these marks before it asks `oracle`, except at the ends."""
        if not (self._kept or self._replayed):
            return oracle
        return _MarksFirst(self, oracle, {end.revision for end in ends})

    def put(self, subjects: Sequence[str], verdict: Marking, *, asked: bool = False) -> None:
        entry = {"repro": self._repro, "subjects": [*subjects], "verdict": verdict, "asked": asked}
        self._journal.append(entry)
        self._take(subjects, verdict, asked)

    def undo(self) -> None:
        self.put(self._asked[-1:], "forget")

    def check_order(self, span: Range) -> None:
        """Raise if a revision that is marked as having the bug comes before one marked good."""
        for revision in span.revisions:
            if {self._kept.get(revision), self._replayed.get(revision)} == {"good", "bug"}:
                raise BadInput(
                    f"{short(revision)} is marked {self._kept[revision]},"
                    f" but is {self._replayed[revision]} in the replayed log",
                    _REMEDY,
                )
        said = [self.get(revision) for revision in span.revisions]
        goods = [0, *(at for at, opinion in enumerate(said) if opinion == "good")]
        bugs = [*(at for at, opinion in enumerate(said) if opinion == "bug"), span.last]
        if bugs[0] <= goods[-1]:
            bug, good = (short(span.revisions[at]) for at in (bugs[0], goods[-1]))
            raise BadInput(
                f"the marks contradict each other or the ends: {bug} has the bug, but {good} is"
                " good and lies nearer to the bad revision",
                _REMEDY,
            )

    def _take(self, subjects: Sequence[str], verdict: Marking, is_asked: bool) -> None:
        self._asked = [one for one in self._asked if one not in subjects] + [*subjects] * is_asked
        for subject in subjects:
            self._kept.pop(subject, None)
            if verdict != "forget":
                self._kept[subject] = verdict


def _bug_of(spec: Spec) -> str:
    """Identify a case's bug by its repro, or else by its file, or else by its ends."""
    case = spec.case
    if case.run != "true":
        return digest(Repro.read(spec).key, case.match)
    return digest(spec.path.resolve() if spec.origin == "file" else (case.good, case.bad))


def _subject(request: Request) -> str:
    pins = (f"{path}={commit}" for path, commit in sorted(dict(request.pins).items()))
    return " ".join([request.revision, *pins])


@dataclass(frozen=True)
class _MarksFirst:
    """An oracle that answers from marks where there are any, and otherwise asks another."""

    marks: Marks
    inner: Oracle
    ends: Collection[str]

    def width(self) -> int:
        return self.inner.width()

    def knows(self, request: Request) -> bool:
        return bool(self._marked(request)) or self.inner.knows(request)

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        answers = iter(self.inner.ask([one for one in requests if not self._marked(one)]))
        return [self._marked(request) or next(answers) for request in requests]

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self.inner.ask_again([one for one in requests if not self._marked(one)])
        return self.ask(requests)

    def _marked(self, request: Request) -> Answer | None:
        # The ends have been run, and a run is better evidence than a mark.
        is_end = request.revision in self.ends and not request.pins
        return None if is_end else self.marks.answer(request)
