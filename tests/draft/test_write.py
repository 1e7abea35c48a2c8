from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.github.server import GitHubServer
from tests.support.toy import PACKAGE
from tvmbisect.draft.entry import CaseKey, render
from tvmbisect.draft.extract import extract
from tvmbisect.draft.write import draft_case
from tvmbisect.errors import BadInput
from tvmbisect.spec.case import Case
from tvmbisect.spec.load import Overrides, load_spec

ENDS = "It works on TVM 0.10 and fails at commit 0123456.\n"
SCRIPT = "```python\nimport onnx\nimport tvm\nopen('ran', 'w')\n```\n"
ERROR = "ValueError: bad: [x] # 'caf\u00e9'\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bisect.yaml").write_text("repo: pypi:apache-tvm\n")
    Path("report.txt").write_text(ENDS + SCRIPT + ERROR, encoding="utf-16")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_a_complete_draft_loads_and_nothing_is_run():
    drafted = draft_case(Path("bug"), "report.txt")
    case = load_spec(drafted.files[0], Overrides()).case
    assert (case.good, case.bad, case.pip) == ("0.10", "0123456", ["onnx"])
    assert case.match == ["bad: [x] # 'caf\u00e9'"]
    assert case.script.read_text() == "import onnx\nimport tvm\nopen('ran', 'w')\n"
    assert not Path("ran").exists()


def test_each_guess_is_both_returned_and_marked_in_the_file():
    drafted = draft_case(Path("bug"), "report.txt")
    labels = [line.partition(":")[0] for line in drafted.to_check]
    assert labels == ["CHECK good", "CHECK bad", "CHECK match", "CHECK pip"]
    assert all(f"# {label}:" in Path("bug.yaml").read_text() for label in labels)


@pytest.mark.parametrize(
    ("report", "key", "message"),
    [(SCRIPT, "bad", "'bad' is missing"), (ENDS, "script", "script, run or test")],
)
def test_an_incomplete_draft_is_refused_by_the_missing_key(report, key, message):
    Path("report.txt").write_text(report)
    drafted = draft_case(Path("bug"), "report.txt")
    assert any(line.startswith(f"NOT FOUND {key}:") for line in drafted.to_check)
    with pytest.raises(BadInput, match=message):
        load_spec(Path("bug.yaml"), Overrides())


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("bug.yaml", ["bug.yaml", "bug.py"]),
        ("v0.8", ["v0.8.yaml", "v0.8.py"]),
        (
            "mes cas/d\u00e9j\u00e0: #1",
            ["mes cas/d\u00e9j\u00e0: #1.yaml", "mes cas/d\u00e9j\u00e0: #1.py"],
        ),
        ("onnx", ["onnx.yaml", "onnx_repro.py"]),
        ("random", ["random.yaml", "random_repro.py"]),
    ],
)
def test_names(name, files):
    case, script = draft_case(Path(name), "report.txt").files
    assert [str(case), str(script)] == files
    assert load_spec(case, Overrides()).case.script == script.resolve()


@pytest.mark.parametrize("taken", ["bug.yaml", "bug.py"])
def test_nothing_is_written_if_either_file_exists(taken):
    Path(taken).write_text("mine")
    before = contents()
    with pytest.raises(BadInput, match=f"{taken} already exists"):
        draft_case(Path("bug"), "report.txt")
    assert contents() == before


def test_a_dangling_link_is_not_written_through():
    Path("bug.py").symlink_to("elsewhere.py")
    with pytest.raises(BadInput, match="already exists"):
        draft_case(Path("bug"), "report.txt")
    assert not Path("elsewhere.py").exists()


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        (".", "report.txt", "not a name for a case"),
        ("new/bisect", "report.txt", "the config's name"),
        ("report.txt/bug", "report.txt", "report.txt already exists"),
        ("bug", "/dev/null", "/dev/null is empty"),
        ("bug", "absent.txt", "absent.txt: No such file"),
        ("bug", "https://forum.invalid/t/topic/12", "not a GitHub issue"),
    ],
)
def test_bad_input_writes_nothing(name, source, message):
    before = contents()
    with pytest.raises(BadInput, match=message):
        draft_case(Path(name), source)
    assert contents() == before


@pytest.mark.parametrize("source", ["https://github.com/example/tvm/issues/7", "example/tvm#7"])
def test_an_issue_is_read_with_its_comments(monkeypatch, source):
    with GitHubServer() as github:
        for name, value in (github.environment | {"no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        github.open_issue("example/tvm#7", body=SCRIPT)
        github.add_comment("example/tvm#7", "test-user", ENDS)
        draft_case(Path("bug"), source)
    case = load_spec(Path("bug.yaml"), Overrides()).case
    assert (case.issue, case.bad, case.script.name) == ("example/tvm#7", "0123456", "bug.py")
    assert github.writes == 0


HOSTILE = st.lists(
    st.text(max_size=5)
    | st.sampled_from(
        [
            *"\n\r\x85\u2028\0\x1b#`'\"(:",
            *["\nrun: x\n", "\n---\n", "\n```python\n", "import tvm\n", "def f():\n", "return 1\n"],
            *["\nValueError: long enough ", "Check failed: ", "\npython a.py ", " abc1234 works "],
        ]
    )
).map("".join)


@settings(derandomize=True, deadline=None, database=None)
@given(value=HOSTILE, doubt=HOSTILE)
def test_text_cannot_leave_its_value_or_its_comment(value, doubt):
    assert yaml.safe_load(render([CaseKey("match", value, doubt)])) == {"match": value}


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(HOSTILE)
def test_any_text_gives_a_draft_of_case_keys(report):
    entries = extract(report, "bug").entries
    keys = yaml.safe_load(render(entries))
    assert keys == {entry.key: entry.value for entry in entries}
    assert keys.keys() <= Case.model_fields.keys()
    assert all(entry.note.isprintable() for entry in entries)


@pytest.mark.parametrize("size", ["'4'", "open('bisect.yaml').read().strip()"])
def test_a_draft_runs_with_the_files_that_its_report_gives(toy, size):
    commit = toy.repo.commit(PACKAGE | {"src/core.py": "work = 1\n"})
    report = f"""\
It fails at commit {commit}.
```python
import sizes, tvm
assert sizes.size() == '4'
```
sizes.py:
```python
def size():
    return {size}
```
bisect.yaml:
```
4
```
"""
    toy.write("report.md", report)
    before = set(toy.folder.iterdir())
    assert toy.cli("new", "bug", "--from", "report.md").code == 0
    assert {path.name for path in set(toy.folder.iterdir()) - before} == {"bug.yaml", "bug_files"}
    assert "pip" not in yaml.safe_load((toy.folder / "bug.yaml").read_text())
    assert toy.cli("check", "bug.yaml", "--at", commit).code == 0
