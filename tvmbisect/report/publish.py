"""Sends a run's results to GitHub: to an issue, or to the summary of an Actions step."""

from tvmbisect.github import actions, comments
from tvmbisect.github.client import GitHub
from tvmbisect.record.result import Results
from tvmbisect.report import comment, markdown, replay


def comment_for(run: Results, case: str) -> str:
    results = [result for result in run.results if result.case == case]
    return comment.render(results, list(map(replay.render, results)), actions.artifact_url())


def post_case(run: Results, case: str, issue: str) -> str:
    """Return the comment's URL."""
    return comments.post(GitHub.from_environment(), issue, case, comment_for(run, case))


def summarise_step(run: Results) -> None:
    if run.results:
        actions.append_step_summary(markdown.render(run.results))
