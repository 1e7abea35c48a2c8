"""The hidden commands that the steps of our GitHub workflows call."""

from pathlib import Path

import typer

from tvmbisect.cli.command import command
from tvmbisect.cli.output import show

app = typer.Typer(name="step", hidden=True, help="Steps of the workflows in docs/service.md.")


@command(app, 'tvmbisect step authorise >>"$GITHUB_OUTPUT"')
def authorise() -> None:
    """Print the step's outputs if the comment is a command from someone with write access."""
    from tvmbisect.github.client import GitHub
    from tvmbisect.service.request import has_write_access, read_request

    if not (request := read_request()):
        show("The comment is not a command on an issue.", stderr=True)
    elif not has_write_access(GitHub.from_environment(), request):
        show(f"{request.author} has no write access.", stderr=True)
    else:
        typer.echo(f"command={request.command}\nissue={request.issue}")


@command(app, "tvmbisect step follow-up run")
def follow_up(folder: Path) -> None:
    """Run /explain or /try, after triage has written FOLDER/triage."""
    from tvmbisect.cli.terminal import showing_events
    from tvmbisect.service import follow_up as following
    from tvmbisect.service.request import read_request

    if request := read_request():
        with showing_events() as listener:
            done = following.follow_up(request, folder, listener)
        show(done.problem, stderr=True)


@command(app, "tvmbisect step answer run")
def answer(folder: Path) -> None:
    """Answer the comment with what the run left in FOLDER."""
    from tvmbisect.cli.terminal import showing_events
    from tvmbisect.events import Progress
    from tvmbisect.service.answer import post_answer
    from tvmbisect.service.request import read_request

    if request := read_request():
        with showing_events() as listener:
            url = post_answer(request, folder, Progress((listener,)))
        show(f"posted {url}")


@command(app, "tvmbisect step site triage public")
def site(folder: Path, target: Path) -> None:
    """Copy the pages and logs that triage wrote to FOLDER, without the reports' attachments."""
    from tvmbisect.service.site import copy_site

    copy_site(folder, target)
