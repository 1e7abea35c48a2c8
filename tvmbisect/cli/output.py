"""Prints text, tables and JSON. Slow imports wait until they are needed, to keep `--help` quick."""

import json
import os
import textwrap
from collections.abc import Iterable, Sequence
from typing import IO

import typer

VERDICT_STYLES = {"good": "green", "bug": "red", "other": "yellow", "unbuildable": "magenta"}


def show_json(**fields: object) -> None:
    typer.echo(json.dumps({"format": 1, **fields}, indent=2))


def show(text: str, *, style: str = "", stderr: bool = False, wrap: bool = True) -> None:
    """Print text. Without `wrap`, a command or a line of code stays whole for copying."""
    from rich.console import Console
    from rich.text import Text

    from tvmbisect.util.printable import printable

    console, text = Console(stderr=stderr, highlight=False), printable(text)
    console.print(Text(wrapped(text, console.file) if wrap else text, style), soft_wrap=True)


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, stderr: bool = False
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from tvmbisect.report.wording import one_line

    table = Table(
        *(Column(heading, overflow="fold") for heading in headings),
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for row in rows:
        table.add_row(
            *(Text(one_line(str(cell)), VERDICT_STYLES.get(str(cell), "")) for cell in row)
        )
    console = Console(stderr=stderr)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def wrapped(text: str, stream: IO[str]) -> str:
    """Wrap text between words for a terminal, never inside a path. A file or pipe gets it as is."""
    width = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    return "\n".join(_fill(line, width) for line in text.split("\n")) if width else text


def _fill(line: str, width: int) -> str:
    indent = " " * (len(line) - len(line.lstrip()) + 2)
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
