"""Chooses the port with which a repro that stopped on a change to TVM's API runs again."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from tvmbisect.porting.changes import Changes
from tvmbisect.porting.detection import ANSWERS, INSPECTOR, QUESTIONS, questions_for
from tvmbisect.porting.stops import Stop, may_describe_stop, mentions, stops_in
from tvmbisect.probe.model import AS_WRITTEN, Instrumentation, Observation, Port, Request
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.case import Case
from tvmbisect.spec.load import Spec
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest, sha256_of
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.parse import Reader

if TYPE_CHECKING:
    from tvmbisect.porting.repro_files import PortedFiles

_WORD = re.compile(r"[A-Za-z_]\w*")
_CLOSING_LINES = 3  # a script that catches an error may print its verdict after it


class Porter:
    """Ports one repro. It runs nothing, and imports the rewriter only for a port that is new."""

    def __init__(self, spec: Spec, repro: Repro, store: Cache) -> None:
        self._spec, self._repro, self._cache = spec, repro, store
        self._packages = tuple(spec.config.under_test.packages)
        self.stops_in = cache(self._stops_in)
        self._inspector = cache(self._inspector_for)
        self._ported = cache(self._port_files)

    def inspection(self, request: Request, stops: Iterable[Stop]) -> Request:
        """Return the request that asks a build what is needed to port the repro to it."""
        return replace(
            request,
            repro=self._inspector(frozenset(stop.owner for stop in stops if stop.owner)),
            instrumentation=Instrumentation("", (ANSWERS,)),
            port=AS_WRITTEN,
            asked_about=(),
            series="search",
            restarts=0,
            control=None,
        )

    def next_port(
        self, answers: bytes, current: Port, stops: Sequence[Stop], asked_about: Collection[str]
    ) -> Port:
        """Return a port that may get further than `current`, or else `current` itself."""
        new = [step for step in self._ported(answers)["steps"] if step not in current.steps]
        names = {stop.name for stop in stops}
        if all(stop.is_name for stop in stops) and not self._naming(new, names):
            return current
        # The error that `match` describes may lie further on, so its names are ported last.
        in_match = set(_WORD.findall(" ".join(self._spec.case.match))) - names - {*self._packages}
        choices = [self._naming(new, spared) for spared in ({*asked_about, *in_match}, asked_about)]
        if any(map(may_describe_stop, self._spec.case.match)):  # it need not have a name
            met = {*self._naming(new, names)} - {*choices[0]}
            choices.insert(0, tuple(step for step in new if step not in met))
        for withheld in choices:
            ported = self._ported(answers, withheld)
            files = tuple((name, text.encode("latin-1")) for name, text in ported["files"].items())
            if not {*ported["steps"]} <= {*current.steps}:
                return Port(tuple(ported["steps"]), files)
        return current

    def marked(
        self, seen: Observation, answers: bytes, asked_about: Collection[str]
    ) -> Observation:
        """Set `missing_api` on each run that ended for lack of something that has no port."""
        ported = self._ported(answers)
        unexpected = [text for place, text in ported["left"] if place not in ported["guarded"]]

        def mark(run: Run) -> Run:
            caught = (one for one in self._caught(run) if self._naming(unexpected, [one.name]))
            stop = next(iter(self._raised(run) or caught), None)
            if not stop or stop.name in asked_about or not (why := self._why(stop, run, answers)):
                return run
            return replace(run, missing_api=f"The script did not reach its check. {why}")

        return replace(seen, run=mark(seen.run), tests={t: mark(r) for t, r in seen.tests.items()})

    def last_stop(self, run: Run) -> Stop | None:
        """Return the stop that made a run fail, as opposed to one that it went on from."""
        caught = [] if run.exited_cleanly else self._caught(run)
        return next(iter(self._raised(run) or caught), None)

    def _raised(self, run: Run) -> list[Stop]:
        if not (self.stops_in(run) and (failure := self._judge.failure(run))):
            return []
        return self._shown_in(f"{failure.kind}: {failure.message.partition(', after ')[0]}", run)

    def _caught(self, run: Run) -> list[Stop]:
        """List the missing names that a run with no exception of its own printed as it ended."""
        if not self.stops_in(run) or ((own := self._judge.failure(run)) and not own.is_plain_exit):
            return []
        closing = "\n".join(run.output.strip().splitlines()[-_CLOSING_LINES:])
        return [stop for stop in self._shown_in(closing, run) if stop.is_name]

    def _shown_in(self, text: str, run: Run) -> list[Stop]:
        shown = stops_in(text, self._words, self._packages)
        return [stop for stop in shown if stop in self.stops_in(run)]

    def _stops_in(self, run: Run) -> list[Stop]:
        if run.trouble or not (self._spec.case.port and run.built and self._sources):
            return []
        found = stops_in(run.output, self._words, self._packages)
        stops = [stop for stop in found if stop.owner != "NoneType"]  # that is a wrong value
        if stops and self._judge.match and self._judge(run).verdict == "bug":
            return []
        return [stop for stop in stops if stop.is_name or self._judge.failure(run)]

    def _why(self, stop: Stop, run: Run, answers: bytes) -> str:
        ported, failure = self._ported(answers), self._judge.failure(run)
        if not stop.is_name:
            return ported["refusal"]
        left = [one for one in ported["left"] if self._naming(one[1:], [stop.name])]
        if not (left or stop.owner):  # a moved module is not ported to if its member is gone too
            left = [one for one in ported["left"] if stop.name in self._words_at(one[0])]
        site = failure.site if failure else None
        if left:
            place, text = min(left, key=lambda one: one[0].rpartition("/")[2] != site)
            return f"At {place}: {text}"
        # The rewriter cannot tell what class an object has, but the error does.
        statement = failure.stack[-1].source or "" if failure and failure.stack else ""
        is_tvms = stop.owner[:1].isupper() and stop.owner in ported["words"]
        is_own = any(f"class {stop.owner}".encode() in one for one in self._sources.values())
        if is_tvms and not is_own and self._naming([statement], [stop.name]):
            return f"At {site}: {stop} is not in this revision, and no known change covers it."
        return ""

    def _words_at(self, place: str) -> list[str]:
        name, _, line = place.rpartition(":")
        text = self._sources[name].splitlines()[int(line) - 1]
        return _WORD.findall(text.decode(errors="replace"))

    def _naming(self, texts: Iterable[str], names: Collection[str]) -> tuple[str, ...]:
        return tuple(text for text in texts if mentions(text, names, self._packages))

    def _inspector_for(self, classes: frozenset[str]) -> Repro:
        def ask() -> str:
            from tvmbisect.porting.repro_files import names_used

            names = names_used(self._sources, self._changes)
            names |= {f"{package}.{name}" for package in self._packages for name in classes}
            return questions_for(self._changes, names).decode()

        questions = self._cache.remember("questions", digest(self._key, sorted(classes)), ask)
        given = self._repro.case
        bare = Repro("", Case(bad=given.bad, run="true", env=given.env, gpu=given.gpu), {}, None)
        inspector = bare.with_script(INSPECTOR.name, INSPECTOR.read_text())
        return inspector.with_file(QUESTIONS, questions.encode())

    def _port_files(self, answers: bytes, withheld: tuple[str, ...] = ()) -> "PortedFiles":
        def port() -> "PortedFiles":
            from tvmbisect.porting.repro_files import port_files

            return port_files(self._sources, self._changes, answers, withheld)

        key = digest(self._key, sha256(answers).hexdigest(), withheld)
        return self._cache.remember("port", key, port)

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        """Return the repro's Python files that may use a package under test."""
        return {
            name: file.content
            for name, file in self._repro.files.items()
            if name.lower().endswith(".py")
            and any(package.encode() in file.content for package in self._packages)
        }

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(b"\n".join(self._sources.values()).decode(errors="replace")))

    @cached_property
    def _judge(self) -> Judge:
        files = {name: file.content for name, file in self._repro.files.items()}
        reader = Reader(packages=self._packages, files=files)
        return Judge(tuple(self._spec.case.match), reader=reader)

    @cached_property
    def _changes(self) -> Changes:
        return Changes.of(self._spec.config)

    @cached_property
    def _key(self) -> str:
        own = [change.model_dump() for change in self._spec.config.api_changes]
        sources = {name: sha256(content).hexdigest() for name, content in self._sources.items()}
        return digest(_rewriter_version(), own, self._packages, sources)


@cache
def _rewriter_version() -> str:
    """Identify the rewriter and its list of changes, so that a new version makes its own ports."""
    return digest([sha256_of(file) for file in sorted(INSPECTOR.parents[1].glob("*.*"))])
