"""Chooses the files that verification compiles with upstream's compiler and flags."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from tvmbisect.build.model import HEADER_SUFFIXES, SOURCE_SUFFIXES
from tvmbisect.build.plan import Plan
from tvmbisect.history.graph import Graph
from tvmbisect.history.tree import Tree

MOST_INCLUDERS = 8  # each takes gcc up to a minute, at the commit and again at its parent
_INCLUDE = r'^[[:space:]]*#[[:space:]]*include[[:space:]]*[<"][^>"]+'


@dataclass(frozen=True)
class Touched:
    paths: tuple[str, ...] = ()
    """The files that a commit changes, and the nearest sources that include one of them."""
    left_out: int = 0
    """This many more sources include a changed file."""


def touched(parent: Plan, child: Plan) -> Touched:
    old, new = parent.tree, child.tree
    trees = [*_compiled_trees(parent), *_compiled_trees(child)]
    if not (old and new and trees):
        return Touched()
    changed = Graph(new.repository).changed_paths(old.sha, new.sha)
    includers: dict[str, set[str]] = defaultdict(set)
    for folder, tree in trees:
        for pair in _includes(tree):
            path, included = (posixpath.normpath(f"{folder}/{one}") for one in pair)
            includers[included].add(path)
    distances = _distances(changed, includers)
    sources = [path for path, far in distances.items() if far and path.endswith(SOURCE_SUFFIXES)]
    if len(sources) > MOST_INCLUDERS:
        uses = _use_of_changed_functions(old, new, sources)
        stems = set(map(_stem, changed))
        sources.sort(key=lambda path: (-uses[path], _stem(path) not in stems, distances[path]))
    paths = tuple(sorted({*changed, *sources[:MOST_INCLUDERS]}))
    return Touched(paths, len(sources[MOST_INCLUDERS:]))


def _compiled_trees(plan: Plan) -> list[tuple[str, Tree]]:
    folders = {component.part: component.folder for component in plan.components}
    return [(folders[build.part], build.inputs) for build in plan.builds if build.is_fast_cmake]


def _includes(tree: Tree) -> Iterator[tuple[str, str]]:
    """Yield each file with each file that it may include, whatever the search path is."""
    by_name = defaultdict(list)
    for path in tree.paths():
        by_name[posixpath.basename(path)].append(path)
    globs = [f"*{suffix}" for suffix in SOURCE_SUFFIXES + HEADER_SUFFIXES]
    found = tree.repository.ask("grep", "-zoE", _INCLUDE, tree.sha, "--", *globs) or ""
    for path, name in re.findall(r'(?m)^\w+:([^\0]+)\0[^<"]*[<"](.+)$', found):
        alike = by_name[posixpath.basename(name)]
        if (sibling := posixpath.normpath(posixpath.join(posixpath.dirname(path), name))) in alike:
            yield path, sibling
        else:
            ending = "/" + name.rpartition("./")[2]
            yield from ((path, other) for other in alike if f"/{other}".endswith(ending))


def _distances(changed: Sequence[str], includers: Mapping[str, Set[str]]) -> dict[str, int]:
    """Return the number of includes that lead from each file to a changed one."""
    distances, queue = dict.fromkeys(changed, 0), list(changed)
    for path in queue:
        for includer in sorted(includers.get(path, set()) - distances.keys()):
            distances[includer] = distances[path] + 1
            queue.append(includer)
    return distances


def _use_of_changed_functions(old: Tree, new: Tree, sources: Sequence[str]) -> dict[str, float]:
    """Score sources by the functions that they share with the headers' diff, rare ones most."""
    globs = [f"*{suffix}" for suffix in HEADER_SUFFIXES]
    changed = _calls(new.repository.git("diff-tree", "-p", old.sha, new.sha, "--", *globs))
    shared = {path: sorted(changed & _calls(new.read(path))) for path in sources}
    users = Counter(name for names in shared.values() for name in names)
    return {path: sum(1 / users[name] for name in names) for path, names in shared.items()}


def _calls(code: str) -> set[str]:
    return set(re.findall(r"\b(\w+)[(<]", code))


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
