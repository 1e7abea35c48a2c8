"""Each report gets its status from runs, on a made-up history."""

import zipfile

import pytest

from tests.triage.inbox import LAYOUT, PASSES, SHAPES, WRONG, calling, report, statuses


@pytest.fixture
def broken_once(inbox):
    """`work` fails in the middle release only."""
    inbox.commit("v0.1", work=PASSES)
    inbox.commit("v0.2", work=SHAPES)
    return inbox.commit("v0.3", work=PASSES)


def test_every_status(inbox):
    inbox.commit("v0.1", old=SHAPES, new=PASSES, always=LAYOUT, never=PASSES)
    fix = inbox.commit(old=PASSES)
    inbox.commit("v0.2")
    culprit = inbox.commit(new=SHAPES)
    tip = inbox.commit()
    for name in ("old", "new", "always", "never"):
        inbox.add(name, calling(name))
    inbox.add("needy", "import tvm\nimport my_fuzzer\n")
    inbox.add("wordy", "")
    answers = inbox.answers()
    assert statuses(answers) == {
        "old": ("fixed", fix),
        "new": ("regressed", culprit),
        "always": ("still_fails", None),
        "never": ("not_reproduced", None),
        "needy": ("cannot_run", None),
        "wordy": ("no_repro", None),
    }
    assert "needs my_fuzzer" in answers["needy"]["reason"]
    assert "checks nothing" in answers["never"]["reason"]
    new = answers["new"]
    assert new["where"] == "python/tvm/_new.py:2"
    assert new["last_changed_by"] == inbox.toy.repo.git("log", "-1", "--format=%an").strip()
    assert [one["verdict"] for one in new["outcomes"]] == ["good", "bug"]
    assert new["outcomes"][-1]["revision"] == tip
    assert "not compatible" in (inbox.out / new["outcomes"][-1]["log"]).read_text()
    assert all((inbox.out / one["evidence"]).is_file() for one in answers.values())
    # The case that is left behind repeats the search.
    assert inbox.toy.cli.run(inbox.out / "reports/new/case.yaml").culprit == culprit


def test_a_bug_that_came_back_is_blamed_on_its_return(inbox, broken_once):
    again = inbox.commit(work=SHAPES)
    inbox.commit()
    answer = inbox.answer(calling("work"), version="TVM 0.1")
    assert (answer["status"], answer["culprit"]) == ("regressed", again)


@pytest.mark.parametrize("version", ["TVM 0.1", "TVM 0.3", "TVM 7.7", "TVM: [0.0, 1.0]"])
def test_a_wrong_version_changes_nothing(inbox, broken_once, version):
    answer = inbox.answer(calling("work"), version=version)
    assert (answer["status"], answer["culprit"]) == ("fixed", broken_once)


@pytest.mark.parametrize(
    ("actual", "status"),
    [
        ("```\nValueError: the shapes of x are not compatible\n```", "fixed"),
        ("A ValueError.", "fixed"),
        ("```\nRuntimeError: this layout has no schedule\n```", "not_reproduced"),
        ("A segfault.", "not_reproduced"),
    ],
)
def test_only_the_reported_failure_counts_as_fixed(inbox, broken_once, actual, status):
    answer = inbox.answer(calling("work"), actual=actual)
    assert answer["status"] == status
    assert ("not the failure that the report describes" in answer["reason"]) == (status != "fixed")


def test_a_script_that_is_too_new_for_old_releases_is_not_fixed(inbox):
    inbox.commit("v0.1", other=PASSES)
    inbox.commit("v0.2", work=PASSES)
    answer = inbox.answer(calling("work"))
    assert answer["status"] == "not_reproduced"
    assert [one["verdict"] for one in answer["outcomes"]] == ["other", "good"]


@pytest.mark.parametrize(("is_quoted", "status"), [(True, "regressed"), (False, "cannot_run")])
def test_a_name_that_is_gone_is_the_bug_only_if_the_report_says_so(inbox, is_quoted, status):
    inbox.commit("v0.1", work=PASSES)
    gone = inbox.toy.repo.commit({"python/tvm/__init__.py": ""})
    error = "```\nAttributeError: module 'tvm' has no attribute 'work'\n```"
    answer = inbox.answer(calling("work"), actual=error if is_quoted else "It fails.")
    assert (answer["status"], answer["culprit"]) == (status, gone if is_quoted else None)


def test_a_flaky_bug_is_not_fixed_by_a_lucky_pass(inbox, tmp_path):
    counter = tmp_path / "counter"
    sometimes = (
        f"count = open({str(counter)!r}, 'a'); count.write('.')\n"
        f"    if count.tell() % 2 == 0: {SHAPES}"
    )
    inbox.commit("v0.1", work=SHAPES)
    inbox.commit("v0.2", work=sometimes)
    assert inbox.answer(calling("work"))["status"] == "still_fails"


def test_a_one_off_failure_is_no_regression(inbox, tmp_path):
    mark = str(tmp_path / "has failed")
    once = f"import os\n    if not os.path.exists({mark!r}): open({mark!r}, 'w'); {SHAPES}"
    inbox.commit("v0.1", work=PASSES)
    inbox.commit("v0.2", work=once)
    inbox.toy.configure({"triage": {"timeout": 60}})
    assert inbox.answer(calling("work"))["status"] == "not_reproduced"


PRINTS_BOTH = "import tvm\nprint('NumPy:', [1.0, 2.0])\nprint('TVM:', tvm.work())\n"
PRINTS_ITS_OWN = "import tvm\nprint('starting')\nprint('the sum is', sum(tvm.work()))\n"


@pytest.mark.parametrize(
    ("script", "actual", "status"),
    [
        (PRINTS_BOTH, "They differ.", "regressed"),
        (PRINTS_ITS_OWN, "I get:\n```\nstarting\n\nthe sum is 8.0\n```", "regressed"),
        (PRINTS_ITS_OWN, "```\nstarting\nthe sum is 9.0\n```", "not_reproduced"),
    ],
)
def test_a_script_that_only_prints(inbox, script, actual, status):
    inbox.commit("v0.1", work=PASSES)
    culprit = inbox.commit(work=WRONG)
    inbox.commit()
    answer = inbox.answer(script, actual=actual)
    assert answer["status"] == status
    assert answer["culprit"] == (culprit if status == "regressed" else None)
    assert ("checks nothing" in answer["reason"]) == (status == "not_reproduced")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("import tvm\nopen('model.onnx')\n", "needs a file"),
        ("import tvm\ntvm.cuda()\n", "needs a GPU"),
        ("import tvm\nprint(undefined)\n", "before it reaches TVM"),
        ("import tvm\nif tvm\n    x = (\n", "syntax error"),
        ("import tvm\ninput()\n", "needs arguments or input"),
        ("import json\nassert json.loads('0')\n", "does not load TVM"),
        ("import tvm, time\ntime.sleep(60)\n", "does not finish within 2"),
        ("import tvm, os\nos.kill(os.getpid(), 9)\n", "limit of the machine"),
    ],
)
def test_what_cannot_run_says_why(inbox, script, said):
    inbox.commit(cuda='raise RuntimeError("Device API cuda is not enabled")')
    inbox.add("1", script)
    answer = inbox.answers(*(["--timeout=2s"] if "sleep" in script else []))["1"]
    assert answer["status"] == "cannot_run"
    assert said in answer["reason"]


def test_a_tip_that_does_not_build_gives_no_status(inbox, broken_once):
    inbox.toy.repo.commit({"src/core.py": "def ("})
    inbox.add("1", calling("work"))
    outcome = inbox.triage()
    assert (outcome.code, outcome.json["reports"]) == (3, [])
    assert "--at" in outcome.json["unfinished"]["1"]
    assert inbox.answers("--at=v0.2")["1"]["status"] == "regressed"


def test_duplicates_need_the_same_place_words_and_history(inbox):
    generic = 'raise RuntimeError("cannot emit this operator.\\nIt is " + name[::-1])'
    inbox.commit("v0.1", work=SHAPES, twin=SHAPES, emit=generic, wrong=WRONG)
    inbox.commit("v0.2")
    scripts = {
        "9": calling("work", "data"),
        "10": calling("work", "signal"),
        "another place": calling("twin", "data"),
        "one operator": calling("emit", "conv"),
        "another operator": calling("emit", "pool"),
        "one assert": "import tvm\nassert tvm.wrong()[1] == 2\n",
        "another assert": "import tvm\nassert sum(tvm.wrong()) == 3\n",
        "the same assert": "import tvm\nassert tvm.wrong()[1] == 2\n",
    }
    for name, script in scripts.items():
        inbox.add(name, script)
    answers = inbox.answers()
    assert {one["status"] for one in answers.values()} == {"still_fails"}
    duplicates = {name: one["duplicate_of"] for name, one in answers.items() if one["duplicate_of"]}
    assert duplicates == {"10": "9", "the same assert": "one assert"}


def test_one_error_with_two_histories_is_two_bugs(inbox):
    fails_for = "if name in {!r}: raise ValueError('no schedule')".format
    inbox.commit("v0.1", work=fails_for(["a"]))
    inbox.commit("v0.2", work=fails_for(["a", "b"]))
    inbox.add("1", calling("work", "a"))
    inbox.add("2", calling("work", "b"))
    answers = inbox.answers().values()
    assert [(one["status"], one["duplicate_of"]) for one in answers] == [
        ("still_fails", None),
        ("regressed", None),
    ]


def test_attachments_lie_beside_the_script(inbox, broken_once):
    reads = "import tvm\nassert open('shape.txt').read() + open('case.yaml').read() == 'ab'\n"
    inbox.add("1", f"{reads}tvm.work()\n", actual="See files.zip and shape.txt.")
    (inbox.folder / "shape.txt").write_text("a")
    with zipfile.ZipFile(inbox.folder / "files.zip", "w") as archive:
        archive.writestr("my folder/case.yaml", "b")
    (inbox.folder / "2.md").write_text(report("", actual="The script is attached."))
    with zipfile.ZipFile(inbox.folder / "2.zip", "w") as archive:
        archive.writestr("a_helper.py", "import tvm\nwork = tvm.work\n")
        archive.writestr("main.py", "import tvm, a_helper\na_helper.work()\n")
    assert statuses(inbox.answers()) == dict.fromkeys(["1", "2"], ("fixed", broken_once))
