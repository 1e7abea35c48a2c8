"""The commands that look at a case without searching."""

import json
from dataclasses import asdict, replace
from typing import Annotated

import typer
from typer import Option

from tvmbisect.cli.command import command, complain
from tvmbisect.cli.flags import At, CaseFlags, Cases, Json, MachineFlags, OneCase, Out
from tvmbisect.errors import BadInput, ExitCode
from tvmbisect.units import count, show_duration

app = typer.Typer()


def _at_as_default_end(flags: CaseFlags, case: OneCase, at: str) -> CaseFlags:
    """A bare script has no ends, and needs none to be run at one revision."""
    from tvmbisect.spec.load import is_script

    return replace(flags, bad=at) if is_script(case) and not flags.bad else flags


@command(app, "tvmbisect validate cases/")
def validate(cases: Cases, flags: CaseFlags) -> None:
    """Check cases and their configs. Needs no network, so revisions are left to `plan`."""
    from tvmbisect.cli.terminal import show
    from tvmbisect.spec.load import find_cases, load_spec

    code = ExitCode.FOUND
    for path in find_cases(cases):
        try:
            load_spec(path, flags.overrides(MachineFlags()))
            show(f"{path}: ok")
        except BadInput as error:
            complain(error)
            code = error.exit_code
    raise typer.Exit(code)


@command(app, "tvmbisect plan cases/yolo_vta.yaml")
def plan(case: OneCase, flags: CaseFlags, machine: MachineFlags, as_json: Json = False) -> None:
    """Show the commits, distinct builds, what is cached and the expected time. Builds nothing."""
    from tvmbisect.bisection.forecast import forecast
    from tvmbisect.cli.session import prepare
    from tvmbisect.cli.terminal import show, showing_progress
    from tvmbisect.history.model import short

    with showing_progress() as progress:
        forecasts = forecast(prepare(case, flags, machine, progress).check_range())
    if as_json:
        typer.echo(json.dumps({"format": 1, "plans": list(map(asdict, forecasts))}, indent=2))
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
    from tvmbisect.bisection.survey import examiner_for, verdict_at
    from tvmbisect.cli.session import prepare
    from tvmbisect.cli.terminal import show, showing_progress
    from tvmbisect.record.folder import RunFolder

    with showing_progress() as progress:
        prepared = prepare(case, _at_as_default_end(flags, case, at), machine, progress)
        revision = prepared.lab.resolve(at, "--at")
        with RunFolder.starting(out, case.stem) as folder:
            examiner = examiner_for(prepared, folder.aside(case.stem))
            verdict_at(examiner, revision, prepared.good, prepared.bad)
            probe = examiner.probe(examiner.target(revision))
    if as_json:
        typer.echo(json.dumps({"format": 1, "case": case.stem, **probe.model_dump()}, indent=2))
    else:
        show(f"{revision}: {probe.verdict}  {probe.summary}".rstrip(), style="bold")
        show(f"Log: {folder.path / (probe.log or probe.build_log or '')}")
    raise typer.Exit(ExitCode.FOUND if probe.verdict == "good" else ExitCode.NO_SINGLE_ANSWER)


@command(app, "tvmbisect scan repro.py --repo pypi:apache-tvm-ffi --bad 0.1.9")
def scan(
    case: OneCase,
    flags: CaseFlags,
    machine: MachineFlags,
    out: Out = None,
    as_json: Json = False,
    points: Annotated[int, Option(min=2, help="Revisions to try before refining.")] = 16,
) -> None:
    """Map outcomes over the range, for a bug that came and went or ends that misbehave."""
    from tvmbisect.bisection import survey
    from tvmbisect.cli.session import prepare
    from tvmbisect.cli.terminal import show, show_table, showing_progress
    from tvmbisect.history.model import short
    from tvmbisect.record.folder import RunFolder

    with showing_progress() as progress:
        prepared = prepare(case, flags, machine, progress).check_range()
        with RunFolder.starting(out, case.stem) as folder:
            stretches = survey.scan(prepared, folder.aside(case.stem), points)
    if as_json:
        mapped = {"format": 1, "case": case.stem, "stretches": list(map(asdict, stretches))}
        typer.echo(json.dumps(mapped, indent=2))
        return
    rows = [
        (short(s.first), short(s.last), f"{s.probed}/{s.size}", s.verdict, s.summary)
        for s in stretches
    ]
    show_table(("from", "to", "run", "verdict", "failure"), rows)
    show(f"Logs: {folder.path / 'logs'}")


@command(app, "tvmbisect shell cases/yolo_vta.yaml --at c9474639")
def shell(case: OneCase, at: At, flags: CaseFlags, machine: MachineFlags) -> None:
    """Open a shell with that TVM built and importable. `repro` runs the case."""
    from contextlib import ExitStack

    from tvmbisect.bisection.shell import shell_job
    from tvmbisect.cli.session import prepare
    from tvmbisect.cli.terminal import showing_progress

    with ExitStack() as staged:
        with showing_progress() as progress:
            lab = prepare(case, _at_as_default_end(flags, case, at), machine, progress).lab
            job = staged.enter_context(shell_job(lab, lab.resolve(at, "--at")))
        raise typer.Exit(lab.sandbox.interact(job))
