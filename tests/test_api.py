"""The Python API, on synthetic histories."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD, REPRO
from tvmbisect.results.folder import read_results
from tvmbisect.spec.keywords import Keywords


@pytest.fixture
def commits(toy):
    return toy.history((2, GOOD), (2, BUG))


def test_the_caller_is_left_alone(toy, commits, monkeypatch, capfd):
    case, here = toy.case(commits[0], commits[-1]), toy.folder / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    monkeypatch.setenv("GIT_DIR", str(toy.repo.path / ".git"))
    environment = dict(os.environ)
    assert tvmbisect.plan(case, **toy.machine)[0].commits == 3
    assert tvmbisect.bisect(str(case), **toy.machine)[0].culprit == commits[2]
    assert tvmbisect.check(case, at="main~2", **toy.machine).verdict == "good"
    assert [s.first for s in tvmbisect.scan(case, **toy.machine)] == [commits[0], commits[2]]
    assert tvmbisect.watch(case, **toy.machine) == []
    assert (dict(os.environ), Path.cwd(), list(here.iterdir())) == (environment, here, [])
    assert tuple(capfd.readouterr()) == ("", "")


def test_what_is_returned_is_what_the_folder_and_the_events_say(toy, commits):
    fixed, out, events = toy.history((1, GOOD))[0], toy.folder / "out", []
    case = toy.case(commits[0], commits[-1], fixed=fixed)
    results = tvmbisect.bisect(case, confirm=True, out=out, on_event=events.append, **toy.machine)
    assert [(r.kind, r.culprit) for r in results] == [("break", commits[2]), ("fix", fixed)]
    assert read_results(out).results == results
    written = json.loads((out / "result.json").read_text())["results"]
    assert written == [result.model_dump(mode="json") for result in results]
    assert [e.result for e in events if isinstance(e, tvmbisect.SearchEnded)] == results
    logs = {k: v for e in events if isinstance(e, tvmbisect.Probed) for k, v in e.logs.items()}
    assert logs
    assert logs == {path: (out / path).read_text() for path in logs}


def test_a_case_can_be_an_object_and_its_command_repeats_the_search(toy, commits):
    case = tvmbisect.Case(script=toy.write("mine.py", REPRO), bad="main", timeout=30)
    [result] = tvmbisect.bisect(case, good=commits[0], repo=toy.repo.path, **toy.machine)
    assert (result.case, result.culprit) == ("mine", commits[2])
    again = subprocess.check_output(result.command, shell=True, env=toy.cli.env, text=True)
    assert again.strip() == commits[2]


def test_objects_without_a_script_are_told_apart(toy, commits):
    ends = {"good": commits[0], "bad": "main", "repo": toy.repo.path}
    runs = [f"! grep -q {word} $BUILD/core.py" for word in ("raise", "shapes")]
    cases = [tvmbisect.Case(run=run, **ends) for run in runs]
    results = tvmbisect.bisect(cases, config=toy.folder / "bisect.yaml", **toy.machine)
    assert len({result.case for result in results if result.culprit == commits[2]}) == 2


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"good": "mian"}, "unknown revision 'mian'"),
        ({"backend": "podman"}, "backend: 'podman' is not valid"),
        ({"budget": 0}, "is not a duration"),
        ({"post": "7301"}, "is not an issue"),
    ],
)
def test_bad_input_is_raised_with_its_cause(toy, commits, keywords, cause):
    with pytest.raises(tvmbisect.BadInput, match=cause):
        tvmbisect.bisect(toy.case(commits[0], commits[-1]), **toy.machine | keywords)
    assert toy.builds == 0


def test_a_misspelt_keyword_is_not_passed_over(toy):
    with pytest.raises(TypeError, match="cachedir"):
        tvmbisect.plan("case.yaml", cachedir=toy.folder)


def test_keep_going_lists_errors_instead_of_raising_them(toy, commits):
    cases = [toy.write("broken.yaml", "bad: ["), toy.case(commits[0], commits[-1])]
    findings = tvmbisect.bisect(cases, keep_going=True, **toy.machine)
    assert [result.culprit for result in findings] == [commits[2]]
    assert [(error.case, error.exit_code) for error in findings.errors] == [("broken", 2)]


def test_ctrl_c_reaches_the_caller_once_the_report_is_written(toy, commits):
    def interrupt(event):
        if isinstance(event, tvmbisect.StepBegan) and toy.builds == 2 and "building" in event.text:
            raise KeyboardInterrupt

    case, out = toy.case(commits[0], commits[-1]), toy.folder / "out"
    with pytest.raises(KeyboardInterrupt):
        tvmbisect.bisect(case, out=out, on_event=interrupt, **toy.machine)
    [result] = json.loads((out / "result.json").read_text())["results"]
    assert (result["status"], result["candidates"]) == ("incomplete", commits[1:])


def test_fresh_with_a_budget_gets_further_and_forgets_again_once_finished(toy):
    commits, runs = toy.history((1, GOOD), (1, BUG)), toy.folder / "runs"
    counting = f"open({str(runs)!r}, 'a').write('.')\n{REPRO}"
    cases = [toy.case(*commits, name=name, repro=f"{counting}# {name}") for name in "ab"]
    tvmbisect.bisect(cases, **toy.machine)
    once = len(runs.read_text())
    for _ in range(once):
        findings = tvmbisect.bisect(cases, fresh=True, budget=0.001, keep_going=True, **toy.machine)
        if not findings.errors:
            break
    assert ([r.culprit for r in findings], findings.errors) == ([commits[1]] * 2, [])
    assert len(runs.read_text()) == 2 * once
    tvmbisect.bisect(cases, fresh=True, **toy.machine)
    assert len(runs.read_text()) == 3 * once


def test_importing_loads_nothing_else():
    code = "import sys, tvmbisect; print(*(m for m in sys.modules if 'tvmbisect' in m))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "tvmbisect\n"


def test_every_public_name_and_keyword_exists_and_is_documented():
    page = (Path(__file__).parents[1] / "docs/api.md").read_text()
    assert {*tvmbisect.__all__, *Keywords.__optional_keys__} <= set(re.findall(r"`(\w+)", page))
    assert all(getattr(tvmbisect, name).__doc__ for name in tvmbisect.__all__)
