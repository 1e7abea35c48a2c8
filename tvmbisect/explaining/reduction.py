"""The steps of a search among a diff's hunks, whether it is between commits or between wheels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from tvmbisect.bisection.finding import verdicts_across
from tvmbisect.bisection.verify import Boundary, rounds_to_verify
from tvmbisect.explaining.dependencies import Dependencies
from tvmbisect.explaining.subject import CannotApply, Found, Subject, instrumented
from tvmbisect.explaining.suspicion import Clues, by_suspicion
from tvmbisect.history import hunks
from tvmbisect.history.hunks import Hunk
from tvmbisect.history.model import Step, short
from tvmbisect.probe.model import Request
from tvmbisect.results.explanation import Hunks
from tvmbisect.search.minimise import shrinking
from tvmbisect.util.units import count

_LINES = ".traced-lines"


class Reduction(ABC):
    """Tries hunks on a step's parent. A subclass says which, and how to request them."""

    _all: list[Hunk]
    _dependencies: Dependencies
    _clues: Clues

    def __init__(self, subject: Subject, step: Step) -> None:
        buggy, clean = subject.nearest.buggy, subject.nearest.clean
        assert clean
        self._subject, self._step = subject, step
        self._parent, self._child = (clean, buggy) if step.kind == "break" else (buggy, clean)
        self._before, self._after = verdicts_across(step.kind)

    @abstractmethod
    def _parent_with(self, some: Collection[Hunk]) -> Request: ...

    @abstractmethod
    def _child_without(self, some: Collection[Hunk]) -> Request: ...

    def _patch(self, some: Collection[Hunk]) -> bytes:
        """Return the diff that the report gives for these hunks."""
        return hunks.join(hunk for hunk in self._all if hunk in some)

    def _smaller_and_smaller(
        self, guesses: Iterable[set[Hunk]], suffices: Callable[[Collection[Hunk]], bool]
    ) -> Iterator[set[Hunk]]:
        """Yield the first guess that suffices, and then ever smaller parts of it that do."""
        if not (kept := next(filter(suffices, guesses), None)):
            return
        yield kept
        # The least suspicious go first. Declarations stay with their uses until the second loop.
        order = by_suspicion([hunk for hunk in self._all if hunk in kept], self._clues)[::-1]

        def completed(some: Sequence[Hunk]) -> set[Hunk]:
            return self._dependencies.with_needed(some).intersection(order)

        for fewer in shrinking(order, lambda some: suffices(completed(some))):
            yield (kept := completed(fewer))
        yield from map(set, shrinking([hunk for hunk in order if hunk in kept], suffices))

    def _changes_outcome(self, some: Collection[Hunk]) -> bool:
        """Return whether the parent with these hunks builds, and behaves as the culprit does."""
        if not some:
            return False
        self._subject.progress.step(f"trying {len(some)} of {count(len(self._all), 'hunk')}")
        return self._subject.keeps_giving(self._after, self._parent_with(some))

    def _confirm(self, kept: Collection[Hunk]) -> None:
        subject = self._subject
        subject.progress.step(f"confirming {count(len(kept), 'hunk')}")
        pair = self._parent, self._parent_with(kept)
        boundary = Boundary(
            self._step, *pair, subject.oracle, subject.history, subject.plan, subject.rate
        )
        if not rounds_to_verify(boundary.both(series="explain again")):
            raise CannotApply(
                "The hunks changed the parent's outcome once, but not when run again."
            )

    def _without(self, some: Collection[Hunk]) -> str:
        child = short(self._step.child)
        self._subject.progress.step(f"trying {child} without {count(len(some), 'hunk')}")
        rest = self._child_without(some)
        if self._subject.keeps_giving(self._before, rest):
            return "flips_back"
        return "stays" if self._subject.ask(rest).verdict == self._after else "untestable"

    def _found(self, kept: Collection[Hunk], **more: object) -> Found:
        patch = self._patch(kept)
        path, diff = f"{self._subject.folder}culprit.patch", patch.decode(errors="replace")
        part = Hunks(patch=path, kept=len(kept), of=len(self._all), diff=diff)
        return Found(part.model_copy(update=more), {path: patch})

    def _executed(self, traced: Sequence[Request]) -> set[Hunk]:
        """Return the hunks with a line of Python that the traced parent or child runs."""
        self._subject.progress.step("tracing the Python that the repro runs")
        answers = self._subject.oracle.ask(traced)
        before, after = (traced_lines(answer.observation.files) for answer in answers)
        return {
            hunk
            for hunk in self._all
            for seen, lines in ((before, hunk.old_lines), (after, hunk.new_lines))
            if any(f"{hunk.path}:{line}" in seen for line in lines)
        }


def tracing_lines(request: Request, root: str = "SRC", folders: Sequence[str] = ("",)) -> Request:
    """Return a request that also records which lines the repro runs in some folders of `$root`."""
    settings = {"output": _LINES, "root": root, "folders": list(folders)}
    return instrumented(replace(request, control=None), "trace_lines.py", _LINES, **settings)


def traced_lines(files: Mapping[str, bytes]) -> set[str]:
    """Return each `path:line` that a run of `tracing_lines` recorded."""
    return set(files.get(_LINES, b"").decode(errors="replace").splitlines())
