"""The commands that search."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tvmbisect.cli.command import command
from tvmbisect.cli.flags import CaseFlags, Cases, Json, MachineFlags, Out, parsed

app = typer.Typer()


@command(
    app,
    "tvmbisect run cases/yolo_vta.yaml",
    "tvmbisect run repro.py --repo pypi:apache-tvm --bad 0.25.0 --good 0.26.0",
    "tvmbisect run cases/ --budget 5h --json",
)
def run(
    cases: Cases,
    flags: CaseFlags,
    machine: MachineFlags,
    out: Out = None,
    as_json: Json = False,
    confirm: Annotated[
        bool,
        Option("--confirm", help="Rerun the final pair with upstream's flags, and try a revert."),
    ] = False,
    post: Annotated[
        str | None, Option(metavar="OWNER/REPO#N", help="Keep one comment per case on this issue.")
    ] = None,
) -> None:
    """Find the commit that broke or fixed each case. Run it again to go on where it stopped."""
    from tvmbisect.cli.session import batch
    from tvmbisect.cli.summary import exit_code, summarise
    from tvmbisect.report.folder import write_reports
    from tvmbisect.report.publish import summarise_step
    from tvmbisect.spec.values import check_issue

    issue = post and parsed("--post", check_issue, post)
    with batch(cases, flags, machine, out) as work:
        for case in work.prepare(ranges=True):
            with work.isolating(case.lab.spec.name):
                case.bisect(work.folder, confirm=confirm)
                if issue:
                    work.post(case.lab.spec.name, issue)
        results = write_reports(work.folder)
    summarise_step(results)
    summarise(results, work.folder.path, as_json=as_json)
    raise typer.Exit(exit_code(results))


@command(app, "tvmbisect watch cases/ --post --state tvmbisect-state")
def watch(
    cases: Cases,
    flags: CaseFlags,
    machine: MachineFlags,
    out: Out = None,
    as_json: Json = False,
    state: Annotated[
        Path, Option(metavar="DIR", help="Where each case's last outcome is kept.")
    ] = Path("tvmbisect-state"),
    branch: Annotated[str | None, Option(metavar="REV", help="Default: main.")] = None,
    post: Annotated[bool, Option("--post", help="Write news to each case's post_to.")] = False,
) -> None:
    """Test each case at the tip, bisect those that changed since the last pass, report news."""
    from tvmbisect.bisection import watch as watching
    from tvmbisect.cli.session import batch
    from tvmbisect.cli.summary import exit_code, summarise
    from tvmbisect.cli.terminal import show
    from tvmbisect.report.folder import write_reports
    from tvmbisect.report.publish import summarise_step

    remarks = []
    with batch(cases, flags, machine, out) as work:
        for case in work.prepare(ranges=False):
            name, issue = case.lab.spec.name, case.lab.spec.case.post_to
            with work.isolating(name):
                path = watching.state_path(state, name)
                outcome = watching.watch(case, work.folder, path, branch)
                if outcome.has_result and post and issue:
                    work.post(name, issue)
                watching.save_state(path, outcome.state)
                remarks += [f"{name}: {outcome.remark}"] if outcome.remark else []
        results = write_reports(work.folder)
    for remark in remarks:
        show(remark, stderr=as_json)
    summarise_step(results)
    summarise(results, work.folder.path, as_json=as_json)
    raise typer.Exit(exit_code(results))
