"""Published packages that depend on tvm-ffi, held still while it moves."""

import json
from pathlib import Path

import pytest
import yaml

CASES = Path(__file__).parents[2] / "cases/downstream"
REPROS = Path(__file__).with_name("repros")
pytestmark = pytest.mark.slow  # tilelang and xgrammar need torch


@pytest.mark.parametrize(
    ("package", "pin", "good", "bad", "culprit"),
    [
        ("tvm", "apache-tvm==0.27.0.post1", "0.1.14.post0", "0.1.16", "0.1.15.post1"),
        # This tilelang requires a tvm-ffi before 0.1.13.
        ("tilelang", "tilelang==0.1.16", "0.1.12", "0.1.13.post2", "0.1.13.post2"),
    ],
)
def test_a_shipped_case_finds_the_release_that_broke_it(cli, package, pin, good, bad, culprit):
    case = CASES / f"with_{package}.yaml"
    assert yaml.safe_load(case.read_text())["pip"] == [pin], "the answer is for another version"
    outcome = cli.run(case, "--good", good, "--bad", bad)
    assert [result["culprit"] for result in outcome.results] == [culprit], outcome.stderr


def test_xgrammar_passes_on_a_wheel_and_on_a_build_from_source(cli):
    repos = ["pypi-source:apache-tvm-ffi", "pypi:apache-tvm-ffi"]
    for repo in repos:
        flags = "--repo", repo, "--branch", "0.1.16", "--state", "state"
        outcome = cli("watch", CASES / "with_xgrammar.yaml", *flags)
        assert (outcome.code, outcome.stdout) == (0, ""), outcome.stderr
    states = [json.loads(path.read_text()) for path in (cli.folder / "state").iterdir()]
    seen = sorted((state["repo"], state["revision"], state["has_bug"]) for state in states)
    assert seen == [(repo, "0.1.16", False) for repo in repos]


def test_both_breaks_of_an_older_tilelang_are_named(cli):
    case = yaml.safe_load((CASES / "with_tilelang.yaml").read_text())
    case |= {"script": str(REPROS / "tilelang_visitor.py"), "pip": ["tilelang==0.1.8"]}
    (cli.folder / "case.yaml").write_text(yaml.safe_dump(case))
    outcome = cli.run("case.yaml", "--good", "0.1.9", "--bad", "0.1.16")
    _, first, second = outcome.result["stages"]
    assert (first["first"], second["first"]) == ("0.1.10", "0.1.12")
    assert "no attribute '_inst'" in first["summary"]
    assert "'__dict__' of 'type' objects is not writable" in second["summary"]
    assert "from 0.1.10: " in outcome.stderr and "from 0.1.12: " in outcome.stderr
