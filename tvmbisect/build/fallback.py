"""Gets a plan's builds, with upstream's flags where the fast profile may be what fails."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tvmbisect.build.builder import Built
from tvmbisect.build.diagnosis import Symptom, may_depend_on_flags
from tvmbisect.build.model import Build
from tvmbisect.build.plan import Needs
from tvmbisect.build.repairing import IsRepairable
from tvmbisect.build.script import FEATURE_IS_OFF
from tvmbisect.events import Progress
from tvmbisect.verdict.failure import gist

_MOST_WASTED_BUILDS = 2

SmokeTest = Callable[[Sequence[Built]], Symptom | None]


@dataclass(frozen=True)
class BuildOutcome:
    """Holds a plan's smoke-tested builds, up to the first that failed."""

    builds: list[Built]
    symptom: Symptom | None = None
    why_fell_back: str = ""
    seconds: float = 0
    """The time spent compiling in this call, including abandoned attempts."""


@dataclass(frozen=True)
class BuildSteps:
    """Holds the callbacks with which `Fallbacks` builds and tests one request."""

    name: str
    needs: Needs
    obtain: Callable[[Build], Built]
    smoke_test: SmokeTest
    is_repairable: IsRepairable


class Fallbacks:
    """Falls back to upstream's flags, and remembers for a session where that helped."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._worked: set[str] = set()
        self._wasted: dict[str, set[str]] = defaultdict(set)
        """The fast builds that failed where upstream's flags worked, by method key."""
        self._own_failures: set[tuple[Needs, tuple[str, ...]]] = set()
        """The smoke-test failures that also happen with upstream's flags, for these needs."""

    def build(self, builds: Sequence[Build], steps: BuildSteps) -> BuildOutcome:
        compiled = self._compile(builds, steps)
        if compiled.symptom:
            return compiled
        symptom = steps.smoke_test(compiled.builds)
        pairs = zip(builds, compiled.builds, strict=True)
        fast = [build for build, got in pairs if build.fallback and got.stored.key == build.key]
        if not (symptom and fast and self._may_be_the_profile(symptom, steps)):
            self._worked |= {build.method_key for build in fast if not symptom}
            return BuildOutcome(compiled.builds, symptom, compiled.why_fell_back, compiled.seconds)
        why = self._announce(steps, f"the fast build fails its smoke test: {symptom.reason}")
        plain = self._compile([build.fallback or build for build in builds], steps)
        again = plain.symptom or steps.smoke_test(plain.builds)
        if not again:
            for build in fast:
                self._wasted[build.method_key].add(build.key)
        elif again.step == "smoke":
            self._own_failures.add((steps.needs, tuple(gist(again.reason))))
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
        """Return each attempt at a build, and the reason for any fallback."""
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

    def _may_be_the_profile(self, symptom: Symptom, steps: BuildSteps) -> bool:
        is_known = (steps.needs, tuple(gist(symptom.reason))) in self._own_failures
        return may_depend_on_flags(symptom.reason) and not (
            is_known or steps.is_repairable(symptom)
        )

    def _announce(self, steps: BuildSteps, why: str) -> str:
        self._progress.say(f"{steps.name} is built with upstream's flags, since {why[:400]}")
        return why[:400]
