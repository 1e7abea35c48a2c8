"""What one case learns about builds must not mislead another case in the same call."""

from dataclasses import replace
from types import SimpleNamespace as Fake

import pytest

from tvmbisect import Case
from tvmbisect.build.diagnosis import Diagnosis, Symptom
from tvmbisect.build.fallback import BuildSteps, Fallbacks
from tvmbisect.build.model import Repair
from tvmbisect.build.plan import Needs
from tvmbisect.events import Progress
from tvmbisect.spec.load import Overrides, load_spec


def test_a_crash_that_one_case_has_with_any_flags_does_not_stop_another_falling_back():
    fast = Fake(
        key="fast", method_key="fast", fallback=Fake(key="plain", method_key="plain", fallback=None)
    )
    fallbacks = Fallbacks(Progress())

    def build(needs, crashing):
        def obtain(build):
            return Fake(stored=Fake(key=build.key, succeeded=True), seconds=0)

        def smoke_test(builds):
            return Symptom("smoke", "", "SIGSEGV") if builds[0].stored.key in crashing else None

        return fallbacks.build([fast], BuildSteps("v1", needs, obtain, smoke_test, lambda _: False))

    usual = Needs.of(load_spec(Case(bad="v1", run="true"), Overrides()))
    odd = replace(usual, pip=("torch",))
    assert build(odd, {"fast", "plain"}).why_fell_back
    assert not build(odd, {"fast", "plain"}).why_fell_back
    assert build(usual, {"fast"}).symptom is None


@pytest.mark.parametrize(("match", "is_added"), [("'protoc' not found", False), ("shapes", True)])
def test_a_program_that_another_case_needed_is_not_added_if_its_absence_is_the_bug(match, is_added):
    spec = load_spec(Case(bad="v1", run="true", match=match), Overrides())
    config = spec.config.model_copy(update={"programs": {"protoc": "libprotobuf"}})
    plan = Fake(components=[Fake(resolved={"fast": Fake(name="toy")})])
    diagnosis = Diagnosis(replace(spec, config=config), plan, "2024-01-01")
    assert bool(diagnosis.adapted(Repair("packages", "toy", "libprotobuf"))) == is_added
