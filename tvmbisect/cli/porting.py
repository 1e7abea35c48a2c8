"""The command that ports files to another revision's API."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import tvmbisect
from tvmbisect.cli.command import command
from tvmbisect.cli.flags import Json, keywords
from tvmbisect.cli.output import show, show_json
from tvmbisect.errors import ExitCode
from tvmbisect.spec.flags import MachineFlags
from tvmbisect.util.units import count

if TYPE_CHECKING:
    from tvmbisect.workflows.port import PortedFile

app = typer.Typer()


@command(
    app,
    "tvmbisect port repro.py --to 0.27.0",
    "tvmbisect port src tests --to latest --repo pypi:apache-tvm --write",
)
def port(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Python files, or folders of them.")
    ],
    to: Annotated[str, Option(metavar="REV", help="A hash, tag, branch, version or date.")],
    machine: MachineFlags,
    write: Annotated[bool, Option("--write", help="Change the files.")] = False,
    repo: Annotated[
        str | None,
        Option(metavar="URL", help="A git URL or path, or pypi:NAME. Default: the config's."),
    ] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="Default: the nearest bisect.yaml, else the shipped one."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the diff that ports files to a revision's API. Exits 1 if some is left to do."""
    from tvmbisect.cli.terminal import showing_events

    keys: dict[str, Any] = keywords(machine) | {"repo": repo, "config": config}
    with showing_events() as listener:
        ported = tvmbisect.port(files, to=to, write=write, on_event=listener, **keys)
    if as_json:
        show_json(files=list(map(asdict, ported)))
    else:
        _show_diff("".join(file.diff for file in ported))
        _summarise(ported, write)
    is_whole = not any(file.unported for file in ported)
    raise typer.Exit(ExitCode.FOUND if is_whole else ExitCode.NO_SINGLE_ANSWER)


def _show_diff(diff: str) -> None:
    if not sys.stdout.isatty():  # byte for byte, so that it applies
        typer.echo(diff.encode(errors="surrogateescape"), nl=False)
        return
    for line in diff.split("\n")[:-1]:
        show(line.rstrip("\r"), style={"+": "green", "-": "red"}.get(line[:1], ""), wrap=False)


def _summarise(ported: "list[PortedFile]", write: bool) -> None:
    if applied := dict.fromkeys(note.text for file in ported for note in file.ports):
        show("Ported:", style="bold", stderr=True)
        show("\n".join(f"  {text}" for text in applied), stderr=True)
    if left := [f"  {f.path}:{note.line}: {note.text}" for f in ported for note in f.unported]:
        show("Left to do by hand:", style="bold", stderr=True)
        show("\n".join(left), stderr=True)
    if not (changed := sum(bool(file.diff) for file in ported)):
        show("No file was changed." if left else "There is nothing to port.", stderr=True)
    elif write:
        show(f"Changed {count(changed, 'file')}.", stderr=True)
    else:
        show(f"Add --write to change {count(changed, 'file')}.", stderr=True)
