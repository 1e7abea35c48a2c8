"""`check` and `scan` take the same care over one revision as a search does."""

import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD, flaky

RAISING = "def work():\n    raise ValueError({!r})\n".format
SHAPES, RESHAPE, LAYOUT = "the shapes are not compatible", "cannot reshape this", "bad layout given"


def outcomes(toy, case):
    return [(one.verdict, one.size) for one in tvmbisect.scan(case, **toy.machine)]


def test_a_wording_that_a_commit_replaces_is_the_bug(toy):
    commits = toy.history((1, GOOD), *[(1, RAISING(text)) for text in (LAYOUT, RESHAPE, SHAPES)])
    case = toy.case(commits[0], commits[-1])
    assert tvmbisect.check(case, at=commits[2], **toy.machine).verdict == "bug"
    assert outcomes(toy, case) == [("good", 1), ("bug", 3)]


def test_a_wording_that_comes_after_the_bad_end_is_the_bug(toy):
    bad, later = toy.history((1, RAISING(SHAPES)), (1, RAISING(RESHAPE)))
    assert tvmbisect.check(toy.case(None, bad), at=later, **toy.machine).verdict == "bug"


def test_a_similar_failure_is_not_the_bug(toy):
    commits = toy.history((1, RAISING(LAYOUT)), (1, GOOD), (1, RAISING(SHAPES)))
    probe = tvmbisect.check(toy.case(None, commits[-1]), at=commits[0], **toy.machine)
    assert (probe.verdict, probe.bug_runs) == ("other", 0)
    assert "like the bug" in probe.summary


def test_a_scan_keeps_a_similar_failure_apart(toy):
    both = RAISING(LAYOUT) + f"    raise ValueError({SHAPES!r})\n"
    commits = toy.history((1, GOOD), (1, both), (1, RAISING(SHAPES)))
    assert outcomes(toy, toy.case(commits[0], commits[-1])) == [
        ("good", 1),
        ("other", 1),
        ("bug", 1),
    ]


@pytest.mark.parametrize("at", [1, 2])
def test_the_first_check_finds_a_flaky_bug(toy, at):
    commits = toy.history((1, GOOD), (2, flaky(toy.folder, 3)))
    case = toy.case(commits[0], commits[-1])
    assert tvmbisect.check(case, at=commits[at], **toy.machine).verdict == "bug"


def test_a_scan_is_not_split_by_lucky_passes(toy):
    commits = toy.history((1, GOOD), (3, flaky(toy.folder, 2)))
    assert outcomes(toy, toy.case(commits[0], commits[-1])) == [("good", 1), ("bug", 3)]


def test_each_check_runs_the_repro_again(toy):
    [commit] = toy.history((1, GOOD))
    repro = f"import tvm\nexec(open({str(toy.folder / 'model')!r}).read())\nwork()\n"
    case = toy.case(None, commit, repro=repro, tries=2)
    models = [GOOD, BUG, "def work():\n    {}['target']\n", GOOD]
    for model, verdict in zip(models, ["good", "bug", "bug", "good"], strict=True):
        toy.write("model", model)
        assert tvmbisect.check(case, at=commit, **toy.machine).verdict == verdict


def test_each_scan_runs_the_repro_again(toy):
    commits = toy.history((5, GOOD))
    repro = f"""\
import os, tvm
serial = open(os.environ["SRC"] + "/src/serial.txt").read()
assert serial not in open({str(toy.folder / "model")!r}).read(), "wrong"
"""
    serials = [toy.repo.git("show", f"{commit}:src/serial.txt") for commit in commits]
    case = toy.case(commits[0], commits[-1], repro=repro)
    toy.write("model", " ".join(serials[3:]))
    assert outcomes(toy, case) == [("good", 3), ("bug", 2)]
    toy.write("model", " ".join([serials[1], *serials[3:]]))
    assert outcomes(toy, case) == [("good", 1), ("bug", 1), ("good", 1), ("bug", 2)]
    assert toy.builds == 5


def test_a_pass_is_repeated_under_other_hash_seeds_if_the_bug_depends_on_them(toy):
    seeded = "import sys\ndef work():\n    assert {}sys.flags.hash_randomization, 'wrong'\n".format
    commits = toy.history((1, seeded("")), (1, seeded("not ")))
    case = toy.case(None, commits[0], match="wrong")
    assert tvmbisect.check(case, at=commits[1], **toy.machine).verdict == "bug"
