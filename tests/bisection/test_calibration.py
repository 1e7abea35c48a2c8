"""Synthetic histories on which every command has to learn the same from the ends."""

import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD, OTHER, UNBUILDABLE, flaky

PRINTING = """\
import atexit, traceback
def load_plugins():
    try:
        import an_optional_plugin
    except ImportError:
        traceback.print_exc()
"""
NOISY = f"{PRINTING}load_plugins()\n"
NOISY_AT_EXIT = f"{PRINTING}atexit.register(load_plugins)\n"
CATCHING = """\
import traceback
try:
    import tvm
    tvm.work()
except Exception:
    traceback.print_exc()
"""
ELSEWHERE = 'def work():\n    raise KeyError("no such target")\n'


def verdicts(toy, case, commits):
    return [tvmbisect.check(case, at=commit, **toy.machine).verdict for commit in commits]


@pytest.mark.parametrize("names_good", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "keys"),
    [
        (NOISY + GOOD, NOISY + BUG, {}),
        (NOISY + GOOD, BUG, {}),
        (NOISY_AT_EXIT + GOOD, NOISY_AT_EXIT + BUG, {}),
        (NOISY + GOOD, NOISY + BUG, {"match": "255 vs. 256"}),
        (NOISY + GOOD, NOISY + BUG, {"repro": CATCHING, "tries": 2}),
    ],
)
def test_a_harmless_traceback_is_harmless_on_every_path(toy, names_good, before, after, keys):
    commits = toy.history((2, before), (2, after))
    case = toy.case(commits[0] if names_good else None, commits[-1], **keys)
    assert verdicts(toy, case, commits[1:3]) == ["good", "bug"]
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert (result.culprit, result.error[:10]) == (commits[2], "ValueError")
    assert [stretch.verdict for stretch in tvmbisect.scan(case, **toy.machine)] == ["good", "bug"]


def test_check_tells_another_failure_from_the_bug_behind_a_harmless_traceback(toy):
    commits = toy.history(*[(1, NOISY_AT_EXIT + core) for core in (GOOD, ELSEWHERE, BUG)])
    assert verdicts(toy, toy.case(commits[0], commits[2]), commits) == ["good", "other", "bug"]


def test_a_failure_that_the_repro_catches_does_not_make_a_version_good(toy):
    commits = toy.history((2, OTHER), (2, BUG))
    case = toy.case(None, commits[-1], repro=CATCHING, tries=2)
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert result.status == "no_good_version"
    assert "exits 0, but prints ModuleNotFoundError" in result.notes[0]
    assert verdicts(toy, case, commits[:1]) == ["other"]


def test_check_does_not_take_another_failure_for_a_flaky_bug(toy):
    commits = toy.history((1, GOOD), (1, ELSEWHERE), (1, flaky(toy.folder, 3)))
    assert verdicts(toy, toy.case(commits[0], commits[2]), commits[1:2]) == ["other"]


def test_a_measurement_with_nothing_to_compare_it_with_is_not_good(toy):
    commits = toy.history((1, UNBUILDABLE), (1, "def work():\n    print('time: 90')\n"))
    case = toy.case(*commits, metric=r"time: (\d+)")
    probe = tvmbisect.check(case, at=commits[1], **toy.machine)
    assert probe.verdict == "other"
    assert "does not build" in probe.summary


def test_a_library_and_the_same_library_as_a_part_do_not_spoil_each_other(toy):
    recipes = [
        {"name": "lib", "when": {"exists": "lib.txt"}, "build": "cp lib.txt $BUILD"},
        {"name": "app", "inputs": "app.txt", "build": "cp app.txt $BUILD", "parts": {"lib": "dep"}},
    ]
    toy.configure({"recipes": recipes})
    alone, whole = toy.repo.commits(
        [{"lib.txt": "1"}, {"lib.txt": None, "dep/lib.txt": "1", "app.txt": "1"}]
    )
    for cache, order in (("one", [alone, whole]), ("other", [whole, alone])):
        for commit in order:
            path = "lib.txt" if commit == alone else "lib/lib.txt"
            case = toy.case(None, commit, run=f"cat $BUILD/{path}")
            machine = toy.machine | {"cache_dir": toy.folder / cache}
            assert tvmbisect.check(case, at=commit, **machine).verdict == "good"


@pytest.mark.parametrize("at_bad", [GOOD, UNBUILDABLE])
def test_a_failure_is_not_the_bug_where_that_could_not_be_learned(toy, at_bad):
    commits = toy.history((1, at_bad), (1, OTHER))
    probe = tvmbisect.check(toy.case(None, commits[0], tries=2), at=commits[1], **toy.machine)
    assert probe.verdict == "other"
    assert "not known whether that is the bug" in probe.summary


def test_check_repeats_a_pass_once_the_bug_is_known_to_be_flaky(toy):
    commits = toy.history((1, ELSEWHERE), (2, flaky(toy.folder, 3)))
    assert verdicts(toy, toy.case(None, commits[2]), commits[:2]) == ["other", "bug"]


def test_each_range_of_a_case_is_judged_by_its_own_good_end(toy):
    commits = toy.history(
        (2, NOISY + GOOD), (1, BUG), (2, NOISY_AT_EXIT.replace("an_", "x_") + GOOD)
    )
    case = toy.case(commits[0], commits[2], fixed=commits[-1])
    assert verdicts(toy, case, commits[1:4]) == ["good", "bug", "good"]
    assert [s.verdict for s in tvmbisect.scan(case, **toy.machine)] == ["good", "bug", "good"]
