"""Applies the patches and cherry-picks that make a broken range testable."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import PurePosixPath

from tvmbisect.errors import BadInput, Unavailable
from tvmbisect.history.graph import Graph
from tvmbisect.history.model import Range, short
from tvmbisect.history.protocol import History, Source
from tvmbisect.history.tree import Tree
from tvmbisect.spec.values import Patch


@dataclass(frozen=True)
class Patched:
    tree: Tree
    names: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    contained: tuple[str, ...] = ()
    """The names of the patches whose change the tree already has."""
    digests: frozenset[tuple[str, str]] = frozenset()
    """The name and checksum of each applied patch, since two may share a name."""

    def with_diff(self, name: str, diff: bytes, *, may_apply: bool = True) -> "Patched":
        if may_apply and (tree := self.tree.patched(diff)):
            digests = self.digests | {(name, sha256(diff).hexdigest())}
            return replace(self, tree=tree, names=(*self.names, name), digests=digests)
        return replace(self, contained=(*self.contained, name)) if _has(self.tree, diff) else self


@dataclass
class Patcher:
    history: History
    _resolved: dict[str, str] = field(default_factory=dict)

    def apply(
        self, done: Patched, revision: str, patches: Sequence[Patch], without: Sequence[str]
    ) -> Patched:
        for patch in patches:
            commit = self._resolve(patch.cherry_pick) if patch.cherry_pick else ""
            if (name := self.name_of(patch)) in without:
                continue
            if commit and self.history.is_ancestor(commit, revision) and not patch.until:
                done = replace(done, contained=(*done.contained, name))
                continue
            diff = self._diff_of(patch, done.tree)
            is_too_old = patch.since and not self._descends(revision, patch.since)
            is_too_new = patch.until and self._descends(revision, patch.until)
            before, done = (
                done,
                done.with_diff(name, diff, may_apply=not (is_too_old or is_too_new)),
            )
            if commit and done.names != before.names:
                done = replace(done, commits=(*done.commits, commit))
        return done

    def name_of(self, patch: Patch) -> str:
        if patch.file:
            return patch.file.name
        return f"cherry-pick {short(self._resolve(patch.cherry_pick or ''))}"

    def applies_within(self, patches: Sequence[Patch], span: Range) -> bool:
        """Tell whether the last patch applies anywhere in a range, on top of the others."""
        trees = [self._tree_at(end) for end in (span.revisions[0], span.revisions[-1])]
        paths = paths_in(self._diff_of(patches[-1], trees[0]), trees[0])
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        trees = [tree.with_submodules(folders.__contains__, {}) for tree in trees]
        changing = self.history.changing(span, [*paths, *(p for t in trees for p in t.submodules)])
        steps = [step for step in span.steps() if changing is None or step.child in changing]
        unbounded = [patch.model_copy(update={"since": None, "until": None}) for patch in patches]
        sides = (side for step in steps for side in (step.parent, step.child))
        for revision in dict.fromkeys([span.revisions[0], *sides]):
            with suppress(Unavailable):
                tree = self._tree_at(revision).with_submodules(folders.__contains__, {})
                applied = self.apply(Patched(tree), revision, unbounded, ()).names
                if self.name_of(patches[-1]) in applied:
                    return True
        return False

    def _tree_at(self, revision: str) -> Tree:
        source = self.history.content(revision)
        assert isinstance(source, Source)
        return source.tree

    def _diff_of(self, patch: Patch, tree: Tree) -> bytes:
        if patch.cherry_pick:
            commit = self._resolve(patch.cherry_pick)
            return Graph(tree.repository).diff(f"{commit}^", commit)
        paths_in(patch.diff, tree, str(patch.file))
        return patch.diff

    def _resolve(self, text: str) -> str:
        if text not in self._resolved:
            self._resolved[text] = self.history.resolve(text)
        return self._resolved[text]

    def _descends(self, revision: str, text: str) -> bool:
        return self.history.is_ancestor(self._resolve(text), revision)


def _has(tree: Tree, diff: bytes) -> bool:
    """Tell whether a tree has a diff's change, by trying to reverse it."""
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        tree.repository.git("read-tree", tree.sha, env=env)
        undo = ("apply", "--cached", "--check", "--reverse")
        return tree.repository.attempt(*undo, stdin=diff, env=env)[0] == 0


def paths_in(diff: bytes, tree: Tree, name: str = "the diff") -> list[str]:
    """Return the paths that a diff changes, or raise `BadInput` if it is not a diff."""
    status, listing, complaint = tree.repository.attempt("apply", "--numstat", "-z", stdin=diff)
    if status:
        raise BadInput(f"{name} is not a patch: {complaint.strip()}", "Make it with git diff.")
    return [row.split("\t", 2)[-1] for row in os.fsdecode(listing).split("\0") if row]
