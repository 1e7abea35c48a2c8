"""Runs probes on this machine: one at a time, or several where they cannot disturb each other."""

import re
import resource
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from dataclasses import replace
from weakref import WeakSet

import psutil

from tvmbisect.build.builder import NotBuilt
from tvmbisect.errors import Unavailable
from tvmbisect.probe.executor import Assignment, Executor
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.options import Options
from tvmbisect.spec.scripts import measures_time

Outcome = Observation | Unavailable

_MOST_AT_ONCE = 4  # a wider search spends many more runs, and saves few rounds
_LEAST_MEMORY = 2 * 1024**3  # bytes
_SHARED = re.compile(
    rb"""
    (?<![\w./})\]])/(?!dev/null|proc/|sys/|(?:usr/)?bin/)\w  # an absolute path
    | \.\./ | \b(?:SITE|TOOLCHAIN|pip)\b
    | (?i:socket|rpc|localhost|127\.0\.0\.1|shared_?memory)
    """,
    re.VERBOSE,
)
_SOURCE_SUFFIXES = (".py", ".sh", ".bash", ".cc", ".cpp", ".h")


class ThisMachine:
    """The `Workers` of a session that has no cluster."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._disturbed: WeakSet[Executor] = WeakSet()
        """The cases with a run that timed out or met trouble, which another run may have caused."""

    def width(self, executor: Executor, like: Request, *, compiling: bool) -> int:
        repro = like.repro or executor.repro
        is_confined = executor.sandbox.name == "docker" and not repro.case.network
        # A build takes every core, and a search starts again because something misled it.
        if compiling or like.restarts or executor in self._disturbed:
            return 1
        if _needs_whole_machine(repro) or (not is_confined and _may_share_state(repro)):
            return 1
        memory_allows = psutil.virtual_memory().available // _memory_for_a_run()
        return max(1, min(self._options.cores, memory_allows, _MOST_AT_ONCE))

    def execute(
        self, executor: Executor, assignments: Sequence[Assignment]
    ) -> Iterator[tuple[Assignment, Outcome]]:
        alone = list(assignments)
        if (width := self._width_for(executor, [one.request for one in assignments])) > 1:
            for assignment, outcome in _side_by_side(executor, assignments, width):
                if not self._note_disturbance(executor, outcome):
                    alone.remove(assignment)
                    yield assignment, outcome
        for assignment in alone:
            self._note_disturbance(executor, outcome := executor.execute(assignment))
            yield assignment, outcome

    def close(self) -> None:
        pass

    def _width_for(self, executor: Executor, requests: Sequence[Request]) -> int:
        # An answer must hold even if a repro shares a file in a way that its source does not show.
        is_checked_later = all(request.series == "search" for request in requests)
        if len(requests) < 2 or not (is_checked_later or len(set(requests)) == 1):
            return 1
        return min(self.width(executor, request, compiling=False) for request in set(requests))

    def _note_disturbance(self, executor: Executor, outcome: Outcome) -> bool:
        runs = [] if isinstance(outcome, Unavailable) else [outcome.run, *outcome.tests.values()]
        if is_disturbed := any(run.timed_out or run.trouble for run in runs):
            self._disturbed.add(executor)
        return is_disturbed


def _side_by_side(
    executor: Executor, assignments: Sequence[Assignment], width: int
) -> Iterator[tuple[Assignment, Outcome]]:
    """Yield the outcome of each assignment, apart from those that turn out to need a build."""

    def start(one: Assignment) -> Outcome:
        # With no good end there is no control run, since a timeout is tried again alone anyway.
        no_builds = replace(one.rebuild, may_compile=False)
        return executor.execute(replace(one, good_end=None, rebuild=no_builds))

    with ThreadPoolExecutor(width) as pool:
        futures = {pool.submit(start, assignment): assignment for assignment in assignments}
        try:
            for future in as_completed(futures):
                if not isinstance(future.exception(), NotBuilt):
                    yield futures[future], future.result()
        finally:
            # After Ctrl-C or an error, the others must end too. Each may retry a killed run.
            running = [future for future in futures if not future.cancel()]
            while wait(running, timeout=0.1).not_done:
                executor.kill_runs()


def _needs_whole_machine(repro: Repro) -> bool:
    """Tell whether a repro's outcome may depend on its time, its memory or the GPU."""
    case = repro.case
    is_timed = case.metric or any(map(measures_time, _texts_of(repro)))
    return bool(is_timed or case.gpu or case.expect == "kill")


def _may_share_state(repro: Repro) -> bool:
    """Tell whether two runs may use one file or port. Each has its own folder, home and TMPDIR.

    The source of a test in the repository is not at hand, and many of TVM's own start a server.
    """
    return bool(repro.case.test) or any(map(_SHARED.search, _texts_of(repro)))


def _texts_of(repro: Repro) -> list[bytes]:
    case = repro.case
    settings = [case.run or "", *case.args, *case.env.values()]
    names = (n for n in repro.files if n == repro.script or n.lower().endswith(_SOURCE_SUFFIXES))
    return [*(text.encode() for text in settings), *(repro.files[n].content for n in names)]


def _memory_for_a_run() -> int:
    """Guess a run's bytes from the largest child so far. A container's processes are not ours."""
    largest = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return max(2 * largest, _LEAST_MEMORY)
