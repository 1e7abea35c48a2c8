"""Reports in their many layouts, through `tvmbisect.new`."""

import pytest
import yaml

import tvmbisect

FFI, TVM = "pypi:apache-tvm-ffi", "pypi:apache-tvm"
FFI_GIT = "https://github.com/apache/tvm-ffi"
CODE = "import tvm\n\nshape = tvm.runtime.ShapeTuple([2])\nassert len(shape) == 1\n"
COMMIT = "4c5d6e7f" * 5


@pytest.fixture
def new(tmp_path):
    """The keys that have a value, the comments as one line, and the script."""

    def draft(report):
        (tmp_path / "report.md").write_text(report)
        tvmbisect.new(tmp_path / "bug", source=tmp_path / "report.md")
        text, script = (tmp_path / "bug.yaml").read_text(), tmp_path / "bug.py"
        keys = {key: value for key, value in yaml.load(text, yaml.BaseLoader).items() if value}
        comments = " ".join(line[2:] for line in text.splitlines() if line.startswith("# "))
        return keys, comments, script.read_text() if script.exists() else None

    return draft


def ends(keys):
    return keys.get("repo"), keys.get("good"), keys.get("bad")


PINS = {
    "prose": "All is fine under {good}, but {bad} crashes.",
    "prose, bad first": "Broken by `{bad}`; `{good}` was ok.",
    "named once": "With {name}, the call fails on 0.1.5 and works on 0.1.3.",
    "named after": "Version 0.1.3 of {name} works. Version 0.1.5 of {name} fails.",
    "named in the title": "# {name} loses a key\n\nWorking: 0.1.3\nBroken: 0.1.5",
    "wrapped": "The call crashes with\n{bad} but is fine with\n{good} here.",
    "upgrade": "Upgrading {name} from 0.1.3 to 0.1.5 breaks the call.",
    "downgrade": "I have {bad}. Downgrading to 0.1.3 helps.",
    "one line": "good: {good} bad: {bad}",
    "list": "- fails: {bad}\n- works: {good}",
    "list under a name": "Tried these of {name}:\n\n1. 0.1.3: passes\n2. 0.1.5: segfault",
    "marks": "* \u274c {name} 0.1.5\n* \u2705 {name} 0.1.3",
    "nested list": "- Failing:\n  - {bad}\n  - rich==0.9.1\n- Working:\n  - {good}",
    "rows": "| Package | Version | Result |\n|-|-|-|\n|{name}|0.1.5|crash|\n|{name}|0.1.3|pass|",
    "named column": "{name} | rich | result\n-|-|-\n0.1.3 | 0.9.0 | ok\n0.1.5 | 0.9.1 | error",
    "columns": "| | Bad | Good |\n|-|-|-|\n| rich | 0.9.1 | 0.9.0 |\n| `{name}` | 0.1.5 | 0.1.3 |",
    "sideways": "| {name} | 0.1.3 | 0.1.5 |\n|:-|-|-|\n| outcome | fine | abort |",
    "yes or no": "| {name} | Works? |\n|-|-|\n| 0.1.5 | no |\n| 0.1.3 | yes |",
    "pip remarks": "```sh\npip install '{bad}'  # crashes\nuv pip install {good}  # fine\n```",
    "pip comments": "```\n# works\npip install {good}\n# fails\npip install {bad}\n```",
    "pip then run": "pip install {good}\npython a.py # ok\npip install {bad}\npython a.py # fails",
    "pip transcript": "$ pip install {bad}\nSuccessfully installed {name}-0.1.5\n$ python a.py\n"
    "Traceback (most recent call last):\n$ pip install {good}\n$ python a.py\nok",
    "pip freeze": "Fails here:\n```\napache-tvm==0.25.0\n{bad}\n```\n"
    "Works here:\n```\napache-tvm==0.25.0\n{good}\nrich==0.9.dev1\n```",
    "pip list": "## Working\n```\nPackage  Version\n---- ----\nrich  0.9.dev1\n{name}   0.1.3\n"
    "## Broken\n```\nPackage  Version\n---- ----\n{name}   0.1.5\n```",
    "pip show": "Name: {name}\nVersion: 0.1.5\n\nIt worked on 0.1.3.",
    "files": "apache_tvm_ffi-0.1.3-py3-none-any.whl works\napache_tvm_ffi-0.1.5.tar.gz fails",
    "but not": "The call crashes with {bad} but not with {good}.",
    "not": "Passing on {name} 0.1.3, not 0.1.5",
    "between": "Something broke between {name} 0.1.3 and 0.1.5.",
    "arrow": "A regression in {name} 0.1.3 -> 0.1.5",
    "several": "{name} 0.1.3 and 0.1.2 work; 0.1.5, 0.1.6 and 0.1.7 fail.",
    "beside another pin": "Good: apache-tvm==0.25.0, {good}\nBad: apache-tvm==0.25.0, {bad}",
    "no punctuation": "{good} (ok) {bad} (broken)",
    "no punctuation, verdicts first": "ok with {good} broken with {bad}",
    "verdicts below": "- {good}\n  - passes\n- {bad}\n  - crashes",
    "verdicts above": "Passes\n{good}\n\nCrashes\n{bad}",
    "pins as headings": "### {good}\n\nIt works.\n\n### {bad}\n\nIt hangs.",
    "wrapped before a pin": "All is fine\nwith {good} but hangs\nwith {bad}.",
    "wrapped in a pin": "All is fine with {name}\n0.1.3 but hangs with {name}\n0.1.5.",
    "extras": "{name}[cpp]==0.1.3 is fine, {name}[cpp]==0.1.5 hangs",
    "wrong result": "The sum is wrong with {bad}. With {good} it is correct.",
    "workaround": "It hangs with {bad}. Pinning {good} fixed it.",
    "aside": "It hangs with {bad} (0.1.3 is fine).",
    "aside, verdict first": "It hangs with {bad} (fine with {good}).",
    "next sentence": "It hangs with {bad}. 0.1.3 is fine.",
    "no problem": "{bad} hangs; it ran on 0.1.3 without problems.",
    "after an open fence": "```python\nimport tvm_ffi\ntvm_ffi.f()\n\n{good} works\n{bad} fails",
    "python fence": "```python\n{good}  # works\n{bad}  # fails\n```",
}


# These layouts do not say outright what each version does, so some ends are left to the user.
UNSAID = {
    **dict.fromkeys(
        [
            *["named after", "named column", "sideways", "yes or no", "pip then run", "files"],
            *["pip transcript", "pip list", "between", "arrow", "verdicts below", "nested list"],
            *["pins as headings", "pip comments", "verdicts above"],
        ],
        (FFI, None, None),
    ),
    **dict.fromkeys(["upgrade", "but not", "workaround", "no problem"], (FFI, None, "0.1.5")),
    "not": (FFI, "0.1.3", None),
    "several": (FFI, "0.1.2", "0.1.7"),
    "pip freeze": (TVM, None, "0.25.0"),
    "beside another pin": (TVM, None, None),
}


@pytest.mark.parametrize("layout", PINS)
def test_an_end_is_right_or_empty_in_any_layout(new, layout):
    name = "apache-tvm-ffi"
    report = PINS[layout].format(name=name, good=f"{name}==0.1.3", bad=f"{name}==0.1.5")
    keys, comments, _ = new(report)
    assert ends(keys) == UNSAID.get(layout, (FFI, "0.1.3", "0.1.5"))
    assert all(version in f"{keys} {comments}" for version in ("0.1.3", "0.1.5"))


BOTH = "apache-tvm-ffi  0.1.5\napache-tvm  0.25.0\n"


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("Apache_TVM 0.24.0 is fine and 0.25.0 hangs.", (TVM, "0.24.0", "0.25.0")),
        ("hhb-tvm 2.2.35 fails, while 2.0.20 works.", ("pypi:hhb-tvm", "2.0.20", "2.2.35")),
        ("I ran `pip install apache-tvm-ffi`.", (FFI, None, None)),
        ("pip install apache-tvm\nTVM version: 0.25.0", (TVM, None, "0.25.0")),
        (f"{BOTH}```python\n{CODE}```", (TVM, None, "0.25.0")),
        (f"{BOTH}```python\nimport tvm_ffi\n```", (FFI, None, "0.1.5")),
        (f"```python\n# needs apache-tvm==0.25.0\n{CODE}```", (TVM, None, "0.25.0")),
        (f"apache-tvm-ffi 0.1.5\n```python\n{CODE}```", (None, None, None)),
        ("Collecting apache-tvm-ffi>=0.1.2\napache-tvm-ffi<0.2.0", (FFI, None, None)),
        ("Apache TVM v0.25.0, from apache-tvm-src-v0.25.0", (None, None, None)),
        (f"{BOTH}Built from commit {COMMIT}", (None, None, COMMIT)),
        ("TVM 0.24.0 works, TVM 0.25.0 fails.\napache-tvm-ffi 0.1.5", (None, "0.24.0", "0.25.0")),
        (f"tvm-ffi commit {COMMIT}", (FFI_GIT, None, COMMIT)),
        (f"{FFI_GIT}/commit/{COMMIT} hangs", (FFI_GIT, None, COMMIT)),
        ("apache-tvm 0.25.0\n\nWorks on one core", (TVM, None, None)),
        ("I have apache-tvm 0.25.0, and 0.24.0 works.", (TVM, "0.24.0", "0.25.0")),
        ("## Gadget version\n0.7.1\n## Others\ntvm-ffi: 0.1.5", (FFI, None, "0.1.5")),
        ("It fails on 0.7.1.\ngadget==0.7.1\ntvm_ffi.__version__ = '0.1.5'", (FFI, None, "0.1.5")),
        ("gadget==0.7.0 works but 0.7.1 fails", (None, None, None)),
    ],
)
def test_the_repo_is_the_one_that_the_ends_belong_to(new, report, expected):
    assert ends(new(report)[0]) == expected


AFTER = f"\n### Setup\n\nTVM commit: {COMMIT}\nIt doesn't happen in debug builds.\n"


@pytest.mark.parametrize(
    "report",
    [
        f"```python\n{CODE}{AFTER}",
        f"```\n{CODE}{AFTER}",
        f"```python\n{CODE}\nlen() gives 0 instead\n{AFTER}",
        f"```python\n{CODE.rstrip()}```\n{AFTER}",
        f"```python\n{CODE}```".replace("\n", "\n> ").replace("```p", "> ```p") + AFTER,
        f"~~~py\n{CODE}\nLinux\n{AFTER}",
        f"```python\n{CODE}{AFTER}```text\nsome output\n```\n",
        f"```python\n{CODE}{AFTER}```\nsome output\n```\n",
        f"```\nsome output\n{AFTER}```python\n{CODE}```\n",
        f"```text\nsome output\n{AFTER}```\n{CODE}```\n",
        f"```python\npip install rich\n{CODE}```\n{AFTER}",
        f"I get:\n\n@T.prim_func\ndef f(...):\n    ...\n{AFTER}\n{CODE}".replace("\n", "\n   "),
        f"{AFTER}\n@T.prim_func\ndef f():\n    pass\n\n## Script\n\n{CODE}",
        f"## Dump\n```python\n{CODE * 2}```\n## How to reproduce\n```python\n{CODE}```\n{AFTER}",
    ],
)
def test_the_script_has_nothing_but_the_repro(new, report):
    keys, _, script = new(report)
    assert (script, keys["bad"]) == (CODE, COMMIT)


STATEMENTS = """\
import tvm  # the only import
n: dict = {
    1: 2,
}
(a, b) = 1, n
n
async def f():
    await tvm.g()
match a:
    case 1:
        pass
with (
    tvm.h() as c,
):
    pass
try: tvm.h()
except KeyError: pass
assert tvm.f(a, b)
"""


@pytest.mark.parametrize("start", ["```python\n", "```\n", "Run this:\n"])
def test_without_a_closing_fence_every_kind_of_statement_is_kept(new, start):
    assert new(f"{start}{STATEMENTS}\nThanks\n\nOS: Linux\n")[2] == STATEMENTS


def test_an_open_fence_keeps_a_docstring(new):
    code = f'"""A title,\nand more\n"""\n{CODE}'
    assert new(f"```python\n{code}\nThanks for looking!")[2] == code


@pytest.mark.parametrize("close", ["```\n", ""])
@pytest.mark.parametrize("command", ["$ pytest -x", "cd tvm\npython3 -m pytest \\\n   "])
def test_a_command_in_a_python_fence_is_a_command(new, command, close):
    keys, _, script = new(f"```python\n{command} tests/python/a.py::test_b\n{close}")
    assert (keys["test"], script) == ("tests/python/a.py::test_b", None)


@pytest.mark.parametrize(
    ("ending", "is_said"),
    [
        ("print(tvm.f())  # assert that it is 2\n```", True),
        ("def check():\n    print(tvm.f())\ncheck()\n```", True),
        ("assert tvm.f() == 2\n```", False),
        ("tvm.testing.assert_allclose(tvm.f(), 2)\n```", False),
        ("if tvm.f():\n    raise SystemExit(1)\n```", False),
        ("tvm.f()\n```\nValueError: no such axis", False),
    ],
)
def test_a_script_that_cannot_tell_a_wrong_result_is_marked(new, ending, is_said):
    assert ("asserts nothing" in new(f"```python\nimport tvm\n{ending}")[1]) == is_said


def test_an_uncaught_exception_is_the_error(new):
    keys, _, _ = new("RuntimeError: a worker died\n  what():  No kernel is named `gemm`")
    assert keys["match"] == "No kernel is named `gemm`"


@pytest.mark.parametrize(
    "start", ["", "TVMError: ", "[01:02:03] /a/b/c.cc:4: ", "  what():  ", "E   InternalError: "]
)
@pytest.mark.parametrize("check", ["n > 0 (0 vs. 0) : empty", "(is_one(x)) is false"])
def test_a_failed_check_is_quoted_and_not_matched(new, start, check):
    keys, comments, _ = new(f"{start}Check failed: {check}\nRuntimeError: the build stopped")
    assert "match" not in keys
    assert f"Check failed: {check}" in comments


def test_a_check_that_only_wraps_another_is_not_quoted(new):
    wrapper = "Check failed: false == false: [01:02:03] src/op/pad.cc:70:"
    _, comments, _ = new(f"{wrapper}\nCheck failed: rows > 0")
    assert "only a hint: Check failed: rows > 0" in comments
