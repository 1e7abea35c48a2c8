"""Verification of a culprit, against an oracle in memory."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

import tvmbisect
from tests.support.oracle import MemoryOracle
from tests.support.toy import GOOD, version
from tvmbisect.bisection.verify import (
    Boundary,
    SearchAgain,
    check_without_unity,
    optimisation_notes,
    verify,
)
from tvmbisect.build.plan import Plan
from tvmbisect.build.touched import Touched
from tvmbisect.history.model import Step
from tvmbisect.history.tree import Tree
from tvmbisect.probe.model import Observation, Request
from tvmbisect.spec.config import Settings
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.model import Run

NO_CHANGES = SimpleNamespace(git=lambda *_: "")
PLAIN = Plan(Toolchain(), "machine", {}, tree=Tree(NO_CHANGES, "sha"))


def verified(rule, plan=lambda request: PLAIN, built_with=lambda request: request.profile, **known):
    """`rule(request, earlier_runs)` says whether the bug shows."""
    oracle = MemoryOracle(lambda *run: "bug" if rule(*run) else "good", built_with=built_with)
    sides = Request("parent"), Request("child")
    return verify(Boundary(Step("child", "parent", "break"), *sides, oracle, None, plan, **known))


def in_child(request, _=None):
    return request.revision == "child"


def test_a_real_change_is_verified_and_says_what_was_ruled_out():
    outcome = verified(in_child)
    assert outcome.doubt == ""
    assert "each ran 2 more times, alternately" in outcome.ruled_out[0]


@pytest.mark.parametrize(
    "rule",
    [
        lambda request, _: in_child(request) and request.series == "search",
        lambda request, run: in_child(request) or (request.series != "search" and run == 1),
        # The child's passes show the bug to be flaky, so the parent needs more than two.
        lambda request, run: run == 5 or (in_child(request) and run % 2 == 0),
    ],
)
def test_a_change_that_does_not_repeat_restarts_the_search_with_fresh_runs(rule):
    assert verified(rule).template == Request("child", repairs=(), restarts=1)


def test_a_flaky_bug_gets_enough_rounds_to_show():
    assert not verified(lambda request, run: in_child(request) and run == 20, rate=0.2).doubt


class PythonOracle(MemoryOracle):
    """Each run imports TVM's Python package."""

    def ask_again(self, requests, purpose=""):
        super().ask_again(requests)
        return self.ask(requests) if requests else []

    def ask(self, requests, purpose=""):
        seen = Observation(Run("", 0), loaded=("$SRC/python/tvm/__init__.py",))
        return [replace(answer, observations=(seen,)) for answer in super().ask(requests)]


def verified_in_python(rule, **known):
    oracle = PythonOracle(lambda *run: "bug" if rule(*run) else "good")
    step, sides = Step("child", "parent", "break"), (Request("parent"), Request("child"))
    return verify(Boundary(step, *sides, oracle, None, lambda _: PLAIN, **known))


def test_a_bug_that_the_parent_shows_under_its_tenth_hash_seed_restarts_the_search():
    outcome = verified_in_python(lambda r, run: in_child(r) or (r.hash_seed, run) == ("random", 9))
    assert (outcome.template.hash_seed, outcome.template.restarts) == ("random", 1)


def test_the_parent_gets_more_hash_seeds_if_few_show_the_bug_at_the_commit():
    def rule(request, run):
        return run == 25 if request.hash_seed == "random" else in_child(request)

    assert verified_in_python(rule).template.hash_seed == "random"


def test_the_hash_seeds_are_counted_unless_the_case_sets_its_own():
    assert "passed under 10 random hash seeds" in verified_in_python(in_child).ruled_out[1]
    assert "seed" not in " ".join(verified_in_python(in_child, sets_hash_seed=True).ruled_out)


def fast_plan(request, settings=lambda request, profile: Settings()):
    """The plan of a cmake build, in a tree that cannot be read."""
    build = SimpleNamespace(
        key=repr(request.upstream_files),
        part="",
        fallback=True,
        toolchain=Toolchain(),
        is_fast_cmake=request.profile == "fast",
        upstream=request.upstream_files,
    )
    resolved = {p: SimpleNamespace(settings=settings(request, p)) for p in ("fast", "faithful")}
    return replace(
        PLAIN, builds=(build,), components=(SimpleNamespace(part="", resolved=resolved),)
    )


@pytest.fixture(autouse=True)
def touches_a_header(monkeypatch):
    def touched(parent, child):
        return Touched(("a.cc", "a.h"), left_out=5) if child.components else Touched()

    monkeypatch.setattr("tvmbisect.bisection.verify.touched", touched)


def test_a_change_that_upstreams_compiler_does_not_show_restarts_the_search_with_it():
    outcome = verified(lambda r, _: in_child(r) or bool(r.upstream_files), fast_plan)
    assert outcome.template.upstream_files == ("a.cc", "a.h")


def test_the_sources_that_the_bound_left_out_are_counted():
    assert "but not the other 5" in verified(in_child, fast_plan).ruled_out[1]


@pytest.mark.parametrize("is_real", [True, False])
def test_if_one_mixed_build_falls_back_then_both_get_upstreams_flags(is_real):
    def built_with(request):
        return "faithful" if in_child(request) and request.upstream_files else request.profile

    def rule(request, _):
        return in_child(request) or (not is_real and built_with(request) == "faithful")

    outcome = verified(rule, fast_plan, built_with)
    if is_real:
        assert "The fast profile: the two differ with upstream's flags too." in outcome.ruled_out
    else:
        assert outcome.template.profile == "faithful"


@pytest.mark.parametrize(
    "setting",
    [
        {"precompile": ["a.h"]},
        {"ignore_flags": ["-fwrapv"]},
        {"cut_before": ["a.cc"]},
        {"cmake": {"A": "1"}},
    ],
)
@pytest.mark.parametrize("is_real", [True, False])
def test_a_change_that_the_fast_profiles_settings_made_restarts_the_search(setting, is_real):
    def has_setting(request, _=None):
        return (request.environment_of or request.revision) == "child"

    def settings(request, profile):
        return Settings(**setting if has_setting(request) and profile == "fast" else {})

    outcome = verified(in_child if is_real else has_setting, lambda r: fast_plan(r, settings))
    if is_real:
        assert not outcome.doubt and next(iter(setting)) in outcome.notes[0]
    else:
        assert outcome.template.profile == "faithful"


@pytest.mark.parametrize(
    ("profile", "bug", "is_open"),
    [
        ("fast", None, True),
        ("faithful", None, False),
        ("fast", Failure("SIGABRT", at_import=True), False),
    ],
)
def test_a_note_says_if_the_pair_was_never_fully_optimised(profile, bug, is_open):
    oracle = MemoryOracle(lambda request, _: "bug" if in_child(request) else "good")
    sides = Request("parent", profile), Request("child", profile)
    boundary = Boundary(Step("child", "parent", "break"), *sides, oracle, None, fast_plan, bug=bug)
    notes = optimisation_notes(boundary, verify(boundary).ruled_out)
    assert ["compiled at -O0" in note for note in notes] == [True] * is_open


def checked_without_unity(rule, profile="fast"):
    oracle = MemoryOracle(lambda request, _: "bug" if rule(request) else "good")
    sides = Request("parent", profile), Request("child", profile)
    boundary = Boundary(Step("child", "parent", "break"), *sides, oracle, None, fast_plan)
    return check_without_unity(boundary), oracle.total_runs


def test_a_change_that_needs_unity_chunks_restarts_the_search_without_them():
    outcome, _ = checked_without_unity(lambda r: in_child(r) and not r.without_unity)
    assert outcome.template == Request("child", without_unity=True)
    assert "every file compiled alone" in checked_without_unity(in_child)[0].ruled_out[0]
    outcome, runs = checked_without_unity(in_child, "faithful")
    assert (outcome.doubt, outcome.ruled_out, runs) == ("", (), 0)


def child_falls_back(request):
    return "faithful" if in_child(request) else request.profile


@pytest.mark.parametrize(
    ("rule", "doubt"),
    [
        (in_child, ""),
        (
            lambda r, _: child_falls_back(r) == "faithful",
            "Only one of child and its parent builds",
        ),
    ],
)
def test_a_change_that_a_fallback_made_blames_nobody(rule, doubt):
    assert verified(rule, built_with=child_falls_back).doubt[:39] == doubt


@pytest.mark.parametrize("is_real", [True, False])
def test_a_crash_at_import_must_hold_under_upstreams_flags(is_real):
    outcome = verified(
        lambda request, _: in_child(request) and (is_real or request.profile == "fast"),
        fast_plan,
        bug=Failure("SIGABRT", at_import=True),
    )
    assert (outcome.template.profile if isinstance(outcome, SearchAgain) else None) == (
        None if is_real else "faithful"
    )


def numpy_of(request):
    return "2" if (request.environment_of or request.revision) == "child" else "1"


@pytest.mark.parametrize(
    ("rule", "is_doubted"), [(in_child, False), (lambda request, _: numpy_of(request) == "2", True)]
)
def test_a_change_that_the_packages_made_blames_nobody(rule, is_doubted):
    def plan(request):
        return replace(PLAIN, toolchain=Toolchain(pip=(f"numpy=={numpy_of(request)}",)))

    outcome = verified(rule, plan)
    assert bool(outcome.doubt) == is_doubted
    assert "numpy 1 to 2" in (outcome.doubt or outcome.notes[0])


def is_patched(request, _=None):
    return in_child(request) and not request.without_patches


@pytest.mark.parametrize(("rule", "is_doubted"), [(in_child, False), (is_patched, True)])
def test_a_change_that_a_patch_made_blames_nobody(rule, is_doubted):
    outcome = verified(rule, lambda r: replace(PLAIN, patches=("build-fix.patch",) * is_patched(r)))
    assert ("build-fix.patch" in outcome.doubt) == is_doubted


def test_two_patches_of_one_name_are_two_patches(toy):
    commits = toy.repo.commits([version(GOOD, n) | {"note": "a\n"} for n in range(2)])
    for era, text in (("old", "fine"), ("new", "wrong")):
        (toy.folder / era).mkdir()
        toy.write(f"{era}/fix.patch", f"--- a/note\n+++ b/note\n@@ -1 +1 @@\n-a\n+{text}\n")
    patches = [
        {"file": "old/fix.patch", "until": commits[1]},
        {"file": "new/fix.patch", "since": commits[1]},
    ]
    case = toy.case(*commits, run='! grep wrong "$SRC/note"', patches=patches)
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert (result.status, "fix.patch" in result.reason) == ("ambiguous", True)
