"""Runs a Python script many times on one build, in forks of a process that has imported TVM.

Forks share an address layout and a hash seed, so their runs are stored apart from fresh ones.
"""

import ast
import os
import re
import select
import sys
import threading
import time
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePosixPath
from uuid import uuid4

from tvmbisect.build.slots import free_slot
from tvmbisect.errors import MachineTrouble
from tvmbisect.probe.repro import Repro
from tvmbisect.sandbox.model import QUIT_GRACE_SECONDS, Job, Sandbox
from tvmbisect.sandbox.transcript import Transcript
from tvmbisect.spec.scripts import parse
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import write_text
from tvmbisect.verdict.model import Run

_MOST_SERVERS = 6  # `explain` compares up to five builds
_PATIENCE_SECONDS = 30  # beyond the timeout, which the server enforces itself
_MOST_AT_IMPORT = 1024**2  # bytes of output
_IMPORTED_BY_TVM = {*sys.stdlib_module_names, "numpy"}


def modules_to_preload(repro: Repro, packages: Collection[str]) -> tuple[str, ...]:
    """Return a script's imports up to its first package under test, or none if it cannot fork.

    Any other statement before that import might affect it, as by setting a variable.
    """
    script = repro.script or ""
    if repro.uses_pytest or repro.case.gpu or not script.endswith(".py"):
        return ()
    own = {part.removesuffix(".py") for name in repro.files for part in PurePosixPath(name).parts}
    before: list[str] = []
    for statement in parse(repro.files[script].content).body:
        match statement:
            case ast.Expr(ast.Constant()):
                continue
            case ast.Import(aliases):
                modules = [alias.name for alias in aliases]
            case ast.ImportFrom(str(module), level=0):
                modules = [module]
            case _:
                return ()
        for module in modules:
            if (top := module.partition(".")[0]) in own:
                return ()
            if top in packages:
                return (*before, top)
            before += [] if top in _IMPORTED_BY_TVM else [module]
    return ()


class _ServerLost(OSError):
    """The server has ended, or does not answer."""


class _Process:
    """A job that serves forks. Its output has their output, between the server's messages."""

    def __init__(self, sandbox: Sandbox, job: Job) -> None:
        self._sandbox, self._job = sandbox, job
        source, sink = os.pipe()
        self._output = os.fdopen(source, "rb", buffering=0)
        self._unread = b""
        self._at_import: bytes | None = None
        """What the imports printed, once they are done."""
        self._thread = threading.Thread(target=self._serve, args=(sink,), daemon=True)
        self._thread.start()

    def run(self, job: Job) -> Run:
        assert job.timeout
        name = uuid4().hex
        write_text(job.mounts["GUEST"].path / "order", f"{name} {job.timeout} {QUIT_GRACE_SECONDS}")
        seconds, messages = job.timeout + _PATIENCE_SECONDS, list[bytes]()
        before = b""
        for chunk in self._until_message(name, seconds, messages):
            before = (before + chunk)[-_MOST_AT_IMPORT:]
        if self._at_import is None:
            self._at_import = before
        started, chunks = time.monotonic(), self._until_message(name, seconds, messages)
        output = chain([self._at_import], chunks)
        transcript = Transcript(output, None, job.wanted, self._sandbox.places(job))
        transcript.ends_within(None)
        took, ending = time.monotonic() - started, re.fullmatch(rb"(\d+) ([01])", messages[-1])
        # A repro can print the server's message too, but cannot hide that it is still running.
        if not ending or self._sandbox.count_processes(self._job.slot) != 1:
            raise _ServerLost
        return transcript.as_run(int(ending[1]), ending[2] == b"1", took)

    def stop(self) -> None:
        self._output.close()
        while self._thread.is_alive():  # the job may only be starting
            with suppress(MachineTrouble):  # the job removes its container too
                self._sandbox.sweep(self._job.slot)
            self._thread.join(0.5)

    def _serve(self, sink: int) -> None:
        def forward(chunk: bytes) -> None:
            stream.write(chunk)
            stream.flush()

        # A fresh run follows any failure, and reports it if it is real.
        with suppress(MachineTrouble, OSError), os.fdopen(sink, "wb") as stream:
            self._sandbox.run(self._job, forward)

    def _until_message(self, name: str, seconds: float, messages: list[bytes]) -> Iterator[bytes]:
        """Yield the output up to the server's next message, and add that to `messages`."""
        deadline, pattern = time.monotonic() + seconds, f"<{name}>(.{{1,9}}?)<{name}>".encode()
        waiting = select.poll()
        waiting.register(self._output, select.POLLIN)
        while not (found := re.search(pattern, self._unread)):
            yield self._unread[: -len(pattern)]  # the rest may be the start of a message
            is_ready = (left := deadline - time.monotonic()) > 0 and waiting.poll(1000 * left)
            if not (chunk := self._output.read(65536) if is_ready else b""):
                raise _ServerLost
            self._unread = self._unread[-len(pattern) :] + chunk
        yield self._unread[: found.start()]
        messages.append(found[1])
        self._unread = self._unread[found.end() :]


class ForkServer:
    """Serves the forks of one build, from a work folder that it keeps to itself."""

    def __init__(self, sandbox: Sandbox, cache: Cache, modules: Sequence[str]) -> None:
        self._sandbox, self._modules = sandbox, modules
        self._held = ExitStack()
        self.slot: Path = self._held.enter_context(free_slot(cache, "forks-"))
        # Other jobs in the slot end by killing its processes, so the server has another name.
        self._own = self.slot / "server"
        self._process: _Process | None = None
        self._serves: tuple[Job, str] | None = None
        self._has_refused = False
        for leftovers in (self.slot, self._own):
            sandbox.sweep(leftovers)

    def run(self, job: Job, builds: str) -> Run | None:
        """Run a job that is laid out with these builds, or return None if it needs a fresh run."""
        if self._has_refused:
            return None
        env = {**job.env, "TVMBISECT_PRELOAD": " ".join(self._modules)}
        serving = replace(job, slot=self._own, env=env, timeout=None, wanted=(), read_only=True)
        self._sandbox.restore(job.toolchain)
        if self._serves != (serving, builds):
            self._stop()
        is_first, self._serves = not self._process, (serving, builds)
        self._process = self._process or _Process(self._sandbox, serving)
        try:
            return self._process.run(job)
        except _ServerLost:
            self._has_refused = is_first
            self._stop()
            return None

    def close(self) -> None:
        with self._held:
            self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()


class ForkServers:
    """Keeps the servers that a session used last. Each is lent to one thread at a time."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._idle: list[tuple[Hashable, ForkServer]] = []
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, key: Hashable, sandbox: Sandbox, modules: Sequence[str]) -> Iterator[ForkServer]:
        whole = key, tuple(modules)
        with self._lock:
            place = next((n for n, (other, _) in enumerate(self._idle) if other == whole), None)
            server = None if place is None else self._idle.pop(place)[1]
        server = server or ForkServer(sandbox, self._cache, modules)
        try:
            yield server
        except BaseException:
            server.close()
            raise
        with self._lock:
            self._idle.append((whole, server))
        self.close(keep=_MOST_SERVERS)

    def close(self, keep: int = 0) -> None:
        with self._lock:
            while len(self._idle) > keep:
                self._idle.pop(0)[1].close()
