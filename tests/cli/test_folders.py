"""A folder of tests as the repro."""

import os
from pathlib import Path

import pytest

from tvmbisect.errors import BadInput
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.case import Case
from tvmbisect.spec.load import Overrides, check_script, find_cases, load_spec

SUITE = {
    "suite/__init__.py": "",
    "suite/conftest.py": "import pytest, tvm\n@pytest.fixture\ndef work(): return tvm.work\n",
    "suite/helper.py": "from pathlib import Path\nONE = Path(__file__).with_name('one.yaml')\n",
    "suite/one.yaml": "1",
    "suite/pytest.ini": "[pytest]\nmarkers = board\nfilterwarnings = error\n",
    "suite/inner/__init__.py": "",
    "suite/inner/test_x.py": """\
import pytest, warnings
from suite.helper import ONE
@pytest.mark.board
def test_work(work):
    with pytest.raises(UserWarning):
        warnings.warn("the settings make this an error")
    assert work() == int(ONE.read_text())
""",
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    return write


def read(source):
    (found,) = find_cases([Path(source) if isinstance(source, str) else source])
    check_script(spec := load_spec(found, Overrides(keys={"bad": "a"})))
    return Repro.read(spec)


def test_a_folder_of_tests_is_bisected_with_its_own_settings(toy, commits, ends, write):
    os.chdir(toy.folder)
    write(SUITE)
    assert toy.cli.run("suite", *ends, "--out=out").culprit == commits[2]
    logs = "".join(log.read_text() for log in Path("out").rglob("*.log"))
    assert "FAILED suite/inner/test_x.py::test_work" in logs


@pytest.mark.parametrize("repro", [["."], ["--", "pytest", "suite"]])
def test_other_ways_to_give_the_folder(toy, commits, write, repro):
    os.chdir(toy.folder)
    write(SUITE | {"pytest.ini": SUITE["suite/pytest.ini"]})
    checked = toy.cli("check", "--json", "--at", commits[-1], *repro)
    assert "not compatible" in checked.json["summary"]


def test_what_tools_left_in_the_folder_is_not_copied(write):
    kept = ["test_x.py", "data/model.onnx", ".pytest.ini"]
    hidden = [".git/HEAD", ".env", "__pycache__/x.pyc", "tvmbisect-runs/a/b.log"]
    marked = ["py/pyvenv.cfg", "py/lib/test_y.py", "out/journal.jsonl", "tvm/.git/HEAD", "tvm/a.py"]
    write([*kept, *hidden, *marked])
    write({"bisect.yaml": "repo: pypi:apache-tvm\n"})
    Path("data/loop").symlink_to("..")
    Path("data/broken").symlink_to("gone")
    repro = read(".")
    assert (sorted(repro.files), repro.folder, repro.name) == (sorted(kept), ".", Path.cwd().name)


def test_a_folder_in_a_package_brings_the_package_and_what_it_imports(write):
    files = {"tests/__init__.py": "", "tests/unit/test_x.py": "import mylib", "mylib.py": ""}
    write(files | {"conftest.py": "", "unused.py": ""})
    repro = read("tests/unit")
    assert (repro.folder, set(repro.files)) == ("tests/unit", {*files, "conftest.py"})


def test_a_case_file_may_name_a_folder_and_is_no_part_of_the_repro(write):
    write({"a/test_x.py": "", "case.yaml": "script: .\n", "other.yaml": "script: a\n"})
    assert set(read("case.yaml").files) == {"a/test_x.py", "other.yaml"}
    assert (read("other.yaml").folder, set(read("other.yaml").files)) == ("a", {"a/test_x.py"})
    assert find_cases([Path()]) == [Path("case.yaml"), Path("other.yaml")]


@pytest.mark.parametrize(
    ("command", "copied"),
    [
        ("pytest a", "a"),
        ("python3 -m pytest -k b ./a/ | tail", "a"),
        ("pytest --forked a", "a"),
        ("pytest --forked a b", "ab"),
        ("pytest a && pytest b", "ab"),
        ("# don't run b\npytest \\\n  a\necho b", "a"),
        ("pytest a/test_*.py", "a"),
        ("pytest --rootdir . $WORK/a", "a"),
        ("pytest -q", "ab"),
        ("pytest --maxfail 3 -vk a 2>&1", "ab"),
        ("pytest > logs/out", "ab"),
        ("pip install pytest && true", ""),
        ("pytest --pyargs tvm", ""),
        ("pytest . --ignore b", "ab"),
        ("cd $SRC && pytest a", ""),
        ("pytest --forked $SRC/a", ""),
    ],
)
def test_a_command_brings_the_folders_that_it_gives_to_pytest(write, command, copied):
    write(["a/test_x.py", "b/test_x.py"])
    assert set(read(Case(bad="a", run=command)).files) == {f"{one}/test_x.py" for one in copied}


@pytest.mark.parametrize(
    ("files", "others"),
    [
        (["a/b/__init__.py", "a/b/helper.py"], []),
        (["a/conftest.py"], []),
        ([], ["a/b/test_y.py"]),
    ],
)
def test_a_file_of_tests_brings_its_package_and_the_fixtures_above_it(write, files, others):
    write(["a/b/test_x.py", *files, *others])
    repro = read(Case(bad="a", run="pytest 'a/b/test_x.py::test_a[1 2]'"))
    assert set(repro.files) == {"a/b/test_x.py", *files}


def test_a_folder_keeps_its_whole_name(write):
    write(["tests-0.1.6/test_x.py"])
    assert read("tests-0.1.6").name == "tests-0.1.6"


def test_a_folder_without_tests_is_refused(write):
    write({"a/helper.py": "", "case.yaml": "script: a\n"})
    with pytest.raises(BadInput, match="no case files here, and no tests"):
        read("a")
    with pytest.raises(BadInput, match=r"case\.yaml.* has no tests"):
        read("case.yaml")


def test_a_huge_folder_is_refused_before_it_is_read(write):
    write(["a/test_x.py", "a/weights"])
    os.truncate("a/weights", 1 << 36)
    with pytest.raises(BadInput, match="the limit is 20,000 files and 200 MiB"):
        read("a")
