"""Verification of a culprit, against an oracle in memory."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

import tvmbisect
from tests.support.oracle import MemoryOracle
from tests.support.toy import GOOD, version
from tvmbisect.bisection.verify import Boundary, SearchAgain, verify
from tvmbisect.build.plan import Plan
from tvmbisect.history.model import Step
from tvmbisect.history.tree import Tree
from tvmbisect.probe.model import Request
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.verdict.failure import Failure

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
    tricked = replace(
        PLAIN, builds=(SimpleNamespace(key="", fallback=True, toolchain=Toolchain()),)
    )
    outcome = verified(
        lambda request, _: in_child(request) and (is_real or request.profile == "fast"),
        lambda _: tricked,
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
