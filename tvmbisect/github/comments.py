"""Keeps one comment per case on an issue, and updates it in place."""

from tvmbisect.github.client import GitHub
from tvmbisect.github.replies import Comment
from tvmbisect.util.files import digest


def marker(case: str) -> str:
    """Return the hidden tag of a case's comment. It is a digest, so that no name can break it."""
    return f"<!-- tvmbisect case {digest(case)} -->"


def post(github: GitHub, issue: str, case: str, body: str, old_name: str = "") -> str:
    """Make the case's comment say `body`, and return its URL."""
    text = f"{marker(case)}\n\n{body}".rstrip()
    markers = marker(case), marker(old_name or case)  # commands used to be named by a digest
    return github.retrying(lambda: _add_or_edit(github, issue, markers, text)).html_url


def _add_or_edit(github: GitHub, issue: str, markers: tuple[str, ...], text: str) -> Comment:
    """Add or edit the case's comment. A retry finds one that was added but never acknowledged."""
    comment = _find(github, issue, markers)
    if comment is None:
        return github.add_comment(issue, text)
    if comment.body.replace("\r\n", "\n").rstrip() != text:
        return github.edit_comment(issue, comment, text)
    return comment


def _find(github: GitHub, issue: str, markers: tuple[str, ...]) -> Comment | None:
    """Find the case's comment. Anyone can copy its marker, so the author is checked too."""
    login = github.login
    for comment in github.comments(issue):
        if comment.user and comment.user.login == login and comment.body.startswith(markers):
            return comment
    return None
