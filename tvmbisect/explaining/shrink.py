"""Shrinks the repro's script by statements, and its ONNX models by nodes."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.explaining.script import Excerpt, Script, Statement
from tvmbisect.explaining.subject import GUEST, CannotApply, Found, Subject
from tvmbisect.oracle.protocol import settle
from tvmbisect.probe.model import Instrumentation, Series
from tvmbisect.probe.repro import Repro
from tvmbisect.results.explanation import Model, SmallRepro
from tvmbisect.search.minimise import shrinking
from tvmbisect.util.units import count
from tvmbisect.verdict.parse import statements_by_line

_MOST_TRIES = 500
_CUT = ".cut.onnx"
_TOP_FOLDER = re.compile(r"(?<![\w./])/(?!dev/|proc/|sys/)\w[\w.-]*")


@dataclass(frozen=True)
class _Candidate:
    repro: Repro
    excerpt: Excerpt
    models: tuple[Model, ...] = ()


def shrink_repro(subject: Subject) -> Iterator[Found]:
    subject.require_a_failing_run()
    shrinker = _Shrinker(subject, _script_name(subject))
    for candidate in shrinker.smaller_and_smaller():
        yield shrinker.found(candidate)
    if not shrinker.shows_the_bug(candidate, "explain again"):
        raise CannotApply("The smallest repro did not show the bug when it was run again.")
    yield shrinker.found(candidate, is_finished=True)


def _script_name(subject: Subject) -> str:
    """Return the name of the case's script, or of the file in which its command fails."""
    repro, stack = subject.repro, subject.failure.stack if subject.failure else ()
    names = [repro.script] if repro.script else list(repro.files)
    scripts = [name for name in names if name.lower().endswith(".py")]
    failing = [n for frame in stack for n in scripts if PurePosixPath(n).name == frame.file]
    if not (failing or len(scripts) == 1):
        raise CannotApply("Only a Python script of the case's own can be shrunk.")
    return (failing or scripts)[0]


class _Shrinker:
    def __init__(self, subject: Subject, name: str) -> None:
        self._subject, self._name = subject, name
        self._has_good = subject.nearest.clean is not None
        self._tested: set[str] = set()
        source = subject.repro.files[name].content
        try:
            self._script = Script(source)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise CannotApply(f"{name} cannot be read as Python here: {error}.") from error
        case = subject.repro.case
        texts = [*self._script.strings, *case.args, *case.env.values(), case.run or ""]
        self._keeps_values = any(map(os.path.lexists, _TOP_FOLDER.findall("\n".join(texts))))
        """True if the repro names the user's own files, which a changed path could overwrite."""
        lines = {text: line for line, text in statements_by_line(source).items()}
        frames = subject.failure.stack if subject.failure else ()
        own = (frame.source or "" for frame in frames if frame.file == PurePosixPath(name).name)
        found = (self._script.at_line(lines[text]) for text in own if text in lines)
        self._check = list(filter(None, found))
        """The statements that the failure passes through, outermost first."""
        if not (self._check or self._has_good):
            raise CannotApply(
                "Without a good version or a traceback, it is unknown which statement fails."
            )

    def smaller_and_smaller(self) -> Iterator[_Candidate]:
        """Yield ever smaller repros, from the whole script or the part that feeds its check."""
        everything = self._script.statements
        feeding = self._script.feeding(self._check) if self._check else set(everything)
        starts = (self._with_only(statements) for statements in (feeding, everything))
        if not (best := next(filter(self.shows_the_bug, starts), None)):
            raise CannotApply("The script no longer shows the bug once its comments are gone.")
        yield best
        protected = () if self._has_good else feeding
        may_bypass = self._has_good and not self._keeps_values
        for bypassing in (False, True, False) if may_bypass else (False,):
            for smaller in self._without_statements(best, protected, bypassing=bypassing):
                yield (best := smaller)
        # With no good build, a wrong result could as well be that of another model.
        if self._has_good or (self._subject.failure and self._subject.failure.files):
            for name in [name for name in best.repro.files if name.lower().endswith(".onnx")]:
                for smaller in self._without_nodes(best, name):
                    yield (best := smaller)

    def shows_the_bug(self, candidate: _Candidate, series: Series = "explain") -> bool:
        """Return whether a candidate fails alike on builds with the bug, and passes on others."""
        subject, repro = self._subject, candidate.repro
        if not candidate.excerpt.statements.issuperset(self._check):
            return False
        self._tested.add(repro.key)
        lines, judge = count(len(candidate.excerpt.origins), "line"), subject.same_bug.judge
        nodes = "".join(f" and {count(model.nodes, 'node')}" for model in candidate.models[-1:])
        subject.progress.step(f"trying a repro of {lines}{nodes}")
        reader = replace(judge.reader, origins={self._name: candidate.excerpt.origins})
        oracle = subject.oracle_for(replace(subject.same_bug, judge=replace(judge, reader=reader)))
        wanted = [(s.buggy, "bug") for s in (subject.nearest, subject.ends)]
        wanted += [(s.clean, "good") for s in (subject.nearest, subject.ends) if s.clean]
        requests = {replace(side, repro=repro, series=series): verdict for side, verdict in wanted}
        return all(
            settle(oracle, request, rate=subject.rate).verdict == verdict
            for request, verdict in requests.items()
        )

    def found(self, candidate: _Candidate, *, is_finished: bool = False) -> Found:
        """Describe a shrunk repro. Several files get a folder, so that they keep their names."""
        files = {name: file.content for name, file in candidate.repro.files.items()}
        folder = self._subject.folder + ("minimal/" if len(files) > 1 else "")
        name = self._name if len(files) > 1 else "minimal.py"
        files[name] = files.pop(self._name)
        part = SmallRepro(
            script=folder + name,
            lines=len(candidate.excerpt.origins),
            of=len(self._script.lines),
            source=files[name].decode(errors="replace"),
            models=[one.model_copy(update={"path": folder + one.path}) for one in candidate.models],
            tests=len(self._tested),
            is_finished=is_finished,
        )
        return Found(part, {folder + name: content for name, content in files.items()})

    def _without_statements(
        self, start: _Candidate, protected: Collection[Statement], *, bypassing: bool
    ) -> Iterator[_Candidate]:
        """Yield repros with fewer statements. With `bypassing`, `x` replaces a lost `y = f(x)`."""
        kept, bypassed = start.excerpt.statements, start.excerpt.bypassed

        def without(gone: Collection[Statement]) -> _Candidate:
            return self._with_only(kept - {*gone}, bypassed | {*gone} if bypassing else bypassed)

        loose = [
            one
            for one in self._script.statements
            if one in kept and one not in protected and (not bypassing or self._script.bypass(one))
            if without([one]).excerpt.statements.issuperset(self._check)
        ]

        def keeping(some: Collection[Statement]) -> _Candidate:
            return without([one for one in loose if one not in some])

        if loose and self.shows_the_bug(keeping([])):
            yield keeping([])
        else:
            shorter = shrinking(loose, lambda some: self.shows_the_bug(keeping(some)), _MOST_TRIES)
            yield from map(keeping, shorter)

    def _with_only(
        self, statements: Collection[Statement], bypassed: Collection[Statement] = ()
    ) -> _Candidate:
        if self._keeps_values:
            statements = self._script.unaffected(statements)
        excerpt = self._script.excerpt(statements, bypassed)
        return _Candidate(self._subject.repro.with_file(self._name, excerpt.text.encode()), excerpt)

    def _without_nodes(self, start: _Candidate, name: str) -> Iterator[_Candidate]:
        total, _ = self._cut(name, [])

        def keeping(indices: Sequence[int]) -> _Candidate | None:
            nodes, content = self._cut(name, indices)
            models = (*start.models, Model(path=name, nodes=nodes, of=total))
            repro = start.repro.with_file(name, content)
            return _Candidate(repro, start.excerpt, models) if content else None

        def suffices(indices: Sequence[int]) -> bool:
            return bool((candidate := keeping(indices)) and self.shows_the_bug(candidate))

        yield from filter(None, map(keeping, shrinking(range(total), suffices, _MOST_TRIES)))

    def _cut(self, name: str, indices: Sequence[int]) -> tuple[int, bytes]:
        """Cut a model to these nodes with the repro's own onnx, and return its size and bytes."""
        tool, listed = (GUEST / "cut_model.py").read_text(), ",".join(map(str, indices))
        repro = self._subject.repro.with_script(".cut_model.py", tool, name, _CUT, listed)
        cutting = replace(
            self._subject.nearest.buggy, repro=repro, instrumentation=Instrumentation("", (_CUT,))
        )
        seen = self._subject.oracle.ask([cutting])[0].observation
        nodes = re.search(r"^nodes: (\d+)$", seen.run.output, re.MULTILINE)
        return int(nodes[1]) if nodes else 0, seen.files.get(_CUT, b"")
