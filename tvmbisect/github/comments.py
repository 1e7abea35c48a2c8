"""Keeps one comment per case on an issue, and updates it in place."""

from tvmbisect.github.client import GitHub
from tvmbisect.github.model import Comment
from tvmbisect.util.files import digest


def marker(case: str) -> str:
    """Return the hidden tag of a case's comment. It is a digest, so that no name can break it."""
    return f"<!-- tvmbisect case {digest(case)} -->"


def post(github: GitHub, issue: str, case: str, body: str) -> str:
    text = f"{marker(case)}\n\n{body}".rstrip()

    def add_or_edit() -> Comment:
        # A retry looks again, and so finds a comment that was added but never acknowledged.
        login = github.login  # anyone can copy a marker, so the author is checked too
        for comment in github.comments(issue):
            if comment.author == login and comment.body.startswith(marker(case)):
                is_current = comment.body.rstrip() == text
                return comment if is_current else github.edit_comment(issue, comment, text)
        return github.add_comment(issue, text)

    return github.retrying(add_or_edit).url
