"""`tvmbisect explain`, and what any report gives to whoever has to mend the bug."""

import json
import re
import subprocess

import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD, PACKAGE, REPRO, version
from tvmbisect.results.result import Result
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.workflows.explain import folder_for

PADDED = f"import json\nprint(json.dumps(1))\n{REPRO}"


def test_each_part_is_shown_or_says_why_not_and_the_answer_is_that_of_run(toy):
    commits = toy.history((2, GOOD), (1, BUG))
    case = toy.case(commits[0], commits[-1], repro=PADDED)
    shown = toy.cli("explain", case, "--out", "out")
    assert shown.code == 0
    assert "The lines: Applying 1 of the 2 hunks breaks" in shown.stdout
    assert '    +    raise ValueError("the shapes' in shown.stdout
    assert "The pass: The repro runs no compiler pass" in shown.stdout

    [stored] = json.loads((toy.folder / "out/result.json").read_text())["results"]
    explanation = stored["explanation"]
    assert (explanation["hunks"]["patch"], explanation["pass"]) == ("culprit.patch", None)
    assert (explanation["repro"]["lines"], explanation["repro"]["of"]) == (2, 5)
    assert toy.cli("report", "out", "--json").result == stored
    assert "```diff\n--- a/src/core.py" in toy.cli("post", "out", "--dry-run").stdout
    assert '<span class="added">+    raise' in (toy.folder / "out/report.html").read_text()

    plain = toy.cli.run(case).result
    for field in ("status", "culprit", "candidates", "confidence", "notes", "marks"):
        assert plain[field] == stored[field]
    assert plain["explanation"] is None


def test_each_part_says_what_it_is_trying(toy):
    case, events = toy.case(*toy.history((1, GOOD), (1, BUG)), repro=PADDED), []
    tvmbisect.explain(case, on_event=events.append, **toy.machine)
    steps = {event.text for event in events if isinstance(event, tvmbisect.StepBegan)}
    assert steps >= {"trying 1 of 2 hunks", "tracing the passes", "trying a repro of 2 lines"}


@pytest.mark.parametrize(("only", "code"), [("repro", 0), ("hunks", 1)])
def test_with_no_good_version_it_exits_0_if_it_has_something_to_show(toy, only, code):
    case = toy.case(None, toy.history((1, BUG))[0], repro=PADDED)
    outcome = toy.cli("explain", case, "--only", only, "--json")
    assert (outcome.code, outcome.result["status"]) == (code, "no_good_version")


def test_a_budget_leaves_the_best_so_far_and_the_same_call_goes_on(toy):
    case = toy.case(*toy.history((1, GOOD), (1, BUG)), repro=PADDED)
    tvmbisect.bisect(case, **toy.machine)
    seen = []
    for _ in range(100):
        findings = tvmbisect.explain(case, budget=0.001, keep_going=True, **toy.machine)
        # The first calls only verify the culprit again, which no earlier search can do for them.
        assert findings[0].status == "found" or (findings[0].status, seen) == ("incomplete", [])
        if findings[0].status == "incomplete":
            continue
        seen.append(findings[0].explanation and findings[0].explanation.hunks)
        if not findings.errors:
            break
        assert findings.errors[0].exit_code == 75
    assert not next(filter(None, seen)).is_finished
    assert (seen[-1].is_finished, seen[-1].without_them) == (True, "flips_back")


def test_a_break_and_its_fix_keep_their_files_separate(toy):
    commits = toy.history((1, GOOD), (1, BUG), (1, GOOD))
    case = toy.case(commits[0], commits[1], fixed=commits[2])
    results = tvmbisect.explain(case, only="hunks", out=toy.folder / "out", **toy.machine)
    patches = [result.explanation.hunks.patch for result in results]
    assert patches == ["case.break/culprit.patch", "case.fix/culprit.patch"]
    assert "-    raise" in (toy.folder / "out" / patches[1]).read_text()


@pytest.mark.parametrize(
    "keys", [{"run": "python3 out/minimal.py"}, {"patches": ["out/culprit.patch"]}]
)
def test_an_earlier_explanation_that_the_case_uses_is_not_overwritten(toy, keys):
    (toy.folder / "out").mkdir()
    for name in ("out/minimal.py", "out/culprit.patch"):
        toy.write(name, "")
    spec = load_spec(toy.case("a", "b", **keys), Overrides())
    assert folder_for(spec, Result(case="case"), toy.folder / "out", is_only=True) == "explanation/"


def test_it_works_in_docker(toy, docker_engine, docker_flags):
    toy.configure(inputs=["src"], build='cp src/* "$BUILD"')
    core = "echo {}\n\n\n\n\n\n\n\n\nexit {}\n".format
    commits = toy.repo.commits([{"src/core.sh": core(n, n)} for n in (0, 1)])
    case = toy.case(*commits, run='bash "$BUILD/core.sh" >/dev/null')
    found = toy.cli("explain", case, "--json", *docker_flags).result["explanation"]
    assert (found["hunks"]["kept"], found["hunks"]["of"]) == (1, 2)
    assert "Only a Python script" in found["why_not"]["repro"]


def test_a_comment_after_run_is_enough_to_understand_and_repeat_the_search(toy):
    good = toy.repo.commit(version(GOOD, 0))
    culprit = toy.repo.commit(
        PACKAGE | {"src/core.py": BUG}, "Check shapes\n\nThey were unchecked."
    )
    last = toy.repo.commit({"README": ""})
    for tag, commit in [("v1.0", good), ("v1.1.dev0", culprit), ("v1.10", last), ("v1.2", last)]:
        toy.repo.git("tag", tag, commit)
    (toy.folder / "data").mkdir()
    (toy.folder / "data/it's.bin").write_bytes(b"\0\xff ::x")
    repro = f"assert open(\"data/it's.bin\", 'rb').read() == b'\\0\\xff ::x'\n{REPRO}"
    secret = {"HF_TOKEN": "a-long-secret", "MODE": "$(plain)"}
    result = toy.bisect(good, last, repro=repro, files=["data"], env=secret).result
    assert (result["first_release"], result["repro_source"]) == ("v1.2", repro)

    comment = toy.cli("post", "out", "--dry-run").stdout
    for text in ("They were unchecked.", "Traceback (most recent call last):", "tvm.work()"):
        assert text in comment
    assert "a-long-secret" not in comment and "your own copy of the variable HF_TOKEN" in comment
    commands = re.findall(r"```sh\n(.*?)\n```", comment, re.DOTALL)[-1]
    for name in ("case.py", "case.yaml", "bisect.yaml", "data/it's.bin"):
        (toy.folder / name).unlink()
    env = toy.cli.env | {"TMPDIR": str(toy.folder)}
    again = subprocess.run(["bash", "-ec", commands], env=env, capture_output=True, text=True)
    assert f"Broken by {culprit[:10]}" in again.stdout, again.stderr


def test_a_small_repro_that_does_not_hold_when_confirmed_leaves_no_file(toy):
    stopped = toy.folder / "stopped"
    core = BUG.replace("raise", f"if not __import__('os').path.exists({str(stopped)!r}): raise")
    case = toy.case(*toy.history((1, GOOD), (1, core)))

    def stop_the_bug(event):
        if getattr(event, "files", None):
            stopped.touch()

    keys = {"only": "repro", "out": toy.folder / "out", "on_event": stop_the_bug}
    [result] = tvmbisect.explain(case, **keys, **toy.machine)
    assert "when it was run again" in result.explanation.why_not["repro"]
    assert not (toy.folder / "out/minimal.py").exists()
