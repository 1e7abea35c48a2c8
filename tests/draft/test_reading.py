"""What `read_report` finds in a report."""

import cProfile
import pstats

import pytest

from tvmbisect.draft.reading import ReportContents, read_report

CODE = "import tvm\nmod = tvm.IRModule()\n"
HELPER = "import onnx\n\ndef make():\n    return onnx.ModelProto()\n"
USER = "import tvm\nfrom graphs import make\ntvm.compile(make())\n"


def fenced(code, info="python"):
    return f"```{info}\n{code}```\n"


def test_a_report_in_the_template():
    report = f"""\
# [Bug] Floor rounds up
### Expected behavior
See https://example.org/spec_(v2).
### Actual behavior
It prints:
```text
# the first run
TVM: [0.0, 0.25, 3f800000]
ValueError: the floor is too high
```
### Environment
TVM 0.26.0 at commit 4c5d6e7, LLVM 19.1.0, seed 20260115
### Steps to reproduce
Unzip [the model](https://example.org/m.zip "m") and ![this](<my plot.png>), from <https://a.example>.
{fenced(CODE)}"""
    assert read_report(report) == ReportContents(
        title="[Bug] Floor rounds up",
        script=CODE,
        modules={},
        script_fault="",
        imports=frozenset({"tvm"}),
        versions=("0.26.0", "4c5d6e7"),
        actual="It prints:\n\n# the first run\nTVM: [0.0, 0.25, 3f800000]\n"
        "ValueError: the floor is too high",
        actual_output="# the first run\nTVM: [0.0, 0.25, 3f800000]\n"
        "ValueError: the floor is too high",
        errors=("the floor is too high",),
        links=(
            *("https://example.org/m.zip", "my%20plot.png"),
            *("https://a.example", "https://example.org/spec_(v2)"),
        ),
    )


def test_an_empty_report():
    assert read_report("") == ReportContents("", None, {}, "", frozenset(), (), "", "", (), ())


@pytest.mark.parametrize(
    ("report", "title"),
    [
        ("\nFloor: rounds up\n\n### Actual behavior", "Floor: rounds up"),
        ("Floor rounds up\n===\nAlways.", "Floor rounds up"),
        ("### Expected behavior\nIt rounds down.", ""),
        (fenced(CODE), ""),
    ],
)
def test_title(report, title):
    assert read_report(report).title == title


@pytest.mark.parametrize(
    "heading",
    [
        "## {}\n",
        "#### 2. {} ####\n",
        "**{}**\n",
        "**{}:** ",
        "{}\n",
        "{}: ",
        "{}\n---\n",
        "- {}: ",
        "<h3>{}</h3>\n",
    ],
)
@pytest.mark.parametrize("name", ["Actual behavior", "ACTUAL BEHAVIOUR", "Observed result"])
def test_actual_behavior_under_any_heading(heading, name):
    sections = {"Expected behavior": "It is 1.", name: "It is 2.", "Environment": "Linux"}
    body = "".join(f"{heading.format(key)}{text}\n\n" for key, text in sections.items())
    assert read_report(f"# Actual output is off\n\n{body}").actual == "It is 2."


def test_a_section_keeps_its_subsections_and_a_log():
    actual = "#### On a CPU\n**Log**\nExpected: 1\n=== FAILURES ===\nFAILED a.py::test_b"
    assert read_report(f"### Actual behavior\n{actual}\n### Notes\nNone.").actual == actual


@pytest.mark.parametrize(
    "report",
    [
        "Run:\n\n    n = 2\n    import tvm\n    tvm.f(n)\n\nThanks",
        "1. Run:\n   ```python\n   n = 2\n   import tvm\n   tvm.f(n)\n   ```\n2. Wait.",
        "<details>\n```py title=a\nn = 2\nimport tvm\ntvm.f(n)\n```\n</details>",
        "> ````\n> n = 2\n> import tvm\n> tvm.f(n)\n> ````\nI ran that.",
        "[code]\nn = 2\nimport tvm\ntvm.f(n)\n[/code]",
    ],
)
def test_a_script_in_any_block(report):
    assert read_report(report).script == "n = 2\nimport tvm\ntvm.f(n)\n"


def test_a_function_with_no_fence_is_not_cut_at_its_indented_body():
    code = "import tvm\n\ndef f():\n\n    import os\n    tvm.g(os)\n\n    import re\n\nf()\n"
    assert read_report(f"Try this:\n\n{code}").script == code


@pytest.mark.parametrize(
    ("between", "second", "is_joined"),
    [
        ("Then build it:", "tvm.compile(mod)\n", True),
        ("Then:", "import tvm\nmod = tvm.fuse(mod)\nlib = tvm.compile(mod)\n", True),
        ("As a workaround:", "mod = tvm.fuse(mod)\n", False),
        ("### Notes", "tvm.compile(mod)\n", False),
        ("The same with:", "mod = tvm.IRModule({})\nprint(mod)\n", False),
        ("It prints:", "@tvm.script.ir_module\nclass Module:\n    pass\n", False),
        ("TVM then does:", "self.visit(mod)\n", False),
    ],
)
@pytest.mark.parametrize("info", ["python", ""])
def test_a_later_block_is_joined_only_if_it_continues_the_script(between, second, is_joined, info):
    report = f"### Steps to reproduce\n{fenced(CODE)}{between}\n{fenced(second, info)}"
    assert read_report(report).script == (f"{CODE}\n{second}" if is_joined else CODE)


@pytest.mark.parametrize(
    ("block", "helper"),
    [
        (f"Save this as `graphs.py`:\n{fenced(HELPER)}", HELPER),
        (f"#### graphs.py\n\n{fenced(HELPER, '')}", HELPER),
        (fenced(HELPER, 'python title="graphs.py"'), HELPER),
        (fenced(HELPER, "graphs.py"), HELPER),
        (fenced(f"# file: graphs.py\n{HELPER}"), f"# file: graphs.py\n{HELPER}"),
    ],
)
def test_a_helper_module(block, helper):
    found = read_report(f"{block}And `main.py`:\n{fenced(USER)}")
    assert (found.script, found.modules) == (USER, {"graphs.py": helper})
    assert found.imports == {"tvm", "onnx"}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("../graphs.py", HELPER),
        ("/tmp/graphs.py", HELPER),
        ("other.py", HELPER),
        ("tvm.py", HELPER),
        ("graphs.py", "def make():\n    return _cache\n"),
    ],
)
def test_a_file_that_is_outside_unused_or_an_excerpt_is_no_module(name, code):
    found = read_report(f"{fenced(USER)}In {name}:\n{fenced(code)}")
    assert (found.script, found.modules, found.imports) == (USER, {}, {"tvm", "graphs"})


def test_a_data_file():
    script = fenced("import tvm\ntvm.ir.load_json(open('data/net.json').read())\n")
    found = read_report(script + "data/net.json:\n" + fenced("[1]\n", "json"))
    assert found.modules == {"data/net.json": "[1]\n"}


def test_imports_leave_out_what_the_script_can_do_without():
    code = """\
import os.path, tvm
try:
    import torch
except ImportError:
    pass
if os.sep == "?":
    import mxnet
def unused():
    import keras
def main():
    from onnx import helper
if __name__ == "__main__":
    import numpy
    main()
"""
    assert read_report(fenced(code)).imports == {"os", "tvm", "onnx", "numpy"}


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("tvm.f(\n", "It does not parse (line 2: '(' was never closed)."),
        ("tvm.f(model)\n", "It uses model without defining or importing them."),
        ("@tvm.script.tir.prim_func\ndef f():\n    unbound\n", ""),
        ("n = 1 + \\ \n    2\n", ""),
        ('print(f"{tvm.f("newer Python")}")\n', ""),
    ],
)
def test_script_fault(code, fault):
    assert read_report(fenced(f"import tvm\n{code}")).script_fault == fault


@pytest.mark.parametrize(
    "unit",
    [
        "> ```\nlazy\n",
        "[a\n",
        "import a\nnot code\n",
        "import a\n@a\n",
        "```py\nimport tvm\na = 1\n```\n```py\nprint(a)\n```\n",
        "## Actual\n## Steps to reproduce\n    a\n",
        "TVM 0.25.0 works\n",
    ],
)
def test_the_work_grows_no_faster_than_the_text(unit):
    def calls(repeats):
        profile = cProfile.Profile()
        profile.runcall(read_report, unit * repeats)
        return pstats.Stats(profile).total_calls

    read_report(unit)  # loads the config
    assert calls(600) < 2.5 * calls(300)
