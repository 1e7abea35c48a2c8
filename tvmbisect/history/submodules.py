"""Fetches a submodule's commit from any URL that the project has ever given for the submodule."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tvmbisect.errors import Error, MachineTrouble, Unavailable
from tvmbisect.history.clones import fetch_foreign, fetch_pinned
from tvmbisect.history.repository import Repository


def submodule_urls(repository: Repository, gitmodules_blob: str, parent_url: str) -> dict[str, str]:
    """Return the URL of each submodule in a `.gitmodules` blob, by the submodule's path."""
    settings = repository.settings("--blob", gitmodules_blob)
    return {
        path.rstrip("/"): _absolute(url, parent_url)
        for key, path in settings.items()
        if key.endswith(".path") and (url := settings.get(key.removesuffix("path") + "url"))
    }


def fetch_submodule(
    repository: Repository, path: str, url: str, commit: str, parent_url: str
) -> None:
    if repository.has_complete(commit):
        return
    failures: dict[str, Error | None] = {}
    for source in _sources(repository, path, url, parent_url):
        if source not in failures:
            failures[source] = _failure_to_fetch(repository, source, commit)
            if repository.has_complete(commit):
                return
    if not (failure := failures[url]):
        reason = "it is not there"
    elif trouble := [e for e in (failure, *failures.values()) if isinstance(e, MachineTrouble)]:
        raise trouble[0]  # the commit may well exist, so the revision is not to blame
    else:
        reason = failure.cause
    raise Unavailable(
        f"submodule {path} needs commit {commit} of {url}, but {reason}",
        "If the build does not read it, add it to the recipe's exclude.",
    )


def _failure_to_fetch(repository: Repository, source: str, commit: str) -> Error | None:
    try:
        fetch_foreign(repository, source)
        fetch_pinned(repository, source, commit)
    except (Unavailable, MachineTrouble) as error:
        return error
    return None


def _sources(repository: Repository, path: str, url: str, parent_url: str) -> Iterator[str]:
    """Yield the places to fetch a submodule from. Any will do, since commits go by their hash."""
    checked_out = Path(repository.location, path)
    if (checked_out / ".git").exists():
        yield str(checked_out)
    yield url
    # Every other URL that a folder of this name has had, the newest first.
    for commit in repository.git("rev-list", "--all", "--", ".gitmodules").split():
        urls = submodule_urls(repository, f"{commit}:.gitmodules", parent_url)
        yield from (urls[p] for p in urls if PurePosixPath(p).name == PurePosixPath(path).name)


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
