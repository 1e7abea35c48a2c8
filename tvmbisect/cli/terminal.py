"""Shows progress on stderr: as one live line on a terminal, and otherwise as plain lines."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from rich import progress
from rich.console import Console
from rich.table import Column
from rich.text import Text

from tvmbisect.cli.output import VERDICT_STYLES, wrapped
from tvmbisect.errors import Error
from tvmbisect.events import Compiled, Event, Listener, Measured, Narrowed, Remarked, StepBegan
from tvmbisect.history.model import short
from tvmbisect.report.wording import one_line
from tvmbisect.results.events import (
    CaseStopped,
    Probed,
    RangeChosen,
    SearchAdvanced,
    SearchBegan,
    SearchEnded,
    SearchWithdrawn,
)
from tvmbisect.results.result import Probe
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count, show_duration

_SECONDS_OF_A_LONG_STEP, _SECONDS_BETWEEN_LINES = 5, 30


@dataclass
class _SearchState:
    case: str = ""
    tests: Sequence[str] = ()
    is_running: bool = False
    outlook: str = ""
    """What the runs in progress are for, and how much of the search is left."""
    steps_left: int = 0
    probes: dict[str, Probe] = field(default_factory=dict)
    """The latest probe for each key of a `Probed` event."""
    printed: dict[str, Probe] = field(default_factory=dict)
    """The probe that was printed last for each commit."""


class _Screen(ABC):
    """The listener that prints verdicts and remarks, and shows the step that began last."""

    _has_live_line = False

    def __init__(self, console: Console) -> None:
        self._console = console
        self._searches: dict[int | None, _SearchState] = defaultdict(_SearchState)
        self._shown = self._searches[None]

    def __call__(self, event: Event) -> None:
        search = self._searches[event.search]
        if event.search is not None:  # a shared build belongs to no search
            self._shown = search
        match event:
            case StepBegan(text):
                self._show_step(text and self._labelled(search, text))
            case Compiled(done, total):
                self._show_detail(compiled=f"{done}/{total}")
            case Narrowed(candidates, seconds):
                self._narrowed(search, candidates, seconds)
            case Measured():
                self._measured(self._shown, event)  # during calibration it has no number
            case Remarked(text):
                self._say(self._labelled(search, text))
            case SearchBegan(result):
                search.case, search.tests, search.is_running = result.case, result.tests, True
            case SearchAdvanced(result):
                search.tests = result.tests
            case SearchEnded() | SearchWithdrawn():
                search.outlook, search.is_running = "", False
            case RangeChosen(case, kind, candidates):
                what = f"{kind} of {search.tests[0]}" if search.tests else kind
                self._say(f"{case}: looking for the {what} among {count(candidates, 'candidate')}")
            case Probed(key, probe):
                search.outlook = ""  # the next runs may be for verification
                self._probed(search, key, probe)
            case CaseStopped(problem):
                for line in f"error: {Error(problem.cause, problem.remedy)}".splitlines():
                    self._say(line)
        self._show_detail(outlook=self._shown.outlook)

    def _narrowed(self, search: _SearchState, candidates: int, seconds: float) -> None:
        steps = max(candidates - 1, 1).bit_length()
        search.outlook = (
            f"bisecting, {count(candidates, 'candidate')} left"
            f" (about {count(steps, 'step')}, {show_duration(seconds)})"
        )
        if steps != search.steps_left and not self._has_live_line:
            search.steps_left = steps
            self._say(f"{search.case}: {search.outlook}")

    def _measured(self, search: _SearchState, event: Measured) -> None:
        search.outlook = (
            f"comparing {event.one} with {event.other}, {count(event.rounds, 'round')} done"
            f" (about {event.rounds_left} more, {show_duration(event.seconds)})"
        )
        if event.rounds.bit_count() == 1 and not self._has_live_line:  # 1, 2, 4, 8 and so on
            self._say(f"{search.case}: {search.outlook}")

    def _probed(self, search: _SearchState, key: str, probe: Probe) -> None:
        same_request, search.probes[key] = search.probes.get(key), probe
        if same_request and same_request.verdict == probe.verdict:
            return
        kinds = ["patched" * bool(probe.patches), "by a person" * probe.by_person]
        remarks = ", ".join(filter(None, [probe.purpose, *kinds, "ported" * bool(probe.ports)]))
        name = short(probe.commit) + (f" [{remarks}]" if remarks else "")
        earlier = same_request or search.printed.get(probe.commit)
        if earlier and earlier.verdict != probe.verdict:
            why = _why_changed(earlier, probe, is_same_request=bool(same_request))
            name += f" (was {earlier.verdict}; {why})" if why else ""
        search.printed[probe.commit] = probe
        about = self._labelled(search, f"{name}  {probe.summary or probe.title}")
        self._say(f"{probe.verdict:>11}  {about}")

    def _labelled(self, search: _SearchState, text: str) -> str:
        """Put the case's name before a line while several searches share the screen."""
        are_several = sum(one.is_running for one in self._searches.values()) > 1
        return f"{search.case}: {text}" if are_several and search.case else text

    @abstractmethod
    def _show_step(self, text: str) -> None: ...

    @abstractmethod
    def _show_detail(self, **details: Any) -> None:
        """Show, beside the step, how far the build has `compiled` or the search's `outlook`."""

    def _say(self, text: str) -> None:
        line = Text(wrapped(printable(text.replace("\n", " ")), self._console.file))
        for verdict, style in VERDICT_STYLES.items():
            line.highlight_regex(rf"^ *{verdict}(?=  )", style)
        self._console.print(line, soft_wrap=True)


def _why_changed(old: Probe, new: Probe, *, is_same_request: bool) -> str:
    """Say why a commit has another verdict than before, as far as its two probes tell."""
    if new.by_person or old.by_person:
        return "a person gave this verdict" if new.by_person else "now judged by running the repro"
    if new.patches != old.patches:
        return f"now with {', '.join(new.patches)}" if new.patches else "now without patches"
    if (new.profile, new.fallback) != (old.profile, old.fallback):
        is_fast = new.profile == "fast" and not new.fallback
        return "now built with " + ("the fast profile" if is_fast else "upstream's flags")
    if new.repairs != old.repairs:
        return f"now built with the {'repaired' if new.repairs else 'original'} recipe"
    if new.ports != old.ports:
        return "now with another port" if new.ports else "now run as written"
    if not is_same_request:  # a purpose, such as "with 1a2b reverted", already says why
        return "" if old.purpose or new.purpose else "this is a separate build or run of the commit"
    if new.runs > old.runs:
        return f"run again, and the bug showed in {new.bug_runs} of {new.runs} runs"
    if new.values:
        return "judged again with a new threshold"
    if (old.verdict, new.verdict) == ("other", "bug"):
        return "judged again, and its error counts as the bug"
    if (old.verdict, new.verdict) == ("bug", "other"):
        return "judged again, and its error is not the bug"
    return "judged again now that more is known about the bug"


class _Plain(_Screen):
    """Writes lines for a log, in which a step is printed only once it turns out to be long."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._details = {"compiled": "", "outlook": ""}
        self._step_ended = threading.Event()

    def end_step(self) -> None:
        self._step_ended.set()

    def _show_step(self, text: str) -> None:
        self.end_step()
        self._step_ended, self._details["compiled"] = threading.Event(), ""
        if text:
            threading.Thread(
                target=self._follow, args=(text, self._step_ended), daemon=True
            ).start()

    def _show_detail(self, **details: Any) -> None:
        self._details |= details

    def _follow(self, step: str, ended: threading.Event) -> None:
        seconds, last = _SECONDS_OF_A_LONG_STEP, ""
        while not ended.wait(seconds):
            details = ", ".join(filter(None, self._details.values()))
            if (line := f"{step}: {details}" if details else step) != last:
                self._say(line)
            seconds, last = _SECONDS_BETWEEN_LINES, line


class _Live(_Screen):
    """Shows the current step on one line of a terminal, which is redrawn."""

    _has_live_line = True

    def __init__(self, console: Console, display: progress.Progress) -> None:
        super().__init__(console)
        self._display = display
        self._task = display.add_task("starting", total=None, outlook="", compiled="")

    def _show_step(self, text: str) -> None:
        self._display.reset(self._task, description=one_line(text))
        self._display.update(self._task, compiled="")

    def _show_detail(self, **details: Any) -> None:
        self._display.update(self._task, **details)


@contextmanager
def showing_events(*, may_redraw: bool = True) -> Iterator[Listener]:
    console = Console(stderr=True, highlight=False)
    if not (console.is_interactive and may_redraw):
        plain = _Plain(console)
        try:
            yield plain
        finally:
            plain.end_step()
        return
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
        progress.TextColumn("{task.fields[compiled]}", style="cyan"),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[outlook]}", style="dim"),
    )
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False
    ) as display:
        yield _Live(console, display)
