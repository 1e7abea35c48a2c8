"""Stores the bytecode of the modules that repros import, once for each content.

A repro only says which modules it had to compile. They are compiled again in a job that runs
nothing of the repro's or of its packages, so no run executes bytecode that another has written.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tvmbisect.build.slots import holds, mark
from tvmbisect.sandbox.model import PATCHED_SITE, Job, Mount, Sandbox
from tvmbisect.spec.load import Spec
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import clear_folder, digest, empty_folder, fingerprint

SOURCES = {"TVMBISECT_SOURCES": "$SITE:$TOOLCHAIN:$SRC:$BUILD"}

_COMPILER = Path(__file__).parent / "guest/tvmbisect_bytecode.py"
_NOTE = re.compile(rb"^(\d{1,9}) (/[^\0\n]+)$", re.MULTILINE)
_WORTH_A_JOB = 200_000  # bytes of source; a run compiles less than this sooner than a job starts
_MOST_MODULES = 20_000  # since each is checked before every run
_TIMEOUT_SECONDS = 300


class BytecodeStore:
    """Holds the bytecode for one version of Python, in one kind of sandbox."""

    def __init__(self, sandbox: Sandbox, cache: Cache, toolchain: Toolchain, spec: Spec) -> None:
        # A run can read the whole store, so a stranger's must not share one with private code.
        readers = spec.repo if spec.case.untrusted else ""
        key = digest(sandbox.name, toolchain.versions().get("python"), readers)
        # Any module that is left out would slow only the revisions that have it.
        self._least = 1 if spec.case.metric else _WORTH_A_JOB
        self._sandbox, self._cache, self._name = sandbox, cache, f"bytecode-{key}"
        cache.keep(self._name)
        self.folder = cache.folder("bytecode", key) / "modules"

    def restore(self) -> None:
        """Forget everything if a repro has written here, which it can without Docker."""
        with self._intact():
            pass

    def add(self, job: Job, notes: bytes) -> float:
        """Compile what a finished job noted as missing, unless it is little. Return the seconds."""
        sizes = {path: int(size) for size, path in _NOTE.findall(notes)}
        if sum(sizes.values()) < self._least:
            return 0
        work = empty_folder(job.slot / "bytecode")
        (work / "compiled").mkdir()
        (work / "paths").write_bytes(b"\n".join(sizes))
        shutil.copyfile(_COMPILER, work / "compile.py")
        mounts = {n: job.mounts[n] for n in ("SRC", "BUILD", PATCHED_SITE) if n in job.mounts}
        mounts["WORK"], env = Mount(work, writable=True), {name: job.env[name] for name in SOURCES}
        script = "exec python3 -BIS compile.py <paths"
        own = Job(script, job.toolchain, job.slot, mounts, env, _TIMEOUT_SECONDS, limited=True)
        compiling = self._sandbox.run(replace(own, with_packages=False))
        with self._intact():
            if sum(1 for _ in self.folder.iterdir()) > _MOST_MODULES:
                clear_folder(self.folder)
            for file in (work / "compiled").iterdir():
                file.replace(self.folder / file.name)
            mark(self.folder, fingerprint(self.folder))
        return compiling.seconds

    @contextmanager
    def _intact(self) -> Iterator[None]:
        with self._cache.lock(self._name):
            if not holds(self.folder, fingerprint(self.folder)):
                mark(self.folder, fingerprint(clear_folder(self.folder)))
            yield
