"""The verdicts that people have given on a case's revisions."""

from collections.abc import Mapping, Sequence
from typing import Literal

from tvmbisect.errors import BadInput
from tvmbisect.history.model import Range, short
from tvmbisect.history.protocol import History
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.load import Spec
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest
from tvmbisect.util.journal import Journal
from tvmbisect.util.redact import redact

Opinion = Literal["good", "bug", "skip"]
Marking = Literal["good", "bug", "skip", "forget"]
_REMEDY = "Mend the replayed log, or take a mark back: tvmbisect mark CASE REV forget"


class Marks:
    """They hold for the repro that they were given on, since another may be of another bug."""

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
        """Whether there are some, but only from before the repro was edited."""

    @property
    def can_undo(self) -> bool:
        return bool(self._asked)

    def get(self, subject: str) -> Opinion | None:
        return self._kept.get(subject) or self._replayed.get(subject)

    def put(self, subjects: Sequence[str], verdict: Marking, *, asked: bool = False) -> None:
        entry = {"repro": self._repro, "subjects": [*subjects], "verdict": verdict, "asked": asked}
        self._journal.append(entry)
        self._take(subjects, verdict, asked)

    def undo(self) -> None:
        """Forget the last answer to a question."""
        self.put(self._asked[-1:], "forget")

    def check_order(self, span: Range) -> None:
        """From the good end to the bad one, no bug may come before a good."""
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
                f"the marks contradict each other or the ends: on the way from the good end, {bug}"
                f" has the bug, and {good} is good",
                _REMEDY,
            )

    def _take(self, subjects: Sequence[str], verdict: Marking, is_asked: bool) -> None:
        self._asked = [one for one in self._asked if one not in subjects] + [*subjects] * is_asked
        for subject in subjects:
            self._kept.pop(subject, None)
            if verdict != "forget":
                self._kept[subject] = verdict


def _bug_of(spec: Spec) -> str:
    """Without a repro, only the case's file, or else its ends, say which bug is meant."""
    case = spec.case
    if case.run != "true":
        return digest(Repro.read(spec).key, case.match)
    return digest(spec.path.resolve() if spec.origin == "file" else (case.good, case.bad))


def after(history: History, start: str, end: str) -> list[str]:
    """What git means by `start..end`, oldest first."""
    if start == end or not history.is_ancestor(start, end):
        raise BadInput(f"{short(start)} is not older than {short(end)}", "Write OLDER..NEWER.")
    return history.with_merged_sides(history.between(start, end).steps(), start)
