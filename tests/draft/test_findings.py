import pytest

from tvmbisect.draft.extract import extract


def found(report, *keys):
    entries = extract(report, "bug").entries
    return {entry.key: entry.value for entry in entries if entry.key in keys and entry.value}


def note(report, key):
    return next(entry.note for entry in extract(report, "bug").entries if entry.key == key)


@pytest.mark.parametrize(
    ("report", "ends"),
    [
        ("It works at abc1234, fails at DEF5678.", {"good": "abc1234", "bad": "def5678"}),
        ("bad: def5678\ngood: abc1234", {"good": "abc1234", "bad": "def5678"}),
        ("No error on TVM 0.8 but v0.9.0 doesn't work", {"good": "0.8", "bad": "v0.9.0"}),
        ("It no longer works on v0.9.0", {"bad": "v0.9.0"}),
        ("It crashes after upgrading from 0.8.0 to 0.9.0", {}),
        ("Fails on v0.7.0. The crash is fixed in v0.8.0", {"bad": "v0.7.0", "fixed": "v0.8.0"}),
        ("It is not fixed in v0.8.0", {"bad": "v0.8.0"}),
        ("It worked before commit abc1234", {}),
        ("TVM version: 0.8.dev238+gdc7220447", {"bad": "dc7220447"}),
        ("### Environment\nTVM 0.26.0\n### What works", {"bad": "0.26.0"}),
        ("apache-tvm==0.25.0", {"bad": "0.25.0"}),
        ("tvm (commit 1234567)", {"bad": "1234567"}),
        ("I use abc1234.\nabc1234def works.", {"good": "abc1234def"}),
        ("It works on v0.7.0", {"good": "v0.7.0"}),
        ("It fails with onnx 0.9.0, scipy version 0.19.1 and pytorch commit abc1234", {}),
        ("It fails in 0.5 seconds on 12345678 rows, defaced, at 0xabc1234f", {}),
        ("It fails with https://github.com/example/other/commit/abc1234", {}),
        ("It fails on 192.168.0.10.1 with model-abc1234.onnx", {}),
    ],
)
def test_ends(report, ends):
    assert found(report, "good", "bad", "fixed") == ends


@pytest.mark.parametrize(
    ("report", "ends"),
    [
        ("Fails on 0.25.0 and works on 0.26.0.", {"bad": "0.25.0", "fixed": "0.26.0"}),
        ("It was fixed in 0.9.0, but fails on 0.10.0.", {"bad": "0.10.0"}),
        ("Fixed in v0.26.0. Fails on 0.26.0.post1.", {"bad": "0.26.0.post1"}),
        ("It was fixed in abc1234. It fails at def5678.", {"bad": "def5678"}),
        ("It was fixed in 0.25.0. It fails at def5678.", {"bad": "def5678"}),
        ("It is fixed in 0.25.0.", {}),
        ("It works on v0.25. It fails on TVM 0.25.0.", {}),
    ],
)
def test_the_ends_are_in_a_possible_order(report, ends):
    assert found(report, "good", "bad", "fixed") == ends


@pytest.mark.parametrize(
    "report",
    [
        "ORT: [0.5, 0.25]\nTVM: [0.0, 0.25]",
        "TVM: 0.25\nORT: 0.75",
        "### Actual behavior\nTVM 0.25, ORT 0.75\nTVM: 3f800000",
        "TVM: 2147483647",
        "It fails with 1000000, and works with 1e10000.",
        "TVM 0.25 ms",
        "It works on 0.25.0 for a CPU, but crashes on a GPU.",
        "It works on 0.25.0 for a CPU,\nbut crashes on a GPU.",
        "I have not checked that it\nworks on 0.25.0.",
        "It should work on 0.25.0. Is it fixed in 0.26.0?",
        "Works here:\n```\nnumpy 2.1\nrich 14.0\napache-tvm 0.25.0\n```",
        "### Environment\nTVM 0.25.0\nTVM 0.26.0",
        "### Environment\nName: gadget\nVersion: 0.25.0",
        "| | Good | Bad |\n|-|-|-|\n| gadget | 0.25.0 | 0.26.0 |",
    ],
)
def test_what_is_not_said_of_a_revision_is_no_end(report):
    assert found(report, "good", "bad", "fixed") == {}


def test_a_fix_that_was_not_taken_is_listed_as_one():
    assert "also states abc1234 (as fixed)" in note("Fixed in abc1234. Fails at def5678.", "bad")


def test_revisions_that_were_not_chosen_are_listed():
    assert "also states v0.8.0" in note("TVM v0.8.0\nIt fails at abc1234", "bad")


def test_the_date_of_a_mail_is_offered_but_not_used():
    mail = "Posted to a list by GitBox on 2020/01/02 03:04:05 UTC"
    assert found(mail, "bad") == {}
    assert "2020-01-02" in note(mail, "bad")


@pytest.mark.parametrize(
    ("report", "keys"),
    [
        ("$ pytest -sv tests/python/a.py::test_b", {"test": "tests/python/a.py::test_b"}),
        ("python3 ~/tvm/gallery/a.py --size 3", {"test": "gallery/a.py", "args": "--size 3"}),
        (
            "FAILED tests/python/a.py::test_b[x] - KeyError",
            {"test": "tests/python/a.py::test_b[x]"},
        ),
        ("me@box:~$ tvmc compile \\\n  m.onnx", {"run": "tvmc compile m.onnx"}),
        ("Run `tvmc run \u2013device cpu m.tar`.", {"run": "tvmc run --device cpu m.tar"}),
        ("bash ${TVM_HOME}/tests/a.sh", {"run": "bash $SRC/tests/a.sh"}),
        ("A=1 python vta/a.py | tail", {"run": "A=1 python vta/a.py | tail"}),
        ("python 3.6\npython -m pip install a\npython setup.py install\npytest is slow", {}),
    ],
)
def test_commands(report, keys):
    assert found(report, "test", "args", "run") == keys


@pytest.mark.parametrize(
    ("report", "match"),
    [
        ("TypeError: cannot add 'Any' and 'int'", "cannot add 'Any' and 'int'"),
        ("KeyError: \u2018x\u2019", "KeyError: 'x'"),
        ("TVMError: Check failed: ok == false: No such layout", None),
        ("InternalError: Check failed: (tir::is_one(x)) is false:", None),
        ("[01:02:03] /a/b/c.cc:4: Check failed: n > 0 (0 vs. 0) : empty", None),
        ("OSError: /tmp/a1/lib.so: undefined symbol: foo", "undefined symbol: foo"),
        ("Segmentation fault (core dumped)", "Segmentation fault"),
        ("AssertionError:\nNot equal to tolerance rtol=1e-05", "Not equal to tolerance"),
        ("It throws `ValueError: the axis is gone` at once.", "the axis is gone"),
        ("ValueError: " + "word " * 50, " ".join(["word"] * 20)),
        ('raise ValueError("only in the source")', None),
        ("TVMError: Traceback (most recent call last):", None),
        (
            "import tvm\nassert tvm.x, 'the bound is wrong'\nAssertionError: the bound is wrong",
            "AssertionError: the bound is wrong",
        ),
        ("```python\nimport tvm\n'''\nValueError: only in a docstring\n'''\n```", None),
    ],
)
def test_match(report, match):
    assert found(report, "match").get("match") == match


@pytest.mark.parametrize(
    ("code", "needs"),
    [
        (
            "import os, yaml as y, topi\nfrom sklearn.svm import SVC",
            {"pip": ["pyyaml", "scikit-learn"]},
        ),
        ("from . import sibling\nfrom __future__ import annotations", {}),
        ("import vta", {"features": ["llvm", "vta_fsim"]}),
        ("target = 'llvm'  # or cuda", {}),
    ],
)
def test_needs(code, needs):
    assert found(f"```python\nimport tvm\n{code}\n```", "pip", "features") == needs


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ("import tvm\nfor x in tvm.y:\nprint(x)\nprint(1)", "does not parse (line 3"),
        ("import tvm\nprint(np.ones(size))", "uses np, size without"),
        ("import tvm\ndef test_it():\n    tvm.x()", "add a call"),
        ("print(1)", "does not import TVM"),
        ("import tvm\nprint(\u201cx\u201d)", "Curly quotes"),
        ("import tvm\ndef f():\nreturn 1\nf()", "indentation, which was restored"),
        ("import tvm\n```\n```python\nimport tvm.relay", "several scripts"),
    ],
)
def test_doubts_about_a_script(code, doubt):
    assert doubt in note(f"```python\n{code}\n```", "script")


@pytest.mark.parametrize(
    "report",
    [
        "```\nimport tvm\nprint('\u201cx\u201d')\n```",
        "~~~py\nimport tvm\nprint('\u201cx\u201d')\n~~~",
        "```Python\nimport tvm\nprint('\u201cx\u201d')",
        "```\n>>> import tvm\n>>> print('\u201cx\u201d')\nx\n```",
        "Run:\n\n    import tvm\n    print('\u201cx\u201d')\n\n# Environment\nLinux",
    ],
)
def test_a_script_that_parses_is_kept_as_written(report):
    assert extract(report, "bug").scripts == {"bug.py": "import tvm\nprint('\u201cx\u201d')\n"}
    assert note(report, "script").startswith("CHECK script: It asserts nothing")
