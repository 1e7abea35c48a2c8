"""The commands that read or write bug reports: new, report and post."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tvmbisect.cli.command import command
from tvmbisect.cli.flags import Json, RunFolder
from tvmbisect.cli.output import show
from tvmbisect.errors import BadInput, parsed

app = typer.Typer()


@command(app, "tvmbisect new yolo --from https://github.com/apache/tvm/issues/7301")
def new(
    name: Annotated[Path, Argument(help="Writes NAME.yaml and its script.")],
    source: Annotated[str, Option("--from", metavar="FILE|ISSUE-URL", help="The report or log.")],
) -> None:
    """Draft a case from a bug report or a CI log. Overwrites nothing and runs nothing."""
    from tvmbisect import api
    from tvmbisect.cli.terminal import showing_events

    with showing_events() as listener:
        drafted = api.new(name, source=source, on_event=listener)
    for line in [*(f"wrote {path}" for path in drafted.files), *drafted.to_check]:
        show(line)
    show(f"Read the draft, then: tvmbisect run {drafted.files[0]}", style="bold")


@command(app, "tvmbisect report tvmbisect-runs/20260115-093000-yolo_vta")
def report(run: RunFolder, as_json: Json = False) -> None:
    """Write a run's reports again, from its journal."""
    from tvmbisect.cli.summary import summarise
    from tvmbisect.report.folder import write_reports
    from tvmbisect.results.folder import read_results

    results = read_results(run)
    write_reports(results, run)
    summarise(results, run, as_json=as_json)


@command(
    app, "tvmbisect post tvmbisect-runs/20260115-093000-yolo_vta --to me/tvm-watch#3 --dry-run"
)
def post(
    run: RunFolder,
    to: Annotated[
        str | None, Option(metavar="OWNER/REPO#N", help="Default: each case's post_to.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the comments instead.")] = False,
) -> None:
    """Put a run's results on an issue: one comment per case, updated in place."""
    from tvmbisect.cli.terminal import showing_events
    from tvmbisect.events import Progress
    from tvmbisect.report.publish import comment_for, post_case
    from tvmbisect.results.folder import read_results
    from tvmbisect.spec.values import check_issue

    issue = to and parsed("--to", check_issue, to)
    results = read_results(run)
    targets = {result.case: issue or result.post_to for result in results.results}
    if not dry_run and not any(targets.values()):
        raise BadInput(f"{run} has no result with a post_to", "Pass --to OWNER/REPO#N.")
    for case, target in targets.items():
        if dry_run:
            typer.echo(comment_for(results, case))
        elif target:
            with showing_events() as listener:
                url = post_case(results, case, target, Progress((listener,)))
            typer.echo(f"posted {url}")
