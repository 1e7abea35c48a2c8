"""A repro must load TVM from the revision under test, but may load TVM's add-ons from elsewhere."""

import subprocess
import sys

import pytest

from tests.support.toy import BUG, GOOD
from tvmbisect.toolchain.pip import run_uv

ORCJIT = "libtvm_ffi_orcjit.so"
OWN = {"packages": ["tvm"], "libraries": ["libtvm"]}


def bisect_loading(toy, name, config):
    """The repro loads a library of this name from outside the tree, and then imports tvm."""
    library = toy.folder / name
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    toy.configure(config)
    commits = toy.history((1, GOOD), (1, BUG))
    repro = f"import ctypes\nctypes.CDLL({str(library)!r})\nimport tvm\ntvm.work()\n"
    return toy.bisect(*commits, repro=repro), commits[1]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        (ORCJIT, {}),
        (ORCJIT, {"extends": "shipped"}),
        (ORCJIT, {"under_test": OWN}),
        (ORCJIT, {"under_test": OWN | {"add_ons": ["libtvm_plugin"]}, "extends": "shipped"}),
        ("libtvm_plugin.so.1", {"under_test": OWN | {"add_ons": ["libtvm_plugin"]}}),
    ],
)
def test_an_add_on_may_come_from_outside_the_tree(toy, name, config):
    outcome, culprit = bisect_loading(toy, name, config)
    assert outcome.culprit == culprit


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("libtvm_ffi.so", {}),
        ("libtvm_tirx_llvm_backend.so", {}),
        ("libtvm_plugin.so", {"under_test": OWN}),
        (ORCJIT, {"under_test": OWN | {"libraries": ["libtvm_ffi_orcjit"]}}),
    ],
)
def test_a_library_under_test_from_outside_the_tree_is_refused(toy, name, config):
    outcome, _ = bisect_loading(toy, name, config)
    assert outcome.code == 2
    assert f"{name}, which is not the TVM under test" in " ".join(outcome.stderr.split())


@pytest.mark.parametrize("launcher", ["", "exec env", "timeout 60"])
def test_a_command_that_replaces_pythonpath_is_refused_only_for_another_tvm(toy, launcher):
    (toy.folder / "mine/tvm").mkdir(parents=True)
    toy.write("mine/tvm/__init__.py", GOOD)
    [commit] = toy.history((1, GOOD))

    def check(path):
        run = f"export PYTHONPATH={path}; {launcher} python3 -c 'import tvm'"
        return toy.cli("check", toy.case(None, None, run=run), "--at", commit)

    refused = check(toy.folder / "mine")
    assert refused.code == 2
    assert "mine/tvm/__init__.py, which is not the TVM" in " ".join(refused.stderr.split())
    assert check("$SRC/python:$BUILD").code == 0


@pytest.mark.parametrize(
    ("library", "code"), [("libtvm.so", 2), (ORCJIT, 0), ("$WORK/libtvm_model.so", 0)]
)
def test_a_program_that_is_not_python_is_refused_for_another_library(toy, library, code):
    path = library if "/" in library else toy.folder / library
    run = f"cc -shared -xc /dev/null -o {path} && LD_PRELOAD={path} /bin/true"
    outcome = toy.cli("check", toy.case(None, None, run=run), "--at", *toy.history((1, GOOD)))
    assert outcome.code == code
    assert ("libtvm.so, which is not the TVM" in " ".join(outcome.stderr.split())) == bool(code)


def test_a_command_may_read_the_loaders_output_itself(toy):
    case = toy.case(None, None, run="LD_DEBUG=libs /bin/true 2>&1 | grep libc")
    assert toy.cli("check", case, "--at", *toy.history((1, GOOD))).code == 0


@pytest.mark.real
def test_the_real_orcjit_is_accepted_but_not_the_ffi_that_pip_installs_with_it(toy):
    toy.configure(pip=["apache-tvm-ffi-orcjit==0.1.3"])
    without_ffi = toy.history((1, GOOD), (1, BUG))
    toy.repo.git("checkout", "-qf", "main")
    flags = [f"--python={sys.executable}", f"--target={toy.repo}/python", "--no-deps"]
    run_uv("pip", "install", *flags, "apache-tvm-ffi==0.1.16")
    toy.repo.git("add", "--force", "python")
    toy.repo.git("commit", "-qm", "Put the FFI in the tree")
    with_ffi = toy.history((1, GOOD), (1, BUG))
    repro = "import tvm_ffi_orcjit, tvm\ntvm.work()\n"

    assert toy.bisect(*with_ffi, repro=repro).culprit == with_ffi[1]
    refused = toy.bisect(*without_ffi, repro=repro)
    assert refused.code == 2
    assert "loaded $SITE/tvm_ffi/" in " ".join(refused.stderr.split())


@pytest.mark.parametrize(
    "run",
    [
        '"$(readlink -f "$(command -v python3)")" -c pass',
        "valgrind() { bash -c '! type python3 | grep $GUEST'; }; valgrind",
    ],
)
def test_a_command_that_needs_pythons_own_binary_gets_no_wrapper(toy, run):
    case = toy.case(None, None, run=run)
    assert toy.cli("check", case, "--at", *toy.history((1, GOOD))).code == 0


@pytest.fixture
def mine(toy):
    """A TVM outside the tree, which has the bug."""
    (toy.folder / "mine/tvm").mkdir(parents=True)
    toy.write("mine/tvm/__init__.py", BUG)
    return str(toy.folder / "mine")


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(child, env={'PYTHONPATH': mine})",
        "subprocess.run(child, env={'PYTHONPATH': mine}, close_fds=False)",
        "os.environ['PYTHONPATH'] = mine; subprocess.run(child)",
        "os.environ['PYTHONPATH'] = mine; os.system(shlex.join(child))",
    ],
)
def test_a_child_with_its_own_pythonpath_is_refused_for_another_tvm(toy, mine, start):
    child = "child = [sys.executable, '-c', 'import tvm']"
    repro = f"import os, shlex, subprocess, sys, tvm\nmine = {mine!r}\n{child}\n{start}\n"
    refused = toy.cli("check", toy.case(None, None, repro=repro), "--at", *toy.history((1, GOOD)))
    assert refused.code == 2
    assert "mine/tvm/__init__.py, which is not the TVM" in " ".join(refused.stderr.split())


def with_empty_environment(path):
    return f"/usr/bin/env -i PYTHONPATH={path} {sys.executable} -c 'import tvm; tvm.work()'"


@pytest.mark.parametrize("command", ["check", "scan", "try"])
def test_another_tvm_that_cannot_be_watched_is_refused(toy, mine, command):
    good, bad = toy.history((1, GOOD), (1, BUG))
    flags = {"check": ["--at", good], "scan": [], "try": ["--patch", f"{bad}..{good}"]}[command]
    refused = toy.cli(command, toy.case(good, bad, run=with_empty_environment(mine)), *flags)
    assert refused.code == 2
    assert "as with no TVM at all" in " ".join(refused.stderr.split())


def test_a_static_program_is_refused(toy):
    source = toy.write("app.c", "int main(void) { return 0; }")
    subprocess.run(["cc", "-static", source, "-o", toy.folder / "app"], check=True)
    [bad] = toy.history((1, BUG))
    refused = toy.cli("check", toy.case(None, bad, run=f"{toy.folder}/app", tries=1), "--at", bad)
    assert "as with no TVM at all" in " ".join(refused.stderr.split())


@pytest.mark.parametrize(
    "run",
    [with_empty_environment("$SRC/python:$BUILD"), "grep -qs return $BUILD/core.py || exit 1"],
)
def test_the_tvm_under_test_is_accepted_where_it_cannot_be_watched(toy, run):
    good, bad = toy.history((1, GOOD), (1, BUG))
    assert (
        toy.cli("check", toy.case(good, bad, run=run), "--at", bad, "--json").json["verdict"]
        == "bug"
    )


def test_a_wheel_is_hidden_too_to_see_whether_the_repro_needs_it(toy, index, mine):
    toy.configure({"index": index.url})
    index.wheel("toy", "1.0", 1, {"tvm/__init__.py": BUG})
    for path, code in (("$SITE", 1), (mine, 2)):
        case = toy.case(None, "1.0", run=with_empty_environment(path), repo="pypi:toy")
        assert toy.cli("check", case, "--at", "1.0").code == code


def test_with_no_ends_to_compare_check_says_that_it_saw_no_tvm(toy, mine):
    case = toy.case(None, None, run=with_empty_environment(mine))
    checked = toy.cli("check", case, "--at", *toy.history((1, GOOD)))
    assert "not seen to load the TVM under test" in " ".join(checked.stderr.split())
