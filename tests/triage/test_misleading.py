"""Reports, in shapes that are common on TVM's tracker, whose runs suggest a wrong status."""

import zipfile

import pytest

from tests.triage.inbox import LAYOUT, PASSES, SHAPES, WRONG, calling, statuses

CATCHES = "import tvm\ntry:\n    tvm.work()\nexcept Exception as e:\n    print('TVM failed:', e)\n"
CAUGHT = "```\nTVM failed: the shapes of x are not compatible\n```"
REWORDED = 'raise ValueError("cannot broadcast")'


def _history(inbox, *bodies):
    return [inbox.commit(f"v0.{n}", work=body) for n, body in enumerate(bodies, 1)]


def test_an_error_that_the_script_catches_is_not_fixed_by_new_words(inbox):
    _history(inbox, SHAPES, REWORDED)
    answer = inbox.answer(CATCHES, actual=CAUGHT)
    assert (answer["status"], answer["where"]) == ("still_fails", "python/tvm/_work.py:2")
    fix = inbox.commit(work=PASSES)
    assert statuses(inbox.answers()) == {"1": ("fixed", fix)}


def test_a_caught_error_about_a_name_that_is_gone_is_no_fix(inbox):
    _history(inbox, SHAPES)
    inbox.toy.repo.commit({"python/tvm/__init__.py": ""})
    assert inbox.answer(CATCHES, actual=CAUGHT)["status"] == "cannot_run"


def test_an_old_release_that_lacks_the_operator_has_no_wrong_result(inbox):
    _history(inbox, LAYOUT, WRONG)
    answer = inbox.answer("import tvm\nprint(tvm.work())\n", actual="The second one is 7, not 2.")
    assert answer["status"] == "not_reproduced"


def test_a_difference_that_only_changes_its_size_is_not_fixed(inbox):
    _history(inbox, WRONG, "return [1.0, 9.0]")
    script = "import tvm\nprint('max abs diff:', tvm.work()[1] - 2)\n"
    assert inbox.answer(script, actual="```\nmax abs diff: 5.0\n```")["status"] == "still_fails"


def test_a_check_of_something_else_hides_no_printed_difference(inbox):
    _history(inbox, LAYOUT, WRONG)
    script = "import tvm\ny = tvm.work()\nassert y\nprint('ORT:', [1.0, 2.0])\nprint('TVM:', y)\n"
    answer = inbox.answer(script)
    assert answer["status"] == "cannot_run"
    assert "TVM has 7.0 where ORT has 2.0" in answer["reason"]


def test_a_fix_that_only_the_output_shows_says_so(inbox):
    _history(inbox, WRONG, PASSES)
    answer = inbox.answer("import tvm\nprint('sum', sum(tvm.work()))\n", actual="```\nsum 8.0\n```")
    assert answer["status"] == "fixed"
    assert "checks nothing" in answer["reason"]


@pytest.mark.parametrize("bodies", [(SHAPES, PASSES), (PASSES, SHAPES)])
def test_an_error_that_the_report_wishes_for_is_not_its_bug(inbox, bodies):
    _history(inbox, *bodies)
    wish = "### Expected behavior\n\n```\nValueError: the shapes of x are not compatible\n```"
    answer = inbox.answer(calling("work"), actual=f"TVM silently accepts it.\n\n{wish}")
    assert answer["status"] == ("not_reproduced" if bodies[-1] == PASSES else "cannot_run")


def test_a_script_that_fails_outside_tvm_cannot_run(inbox):
    _history(inbox, PASSES)
    exits = "try:\n    json.loads('')\nexcept Exception as e:\n    print(e)\n    sys.exit(1)\n"
    scripts = {
        "reference": "json.loads('')\n",
        "exits": exits,
        "typo": "tvm.work()[5]\n",
        "checks": "if tvm.work() != [0]:\n    raise RuntimeError('not zero')\n",
    }
    for name, script in scripts.items():
        inbox.add(name, f"import json, sys, tvm\n{script}")
    assert {name: one["status"] for name, one in inbox.answers().items()} == {
        **dict.fromkeys(["reference", "exits", "typo"], "cannot_run"),
        "checks": "still_fails",
    }


def test_reports_that_stop_short_of_their_bugs_are_no_duplicates(inbox):
    _history(inbox, 'raise TypeError("a target is no longer a string")')
    inbox.add("1", calling("work", "a"), actual="A segfault.")
    inbox.add("2", calling("work", "b"), actual="A ValueError.")
    answers = inbox.answers().values()
    assert [(one["duplicate_of"], one["is_as_reported"]) for one in answers] == [(None, False)] * 2


def test_one_script_of_several_does_not_close_a_report(inbox):
    inbox.commit("v0.1", work=SHAPES, b=LAYOUT)
    inbox.commit(work=PASSES)
    inbox.add("1", f"{calling('work')}```\n\nThe second case:\n\n```python\n{calling('b')}")
    inbox.add("2", "")
    with zipfile.ZipFile(inbox.folder / "2.zip", "w") as archive:
        archive.writestr("case1.py", calling("work"))
        archive.writestr("case2.py", calling("b"))
    for answer in inbox.answers().values():
        assert (answer["status"], answer["culprit"]) == ("cannot_run", None)
        assert "one of its 2" in answer["reason"]
