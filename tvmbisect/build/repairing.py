"""Tries repairs of a recipe until a probe gets further, and keeps only those that help."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tvmbisect.build.diagnosis import Diagnosis, Symptom
from tvmbisect.build.repair import Repair
from tvmbisect.errors import Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.model import short
from tvmbisect.probe.model import Observation, Request
from tvmbisect.verdict.failure import gist

MOST_REPAIRS = 6  # tried for one probe
_MOST_MISSES = 3
_STEPS = ("build", "smoke", "repro")

IsRepairable = Callable[[Symptom], bool]


@dataclass(frozen=True)
class Attempt:
    observation: Observation
    symptom: Symptom | None = None


class Repairer:
    def __init__(self, diagnose: Callable[[Request], Diagnosis], progress: Progress) -> None:
        self._diagnose = diagnose
        self._progress = progress
        self._misses: Counter[tuple[Repair, str]] = Counter()
        """How often each toolchain has failed to cure each error."""

    def run(
        self,
        request: Request,
        likely: Sequence[Repair],
        probe: Callable[[Request, IsRepairable], Attempt],
    ) -> tuple[Request, Observation]:
        """The request with the repairs that it needs, starting from those that others needed.

        `probe` stops at a symptom that is mendable, before any costly retry with other flags.
        """
        request = self._with_likely(request, likely)
        tried: list[Repair] = []
        spent = 0.0

        def untried(subject: Request, symptom: Symptom) -> Iterator[Repair]:
            done = {repair.subject for repair in [*tried, *(subject.repairs or ())]}
            for repair in self._diagnose(subject).repairs_for(symptom):
                is_new = (
                    repair.subject not in done
                    and self._misses[_key(repair, symptom)] < _MOST_MISSES
                )
                if is_new and len(tried) < MOST_REPAIRS:
                    yield repair

        def attempt(subject: Request, unmended: Symptom | None = None) -> Attempt:
            def is_repairable(symptom: Symptom) -> bool:
                # Upstream's flags bring another compiler, so they are tried before a toolchain.
                is_missing = any(repair.kind != "use" for repair in untried(subject, symptom))
                return is_missing or _is_same(symptom, unmended)

            nonlocal spent
            made = probe(subject, is_repairable)
            spent += made.observation.build_seconds
            return made

        latest = attempt(request)
        while (symptom := latest.symptom) and (repair := next(untried(request, symptom), None)):
            tried.append(repair)
            self._progress.step(f"trying a repair at {short(request.revision)}: {symptom.reason}")
            mended = replace(request, repairs=(*(request.repairs or ()), repair))
            try:
                retry = attempt(mended, None if repair.kind == "use" else symptom)
            except Unavailable:
                retry = None
            if retry and _has_helped(repair, symptom, retry.symptom):
                self._progress.say(f"mended the recipe at {short(request.revision)}: {repair}")
                request, latest = mended, retry
            elif repair.kind == "use":
                key, again = _key(repair, symptom), retry and retry.symptom
                gave_it_too = again and _key(repair, again) == key
                self._misses[key] += _MOST_MISSES if gave_it_too else 1
            else:
                latest = attempt(request)
        return request, replace(latest.observation, build_seconds=spent)

    def _with_likely(self, request: Request, likely: Sequence[Repair]) -> Request:
        carried = filter(None, map(self._diagnose(request).carried_over, likely)) if likely else ()
        mended = replace(request, repairs=tuple({one.subject: one for one in carried}.values()))
        try:
            self._diagnose(mended)  # plans it
        except Unavailable:
            return replace(request, repairs=())
        return mended


def _has_helped(repair: Repair, before: Symptom, after: Symptom | None) -> bool:
    """A missing thing may be one of several. A toolchain is of use only if it builds the commit."""
    if after is None or after.step != before.step:
        return after is None or _STEPS.index(after.step) > _STEPS.index(before.step)
    return repair.kind != "use" and not _is_same(after, before)


def _is_same(symptom: Symptom, other: Symptom | None) -> bool:
    return other is not None and (symptom.step, symptom.reason) == (other.step, other.reason)


def _key(repair: Repair, symptom: Symptom) -> tuple[Repair, str]:
    return repair, " ".join(gist(symptom.reason))
