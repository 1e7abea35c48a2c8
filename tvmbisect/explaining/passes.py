"""Finds the compiler pass in which a bug happens, by the strongest evidence that there is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.explaining.pass_times import slower_pass
from tvmbisect.explaining.subject import CannotApply, Found, Subject, anywhere
from tvmbisect.explaining.suspicion import words_in
from tvmbisect.explaining.trace import (
    FOLDER,
    REPLAY_MODULE,
    REPLAY_SCRIPT,
    Call,
    PassRun,
    Trace,
    first_difference,
    frontend_in,
    replay_script,
    trace_of,
    traced,
)
from tvmbisect.history.model import short
from tvmbisect.probe.model import Request
from tvmbisect.results.explanation import Pass, PassEvidence
from tvmbisect.search.minimise import minimise
from tvmbisect.verdict.output import without_side_errors
from tvmbisect.verdict.parse import last_traceback

_MOST_SKIPS_ONCE_CURED = 16
_MOST_TRIES_AMONG_CALLS = 8
_PLACE = re.compile(r'File "[^"]+", line \d+')
# A traceback that is chained to the one before it is of the same failure.
_NEW_FAILURE = re.compile(
    r"(?<!occurred:\n\n)(?<!exception:\n\n)^(?:Traceback \(most|Fatal Python error)", re.MULTILINE
)
_MOMENTS = ("before", "after")
_STAGES = {"in code generation": r"codegen|/target/", "at run time": r"/runtime/"}


@dataclass(frozen=True)
class _Blame:
    run: PassRun
    evidence: PassEvidence
    also_cured_by: tuple[str, ...] = ()
    without_bug: Mapping[str, bytes] | None = None
    """The files that were saved for the same pass on the build without the bug."""


def find_pass(subject: Subject) -> Iterator[Found]:
    if subject.same_bug.judge.metric:
        yield Found(slower_pass(subject))
        return
    subject.require_a_failing_run()
    search = _PassSearch(subject)
    blame = search.by_exception() or search.by_skipping() or search.by_comparing()
    if not blame:
        raise CannotApply(search.why_none())
    yield from search.show(blame)


class _PassSearch:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._buggy = subject, subject.nearest.buggy
        subject.progress.step("tracing the passes")
        answer = subject.ask(traced(self._buggy))
        self._trace, output = trace_of(answer), answer.observation.run.output
        self._traceback = last_traceback(output)
        self._ending = _NEW_FAILURE.split(without_side_errors(output))[-1]
        self._needed: list[str] = []
        where = short(self._buggy.revision)
        self._trace.require_support(self._buggy)
        if answer.verdict != "bug":
            does = f"fails in another way ({answer.deciding.summary})"
            does = "passes" if answer.verdict == "good" else does
            raise CannotApply(f"Tracing changes the verdict: with it, the repro {does} at {where}.")
        if frontend := frontend_in(self._traceback):
            raise CannotApply(f"The bug is in the {frontend} frontend, not in a pass.")
        if not self._trace.started:
            raise CannotApply("The repro runs no compiler pass before it fails.")

    def by_exception(self) -> _Blame | None:
        """Blame a pass that never returned, unless its exception was caught before the failure."""
        for run in self._trace.unfinished:
            if self._is_on_the_way_to_the_failure(run) or self._replays(run, self._saved(run.call)):
                return _Blame(run, "raised")
        return None

    def by_skipping(self) -> _Blame | None:
        """Blame the last pass whose skipping fixes the bug: earlier ones may only feed it."""
        changing = [r for r in self._trace.finished if r.has_changed and not r.frontend]
        names = list(dict.fromkeys(run.name for run in reversed(changing) if not run.is_sequence))
        waiting = sorted(names, key=lambda name: not self._is_suspect(name))
        cures: list[str] = []
        for number in range(len(names)):
            if not waiting or (cures and number >= _MOST_SKIPS_ONCE_CURED):
                break
            name = waiting.pop(0)
            self._subject.progress.step(f"skipping {name}, {number + 1} of {len(names)}")
            skipping = traced(self._buggy, skip_all=[name])
            if self._subject.keeps_giving("good", skipping):
                cures.append(name)
                still_busy = trace_of(self._subject.ask(skipping)).finished
                busy = {run.name for run in still_busy if run.has_changed}
                later = (one for one in waiting if names.index(one) < names.index(name))
                waiting = sorted(later, key=busy.__contains__)
            elif self._subject.ask(skipping).verdict == "other":
                self._needed.append(name)
        if not cures:
            return None
        name = next(filter(self._is_in_culprit, cures), cures[-1])
        calls = {run.call: run for run in changing if run.name == name}
        least = minimise(
            list(calls),
            lambda some: self._subject.keeps_giving("good", traced(self._buggy, skip=some)),
            _MOST_TRIES_AMONG_CALLS,
        )
        others = tuple(other for other in cures if other != name)
        return _Blame(calls[least[0]], "skipping_cures", others)

    def by_comparing(self) -> _Blame | None:
        """Blame the first pass whose output differs between the builds with and without the bug.

        Releases differ at nearly every pass, so between them a difference alone is no hint.
        """
        subject, clean = self._subject, self._subject.nearest.clean
        if not (clean and subject.step):
            return None
        subject.progress.step("comparing the two builds pass by pass")
        ours, theirs = (self._digests(side) for side in (self._buggy, clean))
        first = [next((r for r in one.started if not r.frontend), None) for one in (ours, theirs)]
        if first[0] and first[1] and first[0].before.digest != first[1].before.digest:
            saved = self._saved(first[1].call, clean)
            if self._transplant_cures("before", first[0].call, saved):
                raise CannotApply(
                    "The IR is already wrong before the first pass, so the bug is in a frontend or"
                    " in building the module: the good build's IR fixes it."
                )
        if not (pair := first_difference(ours, theirs)):
            return None
        saved = self._saved(pair[1].call, clean)
        if self._transplant_cures("after", pair[0].call, saved):
            return _Blame(pair[0], "transplant", without_bug=saved)
        again = self._digests(replace(self._buggy, series="explain again"))
        is_steady = pair[0].after and pair[0].after.digest in {
            run.after.digest for run in again.finished if run.after and run.call == pair[0].call
        }
        is_hint = subject.history.has_commits and is_steady
        return _Blame(pair[0], "first_difference", without_bug=saved) if is_hint else None

    def why_none(self) -> str:
        tried = "No pass was running at the failure, and skipping passes does not fix it"
        if self._needed:
            tried += f" ({len(self._needed)} cannot be skipped)"
        places = re.findall(r'File "[^"]+"|\S+\.cc:\d+', self._traceback)
        own = [place for place in places if "$WORK" not in place]
        for stage, pattern in _STAGES.items():
            if own and re.search(pattern, own[-1]):
                return f"The failure happens {stage}. {tried}."
        return f"{tried}. The bug is in a frontend, a needed pass, code generation or the runtime."

    def show(self, blame: _Blame) -> Iterator[Found]:
        part = Pass(
            name=blame.run.name,
            evidence=blame.evidence,
            at=self._buggy.revision,
            also_cured_by=list(blame.also_cured_by),
            after_without_bug=self._text(blame.without_bug or {}, "after"),
        )
        yield Found(part)
        saved = self._saved(blame.run.call)
        part = part.model_copy(update={moment: self._text(saved, moment) for moment in _MOMENTS})
        yield Found(part)
        if script := self._replays(blame.run, saved):
            path, module = (self._subject.folder + name for name in (REPLAY_SCRIPT, REPLAY_MODULE))
            files = {path: script.encode(), module: saved[f"{FOLDER}/before.json"]}
            yield Found(part.model_copy(update={"replay": path}), files)

    def _is_on_the_way_to_the_failure(self, run: PassRun) -> bool:
        failure, reader = self._subject.failure, self._subject.same_bug.judge.reader
        started, caller = reader.stack_of("".join(run.stack)), _PLACE.findall("".join(run.stack))
        if not (failure and caller and re.search(rf"{re.escape(caller[-1])}\b", self._ending)):
            return False
        is_deep_enough = len(started) <= len(failure.stack)
        return is_deep_enough and all(
            a.agrees_with(b) for a, b in zip(started, failure.stack, strict=False)
        )

    def _is_suspect(self, name: str) -> bool:
        """Return whether the repro names the pass, or the culprit changes a file named after it."""
        is_named = name.rpartition(".")[2] in self._subject.result.repro_source
        return is_named or self._is_in_culprit(name)

    def _is_in_culprit(self, name: str) -> bool:
        change, words = self._subject.result.change, words_in(name.rpartition(".")[2])
        files = change.files if change else ()
        return bool(words) and words in (words_in(PurePosixPath(path).stem) for path in files)

    def _text(self, saved: Mapping[str, bytes], moment: str) -> str | None:
        content = saved.get(f"{FOLDER}/{moment}.txt")
        return None if content is None else content.decode(errors="replace")

    def _digests(self, side: Request) -> Trace:
        return trace_of(self._subject.oracle.ask([traced(side, digests=True)])[0])

    def _saved(self, call: Call, side: Request | None = None) -> Mapping[str, bytes]:
        """Save the IR before and after a pass, in a separate run, as real weights make it slow."""
        self._subject.progress.step(f"saving the IR before and after {call[0]}")
        saving = traced(side or self._buggy, save=call)
        return self._subject.oracle.ask([saving])[0].observation.files

    def _transplant_cures(self, moment: str, call: Call, saved: Mapping[str, bytes]) -> bool:
        self._subject.progress.step(f"swapping in the good build's IR {moment} {call[0]}")
        repro = self._subject.repro
        for suffix in ("json", "txt"):
            content = saved.get(f"{FOLDER}/{moment}.{suffix}", b"")
            repro = repro.with_file(f".transplant.{suffix}", content)
        request = traced(replace(self._buggy, repro=repro), transplant=(moment, call))
        is_cured = self._subject.keeps_giving("good", request)
        return is_cured and trace_of(self._subject.ask(request)).has_transplanted

    def _replays(self, run: PassRun, saved: Mapping[str, bytes]) -> str | None:
        """Return a script that runs only this pass, if it fails alike or gives the same IR."""
        module, script = saved.get(f"{FOLDER}/before.json"), replay_script(run.name, saved)
        if not (module and script):
            return None
        self._subject.progress.step(f"replaying {run.name}")
        # It is saved without the case's files.
        repro = replace(self._subject.repro, files={}).with_script(REPLAY_SCRIPT, script)
        alone = replace(self._buggy, repro=repro.with_file(REPLAY_MODULE, module))
        [answer] = self._subject.oracle.ask([traced(alone, save=(run.name, 0))])
        seen, judge = answer.observation, self._subject.same_bug.judge
        if run.after:
            is_alike = self._text(seen.files, "after") == (self._text(saved, "after") or "")
        elif bug := self._subject.failure:
            failure = judge.failure(seen.run)
            is_alike = bool(failure and anywhere(failure).likeness(anywhere(bug)) == "same")
        else:
            is_alike = judge(seen.run).verdict == "bug"
        return script if is_alike else None
