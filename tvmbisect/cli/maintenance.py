"""The commands that look after the machine and the cache."""

import json
import time
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from tvmbisect.cli.command import command
from tvmbisect.cli.flags import CacheDir, Json, keywords
from tvmbisect.cli.output import show, show_json, show_table
from tvmbisect.errors import ExitCode, parsed
from tvmbisect.history.model import short
from tvmbisect.spec.flags import MachineFlags
from tvmbisect.spec.options import DEFAULT_CACHE_LIMIT, cache_folder, variable_for
from tvmbisect.util.units import count, parse_size, show_duration, show_size

app = typer.Typer()
cache_app = typer.Typer(
    help="List or shrink all that tvmbisect keeps on disk.", no_args_is_help=True
)
app.add_typer(cache_app, name="cache")
_LISTED = {"key", "succeeded", "revision", "part", "profile", "seconds", "attempts"}
_NO_ENGINE = "Docker is not running, so images are not counted"


@command(app, "tvmbisect doctor --backend docker")
def doctor(
    machine: MachineFlags,
    post: Annotated[
        str | None, Option(metavar="OWNER/REPO#N", help="Check that the token can post here.")
    ] = None,
) -> None:
    """Check the engine, disk, network, GPU and token, and say how to fix each problem."""
    from tvmbisect.cli.terminal import showing_events
    from tvmbisect.events import Progress
    from tvmbisect.spec.keywords import read_keywords
    from tvmbisect.spec.values import check_issue
    from tvmbisect.workflows.doctor import examine

    issue = post and parsed("--post", check_issue, post)
    overrides, options = read_keywords(keywords(machine))
    code = ExitCode.FOUND
    with showing_events(may_redraw=False) as listener:
        for check in examine(options, overrides.docker, issue, Progress((listener,))):
            show(f"{check.state:<8}{check.name:<9}{check.finding}")
            if check.remedy:
                show(f"{'':<17}{check.remedy}", style="dim")
            code = ExitCode.MACHINE_TROUBLE if check.state == "FAILED" else code
    raise typer.Exit(code)


@command(app, "tvmbisect schema case > case.schema.json")
def schema(kind: Annotated[Literal["case", "config", "result"], Argument()] = "case") -> None:
    """Print the JSON schema of cases, configs or results, for editors and scripts."""
    from tvmbisect.results.result import Results
    from tvmbisect.spec.case import Case
    from tvmbisect.spec.config import Config

    model = Case if kind == "case" else Config if kind == "config" else Results
    typer.echo(json.dumps(model.model_json_schema(), indent=2))


@command(cache_app, "tvmbisect cache ls")
def ls(cache_dir: CacheDir = None, as_json: Json = False) -> None:
    """List the stored builds, and the size of everything in the cache and of its images."""
    from tvmbisect.store.cache import Cache
    from tvmbisect.store.disk.shrink import take_inventory
    from tvmbisect.store.local import Store

    cache = Cache(cache_folder(cache_dir))
    store = Store(cache)
    builds = [(stored, store.size(stored)) for stored in store.records()]
    inventory = take_inventory(cache)
    sizes = inventory.by_kind()
    if as_json:
        listed = [stored.model_dump(include=_LISTED) | {"bytes": size} for stored, size in builds]
        kinds = [
            {"kind": kind.name, "bytes": size, "removable": kind.cost is not None}
            for kind, size in sizes.items()
        ]
        show_json(builds=listed, kinds=kinds, bytes=inventory.total, engine=inventory.has_engine)
        return
    rows = [
        (
            short(s.revision),
            s.part or "main",
            s.profile,
            "built" if s.succeeded else "failed",
            show_size(size),
            show_duration(time.time() - store.last_used(s)),
        )
        for s, size in builds
    ]
    if rows:
        show_table(("revision", "part", "profile", "result", "size", "idle for"), rows)
        show("")
    by_kind = [
        (kind.name, show_size(size), "never" if kind.cost is None else "if not in use")
        for kind, size in sizes.items()
    ]
    show_table(("kind", "size", "gc removes"), by_kind)
    show(f"{count(len(builds), 'build')}; {show_size(inventory.total)} in all, for {cache.root}")
    if not inventory.has_engine:
        show(_NO_ENGINE, style="dim")


@command(cache_app, "tvmbisect cache gc --cache-limit 2G", "tvmbisect cache gc --work")
def gc(
    cache_dir: CacheDir = None,
    cache_limit: Annotated[
        str,
        Option(
            metavar="SIZE",
            help="The size limit for the whole cache and its images together.",
            envvar=variable_for("cache-limit"),
            rich_help_panel="Machine",
        ),
    ] = DEFAULT_CACHE_LIMIT,
    work: Annotated[
        bool, Option("--work", help="Also remove idle work folders. ccache refills them.")
    ] = False,
) -> None:
    """Bring the cache and its images under the limit. Never removes what is in use."""
    from tvmbisect.store.cache import Cache
    from tvmbisect.store.disk.shrink import shrink

    limit = parsed("--cache-limit", parse_size, cache_limit)
    shrunk = shrink(Cache(cache_folder(cache_dir)), limit, all_work=work)
    for kind, size in shrunk.removed.items():
        typer.echo(f"removed {kind.name}: {show_size(size)}")
    if not shrunk.removed:
        typer.echo("removed nothing")
    for (kind, why), size in shrunk.kept.items():
        typer.echo(f"kept {kind.name}: {show_size(size)}, {why}")
    relation = "over" if shrunk.left.total > limit else "within"
    typer.echo(f"{show_size(shrunk.left.total)} left, {relation} the limit of {show_size(limit)}")
    if not shrunk.left.has_engine:
        typer.echo(_NO_ENGINE)
