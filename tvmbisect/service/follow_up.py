"""Runs `/explain` or `/try` on the case that triage made from the issue."""

from pathlib import Path

from tvmbisect import api
from tvmbisect.errors import BadInput, Error
from tvmbisect.events import Listener
from tvmbisect.results.triage import Triage
from tvmbisect.service import artifact
from tvmbisect.service.artifact import FollowUp
from tvmbisect.service.request import Request
from tvmbisect.spec.keywords import Keywords
from tvmbisect.spec.load import nearest_config
from tvmbisect.util.files import write_text


def follow_up(request: Request, folder: Path, listener: Listener | None = None) -> FollowUp:
    """Go on from the triage in `folder`, and leave the outcome there, even if it is an error."""
    try:
        done = _run(request, folder, listener)
    except Error as error:
        done = FollowUp(problem=error.cause)
    write_text(folder / artifact.FOLLOW_UP, done.model_dump_json())
    return done


def _run(request: Request, folder: Path, listener: Listener | None) -> FollowUp:
    triage = artifact.read(Triage, folder, artifact.TRIAGE)
    if not (triage and triage.reports):
        raise BadInput("the report has no status yet")
    [report] = triage.reports
    if report.status not in ("regressed", "still_fails", "fixed") or not report.evidence:
        raise BadInput("the report's script has not shown a bug")
    case = (folder / artifact.TRIAGE).parent / Path(report.evidence).with_name("case.yaml")
    # The config must be the one that triage used, and never a file that lies beside the case.
    safely: Keywords = {"backend": "docker", "config": nearest_config(Path.cwd())}
    out = folder / request.command
    if request.command == "explain":
        safely["bad"] = None if report.culprit else triage.at
        findings = api.explain(case, keep_going=True, out=out, on_event=listener, **safely)
        return FollowUp(results=findings, problem="; ".join(e.cause for e in findings.errors))
    if report.status == "fixed":
        raise BadInput("the bug is fixed already")
    # The case may name wheels, but a pull request needs the source of the tip.
    safely["repo"], safely["bad"] = triage.repo, triage.at
    patch = request.pull_request
    return FollowUp(trial=api.try_patch(case, patch=patch, out=out, on_event=listener, **safely))
