"""One comment per case on an issue, updated in place."""

from tvmbisect.files import digest
from tvmbisect.github.client import GitHub
from tvmbisect.github.connection import Outage
from tvmbisect.github.patience import RETRY_PAUSES
from tvmbisect.github.replies import Comment


def marker(case: str) -> str:
    """Hidden when rendered. A digest, so that no case name can end the HTML comment early."""
    return f"<!-- tvmbisect case {digest(case)} -->"


def post(github: GitHub, issue: str, case: str, body: str) -> str:
    """Make the case's comment say `body`, and return its URL."""
    text = f"{marker(case)}\n\n{body}".rstrip()
    comment = _find_or_add(github, issue, case, text)
    if comment.body.replace("\r\n", "\n").rstrip() != text:
        comment = github.edit_comment(issue, comment, text)
    return comment.html_url


def _find_or_add(github: GitHub, issue: str, case: str, text: str) -> Comment:
    pauses = list(RETRY_PAUSES)
    # A comment may have been added though its reply was lost, so look again before each try.
    while (found := _find(github, issue, case)) is None:
        try:
            return github.add_comment(issue, text)
        except Outage as outage:
            if not pauses:
                raise
            github.connection.patience.wait(pauses.pop(0), outage.cause)
    return found


def _find(github: GitHub, issue: str, case: str) -> Comment | None:
    """Anyone can copy the marker, and a maintainer's token can edit anyone: check the author."""
    login, opening = github.login, marker(case)
    for comment in github.comments(issue):
        if comment.user and comment.user.login == login and comment.body.startswith(opening):
            return comment
    return None
