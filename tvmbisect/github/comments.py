"""One comment per case on an issue, updated in place."""

from tvmbisect.github.client import GitHub
from tvmbisect.github.replies import Comment
from tvmbisect.util.files import digest


def marker(case: str) -> str:
    """Hidden when rendered. A digest, so that no case name can end the HTML comment early."""
    return f"<!-- tvmbisect case {digest(case)} -->"


def post(github: GitHub, issue: str, case: str, body: str, old_name: str = "") -> str:
    """Make the case's comment say `body`, and return its URL."""
    text = f"{marker(case)}\n\n{body}".rstrip()
    markers = marker(case), marker(old_name or case)  # commands used to be named by a digest
    return github.retrying(lambda: _add_or_edit(github, issue, markers, text)).html_url


def _add_or_edit(github: GitHub, issue: str, markers: tuple[str, ...], text: str) -> Comment:
    """Safe to repeat: it finds a comment that was added though the reply was lost."""
    comment = _find(github, issue, markers)
    if comment is None:
        return github.add_comment(issue, text)
    if comment.body.replace("\r\n", "\n").rstrip() != text:
        return github.edit_comment(issue, comment, text)
    return comment


def _find(github: GitHub, issue: str, markers: tuple[str, ...]) -> Comment | None:
    """Anyone can copy the marker, and a maintainer's token can edit anyone: check the author."""
    login = github.login
    for comment in github.comments(issue):
        if comment.user and comment.user.login == login and comment.body.startswith(markers):
            return comment
    return None
