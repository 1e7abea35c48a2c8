"""Sends a run's results to GitHub: to an issue, or to the summary of an Actions step."""

from tvmbisect.events import Progress
from tvmbisect.github import actions, comments
from tvmbisect.github.client import GitHub
from tvmbisect.report import comment, markdown, replay, trial
from tvmbisect.report.suite import Overview, arrange
from tvmbisect.results.result import Results, Trial


def comment_for(run: Results, case: str) -> str:
    results = [result for result in run.results if result.case == case]
    for part in arrange(results, [suite for suite in run.suites if suite.case == case]):
        if isinstance(part, Overview):
            return comment.render_suite(part, actions.artifact_url())
    return comment.render(results, list(map(replay.render, results)), actions.artifact_url())


def post_case(run: Results, case: str, issue: str, progress: Progress, suffix: str = "") -> str:
    """Post a case's results. Each `suffix` gives the case a comment of its own."""
    case_id = next((result.case_id for result in run.results if result.case == case), "") or case
    github = GitHub.from_environment(progress=progress)
    return comments.post(github, issue, case_id + suffix, comment_for(run, case))


def post_trial(tried: Trial, issue: str, progress: Progress, case_id: str) -> None:
    """Post the outcome of trying a patch. Each patch has a comment of its own."""
    github, subject = GitHub.from_environment(progress=progress), f"{case_id} with {tried.patch}"
    url = comments.post(github, issue, subject, trial.render(tried))
    progress.say(f"posted {url}")


def check_posting(issue: str, progress: Progress) -> None:
    """Raise if the token cannot post. With no token only warn, as results can be posted later."""
    github = GitHub.from_environment(progress=progress)
    if github.has_token:
        progress.step(github.check_can_post(issue))
    else:
        progress.say(f"warning: GITHUB_TOKEN is not set, so the post to {issue} will fail")


def summarise_step(run: Results) -> None:
    if run.results:
        actions.append_step_summary(markdown.render(run.results, run.suites))
