"""The command that works through bug reports."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import tvmbisect
from tvmbisect.cli.command import command, recording
from tvmbisect.cli.flags import Json, Out, keywords
from tvmbisect.cli.output import show
from tvmbisect.spec.flags import MachineFlags, TriageFlags

app = typer.Typer()


@command(
    app,
    "tvmbisect triage apache/tvm#19572 --repo pypi:apache-tvm",
    "tvmbisect triage apache/tvm --label needs-triage --state triage-state --budget 5h",
    "tvmbisect triage reports/ --repo pypi:apache-tvm --at 0.27.0",
)
def triage(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="A report or ONNX model, a folder of them, OWNER/REPO#N, or OWNER/REPO.",
        ),
    ],
    flags: TriageFlags,
    machine: MachineFlags,
    labels: Annotated[
        list[str] | None,
        Option("--label", metavar="NAME", help="Take OWNER/REPO's issues with this label."),
    ] = None,
    at: Annotated[
        str | None, Option(metavar="REV", help="The newest revision. Default: the tip.")
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the answers here, and do only what is new.")
    ] = None,
    post: Annotated[
        bool, Option("--post", help="Comment on each issue whose status has changed.")
    ] = False,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Run the script of each bug report, and say which are fixed, regressed or duplicates."""
    from tvmbisect.cli.triage_table import print_triage

    given = {"at": at, "state": state, "post": post, **keywords(flags, machine)}
    with recording(out, "triage") as (folder, listener):
        done = tvmbisect.triage(
            sources, labels=labels or (), out=folder, on_event=listener, **given
        )
    print_triage(done, stderr=as_json)
    show(f"\nThe page: {folder / 'index.html'}", stderr=as_json, wrap=False)
    if as_json:
        typer.echo(done.model_dump_json(indent=2))
    raise typer.Exit(done.exit_code)
