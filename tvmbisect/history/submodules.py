"""Finds and fetches a submodule's commit, at the URL that its parent commit gives."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tvmbisect.errors import Unavailable
from tvmbisect.files import digest
from tvmbisect.history.repository import Repository
from tvmbisect.redact import redact


def submodule_urls(repository: Repository, gitmodules_blob: str, parent_url: str) -> dict[str, str]:
    """URLs by path."""
    listing = repository.ask("config", "-z", "--blob", gitmodules_blob, "--list") or ""
    settings = dict(item.partition("\n")[::2] for item in listing.split("\0"))
    return {
        path.rstrip("/"): _absolute(url, parent_url)
        for key, path in settings.items()
        if key.endswith(".path") and (url := settings.get(key.removesuffix("path") + "url"))
    }


def fetch_submodule(repository: Repository, path: str, url: str, commit: str) -> None:
    if repository.has_complete(commit):
        return
    reason = "it is not there"
    for source in _sources(repository, path, url):
        refs = f"refs/submodules/{digest(source)}"
        try:
            repository.fetch(source, f"+refs/heads/*:{refs}/heads/*", f"+refs/tags/*:{refs}/tags/*")
            with suppress(Unavailable):  # pinned to a commit on no branch, such as a PR's
                repository.fetch(source, f"{commit}:refs/pinned/{commit}")
        except Unavailable as error:
            reason = error.cause
        if repository.has_complete(commit):
            return
    raise Unavailable(
        redact(f"submodule {path} needs commit {commit} of {url}, but {reason}"),
        "If the build does not read it, add it to the recipe's exclude.",
    )


def _sources(repository: Repository, path: str, url: str) -> Iterator[str]:
    checked_out = Path(repository.location, path)
    if (checked_out / ".git").exists():
        yield str(checked_out)
    yield url


def _absolute(url: str, parent_url: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    base = parent_url.rstrip("/")
    for part in url.split("/"):
        if part == "..":
            base = base.rpartition("/")[0]
        elif part != ".":
            base += f"/{part}"
    return base
