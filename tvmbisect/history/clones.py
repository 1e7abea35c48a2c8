"""Fetches a repository's branches, tags, pull requests and submodules.

The repository may be a partial clone, which lacks old files.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from tvmbisect.errors import Error, MachineTrouble, Unavailable
from tvmbisect.events import Progress
from tvmbisect.history.repository import Repository
from tvmbisect.util.files import digest

PULL_TARGETS = "refs/pull-targets"
_MIRRORED = ("refs/heads/", "refs/tags/", "refs/remotes/")


def mirror(repository: Repository, progress: Progress) -> None:
    location = repository.location
    refspecs = [f"+{folder}*:{folder}*" for folder in _MIRRORED]
    try:
        repository.fetch(location, *refspecs)
    except (MachineTrouble, Unavailable):
        if not (remotes := list(_promisor_remotes(repository))):
            raise
        for url in remotes:
            progress.step(f"fetching {url}, for the files that the partial clone lacks")
            fetch_foreign(repository, url)
        for name in _unobtainable_refs(repository):
            progress.say(f"skipping {name}: neither the clone nor its remote has all its files")
            repository.git("update-ref", "-d", name)
            refspecs.append(f"^{name}")
        repository.fetch(location, *refspecs)


def fetch_commit(repository: Repository, commit: str) -> None:
    """Fetch a commit from the repository's location, or else from a partial clone's remotes."""
    remotes = list(_promisor_remotes(repository))
    try:
        fetch_pinned(repository, repository.location, commit)
    except MachineTrouble:
        if not remotes:
            raise
    for url in remotes:
        if not repository.has_complete(commit):
            fetch_pinned(repository, url, commit)


def fetch_foreign(repository: Repository, url: str) -> None:
    """Fetch another repository's branches and tags into refs that revision lookups ignore."""
    refs = f"refs/others/{digest(url)}"
    repository.fetch(url, f"+refs/heads/*:{refs}/heads/*", f"+refs/tags/*:{refs}/tags/*")


def fetch_pinned(repository: Repository, url: str, commit: str) -> None:
    """Fetch a commit that is on no branch, such as a pull request's, if `url` serves it."""
    with suppress(Unavailable):
        repository.fetch(url, f"{commit}:refs/pinned/{commit}")


def fetch_pull(repository: Repository, address: str | None, ref: str) -> str | None:
    """Fetch a pull request and return its commit. A fork's clone uses upstream's numbers."""
    settings = clone_settings(repository)
    remotes = [settings.get(f"remote.{name}.url") for name in ("upstream", "origin")]
    known = [repository.location, *filter(None, remotes)]
    sources = [url for url in known if not address or _project_of(url) == _project_of(address)]
    for url in sources or [str(address)]:
        ours = f"refs/pulls/{digest(url, ref)}"
        with suppress(Unavailable):
            repository.fetch(url, f"{ref}:{ours}")
            with suppress(Unavailable):  # its target branch, which a clone may not have yet
                repository.fetch(url, f"+HEAD:{PULL_TARGETS}/{digest(url)}")
            return repository.commit(ours)
    return None


def _project_of(url: str) -> list[str]:
    return re.split("[:/]", url.lower().rstrip("/").removesuffix(".git"))[-2:]


def clone_settings(repository: Repository) -> dict[str, str]:
    """Return the git config of the repository's location, if that is a clone on this machine."""
    folder = Path(repository.location.removeprefix("file://"))
    if not folder.is_absolute():
        return {}
    inner = repository.ask("rev-parse", "--resolve-git-dir", str(folder / ".git"))
    folder = folder / inner if inner else folder
    if (folder / "commondir").exists():  # a linked worktree
        folder /= (folder / "commondir").read_text().strip()
    return repository.settings("--file", str(folder / "config"))


def _promisor_remotes(repository: Repository) -> Iterator[str]:
    """Yield the URLs from which a partial clone would get the files that it lacks."""
    settings = clone_settings(repository)
    for key, value in settings.items():
        url = settings.get(key.removesuffix("promisor") + "url")
        if key.endswith(".promisor") and value == "true" and url:
            yield url if ":" in url else str(Path(repository.location, url))


def _unobtainable_refs(repository: Repository) -> Iterator[str]:
    """Yield the refs of a partial clone whose files neither it nor its remotes can supply."""
    for name, sha in repository.remote_refs().items():
        if name.startswith(_MIRRORED) and not repository.has_complete(sha):
            fetch_commit(repository, sha)
            if not repository.has_complete(sha):
                yield name


def submodule_urls(repository: Repository, gitmodules_blob: str, parent_url: str) -> dict[str, str]:
    settings = repository.settings("--blob", gitmodules_blob)
    return {
        path.rstrip("/"): _absolute(url, parent_url)
        for key, path in settings.items()
        if key.endswith(".path") and (url := settings.get(key.removesuffix("path") + "url"))
    }


def fetch_submodule(
    repository: Repository, path: str, url: str, commit: str, parent_url: str
) -> None:
    """Fetch a submodule's commit from any URL that the project has ever given for it."""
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
