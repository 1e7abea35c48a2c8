"""The request for one run of a repro, and the observation that comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Literal

from tvmbisect.build.diagnosis import Symptom
from tvmbisect.build.model import Repair
from tvmbisect.build.plan import BuildRequest
from tvmbisect.probe.repro import Repro
from tvmbisect.util.files import digest
from tvmbisect.verdict.model import Run

Series = Literal[
    "search", "guess", "verification", "spot check", "explain", "explain again", "forked"
]
"""A `guess` may have been disturbed by another run, so it only chooses what a search runs next.

Only a run of the series `forked` may be a fork of a process that has imported TVM.
"""


@dataclass(frozen=True)
class Instrumentation:
    """Looks inside a run without editing the repro."""

    python: str = ""
    """Each Python process of the repro executes this source as it starts."""
    collect: tuple[str, ...] = ()
    """The files in the repro's folder that match these globs are returned with the observation."""

    @property
    def key(self) -> str:
        """Return the instrumentation's part of a stored run's key, which must never change."""
        return f"Instrumentation(python={self.python!r}, collect={self.collect!r})"


@dataclass(frozen=True)
class Selection:
    """The tests that a run of pytest is to run, each with an outcome of its own."""

    tests: tuple[str, ...] | None = None
    """Their ids, in the order in which they run. None is every test."""
    followed: str = ""
    """The test that is run again if machine trouble or a slow machine spoils it."""


@dataclass(frozen=True)
class Port:
    """The repro's files, rewritten for the API of one build. It is false if none was changed."""

    steps: tuple[str, ...] = ()
    """The changes that were applied, such as "tvm.arith is tvm.sym from 0.27"."""
    files: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return bool(self.files)

    @cached_property
    def key(self) -> str:
        return digest([(name, sha256(content).hexdigest()) for name, content in self.files])

    def applied_to(self, repro: Repro) -> Repro:
        for name, content in self.files:
            repro = repro.with_file(name, content)
        return repro


AS_WRITTEN = Port()


@dataclass(frozen=True)
class Request(BuildRequest):
    """A request to build a revision and run a repro on it."""

    series: Series = "search"
    """Stored runs are reused only within their series, so verification never reuses a search's."""
    restarts: int = 0
    """The search has started again this many times, each time without its earlier runs."""
    control: str | None = None
    """The revision to time right afterwards, as a measure of the machine's current speed."""
    repro: Repro | None = field(default=None, repr=False)
    """The repro to run in place of the case's own."""
    instrumentation: Instrumentation | None = None
    port: Port | None = field(default=None, repr=False)
    """The form in which to run the repro. None is as written, and ported if that stops."""
    asked_about: tuple[str, ...] = field(default=(), repr=False)
    """The missing names that are the bug, and so are not ported."""
    hash_seed: str = field(default="0", compare=False, repr=False)
    """The default for PYTHONHASHSEED. It is in no key: any seed gives a run that a user may get."""
    selection: Selection | None = field(default=None, compare=False, repr=False)
    """The runner sets this as it hands the request to a worker."""

    @property
    def key(self) -> str:
        """Identify the request within one call. The cache does not use this key."""
        diffs = [*self.changes, *(one.diff for one in self.backports)]
        checksums = [sha256(diff).hexdigest() for diff in diffs]
        porting = [*self.asked_about, *([] if self.port is None else [self.port.key])]
        return digest(repr(self), checksums, self.repro and self.repro.key, *porting)

    @property
    def series_key(self) -> str:
        """Encode the series and the restarts for the key of a stored run."""
        return "+" * self.restarts + ("" if self.series == "search" else self.series)

    @property
    def needs_fresh_runs(self) -> bool:
        """Whether an earlier call's runs are no use, since a repro may read files anywhere."""
        return self.series in ("verification", "spot check") or self.restarts > 0

    @property
    def subject(self) -> str:
        """Return the commit under test: the innermost pinned submodule's, or else the revision."""
        return self.pins[-1][1] if self.pins else self.revision

    @property
    def revisions(self) -> set[str]:
        """Return the main repository's revisions that planning the request needs."""
        others = self.environment_of, self.control, self.tests_from
        return {self.revision, *filter(None, others)}

    def at(self, revision: str) -> "Request":
        return replace(self, revision=revision)

    def pinning(self, path: str, commit: str) -> "Request":
        return replace(self, pins=(*self.pins, (path, commit)))

    def restarted(self) -> "Request":
        return replace(self, restarts=self.restarts + 1)


@dataclass(frozen=True)
class Observation:
    """Records one build and run. A `Judge` decides whether it shows the bug."""

    run: Run
    build_log: str = ""
    loaded: tuple[str, ...] = ()
    """The repro's processes loaded these packages and libraries under test."""
    fell_back: bool = False
    """If true, the fast profile gave no working build, so upstream's flags were used."""
    why_fell_back: str = ""
    smoke_failure: str = ""
    """How the build failed its smoke test, if the commit itself is the cause."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The files that the instrumentation collected, by path in the repro's folder."""
    tests: Mapping[str, Run] = field(default_factory=dict)
    """The run of each test by its id, if the request had a selection."""

    # The rest is not stored in the cache.
    build_seconds: float = 0
    repairs: tuple[Repair, ...] = ()
    symptom: Symptom | None = None
    port: Port = AS_WRITTEN
    """The form in which the repro ran."""

    @property
    def ports(self) -> tuple[str, ...]:
        return self.port.steps
