"""Progress on stderr: a live line on a terminal, plain lines elsewhere. Results go to stdout."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tvmbisect.cli.wrapping import wrapped
from tvmbisect.errors import Error
from tvmbisect.events import Compiled, Event, Listener, Narrowed, Remarked, StepBegan
from tvmbisect.history.model import short
from tvmbisect.report.wording import one_line
from tvmbisect.results.events import CaseStopped, Probed, RangeChosen, SearchBegan
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count, show_duration

_VERDICT_STYLES = {"good": "green", "bug": "red", "other": "yellow", "unbuildable": "magenta"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MOST_LINES_OF_CODE = 60
_SECONDS_OF_A_LONG_STEP, _SECONDS_BETWEEN_LINES = 5, 30


class _Screen(ABC):
    """The listener that prints verdicts and remarks."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._verdicts: dict[str, str] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case StepBegan(text):
                self._show_step(text)
            case Compiled(done, total):
                self._show_detail(compiled=f"{done}/{total}")
            case Narrowed(candidates, seconds):
                left = f"{count(candidates, 'candidate')} left, about {show_duration(seconds)}"
                self._show_detail(outlook=left)
            case Remarked(text):
                self._say(text)
            case SearchBegan():
                self._verdicts.clear()
                self._show_detail(outlook="")
            case RangeChosen(case, kind, candidates):
                self._say(f"{case}: looking for the {kind} among {count(candidates, 'candidate')}")
            case Probed(key, probe) if self._verdicts.get(key) != probe.verdict:
                self._verdicts[key] = probe.verdict
                kinds = ["patched" * bool(probe.patches), "by a person" * probe.by_person]
                remarks = ", ".join(filter(None, [probe.purpose, *kinds]))
                name = short(probe.commit) + (f" [{remarks}]" if remarks else "")
                self._say(f"{probe.verdict:>11}  {name}  {probe.summary or probe.title}")
            case CaseStopped(problem):
                for line in f"error: {Error(problem.cause, problem.remedy)}".splitlines():
                    self._say(line)

    @abstractmethod
    def _show_step(self, text: str) -> None: ...

    @abstractmethod
    def _show_detail(self, **details: Any) -> None:
        """How far the build has `compiled`, or the search's `outlook`."""

    def _say(self, text: str) -> None:
        line = Text(wrapped(printable(text.replace("\n", " ")), self._console.file))
        for verdict, style in _VERDICT_STYLES.items():
            line.highlight_regex(rf"^ *{verdict}(?=  )", style)
        self._console.print(line, soft_wrap=True)


class _Plain(_Screen):
    """For a log: a step is printed only once it has turned out to be long."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._details: dict[str, str] = {}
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
    """Keeps what passes quickly on one line that is redrawn."""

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


def show(text: str, *, style: str = "", stderr: bool = False, wrap: bool = True) -> None:
    """Without `wrap`, a command or a line of code stays whole for copying."""
    console, text = Console(stderr=stderr, highlight=False), printable(text)
    console.print(Text(wrapped(text, console.file) if wrap else text, style), soft_wrap=True)


def show_code(text: str, language: str, *, stderr: bool = False) -> None:
    lines = printable(text).splitlines()
    for line in lines[:_MOST_LINES_OF_CODE]:
        style = _DIFF_STYLES.get(line[:1], "") if language == "diff" else ""
        show(f"    {line}".rstrip(), style=style, stderr=stderr, wrap=False)
    if len(lines) > _MOST_LINES_OF_CODE:
        show(f"    and {count(len(lines) - _MOST_LINES_OF_CODE, 'more line')}", stderr=stderr)


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, stderr: bool = False
) -> None:
    table = Table(
        *(Column(heading, overflow="fold") for heading in headings),
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for row in rows:
        table.add_row(
            *(Text(one_line(str(cell)), _VERDICT_STYLES.get(str(cell), "")) for cell in row)
        )
    console = Console(stderr=stderr)
    if not console.is_terminal:
        console.width = 200
    console.print(table)
