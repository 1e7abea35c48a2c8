"""Runs the command in a fork of a process that has imported it, which saves a second a call."""

import atexit
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", __name__, "tests.support.preloaded"])
_STREAMS = ("stdin", "stdout", "stderr")


def run_forked(args, cwd, env, stdin):
    """Its exit code, stdout and stderr."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in _STREAMS]
        files[0].write_text(stdin)
        process = _FORKS.Process(target=_main, args=(args, cwd, env, files))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return process.exitcode, files[1].read_text(), files[2].read_text()


def _main(args, cwd, env, files):
    from tests.support.preloaded import COMMAND

    for number, file in enumerate(files):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = os.fdopen(0)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir, sys.argv = None, ["tvmbisect", *args]
    try:
        COMMAND(prog_name="tvmbisect")
    finally:
        atexit._run_exitfuncs()
