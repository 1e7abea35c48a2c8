"""Runs the real command in a process of its own."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.forked import run_forked

_NOT_INHERITED = ("GITHUB_", "TVMBISECT_", "PYTHONDONTWRITEBYTECODE")
_READ_ON_IMPORT = ("GIT_", "GITHUB_ACTIONS", "PYTHON")  # by GitPython, typer and Python itself


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def results(self):
        return self.json["results"]

    @property
    def result(self):
        assert len(self.results) == 1, self.stderr
        return self.results[0]

    @property
    def culprit(self):
        assert (self.code, self.result["status"]) == (0, "found"), self.stderr
        return self.result["culprit"]


class Cli:
    """Works in `folder`, with the local backend unless told otherwise."""

    def __init__(self, folder, cache):
        self.folder, self.cache = Path(folder), Path(cache)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        self.env = inherited | {
            "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, and tests run side by side
            "TVMBISECT_BACKEND": "local",
            "TVMBISECT_CACHE_DIR": str(cache),
        }

    def start(self, *args, env=None):
        return subprocess.Popen(
            [sys.executable, "-m", "tvmbisect", *map(str, args)],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *args, env=None, stdin=""):
        """Run the command in a fork, or in a new Python if a variable matters on import."""
        whole = self.env | (env or {})
        sets_early = any(name.startswith(_READ_ON_IMPORT) for name in env or ())
        if sets_early or whole.get("PATH") != os.environ["PATH"]:
            return finish(self.start(*args, env=env), stdin)
        return _checked(Outcome(*run_forked(list(map(str, args)), self.folder, whole, stdin)))

    def run(self, *args, env=None):
        return self("run", *args, "--json", env=env)


def finish(process, stdin=""):
    stdout, stderr = process.communicate(stdin)
    return _checked(Outcome(process.returncode, stdout, stderr))


def _checked(outcome):
    assert ", in guarded" not in outcome.stderr, outcome.stderr  # a traceback of tvmbisect's own
    return outcome


def wait_until(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert process is None or process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
