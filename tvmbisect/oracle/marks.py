"""The verdicts that people have given on a case's revisions."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from tvmbisect.errors import BadInput
from tvmbisect.history.model import Range, short
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.case import Case
from tvmbisect.spec.config import Settings
from tvmbisect.spec.load import Spec, shipped_config
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest
from tvmbisect.util.journal import Journal
from tvmbisect.util.redact import redact
from tvmbisect.verdict.model import Judgement, Verdict

Opinion = Literal["good", "bug", "skip"]
Marking = Literal["good", "bug", "skip", "forget"]
_JUDGEMENTS = {
    "good": Judgement("good", by_person=True),
    "bug": Judgement("bug", by_person=True),
    "skip": Judgement("other", "skipped by a person", by_person=True),
}
_FOUND: dict[Verdict, str] = {
    "good": "the repro passes there",
    "bug": "the bug shows there",
    "other": "the repro fails there in another way",
    "unbuildable": "it does not build",
}
_REMEDY = "Correct the replayed log, or remove a mark: tvmbisect mark CASE REV forget"


class Marks:
    """The marks of one case. They hold only while its repro and its build settings are the same."""

    def __init__(
        self, cache: Cache, spec: Spec, replayed: Mapping[str, Opinion] | None = None
    ) -> None:
        self._journal = Journal(cache.folder("marks") / digest(redact(spec.repo), spec.stored_name))
        entries = self._journal.read()
        self._replayed = replayed or {}
        self._scope = {"repro": _bug_of(spec), "settings": _settings_of(spec)}
        self._kept: dict[str, Opinion] = {}
        self._asked: list[str] = []
        # The marks of version 1 do not record the settings, and hold under any.
        current = [
            e for e in entries if all(e.get(k, now) == now for k, now in self._scope.items())
        ]
        for entry in current:
            self._take(entry["subjects"], entry["verdict"], entry["asked"])
        self.are_outdated = bool(entries) and not current
        """True if the case has marks, but all were made for another repro or other settings."""

    @property
    def can_undo(self) -> bool:
        return bool(self._asked)

    def get(self, subject: str) -> Opinion | None:
        return self._kept.get(subject) or self._replayed.get(subject)

    def only_skips(self) -> "Marks":
        """Return the marks that hold in a search in the other direction too."""
        skips = copy(self)
        marks, skips._replayed = {**self._replayed, **self._kept}, {}
        skips._kept = {subject: mark for subject, mark in marks.items() if mark == "skip"}
        return skips

    def answer(self, request: Request) -> Answer | None:
        """Return a person's verdict on the revision, if any, unless the request patches it."""
        opinion = None if request.changes else self.get(_subject(request))
        return Answer((_JUDGEMENTS[opinion],), request.profile) if opinion else None

    def keep_answer(self, request: Request, opinion: Opinion) -> Answer:
        """Store a person's answer to a question, so that it can be undone."""
        self.put([_subject(request)], opinion, asked=True)
        return Answer((_JUDGEMENTS[opinion],), request.profile)

    def skipping(self, oracle: Oracle, ends: Sequence[Request]) -> Oracle:
        """Return an oracle that asks `oracle` about every revision that is not marked `skip`."""
        if not (self._kept or self._replayed):
            return oracle
        return _Skipping(self, oracle, {end.revision for end in ends})

    def window(self, span: Range) -> range | None:
        """Return the positions that may be the culprit if the marks are right, or None for all."""
        good, bug = self._innermost(span)
        return range(good + 1, bug + 1) if (good, bug) != (0, span.last) else None

    def disagreements(self, verdicts: Mapping[str, Verdict]) -> list[str]:
        """Describe each `good` or `bug` mark that a revision's runs do not bear out."""
        return [
            f"{short(revision)} is marked {mark}"
            f"{'' if revision in self._kept else ' in the replayed log'}, but {_FOUND[verdict]},"
            " so that mark was ignored."
            for revision, verdict in verdicts.items()
            if (mark := self.get(revision)) not in (None, "skip", verdict)
        ]

    def put(self, subjects: Sequence[str], verdict: Marking, *, asked: bool = False) -> None:
        entry = {**self._scope, "subjects": [*subjects], "verdict": verdict, "asked": asked}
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
        last_good, first_bug = self._innermost(span)
        if first_bug <= last_good:
            bug, good = (short(span.revisions[at]) for at in (first_bug, last_good))
            raise BadInput(
                f"the marks contradict each other or the ends: {bug} has the bug, but {good} is"
                " good and lies nearer to the bad revision",
                _REMEDY,
            )

    def _innermost(self, span: Range) -> tuple[int, int]:
        """Return the positions of the last `good` mark and the first `bug`, or else of the ends."""
        said = [self.get(revision) for revision in span.revisions]
        goods = [0, *(at for at, opinion in enumerate(said) if opinion == "good")]
        bugs = [*(at for at, opinion in enumerate(said) if opinion == "bug"), span.last]
        return goods[-1], bugs[0]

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


def _settings_of(spec: Spec) -> str:
    """Identify the features, cmake options, packages and patches of a case and its own config."""
    case = spec.case
    # The shipped recipes are left out, or an upgrade would void a person's work.
    own = {*map(_layer_key, spec.config.layers())} - {*map(_layer_key, shipped_config().layers())}
    features = None if case.features is None else sorted(case.features)
    return digest(features, case.python, _layer_key(case), sorted(own))


def _layer_key(layer: Case | Settings) -> str:
    patches = [(sha256(p.diff).hexdigest(), p.cherry_pick, p.since, p.until) for p in layer.patches]
    of_recipe = isinstance(layer, Settings) and (layer.default_features, sorted(layer.build_pip))
    return digest(layer.cmake, sorted(layer.pip), sorted(layer.packages), patches, of_recipe)


def _subject(request: Request) -> str:
    pins = (f"{path}={commit}" for path, commit in sorted(dict(request.pins).items()))
    return " ".join([request.revision, *pins])


@dataclass(frozen=True)
class _Skipping:
    """An oracle that runs no revision which is marked `skip`, except the ends."""

    marks: Marks
    inner: Oracle
    ends: Collection[str]

    def width(self, like: Request, *, compiling: bool = False) -> int:
        return self.inner.width(like, compiling=compiling)

    def knows(self, request: Request) -> bool:
        return bool(self._skipped(request)) or self.inner.knows(request)

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        answers = iter(self.inner.ask([one for one in requests if not self._skipped(one)]))
        return [self._skipped(request) or next(answers) for request in requests]

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        self.inner.ask_again([one for one in requests if not self._skipped(one)])
        return self.ask(requests)

    def _skipped(self, request: Request) -> Answer | None:
        is_end = request.revision in self.ends and not request.pins
        is_skipped = not is_end and self.marks.get(_subject(request)) == "skip"
        return self.marks.answer(request) if is_skipped else None
