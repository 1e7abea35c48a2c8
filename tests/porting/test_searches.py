"""Porting inside searches, on made-up histories that rename parts of TVM's API."""

import subprocess
import sys

import pytest

import tvmbisect
from tests.support.renames import INSPECTOR, KEYWORD, RENAME, SCRIPT, api, history, runs
from tests.support.toy import BUG, GOOD, flaky
from tvmbisect.report import comment
from tvmbisect.results.result import Result

SYM = api(module="sym")
CALL = "tvm.relax.call_tir(1, 2, out_sinfo=3)\n"
UNLISTED = "import tvm\n\ntvm.helper()\ntvm.work()\n"
NOT_REACHED = "The script did not reach its check"


def ports_by_commit(result):
    return {probe["commit"]: probe["ports"] for probe in result["probes"]}


def test_a_bug_is_followed_across_a_rename_and_the_reports_show_the_port(toy):
    commits = history(toy, (2, api()), (2, api(BUG)), (3, api(BUG, "sym")))
    outcome = toy.bisect(commits[0], commits[-1], repro=SCRIPT)
    result = outcome.result
    assert (outcome.culprit, result["ports"]) == (commits[2], [RENAME])
    assert result["error"].startswith("ValueError") and result["cure"]["outcome"] == "cures"
    assert [stage["verdict"] for stage in result["stages"]] == ["good", "bug"]
    for commit, ports in ports_by_commit(result).items():
        assert ports == [RENAME] * (commit in commits[4:])
    assert f"port: {RENAME}" in outcome.stderr and "[ported]" in outcome.stderr
    for report in ("report.md", "report.html"):
        assert RENAME in (toy.folder / "out" / report).read_text()
    assert RENAME in comment.render([Result.model_validate(result)], [""], None)


def test_a_new_script_is_ported_back_with_its_helper(toy):
    commits = history(toy, (2, api()), (2, api(BUG)), (1, api(BUG, "sym")))
    toy.write("helper.py", SCRIPT.replace("arith", "sym"))
    outcome = toy.bisect(commits[0], commits[-1], repro="import helper\n")
    assert outcome.culprit == commits[2]
    assert outcome.result["ports"] == ["tvm.sym is tvm.arith before 0.27"]
    assert any("same form of the repro" in one for one in outcome.result["ruled_out"])


def test_a_ported_decorator_is_the_same_place_as_the_original(toy):
    commits = history(toy, (1, api()), (1, api(BUG)), (1, api(BUG, "sym")))
    repro = "import tvm\n\n@tvm.arith.Analyzer().run(tvm.work) or id\ndef f(): ...\n"
    assert toy.bisect(commits[0], commits[-1], repro=repro).culprit == commits[1]


def test_a_build_is_inspected_once_and_the_script_stops_there_once(toy):
    commits = history(toy, (1, SYM), (1, api(BUG, "sym")))
    past = f"open('{toy.ledger}.runs', 'a').write('past\\n')"
    repro = SCRIPT.replace("\n\n", f"\n{past}\n")
    assert toy.bisect(*commits, repro=repro).culprit == commits[1]
    ran = runs(toy)
    assert ran.count(INSPECTOR) == ran.count("case.py") - ran.count("past") == len(commits)


CALLER = """
import sys, tvmbisect
results = tvmbisect.bisect(sys.argv[1], backend="local", cache_dir="cache")
print(results[0].status, "libcst" in sys.modules)
"""


def call(toy, case):
    command = [sys.executable, "-c", CALLER, case]
    return subprocess.check_output(command, cwd=toy.folder, env=toy.cli.env, text=True).split()


def test_a_second_call_neither_inspects_nor_ports(toy):
    case = toy.case(*history(toy, (1, SYM), (1, api(BUG, "sym"))), repro=SCRIPT)
    assert call(toy, case) == ["found", "True"]
    runs(toy)
    assert call(toy, case) == ["found", "False"]
    assert INSPECTOR not in runs(toy)


def test_a_script_that_does_not_stop_on_a_name_is_not_looked_at(toy):
    inside = "def work():\n    import os\n    os.nothing_like_it\n"
    case = toy.case(*history(toy, (1, api()), (1, api(inside))), repro=SCRIPT)
    assert call(toy, case) == ["found", "False"]
    assert INSPECTOR not in runs(toy)


def test_a_run_is_stored_under_its_port(toy):
    more = "def right(): ...\ndef wrong(): raise ValueError('not this one')"
    commits = history(toy, (1, api(more=more)), (1, api(more=more)))
    case = toy.case(None, commits[0], repro=UNLISTED, tries=1)
    for new, status in (("wrong", "no_good_version"), ("right", "bad_endpoints")):
        change = {"why": "It was renamed.", "old": "tvm.helper", "new": f"tvm.{new}"}
        toy.configure({"api_changes": [change]})
        [result] = tvmbisect.bisect(case, **toy.machine)
        assert (result.status, result.ports) == (status, [f"tvm.helper is tvm.{new}"])


def test_scan_shows_the_ports_of_each_range(toy):
    commits = history(toy, (1, api(BUG)), (1, api()), (1, SYM))
    ranges = tvmbisect.scan(toy.case(commits[-1], commits[0], repro=SCRIPT), **toy.machine)
    assert [(one.verdict, one.ports) for one in ranges] == [("bug", ()), ("good", (RENAME,))]


def test_no_port_runs_the_script_as_written(toy):
    commits = history(toy, (1, api()), (1, api(BUG)), (1, api(BUG, "sym")))
    case = toy.case(commits[0], commits[1], repro=SCRIPT)
    assert tvmbisect.check(case, at=commits[2], **toy.machine).verdict == "bug"
    probe = tvmbisect.check(case, at=commits[2], port=False, **toy.machine)
    assert (probe.verdict, probe.ports) == ("other", [])
    result = toy.bisect(commits[0], commits[2], "--no-port", repro=SCRIPT).result
    assert result["error"].startswith("ModuleNotFoundError") and result["ports"] == []
    assert result["command"].endswith("--no-port")


@pytest.mark.parametrize("has_good_end", [True, False])
def test_a_rename_that_is_the_only_failure_stays_the_answer(toy, has_good_end):
    commits = history(toy, (3, api()), (3, SYM))
    toy.repo.git("tag", "v1.0.0", commits[0])
    toy.repo.git("tag", "v1.1.0", commits[4])
    outcome = toy.bisect(commits[0] if has_good_end else None, commits[-1], repro=SCRIPT)
    result = outcome.result
    assert (outcome.culprit, result["ports"]) == (commits[3], [RENAME])
    assert result["error"].startswith("ModuleNotFoundError")
    assert any(f"{RENAME}. Ported, it passes." in note for note in result["notes"])
    assert result["ported"] == ["ported/case/case.py"]
    ported = toy.folder / "out" / result["ported"][0]
    assert ported.read_text() == SCRIPT.replace("arith", "sym")


def test_check_and_scan_agree_that_a_rename_is_the_bug(toy):
    commits = history(toy, (1, api()), (2, SYM))
    case = toy.case(commits[0], commits[-1], repro=SCRIPT)
    assert tvmbisect.check(case, at=commits[1], **toy.machine).verdict == "bug"
    assert [one.verdict for one in tvmbisect.scan(case, **toy.machine)] == ["good", "bug"]


def test_the_fix_of_a_rename_is_the_commit_that_undoes_it(toy):
    commits = history(toy, (1, api()), (2, SYM), (2, api()))
    results = toy.bisect(commits[0], commits[1], repro=SCRIPT, fixed=commits[-1]).results
    assert [one["culprit"] for one in results] == [commits[1], commits[3]]


def test_a_change_that_the_good_end_has_too_is_not_the_answer(toy):
    commits = history(toy, (2, SYM), (2, api(module="sym", keyword="out_ty")))
    outcome = toy.bisect(commits[0], commits[-1], repro=SCRIPT + CALL)
    assert outcome.culprit == commits[2]
    assert "out_sinfo" in outcome.result["error"]


def test_of_two_renames_the_answer_is_the_one_that_the_bad_end_stops_on(toy):
    later = api(module="sym", keyword="out_ty")
    commits = history(toy, (1, api()), (2, api(keyword="out_ty")), (2, later))
    outcome = toy.bisect(commits[0], commits[-1], repro=SCRIPT + CALL)
    assert (outcome.culprit, set(outcome.result["ports"])) == (commits[3], {RENAME, KEYWORD})


def test_an_older_bad_end_that_passes_when_ported_has_no_bug(toy):
    commits = history(toy, (1, api()), (1, SYM))
    result = toy.bisect(
        commits[1], commits[0], repro=SCRIPT.replace("arith", "sym"), tries=2
    ).result
    assert result["status"] == "bad_endpoints"
    assert "The ported repro passes at" in result["reason"]


def test_a_flaky_bug_behind_a_rename_is_not_taken_for_the_rename(toy):
    sometimes = flaky(toy.folder, 3)
    commits = history(toy, (1, api()), (1, api(sometimes)), (1, api(sometimes, "sym")))
    assert toy.bisect(commits[0], commits[-1], repro=SCRIPT).culprit == commits[1]


@pytest.mark.parametrize(("match", "culprit"), [("'tvm.arith'", 3), ("'out_sinfo'", 1)])
def test_a_match_is_not_ported_away_even_behind_another_change(toy, match, culprit):
    later = api(module="sym", keyword="out_ty")
    commits = history(toy, (1, api()), (2, api(keyword="out_ty")), (2, later))
    outcome = toy.bisect(commits[0], commits[-1], repro=SCRIPT + CALL, match=match)
    assert outcome.culprit == commits[culprit]


def test_a_bug_before_the_ported_line_is_verified_with_one_form(toy):
    commits = history(toy, (1, SYM), (1, api(BUG, "sym")))
    outcome = toy.bisect(*commits, repro="import tvm\ntvm.work()\ntvm.arith.Analyzer()\n")
    assert outcome.culprit == commits[1]
    assert any("with one form of the repro" in one for one in outcome.result["ruled_out"])


def test_a_port_that_makes_the_failure_gives_no_culprit(toy):
    """The new name was there all along and is broken, and the commit only drops the old one."""
    wrong = {"why": "It was renamed.", "old": "tvm.helper", "new": "tvm.assistant"}
    toy.configure({"api_changes": [wrong]})
    broken = "def assistant(): raise ValueError('the assistant is broken')"
    commits = history(toy, (1, api(more=f"{broken}\ndef helper(): ...")), (1, api(more=broken)))
    result = toy.bisect(*commits, repro=UNLISTED).result
    assert (result["status"], result["culprit"]) == ("ambiguous", None)
    assert "the port may be the cause: tvm.helper is tvm.assistant" in result["reason"]


def test_a_culprit_that_also_renames_is_named_with_a_note(toy):
    commits = history(toy, (1, api()), (1, api(BUG, "sym")))
    outcome = toy.bisect(*commits, repro=SCRIPT)
    assert outcome.culprit == commits[1]
    assert any("no form of the repro runs on both" in one for one in outcome.result["notes"])


def test_a_script_is_not_ported_if_a_name_in_it_has_changed_its_meaning(toy):
    meaning = {"why": "It counts from one.", "old": "tvm.work", "new": "tvm.work"}
    meaning |= {"has_new": "tvm.sym", "same_meaning": False}
    toy.configure({"api_changes": [meaning]})
    commits = history(toy, (1, api(BUG)), (1, SYM))
    probe = tvmbisect.check(toy.case(None, commits[0], repro=SCRIPT), at="main", **toy.machine)
    assert (probe.verdict, probe.ports) == ("other", [])
    assert NOT_REACHED in probe.summary and "It counts from one" in probe.summary


@pytest.mark.parametrize(
    ("repro", "said"),
    [
        (UNLISTED, "tvm.helper is not in this revision, and no known change covers it. Similar"
         " names: tvm.helpers"),
        ("import tvm.relay\ntvm.work()\n", "There is no port for tvm.relay"),
        ("import tvm\ntvm.arith.Analyzer().go(tvm.work)\n", "Analyzer.go is not in this revision"),
    ],
    ids=["name", "relay", "method"],
)  # fmt: skip
def test_a_version_that_lacks_an_unlisted_name_is_neither_bad_nor_counted(toy, repro, said):
    old = api(BUG, run="work()\n    go = run") | {"python/tvm/relay.py": ""}
    new = api(GOOD, "sym", more="def helpers(): ...") | {"python/tvm/relay.py": None}
    commits = history(toy, (1, old), (1, old), (1, new))
    for number, commit in enumerate(commits):
        toy.repo.git("tag", f"v1.{number}.0", commit)
    result = toy.bisect(None, commits[1], repro=repro).result
    assert result["status"] == "no_good_version"
    assert f"did not reach its check at {commits[2][:10]}" in result["reason"]
    assert "does not pass at the 1 other version" in result["reason"]
    assert any(NOT_REACHED in note and said in note for note in result["notes"])
    result = toy.bisect(None, commits[2], repro=repro).result
    assert (result["status"], result["probes"][-1]["verdict"]) == ("bad_endpoints", "other")
    assert said in result["reason"]


def test_a_name_that_is_gone_from_a_moved_module_is_not_the_bug(toy):
    [commit] = history(toy, (1, SYM | {"python/tvm/sym.py": ""}))
    probe = tvmbisect.check(toy.case(None, commit, repro=SCRIPT), at=commit, **toy.machine)
    assert probe.verdict == "other"
    assert f"{NOT_REACHED}. At case.py:2: tvm.sym.Analyzer is not in" in probe.summary


def test_an_unlisted_name_is_traced_to_the_commit_at_which_it_vanished(toy):
    commits = history(toy, (2, api()), (2, api(more="def helpers(): ...")))
    outcome = toy.bisect(commits[0], commits[-1], repro=UNLISTED)
    assert outcome.culprit == commits[2]
    assert any(NOT_REACHED in one and "tvm.helpers" in one for one in outcome.result["notes"])


def test_an_attribute_of_a_wrong_value_is_still_a_bug(toy):
    commits = history(toy, (1, api("def work(): ...")), (1, api()))
    assert toy.bisect(*commits[::-1], repro="import tvm\ntvm.work().real\n").culprit == commits[1]


def test_a_slowdown_is_measured_with_the_ported_script_and_a_ported_control(toy):
    fast, slow = (f"def work(): print('took', {ms})" for ms in (10, 30))
    commits = history(toy, (2, api(fast, "sym")), (1, api(slow, "sym")))
    outcome = toy.bisect(commits[0], commits[-1], repro=SCRIPT, metric=r"took (\d+)")
    assert (outcome.culprit, outcome.result["ports"]) == (commits[2], [RENAME])


def test_try_ports_the_script_unless_the_patch_is_for_the_rename(toy):
    bad = history(toy, (1, api(BUG, "sym")))[0]
    fix = toy.repo.commit({"src/core.py": GOOD})
    alias = toy.repo.commit({"python/tvm/arith.py": "from .sym import Analyzer\n"})
    for at, patch, ports in ((bad, fix, [RENAME]), (fix, alias, [])):
        tried = tvmbisect.try_patch(toy.case(None, at, repro=SCRIPT), patch=patch, **toy.machine)
        assert (tried.outcome, tried.without_patch.ports) == ("cures", ports)


def test_watch_reports_a_rename_once_and_then_goes_on_ported(toy):
    case = toy.case(None, "main", repro=SCRIPT)

    def watch(*ranges):
        commits = history(toy, *ranges)
        results = toy.cli("watch", case, "--json").results
        return [commits.index(one["culprit"]) for one in results]

    assert watch((1, api())) == []
    assert watch((1, api()), (2, SYM)) == [1]
    assert watch((1, SYM)) == []
    assert watch((1, SYM), (1, api(BUG, "sym"))) == [1]
    assert watch((1, SYM)) == [0]
    assert watch((1, SYM), (1, SYM | {"python/tvm/sym.py": ""})) == [1]
    assert watch((1, {})) == []


def test_explain_shrinks_the_ported_script(toy):
    commits = history(toy, (1, SYM), (1, api(BUG, "sym")))
    outcome = toy.cli(
        "explain", toy.case(*commits, repro=f"{SCRIPT}print(1)\n"), "--json", "--out=out"
    )
    repro = outcome.result["explanation"]["repro"]
    assert repro, outcome.stderr
    assert "arith" not in str(repro) and "print" not in repro["source"]


SUITE = """\
import tvm

def test_renamed():
    tvm.arith.Analyzer()

def test_renamed_too():
    tvm.arith.Analyzer().run(int)

def test_broken():
    tvm.arith.Analyzer().run(tvm.work)

def test_steady():
    assert tvm.relax

def test_of_a_newer_name():
    tvm.helpers()
"""


def test_a_suite_blames_the_rename_only_for_the_tests_that_pass_when_ported(toy):
    newest = api(BUG, "sym", more="def helpers(): ...")
    commits = history(toy, (2, api()), (2, SYM), (2, newest))
    toy.write("test_all.py", SUITE)
    outcome = toy.cli.run("test_all.py", "--good", commits[0], "--bad", commits[-1])
    found = {
        one["culprit"]: [t.partition("::")[2] for t in one["tests"]] for one in outcome.results
    }
    assert found == {commits[2]: ["test_renamed", "test_renamed_too"], commits[4]: ["test_broken"]}
    [suite] = outcome.json["suites"]
    assert [test["status"] for test in suite["tests"]] == ["broken"] * 3 + ["passes", "not_run"]
    assert NOT_REACHED in suite["tests"][-1]["summary"]
    assert suite["last_passing"] == commits[1]


def test_a_watched_suite_reports_a_rename_once(toy):
    toy.write("test_all.py", SCRIPT + "def test_one(): ...\n")
    case = toy.write("case.yaml", {"bad": "main", "script": "test_all.py"})
    for ranges, culprits in (([(1, api())], []), ([(1, api()), (2, SYM)], [1]), ([(1, SYM)], [])):
        commits = history(toy, *ranges)
        results = toy.cli("watch", case, "--json").results
        assert [commits.index(one["culprit"]) for one in results] == culprits
