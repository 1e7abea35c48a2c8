"""Git histories of real TVM source, made from source releases. The commits are our own."""

from pathlib import Path

import git

from tvmbisect.events import Progress
from tvmbisect.history.index import index_url
from tvmbisect.history.protocol import Source
from tvmbisect.history.releases import Releases
from tvmbisect.history.tree import Tree
from tvmbisect.store.cache import Cache

_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "tvmbisect", "EMAIL": "", "DATE": "2026-09-02T00:00:00Z"}.items()
}


def full_compiler_fix(cache: Cache) -> Path:
    """Commit tilelang 0.1.14's TVM, then each file that differs in 0.1.16 on its own."""
    old, new = (_vendored_tvm(cache, version) for version in ("0.1.14", "0.1.16"))
    repository = old.repository
    steps = [("The TVM in tilelang 0.1.14", old)]
    for path in repository.git("diff-tree", "-r", "--name-only", old.sha, new.sha).splitlines():
        diff = repository.output("diff-tree", "-p", "--full-index", old.sha, new.sha, "--", path)
        patched = steps[-1][1].patched(diff)
        assert patched
        steps.append((f"Update {path}", patched))
    return _publish(cache, "full-compiler-fix", steps)


def squashed_fix(cache: Cache) -> Path:
    """Commit the same fix as one change of 11 files, as a squash merge would leave it."""
    return vendored_tvm(cache, "0.1.14", "0.1.16")


def vendored_tvm(cache: Cache, *versions: str) -> Path:
    """Make a commit for the TVM in each of these tilelang releases."""
    steps = [(f"The TVM in tilelang {v}", _vendored_tvm(cache, v)) for v in versions]
    return _publish(cache, "-".join(["tilelang", *versions]), steps)


def wide_range(cache: Cache) -> Path:
    """Make a history with a step of 4,039 files, and three commits that do not compile."""
    return vendored_tvm(cache, "0.1.9", "0.1.10", "0.1.11", "0.1.12", "0.1.13")


def ffi_releases(cache: Cache) -> Path:
    """Make a commit for each source release of tvm-ffi up to 0.1.16."""
    releases = _releases(cache, "apache-tvm-ffi")
    versions = releases.between("0.1.0", "0.1.16").revisions
    return _publish(cache, "tvm-ffi", [(v, _tree(releases, v)) for v in versions])


def _releases(cache: Cache, package: str) -> Releases:
    return Releases(cache, index_url(None), package, Progress(), from_source=True)


def _tree(releases: Releases, version: str) -> Tree:
    source = releases.content(version)
    assert isinstance(source, Source)
    return source.tree


def _vendored_tvm(cache: Cache, version: str) -> Tree:
    tree = _tree(_releases(cache, "tilelang"), version).folder("3rdparty/tvm")
    assert tree
    return tree


def _publish(cache: Cache, name: str, steps: list[tuple[str, Tree]]) -> Path:
    repository = steps[0][1].repository
    parent: list[str] = []
    for title, tree in steps:
        parent = [
            "-p",
            repository.git("commit-tree", *parent, "-m", title, tree.sha, env=_IDENTITY),
        ]
    path = cache.folder("histories", name)
    git.Repo.init(path, bare=True, initial_branch="main")
    repository.git("push", "-qf", str(path), f"{parent[1]}:refs/heads/main")
    return path
