"""The command line. A command imports what it needs when it runs, so `--help` starts at once."""

from typing import Annotated

import typer

from tvmbisect import __version__
from tvmbisect.cli import (
    inspecting,
    maintenance,
    porting,
    searching,
    selftest,
    service,
    sharing,
    triaging,
)
from tvmbisect.cli.command import Group

app = typer.Typer(
    help="Find the commit that broke or fixed something in Apache TVM.",
    epilog="Start with: tvmbisect run repro.py --good v0.25.0 --bad main\n\n"
    "Exit codes: 0 found, 1 no single answer, 2 bad input, 3 trouble with the machine or a"
    " service, 70 a bug in tvmbisect, 75 budget spent, 130 interrupted.",
    cls=Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (searching, triaging, inspecting, porting, sharing, selftest, maintenance, service):
    app.add_typer(module.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"tvmbisect {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Declare the options that come before any command."""
