"""The commands that search: run, explain, watch and mark."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import tvmbisect
from tvmbisect.cli.command import command, recording
from tvmbisect.cli.flags import Cases, Json, Out, Post, all_cases, keywords, post_target
from tvmbisect.cli.output import show
from tvmbisect.history.model import short
from tvmbisect.spec.flags import CaseFlags, MachineFlags
from tvmbisect.util.units import count

if TYPE_CHECKING:
    from tvmbisect.spec.case import Case

app = typer.Typer()
Confirm = Annotated[
    bool,
    Option(
        "--confirm",
        help="Retest the culprit with upstream's flags, and always try undoing it at --bad.",
    ),
]
Replay = Annotated[
    Path | None, Option(metavar="LOG", help="Start from the verdicts in a git bisect log.")
]
Paths = Annotated[
    list[str] | None,
    Option("--path", metavar="PATH", help="Try commits that touch this path first. Repeatable."),
]


@command(
    app,
    "tvmbisect run cases/yolo_vta.yaml",
    "tvmbisect run repro.py --repo pypi:apache-tvm --bad 0.25.0 --good 0.26.0",
    "tvmbisect run --good v0.25.0 --bad main -- pytest test_x.py -k conv",
    "tvmbisect run cases/ --budget 5h --json",
)
def run(
    cases: Cases,
    flags: CaseFlags,
    machine: MachineFlags,
    out: Out = None,
    as_json: Json = False,
    confirm: Confirm = False,
    post: Post = None,
    ask: Annotated[
        bool, Option("--ask", help="Build each revision, and ask you for its verdict.")
    ] = False,
    replay: Replay = None,
    paths: Paths = None,
) -> None:
    """Find the commit that broke or fixed each case. Run it again to go on where it stopped."""
    from tvmbisect.cli.asking import ask_at_terminal

    given = {"confirm": confirm, "post": post_target(post), **keywords(flags, machine)}
    search = partial(
        tvmbisect.bisect, ask=ask_at_terminal if ask else None, replay=replay, paths=paths, **given
    )
    _search_and_summarise(search, all_cases(cases, flags), out, as_json=as_json, is_asking=ask)


@command(
    app,
    "tvmbisect explain cases/ffi_contains_float.yaml",
    "tvmbisect explain repro.py --repo pypi:apache-tvm --bad 0.26.0 --only pass",
)
def explain(
    cases: Cases,
    flags: CaseFlags,
    machine: MachineFlags,
    only: Annotated[
        Literal["hunks", "pass", "repro"] | None,
        Option(help="Find only this part. Default: all three."),
    ] = None,
    out: Out = None,
    as_json: Json = False,
    confirm: Confirm = False,
    post: Post = None,
    replay: Replay = None,
    paths: Paths = None,
) -> None:
    """Find the commit as run does, then its hunks, the compiler pass and a small repro."""
    given = {"confirm": confirm, "post": post_target(post), **keywords(flags, machine)}
    search = partial(tvmbisect.explain, only=only, replay=replay, paths=paths, **given)
    _search_and_summarise(search, all_cases(cases, flags), out, as_json=as_json)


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
    branch: Annotated[
        str | None,
        Option(
            metavar="REV", help="The branch to test, or latest-pre for pre-releases. Default: main."
        ),
    ] = None,
    post: Annotated[bool, Option("--post", help="Post changes to each case's post_to.")] = False,
) -> None:
    """Test each case at the tip, and bisect those whose outcome changed since last time."""
    search = partial(
        tvmbisect.watch, state=state, branch=branch, post=post, **keywords(flags, machine)
    )
    _search_and_summarise(search, all_cases(cases, flags), out, as_json=as_json)


@command(
    app,
    "tvmbisect mark cases/yolo_vta.yaml v0.7.0 good",
    "tvmbisect mark cases/yolo_vta.yaml 1a2b3c4d..5e6f7a8b skip",
)
def mark(
    case: Annotated[Path, Argument(metavar="CASE", help="A case file, a script or a test.")],
    revision: Annotated[
        str, Argument(metavar="REV", help="One revision, or A..B, which leaves out A.")
    ],
    verdict: Annotated[
        Literal["good", "bug", "bad", "skip", "forget"],
        Argument(metavar="VERDICT", help="good, bug, skip or forget."),
    ],
    flags: CaseFlags,
    machine: MachineFlags,
) -> None:
    """Give your own verdict, which searches then take instead of running the repro there."""
    verdict = "bug" if verdict == "bad" else verdict  # git's word for it
    marked = tvmbisect.mark(case, revision, verdict, **keywords(flags, machine))
    ends = " to ".join(dict.fromkeys(map(short, (marked[0], marked[-1]))))
    show(f"{verdict}: {count(len(marked), 'revision')}, {ends}")


def _search_and_summarise(
    search: Callable[..., "tvmbisect.Findings"],
    found: "list[Path | Case]",
    out: Path | None,
    *,
    as_json: bool,
    is_asking: bool = False,
) -> None:
    from tvmbisect.cli.summary import exit_code, summarise
    from tvmbisect.report.publish import summarise_step
    from tvmbisect.spec.load import name_of

    name = name_of(found[0]) if len(found) == 1 else f"{len(found)}-cases"
    with recording(out, name, may_redraw=not is_asking) as (folder, listener):
        findings = search(found, keep_going=True, out=folder, on_event=listener)
    for remark in findings.remarks:
        show(remark, stderr=as_json)
    results = findings.as_results()
    summarise_step(results)
    summarise(results, folder, as_json=as_json)
    raise typer.Exit(exit_code(results))
