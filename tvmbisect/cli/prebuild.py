"""The command that fills a store."""

import json
from dataclasses import asdict

import typer

import tvmbisect
from tvmbisect.cli.command import command
from tvmbisect.cli.flags import Json, OneCase, keywords, one_case
from tvmbisect.spec.flags import CaseFlags, MachineFlags
from tvmbisect.util.units import count

app = typer.Typer()


@command(
    app,
    "tvmbisect prebuild cases/yolo_vta.yaml --store s3://bucket/tvm",
    "tvmbisect prebuild --good v0.25.0 --bad main --store /srv/www/tvm --budget 5h",
)
def prebuild(case: OneCase, flags: CaseFlags, machine: MachineFlags, as_json: Json = False) -> None:
    """Put every distinct build between the ends into --store. Run it again to resume or extend."""
    from tvmbisect.cli.terminal import show, showing_events

    flags = flags if case else flags | {"run": "true"}
    with showing_events() as listener:
        done = tvmbisect.prebuild(
            one_case(case, flags), on_event=listener, **keywords(flags, machine)
        )
    if as_json:
        typer.echo(json.dumps({"format": 1, **asdict(done)}, indent=2))
        return
    has = f"{count(done.builds, 'build')} for {count(done.revisions, 'revision')}"
    show(f"The store has {has}: {done.added} new, {done.failed} failed.", style="bold")
    if done.unavailable:
        show(f"{count(done.unavailable, 'revision')} could not be had, or had no recipe.")
