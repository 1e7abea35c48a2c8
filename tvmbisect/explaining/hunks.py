"""Reduces the culprit's diff to the hunks that change its parent's outcome, and that it needs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from tvmbisect.build.touched import touched
from tvmbisect.explaining.dependencies import Dependencies
from tvmbisect.explaining.reduction import Reduction, tracing_lines
from tvmbisect.explaining.subject import CannotApply, Found, Subject
from tvmbisect.explaining.suspicion import DIRECT, Clues, by_suspicion
from tvmbisect.explaining.wheel_hunks import reduce_python
from tvmbisect.history import hunks
from tvmbisect.history.graph import Graph
from tvmbisect.history.hunks import Hunk
from tvmbisect.history.model import Step
from tvmbisect.history.protocol import Source
from tvmbisect.history.tree import Tree
from tvmbisect.probe.model import Request
from tvmbisect.results.result import Submodule

_GROWTH = 4
_MOST_ALONE = 8
_SELDOM_RUN = {"docs", "tests", "examples", "apps"}


def reduce_diff(subject: Subject) -> Iterator[Found]:
    if not subject.step:
        raise CannotApply("There is no single culprit whose diff could be reduced.")
    if not isinstance(subject.history.content(subject.step.child), Source):
        return reduce_python(subject, subject.step)
    return _SourceReduction(subject, subject.step).run()


class _SourceReduction(Reduction):
    def __init__(self, subject: Subject, step: Step) -> None:
        super().__init__(subject, step)
        parent, child = self._parent, self._child
        plans = subject.plan(parent), subject.plan(child)
        assert plans[0].tree and plans[1].tree
        self._submodules = plans[0].tree.submodules.keys() & plans[1].tree.submodules.keys()
        old, new = self._tree(step.parent), self._tree(step.child)
        self._all = hunks.split(Graph(new.repository).diff(old.sha, new.sha))
        # Verification compiled these as upstream does, so each try recompiles only its changes.
        separate = tuple(sorted({*child.upstream_files, *touched(*plans).paths}))
        repairs = tuple({r.subject: r for plan in plans for r in plan.repairs}.values())
        self._parent = replace(parent, upstream_files=separate, repairs=repairs)
        self._child = replace(child, upstream_files=separate, repairs=repairs)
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
            self._executed([tracing_lines(parent), tracing_lines(child)]),
            _inner_files(subject.result.submodule),
        )

    def run(self) -> Iterator[Found]:
        kept: set[Hunk] = set()
        for kept in self._smaller_and_smaller(self._guesses(), self._changes_outcome):
            yield self._found(kept)
        if not kept:
            raise CannotApply(
                "Applying the whole diff does not change the outcome in the parent's environment."
            )
        # They may be half of a refactoring, or one of two causes.
        if not self._is_needed(kept):
            for other in self._smaller_and_smaller(self._supersets(kept), self._explains):
                yield self._found(kept := other)
        for fewer in self._smaller_and_smaller(self._each_alone(kept), self._explains):
            yield self._found(kept := fewer)
        self._confirm(kept)
        yield self._found(kept, is_finished=True, without_them=self._without(kept))

    def _supersets(self, some: set[Hunk]) -> Iterator[set[Hunk]]:
        yield (start := self._dependencies.with_needed(self._dependencies.with_users(some)))
        yield from (start | guess for guess in self._guesses())

    def _each_alone(self, some: set[Hunk]) -> Iterator[set[Hunk]]:
        """Yield single hunks, since a refactoring's halves cannot be dropped one at a time."""
        for hunk in by_suspicion([h for h in self._all if h in some], self._clues)[:_MOST_ALONE]:
            if len(some - (alone := self._dependencies.with_needed([hunk]) & some)) > 1:
                yield alone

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

    def _explains(self, some: Collection[Hunk]) -> bool:
        return self._changes_outcome(some) and self._is_needed(some)

    def _is_needed(self, some: Collection[Hunk]) -> bool:
        return self._without(some) == "flips_back"

    def _parent_with(self, some: Collection[Hunk]) -> Request:
        """Request the parent with these hunks. Hunks inside submodules form a second diff."""
        inside = tuple(f"{path}/" for path in self._submodules)
        ordered = [hunk for hunk in self._all if hunk in some]
        outer = hunks.join(hunk for hunk in ordered if not hunk.path.startswith(inside))
        inner = hunks.join(hunk for hunk in ordered if hunk.path.startswith(inside))
        return replace(self._parent, changes=(*filter(None, [outer, inner]), *self._parent.changes))

    def _child_without(self, some: Collection[Hunk]) -> Request:
        rest = self._parent_with([hunk for hunk in self._all if hunk not in some])
        return replace(rest, environment_of=self._child.revision)

    def _tree(self, revision: str) -> Tree:
        source = self._subject.history.content(revision)
        assert isinstance(source, Source)
        return source.tree.with_submodules(self._submodules.__contains__, {})

    def _is_code(self, hunk: Hunk) -> bool:
        path = PurePosixPath(hunk.path)
        return not _SELDOM_RUN & {*path.parts} and (
            hunk.path in self._built or path.suffix == ".py"
        )


def _inner_files(submodule: Submodule | None) -> Sequence[str]:
    if not submodule:
        return []
    inner = _inner_files(submodule.submodule) or submodule.files
    return [f"{submodule.path}/{path}" for path in inner]
