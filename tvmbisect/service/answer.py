"""Answers a command with a comment.

This job can write, and the artifact comes from one that ran a stranger's script. So only JSON is
read from it and written out anew, and the issue to answer on comes from the event alone.
"""

from pathlib import Path

from tvmbisect.events import Progress
from tvmbisect.github import actions, comments
from tvmbisect.github.client import GitHub
from tvmbisect.report import comment, document, markup, replay, trial
from tvmbisect.report.document import Code
from tvmbisect.report.triage import render_comment
from tvmbisect.results.triage import Triage
from tvmbisect.service import artifact
from tvmbisect.service.artifact import FollowUp
from tvmbisect.service.request import Request

_USAGE = "Write `/bisect`, `/explain` or `/try #N` alone on the first line of a comment."
_UNREADABLE = "The run left a result that cannot be shown."


def post_answer(request: Request, folder: Path, progress: Progress) -> str:
    """Post the answer and return its URL. Running the job again edits the same comment."""
    github, subject = GitHub.from_environment(progress=progress), f"comment {request.comment_id}"
    return comments.post(github, request.issue, subject, answer(request, folder, progress))


def answer(request: Request, folder: Path, progress: Progress) -> str:
    if request.command == "malformed":
        return _USAGE
    try:
        body = markup.join(_findings(request, folder))
    except Exception as error:  # whatever the artifact holds, the person who asked gets an answer
        progress.say(f"warning: the run's artifact cannot be read: {error}")
        body = _UNREADABLE
    run = document.link("Logs and files of the run", actions.artifact_url())
    footer = [markup.line([run])] if isinstance(run, document.Link) else []
    return markup.join([body if len(body) <= comment.ROOM else _UNREADABLE, *footer])


def _findings(request: Request, folder: Path) -> list[str]:
    triage = artifact.read(Triage, folder, artifact.TRIAGE) or Triage()
    if not triage.reports:
        return [_stopped(request, next(iter(triage.unfinished.values()), ""))]
    status = render_comment(triage, triage.reports[0])
    if request.command == "bisect":
        return [status]
    done = artifact.read(FollowUp, folder, artifact.FOLLOW_UP) or FollowUp()
    if done.trial:
        return [trial.render(done.trial)]
    if done.results and not done.problem:
        return [comment.render(done.results, list(map(replay.render, done.results)), None)]
    return [_stopped(request, done.problem), status]


def _stopped(request: Request, problem: str) -> str:
    why = problem or "the run failed or was cancelled"
    return markup.line([Code(f"/{request.command}"), f"has no answer: {why.rstrip('.')}."])
