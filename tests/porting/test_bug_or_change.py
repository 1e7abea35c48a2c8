"""Failures that could be either a bug or a change to the API, and must not be confused."""

import pytest

import tvmbisect
from tests.support.renames import SCRIPT, api, history
from tests.support.toy import UNBUILDABLE

SYM = api(module="sym")
CALL = "tvm.relax.call_tir(1, 2, out_sinfo=3)\n"
EITHER_NAME = """\
import tvm
try:
    from tvm import arith
except ImportError:
    from tvm import sym as arith
tvm.work()
"""


def checked(toy, files, repro):
    [commit] = history(toy, (1, files))
    return tvmbisect.check(toy.case(None, commit, repro=repro), at=commit, **toy.machine)


@pytest.mark.parametrize(
    ("files", "repro"),
    [
        (api("def work():\n    import tvm\n    tvm.arith.Analyzer()\n", "sym"), EITHER_NAME),
        (api("def work():\n    from tvm import arith\n", "sym"), EITHER_NAME),
        (
            api("def work(dtype):\n    import tvm\n    tvm.arith.Analyzer().dtype\n"),
            "import tvm\ntvm.work(dtype='int32')\n",
        ),
        (api("def work(): ..."), "import tvm\ntvm.work().helpers\ntvm.helpers()\n"),
    ],
    ids=["module", "import", "attribute", "None"],
)
def test_a_name_that_tvms_own_code_misses_is_a_bug(toy, files, repro):
    probe = checked(toy, files, repro)
    assert probe.verdict == "bug", probe.summary


def test_a_name_that_tvm_looks_up_for_the_script_is_no_bug(toy):
    lookup = "work()\n    def __getattr__(self, name): return object.__getattribute__(self, name)"
    probe = checked(toy, api(run=lookup), "import tvm\ntvm.arith.Analyzer().go()\n")
    assert probe.verdict == "other" and "Analyzer.go is not in this revision" in probe.summary


def test_a_keyword_that_a_method_has_lost_is_no_bug(toy):
    probe = checked(toy, api(), SCRIPT.replace("tvm.work", "tvm.work, steps=2"))
    assert probe.verdict == "other"
    assert "steps= of Analyzer.run is not in this revision" in probe.summary


@pytest.mark.parametrize("ending", ["pass", "print('REPRODUCED'); sys.exit(1)"])
def test_a_script_that_catches_every_error_neither_passes_nor_fails_on_a_lost_name(toy, ending):
    repro = "import sys, tvm\ntry:\n    tvm.helper()\n    tvm.work()\nexcept Exception as error:\n"
    probe = checked(toy, api(more=""), f"{repro}    print(error); {ending}\n")
    assert probe.verdict == "other" and "did not reach its check" in probe.summary


def test_a_name_whose_error_the_script_catches_is_traced_to_where_it_vanished(toy):
    repro = "import sys, tvm\ntry:\n    tvm.helper()\nexcept Exception as error:\n"
    repro += "    print(error); print('REPRODUCED'); sys.exit(1)\n"
    commits = history(toy, (1, api()), (1, api(more="")))
    outcome = toy.bisect(*commits, repro=repro)
    assert outcome.culprit == commits[1]
    assert any("did not reach its check" in note for note in outcome.result["notes"])


def test_a_script_that_expects_a_name_to_be_missing_may_say_so(toy):
    repro = EITHER_NAME.replace("ImportError:", "ImportError as error:\n    print(error)")
    assert checked(toy, SYM, repro).verdict == "good"


@pytest.mark.parametrize("match", ["unexpected keyword argument", "TypeError: call_tir()"])
def test_a_match_without_the_name_is_not_ported_away_behind_another_change(toy, match):
    later = api(module="sym", keyword="out_ty")
    commits = history(toy, (1, api(keyword="out_ty")), (1, later))
    case = toy.case(None, commits[0], repro=SCRIPT + CALL, match=match)
    assert tvmbisect.check(case, at=commits[1], **toy.machine).verdict == "bug"


def test_a_rename_is_still_the_bug_between_the_bad_revision_and_its_fix(toy):
    commits = history(toy, (1, api()), (2, SYM), (1, api()))
    case = toy.case(commits[0], commits[1], repro=SCRIPT, fixed=commits[-1])
    assert tvmbisect.check(case, at=commits[2], **toy.machine).verdict == "bug"


def test_scan_shows_a_rename_as_the_bug_until_it_is_undone(toy):
    commits = history(toy, (1, api()), (2, SYM), (1, api()))
    case = toy.case(commits[0], commits[1], repro=SCRIPT, fixed=commits[-1])
    ranges = [(one.verdict, one.size) for one in tvmbisect.scan(case, **toy.machine)]
    assert ranges == [("good", 1), ("bug", 2), ("good", 1)]


def test_a_search_that_starts_again_still_looks_for_the_fix_of_the_rename(toy):
    commits = history(toy, (1, api()), (1, SYM), (1, api()))
    flag = toy.folder / "flag"
    repro = (
        f"import os, tvm\nif os.path.exists({str(flag)!r}):\n    tvm.arith\ntvm.arith.Analyzer\n"
    )
    toy.bisect(*commits[:2], repro=repro)
    flag.touch()  # the stored runs now fail at another line than new ones
    outcome = toy.bisect(*commits[:2], repro=repro, fixed=commits[2])
    assert "Searching again" in outcome.stderr
    assert [one["culprit"] for one in outcome.results] == commits[1:]


def test_the_search_for_a_rename_goes_past_a_release_that_does_not_build(toy):
    commits = history(toy, (1, api()), (1, api(UNBUILDABLE)), (1, api()), (1, SYM))
    for number in (0, 1):
        toy.repo.git("tag", f"v1.{number}.0", commits[number])
    outcome = toy.bisect(None, commits[-1], repro=SCRIPT)
    assert outcome.culprit == commits[-1], outcome.result["reason"]
