"""Shrinks the repro's script by statements, and its ONNX models by nodes."""

import ast
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.errors import Unavailable
from tvmbisect.explaining.regression_test import RegressionTestWriter
from tvmbisect.explaining.script import Excerpt, Script, Statement
from tvmbisect.explaining.subject import GUEST, CannotApply, Found, SameBug, Subject, instrumented
from tvmbisect.probe.model import AS_WRITTEN, Instrumentation, Request, Series
from tvmbisect.probe.repro import Repro
from tvmbisect.results.explanation import Model, SmallRepro
from tvmbisect.search.minimise import shrinking
from tvmbisect.util.units import count
from tvmbisect.verdict.parse import statements_by_line

_MOST_TRIES = 500
_CUT, _VALUES = ".cut.onnx", ".values"
_RUNS_FOR_VALUES = 3
_TOP_FOLDER = re.compile(r"(?<![\w./])/(?!dev/|proc/|sys/)\w[\w.-]*")


@dataclass(frozen=True)
class _Candidate:
    repro: Repro
    excerpt: Excerpt
    models: tuple[Model, ...] = ()


def shrink_repro(subject: Subject) -> Iterator[Found]:
    subject.require_a_failing_run()
    shrinker = _Shrinker(subject, _script_name(subject))
    # What tells the culprit from its parent nearly always holds on the other builds too.
    near = replace(subject, ends=subject.nearest, same_bug_at_end=subject.same_bug, cured=None)
    has_others = (subject.ends, subject.cured) != (subject.nearest, None)
    for builds in (near, subject) if has_others else (subject,):
        for candidate in shrinker.smaller_and_smaller(builds):
            yield shrinker.found(candidate)
        if shrinker.holds_everywhere(candidate):
            yield shrinker.with_test(candidate)
            return
    raise CannotApply("The smallest repro did not show the bug when it was run again.")


def _sets_up_the_collector(statement: Statement) -> bool:
    """Tell whether a statement keeps the garbage collector from hiding a leak by chance."""
    calls = (ast.unparse(node.func) for node in statement.own if isinstance(node, ast.Call))
    return not {"gc.disable", "gc.set_threshold"}.isdisjoint(calls)


def _values_in(files: Mapping[str, bytes]) -> dict[tuple[str, str], str]:
    lines = re.findall(r"(\S+) (\S+) (\d+)\n", files.get(_VALUES, b"").decode(errors="replace"))
    return {(function, name): checksum for function, name, checksum in lines}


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
        self._builds = subject
        """The subject, with only those builds on which each candidate is tried."""
        self._folder = subject.folder + ("minimal/" if len(subject.repro.files) > 1 else "")
        self._has_good = subject.nearest.clean is not None
        self._tested: set[str] = set()
        self._values: dict[tuple[str, str], str] = {}
        """The checksums of the script's variables at its failure, by function and name."""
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
        settings = (one for one in self._script.statements if _sets_up_the_collector(one))
        self._required = [*self._check, *settings]
        if not (self._check or self._has_good):
            raise CannotApply(
                "Without a good version or a traceback, it is unknown which statement fails."
            )

    def smaller_and_smaller(self, builds: Subject) -> Iterator[_Candidate]:
        """Yield ever smaller repros, from the whole script or the part that feeds its check."""
        self._builds = builds
        everything = self._script.statements
        feeding = self._script.feeding(self._required) if self._check else set(everything)
        failure = self._subject.failure
        # The script's own check says the same whatever made it fail, so its values must stay too.
        if not (failure and failure.files) or failure.kind == "AssertionError":
            self._values = self._steady_values(self._with_only(everything))
        starts = (self._with_only(statements) for statements in (feeding, everything))
        if not (best := next(filter(self._shows_the_bug, starts), None)):
            again = replace(self._subject.nearest.buggy, series="explain again")
            if self._subject.ask(again).verdict != "bug":
                raise CannotApply("The repro did not show the bug when it was run again.")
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

    def holds_everywhere(self, candidate: _Candidate) -> bool:
        """Run a candidate again on every build, in fresh processes."""
        return self._is_like_the_whole(candidate, self._subject, "explain again")

    def _shows_the_bug(self, candidate: _Candidate) -> bool:
        return self._is_like_the_whole(candidate, self._builds, "explain")

    def _is_like_the_whole(self, candidate: _Candidate, subject: Subject, series: Series) -> bool:
        """Return whether a candidate fails alike on builds with the bug, and passes on others."""
        repro = candidate.repro
        if not candidate.excerpt.statements.issuperset(self._required):
            return False
        self._tested.add(repro.key)
        lines = count(len(candidate.excerpt.origins), "line")
        nodes = "".join(f" and {count(model.nodes, 'node')}" for model in candidate.models[-1:])
        subject.progress.step(f"trying a repro of {lines}{nodes}")
        wanted = [(side, same_bug, "bug") for side, same_bug in subject.with_bug]
        wanted += [(side, subject.same_bug, "good") for side in subject.without_bug]
        for side, same_bug, verdict in wanted:
            request = replace(side, repro=repro, series=series)
            # Many candidates stop here on a name that they have lost, which no port can supply.
            if side == subject.nearest.buggy and not subject.oracle.ask([side])[0].port:
                request = replace(request, port=AS_WRITTEN)
            if subject.ask_of(self._judge_for(candidate, same_bug), request).verdict != verdict:
                return False
        return not self._drifts(candidate)

    def with_test(self, candidate: _Candidate) -> Found:
        """Describe the finished repro, with a pytest test that is made of it."""
        found, origins = self.found(candidate), candidate.excerpt.origins
        writer = RegressionTestWriter(self._subject, candidate.repro, self._name, origins)
        line = origins.index(self._check[0].node.lineno) + 1 if self._check else None
        files, update = dict(found.files), dict[str, object](is_finished=True)
        try:
            update["test"] = test = writer.write(self._folder, line)
            files[test.path] = test.source.encode()
        except (CannotApply, Unavailable) as error:
            reason = f"{error.cause}." if isinstance(error, Unavailable) else str(error)
            update["why_no_test"] = reason
        return Found(found.part.model_copy(update=update), files)

    def found(self, candidate: _Candidate) -> Found:
        """Describe a shrunk repro. Several files get a folder, so that they keep their names."""
        files = {name: file.content for name, file in candidate.repro.files.items()}
        folder, name = self._folder, self._name if len(files) > 1 else "minimal.py"
        files[name] = files.pop(self._name)
        part = SmallRepro(
            script=folder + name,
            lines=len(candidate.excerpt.origins),
            of=len(self._script.lines),
            source=files[name].decode(errors="replace"),
            models=[one.model_copy(update={"path": folder + one.path}) for one in candidate.models],
            tests=len(self._tested),
        )
        return Found(part, {folder + name: content for name, content in files.items()})

    def _judge_for(self, candidate: _Candidate, same_bug: SameBug) -> SameBug:
        reader = replace(same_bug.judge.reader, origins={self._name: candidate.excerpt.origins})
        return replace(same_bug, judge=replace(same_bug.judge, reader=reader))

    def _recording_values(self, candidate: _Candidate) -> Request:
        request = replace(self._subject.nearest.buggy, repro=candidate.repro)
        script = PurePosixPath(self._name).name
        return instrumented(request, "record_values.py", _VALUES, script=script, output=_VALUES)

    def _steady_values(self, whole: _Candidate) -> dict[tuple[str, str], str]:
        """Return the values that the whole script has at its failure in each of several runs."""
        subject, request = self._subject, self._recording_values(whole)
        oracle = subject.oracle_for(self._judge_for(whole, subject.same_bug))
        [answer] = oracle.ask([request])
        while _values_in(answer.observation.files) and len(answer.judgements) < _RUNS_FOR_VALUES:
            [answer] = oracle.ask_again([request])
        if any(judgement.verdict != "bug" for judgement in answer.judgements):
            return {}
        first, *others = (_values_in(seen.files).items() for seen in answer.observations)
        return dict(set(first).intersection(*others))

    def _drifts(self, candidate: _Candidate) -> bool:
        """Tell whether a variable has another value now, or one that the check reads is gone."""
        if not self._values or candidate.models:  # a cut model has other values
            return False
        judge = self._judge_for(candidate, self._subject.same_bug)
        answer = self._subject.ask_of(judge, self._recording_values(candidate))
        values = _values_in(answer.observation.files)
        checked = {n.id for one in self._check[-1:] for n in one.own if isinstance(n, ast.Name)}
        return any(
            values[key] != value if key in values else key[1] in checked
            for key, value in self._values.items()
        )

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
            if without([one]).excerpt.statements.issuperset(self._required)
        ]

        def keeping(some: Collection[Statement]) -> _Candidate:
            return without([one for one in loose if one not in some])

        if loose and self._shows_the_bug(keeping([])):
            yield keeping([])
        else:
            shorter = shrinking(loose, lambda some: self._shows_the_bug(keeping(some)), _MOST_TRIES)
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
            return bool((candidate := keeping(indices)) and self._shows_the_bug(candidate))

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
