"""A snapshot of source files, and the new snapshots that a build derives from it."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from tvmbisect.history import hunks
from tvmbisect.history.clones import fetch_submodule, submodule_urls
from tvmbisect.history.repository import FOLDER, GITLINK, Repository, TreeEntry
from tvmbisect.util.files import empty_folder, remove

_MOST_PIECES = 128  # of a diff that conflicts, since trying each one runs git


@dataclass(frozen=True)
class Selection:
    """A set of files: everything under the `include` paths, except the `exclude` globs."""

    include: tuple[str, ...]
    exclude: tuple[str, ...] = ()

    def touches(self, path: str) -> bool:
        """Tell whether `path`, or something below it, is selected."""
        if any(fnmatchcase(f"{path}/", f"{glob}/*") for glob in self.exclude):
            return False
        return any(_is_within(path, one) or _is_within(one, path) for one in self.include)

    def covers(self, folder: str) -> bool:
        """Tell whether everything below `folder` is sure to be selected."""
        stems = (glob.translate(_GLOB_STARTS).partition("*")[0] for glob in self.exclude)
        inside = f"{folder}/"
        may_exclude = any(stem.startswith(inside) or inside.startswith(stem) for stem in stems)
        return not may_exclude and any(_is_within(folder, one) for one in self.include)


_GLOB_STARTS = str.maketrans("?[", "**")


def _is_within(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")


@dataclass(frozen=True)
class Tree:
    repository: Repository
    sha: str
    submodules: Mapping[str, str] = field(default_factory=dict)
    """The commit of each submodule that has been grafted in, by path."""

    def entry(self, path: str) -> TreeEntry | None:
        entry: TreeEntry | None = TreeEntry(self.sha, FOLDER)
        for name in PurePosixPath(path).parts:
            if entry is None or entry.mode != FOLDER:
                return None
            entry = self.repository.entries(entry.sha).get(name)
        return entry

    def read(self, path: str) -> str:
        """Return a file's text, or an empty string if the tree has no such file."""
        entry = self.entry(path)
        if entry is None or entry.mode in (FOLDER, GITLINK):
            return ""
        return self.repository.read(entry.sha).decode(errors="replace")

    def paths(self) -> list[str]:
        return self.repository.git("ls-tree", "-rz", "--name-only", self.sha).split("\0")[:-1]

    def files(self) -> dict[str, TreeEntry]:
        rows = os.fsdecode(self.repository.output("ls-tree", "-rz", self.sha)).split("\0")[:-1]
        parsed = ((*about.split(), path) for about, _, path in (r.partition("\t") for r in rows))
        return {path: TreeEntry(sha, int(mode, 8)) for mode, _, sha, path in parsed}

    def with_files(self, files: Mapping[str, TreeEntry | None]) -> "Tree":
        """Return the tree with these files added or replaced. None removes one."""
        if not files:
            return self
        entries = {path: entry or TreeEntry(self.sha, 0) for path, entry in files.items()}
        rows = "".join(f"{one.mode:o} {one.sha}\t{path}\0" for path, one in entries.items())
        with tempfile.TemporaryDirectory() as scratch:
            env, update = {"GIT_INDEX_FILE": f"{scratch}/index"}, ("-z", "--index-info")
            self.repository.git("read-tree", self.sha, env=env)
            self.repository.output("update-index", *update, stdin=os.fsencode(rows), env=env)
            return replace(self, sha=self.repository.git("write-tree", env=env))

    def folder(self, path: str) -> "Tree | None":
        entry = self.entry(path)
        return Tree(self.repository, entry.sha) if entry and entry.mode == FOLDER else None

    def only(self, selection: Selection) -> "Tree":
        def kept(sha: str, prefix: str) -> list[tuple[str, TreeEntry]]:
            entries = []
            for name, entry in self.repository.entries(sha).items():
                if not selection.touches(path := prefix + name) or entry.mode == GITLINK:
                    continue
                if entry.mode != FOLDER or selection.covers(path):
                    entries.append((name, entry))
                elif inner := kept(entry.sha, f"{path}/"):
                    entries.append((name, TreeEntry(self.repository.write_tree(inner), FOLDER)))
            return entries

        return Tree(self.repository, self.repository.write_tree(kept(self.sha, "")))

    def submodule_paths(self) -> list[str]:
        listing = self.entry(".gitmodules")
        return [*submodule_urls(self.repository, listing.sha, "")] if listing else []

    def with_submodules(self, wanted: Callable[[str], bool], pins: Mapping[str, str]) -> "Tree":
        """Graft in the wanted submodules, at any depth. `pins` overrides their commits."""
        grafted: dict[str, str] = {}

        def expand(tree: Tree, url: str, prefix: str) -> str:
            listing = tree.entry(".gitmodules")
            urls = submodule_urls(self.repository, listing.sha, url) if listing else {}
            for path, inner_url in urls.items():
                link, full_path = tree.entry(path), prefix + path
                if link and link.mode == GITLINK and wanted(full_path):
                    commit = grafted[full_path] = pins.get(full_path, link.sha)
                    fetch_submodule(self.repository, full_path, inner_url, commit, url)
                    inner = expand(tree_of(self.repository, commit), inner_url, f"{full_path}/")
                    tree = tree._with(path, TreeEntry(inner, FOLDER))
            return tree.sha

        return Tree(self.repository, expand(self, self.repository.location, ""), grafted)

    def patched(self, diff: bytes) -> "Tree | None":
        """Return the tree with a diff applied, or None if the diff conflicts or changes nothing."""
        sha = self.repository.apply(self.sha, diff)
        return replace(self, sha=sha) if sha and sha != self.sha else None

    def applicable(self, diff: bytes) -> bytes:
        """Return a diff without the hunks that conflict with this tree, or that it already has."""
        whole = hunks.split(diff)
        smallest = max(1, len(whole) // _MOST_PIECES)

        def applying(some: list[hunks.Hunk]) -> list[hunks.Hunk]:
            if self.patched(hunks.join(some)):
                return some
            half = len(some) // 2
            return [*applying(some[:half]), *applying(some[half:])] if len(some) > smallest else []

        return hunks.join(applying(whole))

    def check_out(self, folder: Path) -> None:
        """Make `folder` exactly this tree. Unchanged files keep their times."""
        index = folder.with_name(f"{folder.name}.index")
        env = {"GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(folder)}
        update = ("read-tree", "--reset", "-u", self.sha)
        folder.mkdir(parents=True, exist_ok=True)
        if self.repository.attempt(*update, env=env)[0]:  # the index is damaged or foreign
            empty_folder(folder)
            remove(index)
            remove(index.with_name(f"{index.name}.lock"))
            self.repository.git(*update, env=env)
        self.repository.git("clean", "-ffdxq", env=env)

    def _with(self, path: str, entry: TreeEntry) -> "Tree":
        name, _, rest = path.partition("/")
        entries = self.repository.entries(self.sha)
        if rest:
            entry = TreeEntry(
                Tree(self.repository, entries[name].sha)._with(rest, entry).sha, FOLDER
            )
        return Tree(self.repository, self.repository.write_tree((entries | {name: entry}).items()))


def tree_of(repository: Repository, commit: str) -> Tree:
    header = repository.read(commit).partition(b"\n")[0]
    return Tree(repository, header.removeprefix(b"tree ").decode())
