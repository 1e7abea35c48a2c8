"""Reduces the culprit's diff to the hunks that change its parent's outcome."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from tvmbisect.bisection.finding import verdicts_across
from tvmbisect.bisection.verify import Boundary, rounds_to_verify
from tvmbisect.explaining.dependencies import Dependencies
from tvmbisect.explaining.subject import CannotApply, Found, Subject, instrumented
from tvmbisect.explaining.suspicion import DIRECT, Clues, by_suspicion
from tvmbisect.history import hunks
from tvmbisect.history.graph import Graph
from tvmbisect.history.hunks import Hunk
from tvmbisect.history.model import Step
from tvmbisect.history.protocol import Source
from tvmbisect.history.tree import Tree
from tvmbisect.probe.model import Request
from tvmbisect.results.explanation import Hunks
from tvmbisect.results.result import Submodule
from tvmbisect.search.minimise import shrinking
from tvmbisect.util.units import count

_GROWTH = 4
_LINES = ".traced-lines"
_SELDOM_RUN = {"docs", "tests", "examples", "apps"}


def reduce_diff(subject: Subject) -> Iterator[Found]:
    if not subject.step:
        raise CannotApply("There is no single culprit whose diff could be reduced.")
    if not isinstance(subject.history.content(subject.step.child), Source):
        raise CannotApply(
            "A wheel has no source to change. Search the commits between the releases."
        )
    return _Reduction(subject, subject.step).run()


class _Reduction:
    def __init__(self, subject: Subject, step: Step) -> None:
        buggy, clean = subject.nearest.buggy, subject.nearest.clean
        assert clean
        parent, child = (clean, buggy) if step.kind == "break" else (buggy, clean)
        self._subject, self._step = subject, step
        self._before, self._after = verdicts_across(step.kind)
        plans = subject.plan(parent), subject.plan(child)
        assert plans[0].tree and plans[1].tree
        self._submodules = plans[0].tree.submodules.keys() & plans[1].tree.submodules.keys()
        old, new = self._tree(step.parent), self._tree(step.child)
        self._all = hunks.split(Graph(new.repository).diff(old.sha, new.sha))
        # Verification compiled these outside unity files, so each try recompiles only its changes.
        separate = tuple(sorted({*child.no_unity_files, *(hunk.path for hunk in self._all)}))
        repairs = tuple({r.subject: r for plan in plans for r in plan.repairs}.values())
        self._parent = replace(parent, no_unity_files=separate, repairs=repairs)
        self._child = replace(child, no_unity_files=separate, repairs=repairs)
        self._built = {
            str(PurePosixPath(component.folder, path))
            for plan in plans
            for component in plan.components
            for build in plan.builds
            if build.part == component.part
            for path in build.inputs.paths()
        }
        self._code = [hunk for hunk in self._all if self._is_code(hunk)]
        self._dependencies = Dependencies(self._code, old, new)
        self._clues = Clues(
            subject.failure,
            subject.result.repro_source,
            self._executed(parent, child),
            _inner_files(subject.result.submodule),
        )

    def run(self) -> Iterator[Found]:
        if not (start := next(filter(self._changes_outcome, self._guesses()), None)):
            raise CannotApply(
                "Applying the whole diff does not change the outcome in the parent's environment."
            )
        yield self._found(start)
        # The least suspicious go first. Declarations stay with their uses until the second loop.
        order = by_suspicion([hunk for hunk in self._all if hunk in start], self._clues)[::-1]
        kept = start

        def completed(some: Sequence[Hunk]) -> set[Hunk]:
            return self._dependencies.with_needed(some).intersection(order)

        for fewer in shrinking(order, lambda some: self._changes_outcome(completed(some))):
            yield self._found(kept := completed(fewer))
        for fewer in shrinking([hunk for hunk in order if hunk in kept], self._changes_outcome):
            yield self._found(kept := set(fewer))
        self._confirm(kept)
        yield self._found(kept, is_finished=True)
        yield self._found(kept, is_finished=True, without_them=self._without(kept))

    def _guesses(self) -> Iterator[set[Hunk]]:
        """Yield ever larger sets of hunks to try, beginning with those that need no build."""
        ranked = by_suspicion(self._code, self._clues)
        unbuilt = [hunk for hunk in ranked if hunk.path not in self._built]
        direct = [hunk for hunk in unbuilt if self._clues.direct_score(hunk) >= DIRECT]
        yield self._dependencies.with_needed(direct) & {*unbuilt}
        yield {*unbuilt}
        built, size = [hunk for hunk in ranked if hunk.path in self._built], 1
        if direct:
            yield self._dependencies.with_needed(direct)
        while size < len(built):
            yield self._dependencies.with_needed([*direct, *built[:size]])
            size *= _GROWTH
        yield {*self._code}
        yield {*self._all}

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

    def _without(self, kept: Collection[Hunk]) -> str:
        self._subject.progress.step("trying the culprit without those hunks")
        rest = self._parent_with([hunk for hunk in self._all if hunk not in kept])
        rest = replace(rest, environment_of=self._child.revision)
        if self._subject.keeps_giving(self._before, rest):
            return "flips_back"
        return "stays" if self._subject.ask(rest).verdict == self._after else "untestable"

    def _parent_with(self, some: Collection[Hunk]) -> Request:
        """Request the parent with these hunks. Hunks inside submodules form a second diff."""
        inside = tuple(f"{path}/" for path in self._submodules)
        ordered = [hunk for hunk in self._all if hunk in some]
        outer = hunks.join(hunk for hunk in ordered if not hunk.path.startswith(inside))
        inner = hunks.join(hunk for hunk in ordered if hunk.path.startswith(inside))
        return replace(self._parent, changes=tuple(filter(None, [outer, inner])))

    def _found(self, kept: Collection[Hunk], **more: object) -> Found:
        patch = hunks.join(hunk for hunk in self._all if hunk in kept)
        path, diff = f"{self._subject.folder}culprit.patch", patch.decode(errors="replace")
        part = Hunks(patch=path, kept=len(kept), of=len(self._all), diff=diff)
        return Found(part.model_copy(update=more), {path: patch})

    def _tree(self, revision: str) -> Tree:
        source = self._subject.history.content(revision)
        assert isinstance(source, Source)
        return source.tree.with_submodules(self._submodules.__contains__, {})

    def _is_code(self, hunk: Hunk) -> bool:
        path = PurePosixPath(hunk.path)
        return not _SELDOM_RUN & {*path.parts} and (
            hunk.path in self._built or path.suffix == ".py"
        )

    def _executed(self, parent: Request, child: Request) -> set[Hunk]:
        """Return the hunks with a line of Python that the repro runs at the parent or the child."""
        self._subject.progress.step("tracing the Python that the repro runs")
        answers = self._subject.oracle.ask([tracing_lines(parent), tracing_lines(child)])
        before, after = (traced_lines(answer.observation.files) for answer in answers)
        return {
            hunk
            for hunk in self._all
            for traced, lines in ((before, hunk.old_lines), (after, hunk.new_lines))
            if any(f"{hunk.path}:{line}" in traced for line in lines)
        }


def tracing_lines(request: Request) -> Request:
    """Return a request that also records which lines of the tree's Python the repro runs."""
    return instrumented(replace(request, control=None), "trace_lines.py", _LINES, output=_LINES)


def traced_lines(files: Mapping[str, bytes]) -> set[str]:
    """Return each `path:line` that a run of `tracing_lines` recorded."""
    return set(files.get(_LINES, b"").decode(errors="replace").splitlines())


def _inner_files(submodule: Submodule | None) -> Sequence[str]:
    if not submodule:
        return []
    inner = _inner_files(submodule.submodule) or submodule.files
    return [f"{submodule.path}/{path}" for path in inner]
