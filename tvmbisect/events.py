"""The general events, and how they are sent. Those of a search are in `results.events`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from threading import RLock

from tvmbisect.util.redact import Redactor


@dataclass(frozen=True)
class Event:
    """Something that happened during a run. More kinds may be added, so ignore unknown ones."""

    search: int | None = field(default=None, kw_only=True)
    """The number of the event's search, if any. Several searches may be in progress at once."""


Listener = Callable[[Event], None]


@dataclass(frozen=True)
class StepBegan(Event):
    """Something that may take a while has begun. Without a text, the last step has ended."""

    text: str


@dataclass(frozen=True)
class Compiled(Event):
    """The current build has finished `done` of its `total` commands."""

    done: int
    total: int


@dataclass(frozen=True)
class Narrowed(Event):
    """An estimate of the candidates and the time that the current search has left."""

    candidates: int
    seconds: float


@dataclass(frozen=True)
class Measured(Event):
    """Two revisions are being timed in turn, and it is not yet clear whether they differ."""

    one: str
    other: str
    rounds: int
    rounds_left: int
    """An estimate, from how fast the evidence has grown so far."""
    seconds: float
    """An estimate of the time that the remaining rounds take."""


@dataclass(frozen=True)
class Remarked(Event):
    """A line that is worth keeping on the screen."""

    text: str


@dataclass
class Progress:
    """Masks the secrets in each event, and passes the event to every listener."""

    listeners: tuple[Listener, ...] = ()
    redact: Redactor = field(default_factory=Redactor)
    search: int | None = None
    _search_numbers: Iterator[int] = field(default_factory=count)
    _sending: RLock = field(default_factory=RLock)
    """Listeners get one event at a time, though several probes may be running."""

    def for_new_search(self) -> "Progress":
        """Return a `Progress` with the same listeners, whose events carry a new search's number."""
        return replace(self, search=next(self._search_numbers))

    def send(self, event: Event) -> None:
        if self.listeners:
            with self._sending:
                event = self.redact(replace(event, search=self.search))
                for listener in self.listeners:
                    listener(event)

    def step(self, text: str) -> None:
        self.send(StepBegan(text))

    def built(self, done: int, total: int) -> None:
        self.send(Compiled(done, total))

    def say(self, text: str) -> None:
        self.send(Remarked(text))
