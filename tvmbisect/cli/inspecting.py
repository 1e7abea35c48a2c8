"""The commands that check, build or run a case without searching."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Option

import tvmbisect
from tvmbisect.cli.command import command, complain, recording
from tvmbisect.cli.flags import (
    At,
    Cases,
    Json,
    OneCase,
    Out,
    Post,
    all_cases,
    keywords,
    one_case,
    post_target,
)
from tvmbisect.cli.output import show, show_json, show_table
from tvmbisect.errors import BadInput, ExitCode
from tvmbisect.history.model import short
from tvmbisect.spec.flags import CaseFlags, MachineFlags
from tvmbisect.util.units import count, show_duration

app = typer.Typer()


@command(app, "tvmbisect validate cases/")
def validate(cases: Cases, flags: CaseFlags) -> None:
    """Check cases and their configs. Needs no network, so revisions are left to `plan`."""
    from tvmbisect.spec.keywords import read_keywords
    from tvmbisect.spec.load import check_script, load_spec

    overrides, _ = read_keywords(keywords(flags))
    code = ExitCode.FOUND
    for source in all_cases(cases, flags):
        try:
            check_script(spec := load_spec(source, overrides))
            show(f"{spec.path}{spec.test_id}: ok")
        except BadInput as error:
            complain(error)
            code = error.exit_code
    raise typer.Exit(code)


@command(app, "tvmbisect plan cases/yolo_vta.yaml")
def plan(case: OneCase, flags: CaseFlags, machine: MachineFlags, as_json: Json = False) -> None:
    """Show the commits, distinct builds, what is cached and the expected time. Builds nothing."""
    from tvmbisect.cli.terminal import showing_events

    with showing_events() as listener:
        forecasts = tvmbisect.plan(
            one_case(case, flags), on_event=listener, **keywords(flags, machine)
        )
    if as_json:
        show_json(plans=list(map(asdict, forecasts)))
        return
    for f in forecasts:
        basis = "" if f.timed else " (a typical full build; none in this range has been timed)"
        show(
            f"{f.case}: the {f.kind}, from good {short(f.good)} to bad {short(f.bad)}", style="bold"
        )
        rows = {
            "range": [count(f.commits, "commit"), count(f.distinct_builds, "distinct build")],
            "recipes": f.recipes,
            "cached": [count(f.stored_builds, "build"), count(f.known_probes, "probe")],
            "expected": [
                count(f.expected_builds, "build"),
                show_duration(f.expected_seconds) + basis,
            ],
        }
        for label, facts in rows.items():
            show(f"  {label:<10}{', '.join(facts)}")


@command(app, "tvmbisect check cases/yolo_vta.yaml --at v0.7.0")
def check(
    case: OneCase,
    at: At,
    flags: CaseFlags,
    machine: MachineFlags,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Run a case at one revision and give the verdict. Exits 0 if it is good, else 1."""
    from tvmbisect.spec.load import name_of

    name = name_of(source := one_case(case, flags))
    with recording(out, name) as (folder, listener):
        probe = tvmbisect.check(
            source, at=at, out=folder, on_event=listener, **keywords(flags, machine)
        )
    if as_json:
        show_json(case=name, **probe.model_dump())
    else:
        show(f"{probe.commit}: {probe.verdict}  {probe.summary}".rstrip(), style="bold")
        if probe.patches:
            show(f"Patched with {', '.join(probe.patches)}.")
        for port in probe.ports:
            show(f"Ported: {port}.")
        show(f"Log: {folder / (probe.log or probe.build_log or '')}")
    raise typer.Exit(ExitCode.FOUND if probe.verdict == "good" else ExitCode.NO_SINGLE_ANSWER)


@command(
    app,
    "tvmbisect try cases/yolo_vta.yaml --patch fix.diff",
    "tvmbisect try repro.py --at main --patch '#18000' --post apache/tvm#18000",
    "tvmbisect try repro.py --repo ~/tvm --at HEAD --patch ~/tvm",
    name="try",
)
def try_patch(
    case: OneCase,
    patch: Annotated[
        str, Option(metavar="P", help="A diff file, a commit, a pull request, or a checkout.")
    ],
    flags: CaseFlags,
    machine: MachineFlags,
    at: Annotated[str | None, Option(metavar="REV", help="Default: the bad revision.")] = None,
    post: Post = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Run a case without and with a patch. Exits 0 if the patch fixes the bug, else 1."""
    from tvmbisect.cli.summary import summarise_trial
    from tvmbisect.spec.load import name_of

    source, given = one_case(case, flags), {"post": post_target(post), **keywords(flags, machine)}
    with recording(out, name_of(source)) as (folder, listener):
        tried = tvmbisect.try_patch(
            source, patch=patch, at=at, out=folder, on_event=listener, **given
        )
    summarise_trial(tried, folder, as_json=as_json)
    raise typer.Exit(ExitCode.FOUND if tried.outcome == "cures" else ExitCode.NO_SINGLE_ANSWER)


@command(app, "tvmbisect scan repro.py --repo pypi:apache-tvm-ffi --bad 0.1.9")
def scan(
    case: OneCase,
    flags: CaseFlags,
    machine: MachineFlags,
    out: Out = None,
    as_json: Json = False,
    points: Annotated[
        int, Option(min=2, help="How many evenly spaced revisions to try first.")
    ] = 16,
) -> None:
    """Map the outcomes over the range, such as for a bug that came and went."""
    from tvmbisect.spec.load import name_of

    name = name_of(source := one_case(case, flags))
    with recording(out, name) as (folder, listener):
        ranges = tvmbisect.scan(
            source, points=points, out=folder, on_event=listener, **keywords(flags, machine)
        )
    if as_json:
        show_json(case=name, stretches=list(map(asdict, ranges)))
        return
    rows = [
        (short(s.first), short(s.last), f"{s.probed}/{s.size}", s.verdict, s.summary)
        for s in ranges
    ]
    show_table(("from", "to", "run", "verdict", "failure"), rows)
    for port in dict.fromkeys(port for one in ranges for port in one.ports):
        show(f"Ported: {port}.")
    show(f"Logs: {folder / 'logs'}")


@command(app, "tvmbisect shell cases/yolo_vta.yaml --at c9474639")
def shell(case: OneCase, at: At, flags: CaseFlags, machine: MachineFlags) -> None:
    """Open a shell with that TVM built and importable. `repro` runs the case."""
    from tvmbisect.cli.terminal import showing_events
    from tvmbisect.oracle.calibration import uncalibrated
    from tvmbisect.workflows.batch import start_batch
    from tvmbisect.workflows.case import open_case

    source, keys, defaults = one_case(case, flags), keywords(flags, machine), {"bad": (at, "--at")}
    with ExitStack() as in_use:
        with showing_events() as listener:
            starting = start_batch("shell", [source], keys, None, listener, defaults=defaults)
            opened = in_use.enter_context(starting).open(source, open_case)
            request = uncalibrated(opened.runner, None, opened.resolve(at, "--at")).bad_end
            built = in_use.enter_context(opened.runner.shell(request))
        show("The tree is $SRC and the build $BUILD. Type repro to run the case.", stderr=True)
        raise typer.Exit(built.interact())


@command(
    app,
    "tvmbisect prebuild cases/yolo_vta.yaml --store s3://bucket/tvm",
    "tvmbisect prebuild --good v0.25.0 --bad main --store /srv/www/tvm --budget 5h",
)
def prebuild(case: OneCase, flags: CaseFlags, machine: MachineFlags, as_json: Json = False) -> None:
    """Put each distinct build from good to bad into --store. Run it again to resume or extend."""
    from tvmbisect.cli.terminal import showing_events

    flags = flags if case else flags | {"run": "true"}
    with showing_events() as listener:
        done = tvmbisect.prebuild(
            one_case(case, flags), on_event=listener, **keywords(flags, machine)
        )
    if as_json:
        show_json(**asdict(done))
        return
    has = f"{count(done.builds, 'build')} for {count(done.revisions, 'revision')}"
    show(f"The store has {has}: {done.added} new, {done.failed} failed.", style="bold")
    if done.unavailable:
        show(f"{count(done.unavailable, 'revision')} could not be fetched, or had no build recipe.")
