"""Lets a person look at a build, in the sandbox where the repro would run."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.probe.executor import Executor
from tvmbisect.probe.model import Request
from tvmbisect.sandbox.model import Job, Sandbox
from tvmbisect.verdict.model import Run

_LOG_TAIL = 2000


@dataclass(frozen=True)
class Shell:
    """A built revision, laid out in the repro's folders."""

    sandbox: Sandbox
    job: Job
    revision: str

    def run_repro(self, timeout: float) -> Run:
        return self.sandbox.run(replace(self.job, timeout=timeout))

    def interact(self) -> int:
        """Hand the terminal to a shell in which `repro` runs the case, and return its exit code."""
        script = f"""
            repro() {{ bash -c {shlex.quote(self.job.script)}; }}
            export -f repro
            PS1='({short(self.revision)}) \\W \\$ ' exec bash --norc
        """
        env = {"TERM": os.environ.get("TERM", "dumb"), **self.job.env}
        return self.sandbox.interact(replace(self.job, script=script, env=env))


@contextmanager
def open_shell(executor: Executor, request: Request) -> Iterator[Shell]:
    """Build a request, and keep its folders as they are while the block runs."""
    with executor.built(request) as (outcome, workspace):
        if not all(built.stored.succeeded for built in outcome.builds):
            cause = (
                f"{short(request.revision)} does not build:\n{outcome.builds[-1].log[-_LOG_TAIL:]}"
            )
            raise BadInput(cause, "Pick another revision, or add a patch to the case.")
        job = workspace.lay_out(executor.plan(request), outcome.builds, executor.repro, None)
        workspace.sandbox.install(job.toolchain)
        yield Shell(workspace.sandbox, job, request.subject)
