"""Progress on stderr: a live line on a terminal, plain lines elsewhere. Results go to stdout."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tvmbisect.progress import Progress
from tvmbisect.report.wording import one_line, printable
from tvmbisect.units import count, show_duration

_VERDICT_STYLES = {"good": "green", "bug": "red", "other": "yellow", "unbuildable": "magenta"}
_SECONDS_BETWEEN_BUILD_LINES = 30


def _outlook(commits: int, seconds: float) -> str:
    return f"{count(commits, 'candidate')} left, about {show_duration(seconds)}"


class _Plain(Progress):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._last_step = ""
        self._last_commits = 0
        self._last_time = time.monotonic()

    def step(self, text: str) -> None:
        if text != self._last_step:
            self._last_step, self._last_time = text, time.monotonic()
            self.say(text)

    def built(self, done: int, total: int) -> None:
        if time.monotonic() - self._last_time > _SECONDS_BETWEEN_BUILD_LINES:
            self._last_time = time.monotonic()
            self.say(f"{self._last_step}: {done}/{total}")

    def remaining(self, commits: int, seconds: float) -> None:
        if commits != self._last_commits:
            self._last_commits = commits
            self.say(_outlook(commits, seconds))

    def say(self, text: str) -> None:
        line = Text(printable(text.replace("\n", " ")))
        for verdict, style in _VERDICT_STYLES.items():
            line.highlight_regex(rf"^ *{verdict}(?=  )", style)
        self._console.print(line, soft_wrap=True)


class _Live(_Plain):
    def __init__(self, console: Console, display: progress.Progress) -> None:
        super().__init__(console)
        self._display = display
        self._task = display.add_task("starting", total=None, outlook="", compiled="")

    def step(self, text: str) -> None:
        self._display.reset(self._task, description=one_line(text))
        self._display.update(self._task, compiled="")

    def built(self, done: int, total: int) -> None:
        self._display.update(self._task, compiled=f"{done}/{total}")

    def remaining(self, commits: int, seconds: float) -> None:
        self._display.update(self._task, outlook=_outlook(commits, seconds))


@contextmanager
def showing_progress() -> Iterator[Progress]:
    console = Console(stderr=True, highlight=False)
    if not console.is_interactive:
        yield _Plain(console)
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


def show(text: str, *, style: str = "", stderr: bool = False) -> None:
    Console(stderr=stderr, highlight=False).print(Text(printable(text), style), soft_wrap=True)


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
