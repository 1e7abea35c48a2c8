"""Runs probes on this machine: one at a time, or several where that cannot change an answer."""

import re
import resource
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import suppress
from copy import copy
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
        # A build takes every core. A restarted search runs alone, in case an overlap misled it.
        if compiling or like.restarts or executor in self._disturbed:
            return 1
        # Outside a container, two runs may use one file or port, so only guesses overlap there.
        # If a repro edits its packages, nothing does: an edit during their reinstall would stay.
        is_confined = sandbox.name == "docker" and not repro.case.network
        if not (is_confined or (like.series == "guess" and not sandbox.was_damaged())):
            return 1
        if _needs_whole_machine(repro):  # last, since it reads all of the repro's source
            return 1
        memory_allows = psutil.virtual_memory().available // _memory_for_a_run()
        return max(1, min(self._options.cores, memory_allows, _MOST_AT_ONCE))

    def execute(
        self, executor: Executor, assignments: Sequence[Assignment]
    ) -> Iterator[tuple[Assignment, Outcome]]:
        alone = list(assignments)
        if self._may_overlap(executor, [one.request for one in assignments]):
            for assignment, outcome in _side_by_side(executor, assignments):
                if not self._note_disturbance(executor, outcome):
                    alone.remove(assignment)
                    yield assignment, outcome
        for assignment in alone:
            self._note_disturbance(executor, outcome := executor.execute(assignment))
            yield assignment, outcome

    def close(self) -> None:
        pass

    def _may_overlap(self, executor: Executor, requests: Sequence[Request]) -> bool:
        # The culprit and its parent take turns, so that neither's load can affect the other.
        is_pair = len(set(requests)) > 1 and any(one.series == "verification" for one in requests)
        widths = (self.width(executor, request, compiling=False) for request in requests)
        return len(requests) > 1 and not is_pair and len(requests) <= min(widths)

    def _note_disturbance(self, executor: Executor, outcome: Outcome) -> bool:
        runs = [] if isinstance(outcome, Unavailable) else [outcome.run, *outcome.tests.values()]
        if is_disturbed := any(run.timed_out or run.trouble for run in runs):
            self._disturbed.add(executor)
        return is_disturbed


def _side_by_side(
    executor: Executor, assignments: Sequence[Assignment]
) -> Iterator[tuple[Assignment, Outcome]]:
    """Yield the outcome of each assignment, apart from those that turn out to need a build."""
    copies = [copy(executor) for _ in assignments]  # so that stopping them leaves the case's own
    try:
        futures = {_start(own, one): one for own, one in zip(copies, assignments, strict=True)}
        for future in as_completed(futures):
            if not isinstance(future.exception(), NotBuilt):
                yield futures[future], future.result()
    finally:
        while copies:
            with suppress(KeyboardInterrupt):  # a second Ctrl-C must leave no process behind
                copies[-1].stop()
                copies.pop()


def _start(executor: Executor, assignment: Assignment) -> Future[Outcome]:
    """Work on an assignment in a daemon thread. A pool's would delay Ctrl-C by a whole download."""
    future: Future[Outcome] = Future()
    no_builds = replace(assignment.rebuild, may_compile=False)

    def work() -> None:
        try:
            # With no good end there is no control run: a timeout is tried again alone anyway.
            outcome = executor.execute(replace(assignment, good_end=None, rebuild=no_builds))
            future.set_result(outcome)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _needs_whole_machine(repro: Repro) -> bool:
    """Tell whether a repro's outcome may depend on its time, its memory or the GPU."""
    case = repro.case
    names = (n for n in repro.files if n == repro.script or n.lower().endswith(_SOURCE_SUFFIXES))
    texts = [(case.run or "").encode(), *(repro.files[name].content for name in names)]
    is_timed = any(measures_time(text) or _DEADLINES.search(text) for text in texts)
    # A test of the repository may be timed in any of the tree's files.
    return bool(is_timed or case.test or case.metric or case.gpu or case.expect == "kill")


def _memory_for_a_run() -> int:
    """Guess a run's bytes from the largest child so far. A container's processes are not ours."""
    largest = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return max(2 * largest, _LEAST_MEMORY)
