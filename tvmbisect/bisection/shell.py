"""The repro's sandbox, with a person at the keyboard."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tvmbisect.bisection.profiles import first_profile
from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.probe.lab import Lab
from tvmbisect.probe.model import Target
from tvmbisect.sandbox.model import Job

_LOG_TAIL = 2000


@contextmanager
def shell_job(lab: Lab, revision: str) -> Iterator[Job]:
    bench = lab.bench
    plan = bench.plan(Target(revision, first_profile(lab.spec.case)))
    with bench.runner.staged(revision, plan, bench.repro) as (builds, job):
        if job is None:
            cause = f"{short(revision)} does not build:\n{builds[-1].log[-_LOG_TAIL:]}"
            raise BadInput(cause, "Pick another revision, or add a patch to the case.")
        lab.sandbox.install(plan.toolchain)
        lab.progress.say("The tree is $SRC and the build $BUILD. Type repro to run the case.")
        script = f"""
            repro() {{ bash -c {shlex.quote(job.script)}; }}
            export -f repro
            PS1='({short(revision)}) \\W \\$ ' exec bash --norc
        """
        yield replace(job, script=script, env={"TERM": os.environ.get("TERM", "dumb"), **job.env})
