"""Tries repairs of a recipe until a probe gets further, and remembers those that helped."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Protocol, TypeVar

from pydantic import TypeAdapter

from tvmbisect.build.diagnosis import Diagnosis, Symptom
from tvmbisect.build.model import Repair
from tvmbisect.build.plan import BuildRequest
from tvmbisect.errors import Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.model import short
from tvmbisect.spec.config import Config
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest
from tvmbisect.util.journal import Journal
from tvmbisect.util.redact import redact
from tvmbisect.verdict.failure import gist

MOST_REPAIRS = 6  # tried for one probe
_MOST_MISSES = 3
_STEPS = ("build", "smoke", "repro")

IsRepairable = Callable[[Symptom], bool]


class _MayHaveFailed(Protocol):
    @property
    def symptom(self) -> Symptom | None: ...


R = TypeVar("R", bound=BuildRequest)
A = TypeVar("A", bound=_MayHaveFailed)


class Repairer:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._misses: Counter[tuple[Repair, str]] = Counter()
        """The number of times that another toolchain has failed to cure each error."""

    def run(
        self,
        request: R,
        likely: Sequence[Repair],
        diagnose: Callable[[R], Diagnosis],
        probe: Callable[[R, IsRepairable], A],
    ) -> tuple[R, A]:
        """Return the request with the repairs that it needs, and the probe made with them.

        The `likely` repairs, which other revisions needed, are applied from the start. `probe` must
        stop at a repairable failure, before it spends hours on a build with other flags.
        """
        request = _with_likely(request, likely, diagnose)
        tried: list[Repair] = []

        def untried(subject: R, symptom: Symptom) -> Iterator[Repair]:
            done = {repair.subject for repair in [*tried, *(subject.repairs or ())]}
            for repair in diagnose(subject).repairs_for(symptom):
                may_help = self._misses[_key(repair, symptom)] < _MOST_MISSES
                if may_help and repair.subject not in done and len(tried) < MOST_REPAIRS:
                    yield repair

        def attempt(subject: R, before: Symptom | None = None) -> A:
            def is_repairable(symptom: Symptom) -> bool:
                # Upstream's flags bring another compiler, so they are tried before a toolchain.
                is_missing = any(repair.kind != "use" for repair in untried(subject, symptom))
                return is_missing or _is_same(symptom, before)

            return probe(subject, is_repairable)

        latest, name = attempt(request), short(request.revision)
        while (symptom := latest.symptom) and (repair := next(untried(request, symptom), None)):
            tried.append(repair)
            self._progress.step(f"trying to repair the recipe at {name}: {symptom.reason}")
            repaired = replace(request, repairs=(*(request.repairs or ()), repair))
            try:
                retry = attempt(repaired, None if repair.kind == "use" else symptom)
            except Unavailable:
                retry = None
            if retry and _has_helped(repair, symptom, retry.symptom):
                self._progress.say(f"repaired the recipe at {name}: {repair}")
                request, latest = repaired, retry
            elif repair.kind == "use":
                key, again = _key(repair, symptom), retry.symptom if retry else None
                gave_it_too = again and _key(repair, again) == key
                self._misses[key] += _MOST_MISSES if gave_it_too else 1
            else:
                latest = attempt(request)
        return request, latest


class KnownRepairs:
    """The repairs that a config has needed. The cache keeps them, so each is found only once."""

    def __init__(self, cache: Cache, repo: str, config: Config) -> None:
        # An edited recipe may need no repairs, so the recipes are in the key.
        dump = config.model_dump(include={"recipes", "shared"}, exclude_defaults=True)
        recipes = _without_why(dump)
        self._journal = Journal(cache.folder("repairs") / f"{digest(redact(repo), recipes)}.jsonl")
        self._by_probe = {
            entry["probe"]: TypeAdapter(tuple[Repair, ...]).validate_python(entry["repairs"])
            for entry in self._journal.read()
        }

    def of(self, probe_key: str) -> tuple[Repair, ...]:
        return self._by_probe.get(probe_key, ())

    def all(self) -> tuple[Repair, ...]:
        """Return each distinct repair that any probe has needed, oldest first."""
        every = (repair for repairs in self._by_probe.values() for repair in repairs)
        return tuple({repair.subject: repair for repair in every}.values())

    def add(self, probe_key: str, repairs: Sequence[Repair]) -> None:
        if tuple(repairs) != self.of(probe_key):
            self._by_probe[probe_key] = tuple(repairs)
            self._journal.append({"probe": probe_key, "repairs": list(map(asdict, repairs))})


def _without_why(dump: object) -> object:
    if isinstance(dump, dict):
        return {key: _without_why(value) for key, value in dump.items() if key != "why"}
    return list(map(_without_why, dump)) if isinstance(dump, list) else dump


def _with_likely(request: R, likely: Sequence[Repair], diagnose: Callable[[R], Diagnosis]) -> R:
    fitting = filter(None, map(diagnose(request).adapted, likely)) if likely else ()
    repaired = replace(request, repairs=tuple({one.subject: one for one in fitting}.values()))
    try:
        diagnose(repaired)  # this plans it
    except Unavailable:
        return replace(request, repairs=())
    return repaired


def _has_helped(repair: Repair, before: Symptom, after: Symptom | None) -> bool:
    """Tell whether a probe got further. Another toolchain helps only if it builds the commit."""
    if after is None or after.step != before.step:
        return after is None or _STEPS.index(after.step) > _STEPS.index(before.step)
    return repair.kind != "use" and not _is_same(after, before)


def _is_same(symptom: Symptom, other: Symptom | None) -> bool:
    return other is not None and (symptom.step, symptom.reason) == (other.step, other.reason)


def _key(repair: Repair, symptom: Symptom) -> tuple[Repair, str]:
    return repair, " ".join(gist(symptom.reason))
