"""The command that tests the build recipe of every era of TVM on this machine."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from tvmbisect import __version__
from tvmbisect.cli.command import command, recording
from tvmbisect.cli.flags import Json, Out, keywords
from tvmbisect.cli.output import show, show_json, show_table
from tvmbisect.errors import ExitCode
from tvmbisect.history.model import short
from tvmbisect.spec.flags import MachineFlags
from tvmbisect.util.units import show_duration

if TYPE_CHECKING:
    from tvmbisect.workflows.selftest import EraResult

app = typer.Typer()


@command(app, "tvmbisect selftest", "tvmbisect selftest --at v0.8.0 --features cuda")
def selftest(
    machine: MachineFlags,
    at: Annotated[
        list[str] | None,
        Option(metavar="REV", help="Test this revision, not every era. Repeatable."),
    ] = None,
    features: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also build with this feature. Repeatable.")
    ] = None,
    repo: Annotated[
        str | None, Option(metavar="URL", help="The repository. Default: the config's.")
    ] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="Default: the nearest bisect.yaml, else the shipped one."),
    ] = None,
    only_list: Annotated[bool, Option("--list", help="List the eras, and build nothing.")] = False,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Build and test one commit of each era of TVM, and print a table to paste into an issue."""
    from tvmbisect.workflows.selftest import chosen_eras, config_for, try_eras

    keys = keywords(machine) | {"features": features, "repo": repo, "config": config}
    if only_list:
        eras = chosen_eras(config_for(keys), at or [])
        if as_json:
            typer.echo(json.dumps({"format": 1, "eras": [era.model_dump() for era in eras]}))
        else:
            rows = [(era.name, era.at, " ".join(era.features or [])) for era in eras]
            show_table(("era", "at", "features"), rows)
        return
    with recording(out, "selftest") as (folder, listener):
        trials = try_eras(at or [], keys, folder, listener)
    if as_json:
        show_json(eras=list(map(asdict, trials)))
    else:
        typer.echo(_as_markdown(trials))
    show(f"Logs: {folder / 'logs'}", stderr=True)
    raise typer.Exit(ExitCode.worst(trial.exit_code for trial in trials))


def _as_markdown(trials: Sequence["EraResult"]) -> str:
    from tvmbisect.report import document, markup
    from tvmbisect.report.document import Code, Line

    rows: list[list[Line]] = [
        [
            [trial.era],
            [Code(short(trial.commit or trial.at))],
            [" ".join(trial.features)],
            [trial.outcome],
            [trial.profile],
            [show_duration(trial.build_seconds) if trial.build_seconds else ""],
            [Code(text) for text in (trial.detail, *trial.repairs) if text],
        ]
        for trial in trials
    ]
    headings = ("Era", "Commit", "Features", "Result", "Profile", "Build", "Details")
    machine = next((trial.machine for trial in trials if trial.machine), "")
    opening = document.Paragraph([f"tvmbisect {__version__} selftest", Code(machine)])
    return markup.join(map(markup.block, [opening, *document.table(headings, rows)]))
