"""Finding cases and their config, and what the command line changes."""

from pathlib import Path

import pytest

from tvmbisect.errors import BadInput
from tvmbisect.spec.case import Case
from tvmbisect.spec.load import Overrides, find_cases, load_config, load_spec, name_of
from tvmbisect.util import shipped
from tvmbisect.util.files import digest

BASE = "bad: abc1234\nrun: x\n"


def write(name, text=BASE):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_folder_gives_its_cases_in_order_and_once():
    for name in ["b.yml", "a.YAML", "bisect.yaml", ".hidden.yaml", "a.py", "inner/c.yaml"]:
        write(f"cases/{name}")
    found = find_cases([Path("cases"), Path("cases/b.yml"), Path("repro.py")])
    assert found == [Path("cases/a.YAML"), Path("cases/b.yml"), Path("repro.py")]


def test_a_folder_without_cases_is_refused():
    with pytest.raises(BadInput, match="no case files here"):
        find_cases([Path()])


def test_two_cases_of_one_name_are_refused():
    with pytest.raises(BadInput, match="have the same name"):
        find_cases([write("a/bug.yaml"), write("b/bug.yml")])


def test_a_missing_case_is_named():
    with pytest.raises(BadInput, match=r"gone\.yaml: No such file"):
        load_spec(Path("gone.yaml"), Overrides())


@pytest.mark.parametrize(
    ("case", "flag", "repo"),
    [
        ("a/b/c/case.yaml", None, "pypi:near"),
        ("a/case.yaml", None, "pypi:near"),
        ("elsewhere/case.yaml", None, "pypi:apache-tvm"),
        ("a/case.yaml", Path("other.yaml"), "pypi:other"),
    ],
)
def test_the_config_is_the_flag_else_the_nearest_above(case, flag, repo):
    write("a/bisect.yaml", "repo: pypi:near")
    write("other.yaml", "repo: pypi:other")
    assert load_spec(write(case), Overrides(config=flag)).repo == repo


def test_the_shipped_config_is_the_last_resort():
    Path("bisect.yaml").unlink()
    spec = load_spec(write("case.yaml", BASE + "repo: pypi:a"), Overrides())
    assert spec.config == load_config(shipped.CONFIG)


def test_a_repo_path_is_relative_to_where_it_was_written():
    write("a/bisect.yaml", "repo: tvm")
    plain, own = write("a/b/plain.yaml"), write("a/b/own.yaml", BASE + "repo: tvm")
    assert load_spec(plain, Overrides()).repo == str(Path.cwd() / "a/tvm")
    assert load_spec(own, Overrides()).repo == str(Path.cwd() / "a/b/tvm")
    assert load_spec(own, Overrides(keys={"repo": "tvm"})).repo == str(Path.cwd() / "tvm")


def test_a_repo_is_needed(load, refusal):
    write("bisect.yaml", "recipes: []")
    assert "--repo" in refusal(load, BASE).remedy


@pytest.mark.parametrize(
    ("flags", "ends"),
    [({"good": "x"}, ("x", "b", "c")), ({"good": "x", "bad": "y"}, ("x", "y", None))],
)
def test_flags_replace_ends_and_a_new_range_drops_fixed(load, flags, ends):
    case = load("good: a\nbad: b\nfixed: c\nrun: x", **flags)
    assert (case.good, case.bad, case.fixed) == ends


@pytest.mark.parametrize("key", ["good", "repo"])
def test_a_bad_flag_is_blamed_instead_of_the_file(load, refusal, key):
    assert refusal(load, BASE, **{key: "-x"}).cause.startswith(f"--{key}: '-x' looks like")


def test_places_say_where_each_key_came_from():
    places = load_spec(write("case.yaml"), Overrides(keys={"good": "a"})).places
    assert (places["run"], places["good"]) == ("case.yaml:2", "--good")


def test_docker_flags_replace_only_their_own_keys():
    write("bisect.yaml", "repo: pypi:a\ndocker: {base_image: old, processes: 7}")
    docker = load_spec(write("case.yaml"), Overrides(docker={"base_image": "new"})).config.docker
    assert (docker.base_image, docker.processes) == ("new", 7)


def test_a_script_is_a_case_once_it_has_a_bad_revision():
    script = write("folder/bug.py", "")
    with pytest.raises(BadInput, match="Add --bad"):
        load_spec(script, Overrides())
    spec = load_spec(script, Overrides(keys={"bad": "a"}))
    assert (spec.name, spec.case.script) == ("bug", script.resolve())


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"run": "pytest test_x.py::test_y -k conv"}, "test_x::test_y-k-conv"),
        ({"run": "cd $SRC && python3 -m pytest -xq tests/test_x.py 2>&1 | tail"}, "test_x"),
        ({"run": "pytest -p no:cacheprovider --tb short a/relax/ --ignore a/b.py"}, "relax"),
        ({"run": "pytest --forked test_a.py 'test_b.py::t[0.5]'"}, "test_a+test_b::t[0_5]"),
        ({"run": "pytest -k 'a or b'"}, "pytest-k-a_or_b"),
        ({"run": "test_x.py::test_y"}, "test_x::test_y"),
        ({"test": "tests/test_x.py", "args": ["-k", "conv"]}, "test_x-k-conv"),
    ],
)
def test_a_pytest_command_is_named_after_its_tests(keys, name):
    case = Case(bad="v1", **keys)
    spec = load_spec(case, Overrides())
    assert spec.name == name_of(case) == name
    assert spec.stored_name == f"case-{digest(case.run, case.test, case.args)[:8]}"


@pytest.mark.parametrize("command", ["make check", "pytest 'unclosed"])
def test_another_command_is_named_by_its_digest(command):
    spec = load_spec(Case(bad="v1", run=command), Overrides())
    assert spec.name == spec.stored_name == f"case-{digest(command, None, [])[:8]}"


def test_different_commands_for_the_same_tests_get_different_names():
    given = [Case(bad="v1", run=f"pytest {folder}/test_x.py") for folder in "aba"]
    found = find_cases(find_cases([*given, Path("test_x.py")]))
    names = [name_of(one) for one in found]
    assert len(set(names)) == len(names) == 3
    assert all(name.startswith("test_x") for name in names)
    assert [load_spec(one, Overrides()).name for one in found[:2]] == names[:2]
