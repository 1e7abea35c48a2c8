"""Gets a plan's builds, and gives up the fast profile's tricks where they may be what fails."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tvmbisect.build.builder import Built
from tvmbisect.build.diagnosis import Symptom, may_depend_on_flags
from tvmbisect.build.model import Build
from tvmbisect.build.repairing import IsRepairable
from tvmbisect.build.script import FEATURE_IS_OFF
from tvmbisect.events import Progress
from tvmbisect.verdict.failure import gist

_MOST_WASTED_BUILDS = 2

SmokeTest = Callable[[Sequence[Built]], Symptom | None]


@dataclass(frozen=True)
class BuildOutcome:
    """Builds that have been through their smoke test, or as many as there were until one failed."""

    builds: list[Built]
    symptom: Symptom | None = None
    why_fell_back: str = ""
    seconds: float = 0
    """Spent on compiling now, attempts that were given up included."""


@dataclass(frozen=True)
class BuildSteps:
    """The steps of one request that `Fallbacks` puts in order."""

    name: str
    obtain: Callable[[Build], Built]
    smoke_test: SmokeTest
    is_repairable: IsRepairable


class Fallbacks:
    """Remembers, for one run, where the tricks have proved useless and where blameless."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._worked: set[str] = set()
        self._wasted: dict[str, set[str]] = defaultdict(set)
        """By method: the fast builds that failed where upstream's flags then worked."""
        self._own_failures: set[tuple[str, ...]] = set()
        """Smoke failures that upstream's flags have given as well."""

    def build(self, builds: Sequence[Build], steps: BuildSteps) -> BuildOutcome:
        compiled = self._compile(builds, steps)
        if compiled.symptom:
            return compiled
        symptom = steps.smoke_test(compiled.builds)
        pairs = zip(builds, compiled.builds, strict=True)
        tricked = [build for build, got in pairs if build.fallback and got.stored.key == build.key]
        if not (symptom and tricked and self._may_be_the_tricks(symptom, steps)):
            self._worked |= {build.method_key for build in tricked if not symptom}
            return BuildOutcome(compiled.builds, symptom, compiled.why_fell_back, compiled.seconds)
        why = self._announce(steps, f"the fast build fails its smoke test: {symptom.reason}")
        plain = self._compile([build.fallback or build for build in builds], steps)
        again = plain.symptom or steps.smoke_test(plain.builds)
        if not again:
            for build in tricked:
                self._wasted[build.method_key].add(build.key)
        elif again.step == "smoke":
            self._own_failures.add(tuple(gist(again.reason)))
        return BuildOutcome(plain.builds, again, why, compiled.seconds + plain.seconds)

    def _compile(self, builds: Sequence[Build], steps: BuildSteps) -> BuildOutcome:
        attempts: list[Built] = []
        kept: list[Built] = []
        why, symptom = "", None
        for build in builds:
            tried, reason = self._compile_one(build, steps)
            attempts, why = attempts + tried, why or reason
            kept.append(tried[-1])
            if not tried[-1].stored.succeeded:
                symptom = Symptom.of_build(tried[-1].log, build.part)
                break
        return BuildOutcome(kept, symptom, why, sum(built.seconds for built in attempts))

    def _compile_one(self, build: Build, steps: BuildSteps) -> tuple[list[Built], str]:
        """Each attempt, and why the last was not under the fast profile."""
        method = build.method_key
        is_useless = method not in self._worked and len(self._wasted[method]) >= _MOST_WASTED_BUILDS
        if build.fallback and is_useless and build.key not in self._wasted[method]:
            why = "the fast profile has failed at every commit so far, and is no longer tried"
            return [steps.obtain(build.fallback)], self._announce(steps, why)
        fast = steps.obtain(build)
        # Other flags cannot turn a feature on, and would take hours to show it.
        if fast.stored.succeeded or not build.fallback or FEATURE_IS_OFF in fast.log:
            return [fast], ""
        if steps.is_repairable(symptom := Symptom.of_build(fast.log, build.part)):
            return [fast], ""
        why = self._announce(steps, f"the fast build fails: {symptom.reason}")
        if (plain := steps.obtain(build.fallback)).stored.succeeded:
            self._wasted[method].add(build.key)
        return [fast, plain], why

    def _may_be_the_tricks(self, symptom: Symptom, steps: BuildSteps) -> bool:
        is_known = tuple(gist(symptom.reason)) in self._own_failures
        return may_depend_on_flags(symptom.reason) and not (
            is_known or steps.is_repairable(symptom)
        )

    def _announce(self, steps: BuildSteps, why: str) -> str:
        self._progress.say(f"{steps.name} gets upstream's flags, since {why[:400]}")
        return why[:400]
