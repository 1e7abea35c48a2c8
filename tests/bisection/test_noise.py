"""Searches in which the failure, or the order of a set, differs between runs."""

import subprocess

import pytest

from tests.support.toy import GOOD, flaky

SLOT = """\
import os
def work():
    with open({counter!r}, "a") as file:
        file.write(".")
    raise ValueError("slot %d is taken" % max(2, os.path.getsize({counter!r})))
"""
SEEDED = """\
import os
def work():
    assert not ({}), "the order is wrong"
"""
HANDLER = r"""
#include <signal.h>
#include <stdio.h>
static void report(int number) {
  volatile char large[1 << 20];
  for (int at = sizeof large - 1; at >= 0; at -= 512) large[at] = 0;
  fputs("!!! Segfault encountered !!!\n  File \"a.cc\", line 1, in tvm::Fuse::Run()\n", stderr);
  signal(number, SIG_DFL);
  raise(number);
}
__attribute__((constructor)) static void install(void) { signal(SIGSEGV, report); }
"""


def test_noise_that_two_runs_did_not_reveal_does_not_lose_the_bug(toy):
    commits = toy.history((2, GOOD), (3, SLOT.format(counter=str(toy.folder / "runs"))))
    result = toy.bisect(commits[0], commits[-1]).result
    assert result["culprit"] == commits[2]
    assert not [note for note in result["notes"] if "worded" in note]


@pytest.mark.parametrize(
    ("condition", "env", "is_reliable"),
    [
        ("os.environ['PYTHONHASHSEED'] == '0'", {}, True),
        ("os.environ['PYTHONHASHSEED'] == '7'", {"PYTHONHASHSEED": "7"}, True),
        ("os.environ['PYTHONHASHSEED'] == 'random'", {}, False),
    ],
    ids=["fixed", "the case's", "freed"],
)
def test_the_hash_seed_is_fixed_unless_the_bug_then_vanishes(toy, condition, env, is_reliable):
    commits = toy.history((1, GOOD), (2, SEEDED.format(condition)))
    result = toy.bisect(commits[0], commits[-1], env=env).result
    assert result["culprit"] == commits[1]
    assert (result["failure_rate"] in (None, 1)) == is_reliable


@pytest.mark.real
def test_a_crash_shows_both_pythons_stack_and_that_of_tvms_handler(toy):
    library = toy.folder / "libtvm.so"
    source = toy.write("handler.c", HANDLER)
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    loading = f"""\
import ctypes, os, shutil
ctypes.CDLL(shutil.copy({str(library)!r}, os.environ["BUILD"]))
"""
    commits = toy.history((1, GOOD), (1, f"{loading}def work():\n    ctypes.string_at(0)\n"))
    result = toy.bisect(*commits).result
    assert result["error"] == "SIGSEGV (in Fuse::Run)"
    assert 'case.py", line 3' in result["traceback"]


def test_a_commit_is_not_blamed_for_a_bug_that_only_the_fixed_seed_hid_before_it(toy):
    hidden = SEEDED.format("os.environ['PYTHONHASHSEED'] != '0'")
    commits = toy.history((2, GOOD), (2, hidden), (2, SEEDED.format("True")))
    assert toy.bisect(commits[0], commits[-1]).result["culprit"] == commits[2]


def test_a_commit_is_not_blamed_for_a_bug_that_some_seeds_showed_before_it(toy):
    """The fifth run of a commit stands for an unlucky seed, so that the test cannot be flaky."""
    sometimes = flaky(toy.folder, 5).replace("== 0:", "== 0 and sys.flags.hash_randomization:")
    always = sometimes.replace("    if os.path", "    if True or os.path")
    commits = toy.history((1, GOOD), (1, f"import sys\n{sometimes}"), (1, f"import sys\n{always}"))
    result = toy.bisect(commits[0], commits[-1]).result
    assert result["culprit"] != commits[2] and commits[1] in result["candidates"]
