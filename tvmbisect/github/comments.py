"""Posts to an issue without repeating itself."""

from tvmbisect.github.client import GitHub
from tvmbisect.github.model import Comment
from tvmbisect.util.files import digest

_STATUS = "<!-- tvmbisect status"


def marker(case: str) -> str:
    """Return the hidden tag of a case's comment. It is a digest, so that no name can break it."""
    return f"<!-- tvmbisect case {digest(case)} -->"


def post(github: GitHub, issue: str, case: str, body: str) -> str:
    """Keep one comment for a case, and update it in place."""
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


def post_status(github: GitHub, issue: str, status: str, body: str) -> str | None:
    """Add a comment, unless our last one gives the same status. An edit would notify nobody."""
    tag = f"{_STATUS} {status} -->"

    def add_if_new() -> str | None:
        ours = (one.body for one in github.comments(issue) if one.author == github.login)
        said = [text for text in ours if text.startswith(_STATUS)]
        if said and said[-1].startswith(tag):
            return None
        return github.add_comment(issue, f"{tag}\n\n{body}").url

    return github.retrying(add_if_new)
