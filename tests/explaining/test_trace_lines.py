"""The tracing of Python lines, in real processes."""

import signal

import pytest

from tests.support.toy import REPRO
from tvmbisect.events import Progress
from tvmbisect.explaining.reduction import traced_lines, tracing_lines
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options

PACKAGE = "def on_import():\n    return 0\non_import()\ndef work():\n    return 1\n"
WORK = {"python/tvm/__init__.py:5"}


def trace(toy, repro, files=None):
    [commit] = toy.repo.commits(
        [{"python/tvm/__init__.py": PACKAGE, "src/core.py": ""} | (files or {})]
    )
    spec = load_spec(toy.case(None, commit, repro=repro), Overrides())
    session = Session(Options(toy.cli.cache, "local"), Progress())
    runner, history = Runner(spec, session), session.builds(spec).history
    runner.ensure([request := tracing_lines(Request(history.resolve(commit)))])
    assert not runner.known(Request(commit))
    [observation] = runner.known(request)
    return observation.run, traced_lines(observation.files)


def test_it_holds_what_runs_after_the_import_and_nothing_else(toy):
    run, lines = trace(toy, REPRO)
    assert (run.exit_code, run.output, lines) == (0, "", WORK)


def test_a_package_that_imports_another_is_still_being_imported(toy):
    files = {
        "python/tvm_ffi/__init__.py": "def setup():\n    return 0\n",
        "python/tvm/__init__.py": PACKAGE + "import tvm_ffi\ntvm_ffi.setup()\n",
    }
    assert trace(toy, REPRO, files)[1] == WORK


def test_it_survives_a_crash(toy):
    run, lines = trace(toy, f"{REPRO}import os\nos.abort()")
    assert (run.exit_code, lines) == (128 + signal.SIGABRT, WORK)


@pytest.mark.parametrize(
    "call",
    [
        "list(concurrent.futures.ThreadPoolExecutor(8).map(lambda _: tvm.work(), range(64)))",
        "os.wait() if os.fork() else tvm.work()",
        "subprocess.run([sys.executable, '-c', 'import tvm; tvm.work()'], check=True)",
    ],
    ids=["threads", "a fork", "a new process"],
)
def test_it_follows(toy, call):
    run, lines = trace(toy, f"import concurrent.futures, os, subprocess, sys, tvm\n{call}")
    assert (run.exit_code, lines) == (0, WORK)
