"""Smoke tests and fallbacks, on a synthetic history whose "profiles" differ by one variable."""

import re

import pytest

import tvmbisect
from tests.support.toy import BUG, BUILD, GOOD, OTHER, UNBUILDABLE, version

NOTING_PROFILE = f"""\
echo "$PROFILE-$(cat src/serial.txt)" >>"$LEDGER.profiles"
{BUILD}echo $PROFILE >"$BUILD/profile"
"""
IS_FAST = "import os\nis_fast = open(os.environ['BUILD'] + '/profile').read() == 'fast\\n'\n"
ABORTS_IF_FAST = f"{IS_FAST}if is_fast:\n    os.abort()\n"
ABORTS = "import os\nos.abort()\n"


@pytest.fixture(autouse=True)
def two_profiles(toy):
    profiles = {name: {"env": {"PROFILE": name}} for name in ("fast", "faithful")}
    toy.configure(build=NOTING_PROFILE, smoke="python3 -c 'import tvm'", **profiles)


def bisect(toy, *cores, **keys):
    commits = toy.repo.commits([version(core, n) for n, core in enumerate(cores)])
    [result] = tvmbisect.bisect(toy.case(commits[0], commits[-1], **keys), **toy.machine)
    return result.culprit and commits.index(result.culprit), result


def built(toy, profile):
    """How many commits, however often each was tried."""
    builds = set((toy.folder / "builds.txt.profiles").read_text().split())
    return sum(build.startswith(f"{profile}-") for build in builds)


def test_a_crash_that_the_fast_profile_causes_is_not_learned_as_the_bug(toy):
    culprit, result = bisect(toy, GOOD, ABORTS_IF_FAST + GOOD, ABORTS_IF_FAST + BUG)
    assert (culprit, result.profile, result.error[:10]) == (2, "fast", "ValueError")
    assert "since the fast build fails its smoke test: SIGABRT" in result.notes[-1]


def test_a_commits_own_crash_at_import_can_be_the_bug(toy):
    culprit, result = bisect(toy, GOOD, ABORTS, ABORTS)
    assert (culprit, result.error[:7]) == (1, "SIGABRT")
    assert re.match(r"The bad revision, \w+, fails its smoke test", result.notes[0])


def test_a_crash_that_upstreams_flags_gave_too_is_not_rebuilt_at_every_commit(toy):
    commits = toy.history((1, GOOD), (4, ABORTS))
    tvmbisect.scan(toy.case(commits[0], commits[-1]), **toy.machine)
    assert (built(toy, "fast"), built(toy, "faithful")) == (5, 1)


def test_what_python_alone_gets_wrong_costs_no_rebuild(toy):
    assert bisect(toy, GOOD, OTHER, GOOD, BUG)[0] == 3
    assert built(toy, "faithful") == 0


def test_a_fast_profile_that_keeps_failing_is_given_up(toy):
    culprit, result = bisect(toy, *[ABORTS_IF_FAST + core for core in [GOOD] * 3 + [BUG] * 5])
    assert (culprit, built(toy, "fast")) == (3, 2)
    assert "is no longer tried" in result.notes[-1]


def test_a_fast_profile_that_has_worked_is_not_given_up(toy):
    commits = toy.history((1, GOOD), (4, ABORTS_IF_FAST + GOOD), (1, BUG))
    tvmbisect.scan(toy.case(commits[0], commits[-1]), **toy.machine)
    assert (built(toy, "fast"), built(toy, "faithful")) == (6, 4)


def test_a_smoke_test_that_fails_once_costs_no_rebuild(toy):
    once = f"import os\nif not os.path.exists({str(toy.folder / 'once')!r}):\n"
    once += f"    os.mkdir({str(toy.folder / 'once')!r}), os.abort()\n"
    assert bisect(toy, once + GOOD, BUG)[0] == 1
    assert built(toy, "faithful") == 0


@pytest.mark.parametrize(
    ("at_good", "at_bad"), [(UNBUILDABLE, BUG), (GOOD, UNBUILDABLE), (BUG, BUG), (GOOD, GOOD)]
)
def test_an_end_that_fails_under_both_profiles_spares_the_other(toy, at_good, at_bad):
    _, result = bisect(toy, at_good, at_bad, tries=2)
    assert (result.status, built(toy, "faithful")) == ("bad_endpoints", 1)


def test_a_real_crash_at_import_does_not_excuse_one_that_the_fast_profile_causes(toy):
    assert bisect(toy, GOOD, ABORTS_IF_FAST + GOOD, ABORTS_IF_FAST + GOOD, ABORTS)[0] == 3


def test_a_package_under_test_that_the_recipe_cannot_find_is_not_the_bug(toy):
    _, result = bisect(toy, GOOD, f"import topi\n{GOOD}", f"import topi\n{BUG}")
    assert (result.status, built(toy, "faithful")) == ("bad_endpoints", 0)
    assert "Fix the recipe's PYTHONPATH" in result.reason


@pytest.mark.parametrize(
    ("repro", "smoke_tests"),
    [
        ("import tvm\ntvm.work()", 0),
        ("import core\ncore.work()", 2),
        ("import os, tvm\ntry:\n    tvm.work()\nexcept ValueError:\n    os.abort()", 1),
    ],
)
def test_a_repro_that_imports_and_ends_normally_spares_the_smoke_test(toy, repro, smoke_tests):
    toy.configure(smoke="python3 -c 'import tvm'")
    case, steps = toy.case(*toy.history((1, GOOD), (1, BUG)), repro=repro), []
    [result] = tvmbisect.bisect(case, on_event=steps.append, **toy.machine)
    assert result.status == "found"
    assert sum("smoke test" in getattr(step, "text", "") for step in steps) == smoke_tests


def test_an_import_in_a_child_process_does_not_spare_the_smoke_test(toy):
    at_exit = f"{IS_FAST}import atexit\nif is_fast:\n    atexit.register(os.abort)\n"
    repro = "import subprocess, sys\n"
    repro += "subprocess.run([sys.executable, '-c', 'import tvm; tvm.work()'], check=True)"
    [commit] = toy.repo.commits([version(at_exit + GOOD, 0)])
    probe = tvmbisect.check(toy.case(None, None, repro=repro), at=commit, **toy.machine)
    assert (probe.verdict, probe.profile) == ("good", "faithful")
