"""Gets a build: from the store, from another machine, or by compiling it."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from tvmbisect.build.compiler import TreeCompiler
from tvmbisect.build.model import Build
from tvmbisect.build.neighbours import most_alike, refused_source, suspects, why_missing
from tvmbisect.errors import MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.history.model import short
from tvmbisect.history.protocol import History
from tvmbisect.sandbox.model import Sandbox
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import BuildSummary, RebuildPolicy, Store, StoredBuild
from tvmbisect.store.packing import select_outputs
from tvmbisect.store.remote import DamagedBuild, RemoteStore
from tvmbisect.util.redact import redact


class NotBuilt(Exception):
    """A build would have to be compiled, which the caller has ruled out."""


@dataclass(frozen=True)
class Built:
    part: str
    stored: StoredBuild
    log: str
    unpack: Callable[[Path], None]
    seconds: float
    """The time spent compiling in this call, or zero for a stored build."""


class Builder:
    def __init__(
        self, history: History, sandbox: Sandbox, cache: Cache, options: Options, progress: Progress
    ) -> None:
        self.remote = RemoteStore(options.store, progress) if options.store else None
        self._may_push = bool(self.remote and self.remote.is_writable)
        self._store = Store(cache)
        self._compiler = TreeCompiler(sandbox, cache, options, progress)
        self._history = history
        self._sandbox = sandbox
        self._cache = cache
        self._options = options
        self._progress = progress

    def known(self) -> dict[str, BuildSummary]:
        """Return, by key, every build that the cache or the shared store has."""
        shared = self.remote.entries() if self.remote else {}
        return {**shared, **{stored.key: stored for stored in self._store.records()}}

    @contextmanager
    def built(
        self, build: Build, revision: str, slot: Path, rebuild: RebuildPolicy
    ) -> Iterator[Built]:
        """Fetch or compile a build, and keep it in the cache while the block runs."""
        # Or compiling the next probe's other parts could evict this one, which it often needs.
        self._cache.hold(f"latest build of {build.part}", self._cache.using(build.key))
        with self._cache.using(build.key):
            stored, seconds = self._obtain(build, revision, slot, rebuild)
            unpack = partial(self._store.unpack, stored)
            yield Built(build.part, stored, self._store.log(stored.key), unpack, seconds)

    def _obtain(
        self, build: Build, revision: str, slot: Path, rebuild: RebuildPolicy
    ) -> tuple[StoredBuild, float]:
        with self._cache.lock(f"build-{build.key}"):
            known, seconds = self._store.verified(build.key), 0.0
            if is_new := not known or rebuild.covers(known) or self._has_built_elsewhere(known):
                known = self._fetch(build, revision) or known
            if not known or rebuild.covers(known):
                if not rebuild.may_compile:
                    raise NotBuilt
                known = self._compile(build, revision, slot, known.attempts if known else 0)
                seconds = known.seconds
            is_checking_store = self._options.fills_store and self._options.fresh
            self._share(build, known, replaces=bool(seconds) or is_checking_store)
        if is_new:
            self._store.shrink(self._options.cache_limit)
        return known, seconds

    def _has_built_elsewhere(self, known: StoredBuild) -> bool:
        entry = self.remote.entry(known.key) if self.remote and not known.succeeded else None
        return bool(entry and entry.succeeded)

    def _fetch(self, build: Build, revision: str) -> StoredBuild | None:
        if not self.remote:
            return None
        name = _name(build, revision)
        self._progress.step(f"fetching the build of {name}")
        try:
            if stored := self.remote.pull(build.key, self._store):
                return stored
            if not self._options.fills_store:
                why = why_missing(build, self.remote.entries().values())
                self._progress.say(f"the store has no build of {name}: {why}")
        except DamagedBuild as damage:
            self._progress.say(f"the store's build of {name} cannot be used: {damage}")
        return None

    def _share(self, build: Build, stored: StoredBuild, *, replaces: bool) -> None:
        """Upload a build to the shared store, where a failure never replaces a success."""
        if not (self.remote and self._may_push):
            return
        try:
            there = self.remote.entry(stored.key)
            if not there or (replaces if there.succeeded == stored.succeeded else stored.succeeded):
                # An earlier release may have stored the log with secrets that it did not know.
                log = redact(self._store.log(stored.key), build.secrets)
                self.remote.push(self._store.with_log(stored, log), self._store)
        except MachineTrouble as error:
            if self._options.fills_store:
                raise
            self._may_push = False
            self._progress.say(f"the shared store is only read from now on, since {error.cause}")

    def _compile(self, build: Build, revision: str, slot: Path, failures: int) -> StoredBuild:
        self._sandbox.install(build.toolchain)
        self._progress.step(f"building {_name(build, revision)} ({build.profile})")
        dated, known = self._history.describe(revision).date, self.known().values()
        day = date.fromisoformat(dated) if dated else None
        finished, folder = self._compiler.compile(build, slot, suspects(build, day, known))
        log, succeeded = redact(finished.output, build.secrets), finished.exit_code == 0
        outputs = list(select_outputs(folder, build.outputs or ["*"])) if succeeded else []
        if succeeded and build.outputs and not outputs:
            log += f"\nerror: nothing in $BUILD matches the outputs {list(build.outputs)}\n"
            succeeded = False
        summary = BuildSummary(
            key=build.key,
            succeeded=succeeded,
            revision=revision,
            part=build.part,
            profile=build.profile,
            seconds=finished.seconds,
            attempts=1 if succeeded else failures + 1,
            made=time.time(),
            day=day,
            refused="" if succeeded else refused_source(log),
            key_parts=build.key_parts,
        )
        with ExitStack() as in_use:
            like = self._base(most_alike(build, day, known), in_use) if succeeded else None
            return self._store.add(summary, log, folder, outputs, like)

    def _base(self, alike: list[BuildSummary], in_use: ExitStack) -> StoredBuild | None:
        """Pick a build to store a delta against. Fetch one only to shrink the shared store."""
        for number, other in enumerate(alike):
            if stored := self._pinned(other.key, in_use, may_fetch=self._may_push and not number):
                return stored
        return None

    def _pinned(self, key: str, in_use: ExitStack, *, may_fetch: bool) -> StoredBuild | None:
        if not (may_fetch or self._store.record(key)):
            return None
        in_use.enter_context(self._cache.using(key))
        if (stored := self._store.verified(key)) or not (self.remote and may_fetch):
            return stored
        lock = self._cache.lock(f"build-{key}")  # do not wait: its holder may want our lock
        with suppress(DamagedBuild, MachineTrouble, TimeoutError), lock.acquire(blocking=False):
            return self._store.verified(key) or self.remote.pull(key, self._store)
        return None


def _name(build: Build, revision: str) -> str:
    return f"{build.part} for {short(revision)}" if build.part else short(revision)
