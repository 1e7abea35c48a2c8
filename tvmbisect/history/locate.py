"""Opens the history that a `repo` value names."""

from tvmbisect.events import Progress
from tvmbisect.history.commits import Commits
from tvmbisect.history.index import index_url
from tvmbisect.history.protocol import History
from tvmbisect.history.releases import Releases
from tvmbisect.store.cache import Cache


def open_history(repo: str, index: str | None, cache: Cache, progress: Progress) -> History:
    scheme, _, package = repo.partition(":")
    if scheme in ("pypi", "pypi-source"):
        return Releases(cache, index_url(index), package, progress, from_source=scheme != "pypi")
    return Commits(cache, repo, progress)
