"""Runs probes on this machine: one at a time, or several where that cannot change an answer."""

import re
import resource
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from dataclasses import replace
from weakref import WeakSet

import psutil

from tvmbisect.build.builder import NotBuilt
from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.probe.executor import Assignment, Executor
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.options import Options
from tvmbisect.spec.scripts import measures_time

Outcome = Observation | Unavailable

_MOST_AT_ONCE = 4  # a wider search spends many more runs, and saves few rounds
_LEAST_MEMORY = 2 * 1024**3  # bytes
_DEADLINES = re.compile(rb"\b(?:timeout|alarm|benchmark)\b")
_SOURCE_SUFFIXES = (".py", ".sh", ".bash", ".cc", ".cpp", ".h")


class ThisMachine:
    """The `Workers` of a session that has no cluster."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._disturbed: WeakSet[Executor] = WeakSet()
        """The cases with a run that timed out or met trouble, which another run may have caused."""

    def width(self, executor: Executor, like: Request, *, compiling: bool) -> int:
        repro, sandbox = like.repro or executor.repro, executor.sandbox
        # A build takes every core. A search starts again after a misleading run, so it risks none.
        if compiling or like.restarts or executor in self._disturbed or _needs_whole_machine(repro):
            return 1
        # Outside a container, two runs may use one file or port, so only guesses overlap there.
        # Not even they do if a repro edits its packages, which one might do as they are restored.
        is_confined = sandbox.name == "docker" and not repro.case.network
        if not (is_confined or (like.series == "guess" and not sandbox.was_damaged())):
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
        # The culprit and its parent take turns, so that neither's load can affect the other.
        is_pair = len(set(requests)) > 1 and any(one.series == "verification" for one in requests)
        if len(requests) < 2 or is_pair:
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
            _stop(executor, [future for future in futures if not future.cancel()])


def _stop(executor: Executor, running: Sequence[Future[Outcome]]) -> None:
    """End the runs that Ctrl-C or an error has left. A killed run may be retried, so keep at it."""
    while not all(future.done() for future in running):
        # A second Ctrl-C must leave no process behind. A container may be gone already.
        with suppress(KeyboardInterrupt, MachineTrouble):
            executor.kill_runs()
            wait(running, timeout=0.1)


def _needs_whole_machine(repro: Repro) -> bool:
    """Tell whether a repro's outcome may depend on its time, its memory or the GPU."""
    case = repro.case
    names = (n for n in repro.files if n == repro.script or n.lower().endswith(_SOURCE_SUFFIXES))
    texts = [(case.run or "").encode(), *(repro.files[name].content for name in names)]
    is_timed = any(measures_time(text) or _DEADLINES.search(text) for text in texts)
    return bool(is_timed or case.metric or case.gpu or case.expect == "kill")


def _memory_for_a_run() -> int:
    """Guess a run's bytes from the largest child so far. A container's processes are not ours."""
    largest = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return max(2 * largest, _LEAST_MEMORY)
