"""Logs that pytest really wrote, as CI systems store and show them."""

import os
import re
import subprocess
import sys
from functools import cache

import pytest

from tests.support.toy import PACKAGE
from tvmbisect.draft.extract import extract
from tvmbisect.draft.write import draft_case
from tvmbisect.errors import BadInput
from tvmbisect.spec.load import Overrides, load_spec

TARGETS = ["llvm -mcpu=x", "a - b", "x[0]", "it's", "a] - b", "a::b", "#1: $SRC `x`", "[", "XFAIL"]
SOURCE = f"""\
import os, pytest
@pytest.mark.parametrize("target", {[*TARGETS, "ok"]})
def test_build(target):
    print("import tvm\\ntvm.build(0.9, 'abc1234')")
    assert target == "ok", "got [1] - [2]"
class TestFuse:
    def test_loops(self): raise ValueError("cannot fuse these two loops")
@pytest.fixture
def device(): raise OSError("no device")
def test_run(device): pass
@pytest.mark.xfail
def test_known(): assert 0
@pytest.mark.skip
def test_skipped(): pass
def test_crash():
    if os.environ["CRASH"]: os.kill(os.getpid(), 11)
"""
OP, BROKEN = "tests/python/test_op.py", "tests/python/test_broken.py"
FAILED = {f"{OP}::test_build[{target}]" for target in TARGETS}
FAILED |= {f"{OP}::TestFuse::test_loops", f"{OP}::test_run", BROKEN}
COMMIT, OTHER, HEAD = "1a2b3c4d" * 5, "5e6f7a8b" * 5, "9c0d1e2f" * 5
SUMMARY = f"FAILED {OP}::test_a - KeyError: 'x'\nFAILED {OP}::test_b[1 2]\n"
BOTH = [f"{OP}::test_a", f"{OP}::test_b[1 2]"]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / OP).parent.mkdir(parents=True)
    (folder / OP).write_text(SOURCE)
    (folder / BROKEN).write_text("import a_module_that_is_gone\n")
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --continue-on-collection-errors\n")

    @cache
    def run(options, crash=""):
        env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CRASH": crash}
        command = [sys.executable, "-m", "pytest", *options.split()]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=folder, env=env, check=False, **output).stdout

    return run


def keys(text):
    return {entry.key: entry.value for entry in extract(text, "bug").entries if entry.value}


def notes(text):
    return " ".join(entry.note for entry in extract(text, "bug").entries)


def stamped(text, prefix="2026-01-15T09:30:00.1234567Z "):
    return re.sub(r"(?m)^", prefix, text)


def on_actions(repo, output, steps=""):
    return stamped(f"""\
Download action repository 'actions/checkout@v4' (SHA:{OTHER})
[command]/usr/bin/git remote add origin https://github.com/{repo}
{steps}
[command]/usr/bin/git log -1 --format=%H
{COMMIT}
Successfully installed apache-tvm-ffi-0.1.13 numpy-2.1.0
##[group]Run ./tests/scripts/task_python_unittest.sh
./tests/scripts/task_python_unittest.sh
{output}
##[error]Process completed with exit code 1.""")


@pytest.mark.parametrize("options", ["", "-q", "-vvs --color=yes", "-v -rs --tb=short"])
def test_every_failure_is_kept_at_any_verbosity(printed, options):
    found = keys(printed(options))
    assert (found.keys(), set(found["test"])) == ({"test"}, FAILED)


def test_a_worker_that_crashes_is_one_more_failure(printed):
    log = printed("-p xdist.plugin -n1 -v --color=yes", crash="1")
    assert set(keys(log)["test"]) == {*FAILED, f"{OP}::test_crash"}


def test_the_test_that_crashes_pytest_is_found_without_a_summary(printed):
    expected = [f"{OP}::{name}" for name in ("TestFuse::test_loops", "test_run", "test_crash")]
    assert keys(printed(f"-vs {OP} -k not(build)", crash="1"))["test"] == expected
    assert keys(printed(f"{OP} -k crash", crash="1"))["test"] == OP


def test_without_ids_the_file_is_run_or_the_gap_is_told(printed):
    assert set(keys(printed("-rs"))["test"]) == {OP, BROKEN}
    assert "totals count more" in notes(printed("-q -rs"))
    assert "totals count more" not in notes(printed("-q"))


SHOWN = {
    "Actions": stamped,
    "gh": lambda log: stamped(stamped(log.replace("\x1b", "^[")), "cpu (3.11)\tRun tests\t"),
    "Jenkins": lambda log: stamped(log, "[2026-01-15T09:30:00.123Z] "),
    "Jenkins in a browser": lambda log: stamped(log.replace("\x1b", ""), "09:30:00  "),
    "Jenkins on disk": lambda log: stamped(log, "\x1b[8mha:////4Ab+c/9==\x1b[0m[shard 1] "),
    "Windows": lambda log: "\ufeff" + stamped(log).replace("\n", "\r\n"),
    "docker build": lambda log: stamped(log, "#12 3.456 "),
    "quoted": lambda log: stamped(f"```\n{log}```", "> "),
}


@pytest.mark.parametrize("shown", SHOWN.values(), ids=SHOWN)
def test_what_ci_adds_makes_no_difference(printed, shown):
    log = printed("-vvs --color=yes")
    assert keys(shown(log)) == keys(log)


@pytest.mark.parametrize(
    ("line", "test"),
    [
        (f"FAILED {OP}::test_a[1] - assert [1] - [2]", f"{OP}::test_a[1]"),
        (f"FAILED {OP}::test_a[llvm -mcp...", f"{OP}::test_a"),
        (f"FAILED {OP}::test_a[a] - b] - KeyError", f"{OP}::test_a"),
        (f"FAILED {OP}::test_a[1]@gpu", f"{OP}::test_a[1]"),
        (f"FAILED {OP}::test_a[ghp_{'a' * 36}]", f"{OP}::test_a"),
        (f"FAILED ../../ci/tvm/{OP}::test_a", f"{OP}::test_a"),
        ("FAILED tests\\python\\test_op.py::test_a[\\xe9]", f"{OP}::test_a[\\xe9]"),
        (f"SUBFAILED[m [x]] (i=0) {OP}::Case::test_a - assert 0", f"{OP}::Case::test_a"),
        (f"{OP}::Case::()::test_a FAILED", f"{OP}::Case::test_a"),
        (f"{OP}::test_a\n[gw0] node down: Not properly terminated", f"{OP}::test_a"),
        ("____ ERROR collecting tests/python/relax ____", "tests/python/relax"),
        (f"{OP}::test_a RERUN [ 50%]\n{OP}::test_a PASSED [ 50%]", None),
        (f"{OP}::test_a Aborted in a child\nPASSED", None),
        (f"ERROR    {OP}:12 the device is busy", None),
        (f"{OP} crashes:\nSegmentation fault", None),
    ],
)
def test_lines(line, test):
    assert keys(line).get("test") == test


@pytest.mark.parametrize(
    ("repo", "steps", "ends"),
    [
        ("apache/tvm", "", {"bad": COMMIT}),
        ("apache/tvm", f"HEAD is now at 1a2b3c4 Merge {HEAD} into {OTHER}", {"bad": HEAD}),
        ("apache/tvm-ffi", "", {"repo": "https://github.com/apache/tvm-ffi", "bad": COMMIT}),
    ],
)
def test_the_bad_end_is_what_actions_checked_out(repo, steps, ends):
    assert keys(on_actions(repo, SUMMARY, steps)) == {**ends, "test": BOTH}


def test_the_bad_end_is_what_jenkins_checked_out_besides_its_library():
    log = f"""\
Started by timer
Fetching upstream changes from https://git.example/ci/library.git
Checking out Revision {OTHER} (main)
[Pipeline] checkout
Cloning repository https://me:hunter2hunter2@git.example/me/tvm.git
Checking out Revision {COMMIT} (main)
{SUMMARY}Finished: FAILURE"""
    assert keys(log) == {"repo": "https://git.example/me/tvm", "bad": COMMIT, "test": BOTH}


def test_a_project_that_installs_tvm_is_searched_on_wheels():
    found = keys(on_actions("me/kernels", SUMMARY))
    assert (found["repo"], found["bad"]) == ("pypi:apache-tvm-ffi", "0.1.13")
    assert found["run"] == f"python -m pytest {BOTH[0]} '{BOTH[1]}'"


def test_what_people_write_around_a_log_still_counts(printed):
    report = f"It fails on TVM 0.21.0:\n\n$ A='1 2' pytest tests/\n{printed('')}\n0.20.0 works."
    found = keys(report)
    assert set(found.pop("test")) == FAILED
    assert found == {"good": "0.20.0", "bad": "0.21.0", "env": {"A": "1 2"}}
    assert keys(f"```python\nimport tvm\ntvm.f()\n```\n{printed('')}")["script"] == "bug.py"


def test_one_failure_has_its_error_matched(printed):
    found = keys(on_actions("apache/tvm", printed(f"{OP} -k loops")))
    assert found["test"] == f"{OP}::TestFuse::test_loops"
    assert found["match"] == "cannot fuse these two loops"


def test_more_failures_than_a_case_holds_become_their_function():
    log = "".join(f"FAILED {OP}::test_a[{n}]\n" for n in range(10_001)) + f"ERROR {BROKEN}"
    assert keys(log)["test"] == [f"{OP}::test_a", BROKEN]


def test_a_log_may_be_long_and_hold_any_bytes_but_a_report_may_not(tmp_path):
    noise = b"\xff\x00" * 600_000 + b"\n"
    (log := tmp_path / "log").write_bytes(on_actions("apache/tvm", SUMMARY).encode() + noise)
    [case] = draft_case(tmp_path / "red", str(log)).files
    assert load_spec(case, Overrides()).case.tests == BOTH
    log.write_bytes(b"It fails." + noise)
    with pytest.raises(BadInput, match="larger than the limit of 1"):
        draft_case(tmp_path / "other", str(log))


def test_a_draft_of_hundreds_of_failures_runs_just_those(toy):
    test, names = "test" + "_long" * 60, [f"[{n}] b" for n in range(600)]  # too long for a command
    source = f"import pytest\n@pytest.mark.parametrize('n', {names})\ndef {test}(n): pass\n"
    commit = toy.repo.commit(PACKAGE | {"src/core.py": "work = 1\n", OP: source})
    lines = "".join(f"FAILED {OP}::{test}[{name}] - assert 0\n" for name in names[:500])
    toy.write("ci.log", f"It fails at commit {commit}:\n{stamped(lines)}")
    assert toy.cli("new", "red", "--from", "ci.log").code == 0
    assert toy.cli("check", "red.yaml", "--at", commit, "--out=out").code == 0
    logs = "".join(log.read_text() for log in (toy.folder / "out").rglob("*.log"))
    assert "500 passed, 100 deselected" in logs
