"""Finds a case's `test` in a revision's tree, and copies it from one tree to another."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from tvmbisect.errors import Unavailable
from tvmbisect.history.repository import TreeEntry
from tvmbisect.history.tree import Tree
from tvmbisect.spec.scripts import is_named_as_test

_FOR_TESTS = re.compile(r"(\w+_|unit)?tests?")


def locate(test: str, files: Collection[str]) -> str:
    """Return a test's id with the path of the same name that has the most folders in common."""
    path, separator, inner = test.partition("::")
    if path in files:
        return test
    wanted = PurePosixPath(path)
    kind, paths = "file", files
    if wanted.suffix != ".py":
        if not separator and any(file.startswith(f"{wanted}/") for file in files):
            return str(wanted)
        # Folders of tests are often named after the folders of source that they test.
        tests = [file for file in files if is_named_as_test(PurePosixPath(file))]
        kind, paths = "folder of tests", _folders_of(tests)
    alike = [PurePosixPath(one) for one in paths if f"/{one}".endswith(f"/{wanted.name or '.'}")]
    if not alike:
        raise Unavailable(f"the tree has no {kind} named {wanted.name}", "Check the case's test.")
    overlap = {found: (found == wanted, len({*found.parts} & {*wanted.parts})) for found in alike}
    best = sorted(str(found) for found in alike if overlap[found] == max(overlap.values()))
    if len(best) > 1:
        raise Unavailable(f"{path} could be any of {', '.join(best)}", "Give more of its path.")
    return best[0] + separator + inner


def locate_any(tests: Sequence[str], tree: Tree | None) -> list[str]:
    """Locate those of the tests that a tree has, and raise if it has none."""
    if tree is None:
        cause = f"a wheel has no tree to take {tests[0].partition('::')[0]} from"
        raise Unavailable(cause, "Use script instead of test.")
    files = set(tree.paths())
    ids = [test.partition("::") for test in tests]
    places = {path: located(path, files) for path in {path for path, _, _ in ids}}
    found = [place + separator + inner for path, separator, inner in ids if (place := places[path])]
    return found or [locate(tests[0], files)]


def with_tests_of(donor: Tree, tree: Tree, tests: Sequence[str]) -> Tree:
    """Give a tree the donor's form of these tests, in the place where it keeps its own."""
    theirs, ours = donor.files(), tree.files()
    changes: dict[str, TreeEntry | None] = {}
    for path in dict.fromkeys(test.partition("::")[0] for test in tests):
        if not (source := located(path, theirs)):
            continue
        target = located(path, ours)
        # What the donor has too was not moved: it is another test with the same name.
        if not target or donor.entry(target):
            target = source
        new, old = PurePosixPath(source), PurePosixPath(target)
        if source in theirs:
            taken = [source, *_helpers_of(new, donor.read(source), theirs)]
            new, old = new.parent, old.parent
        else:
            changes |= dict.fromkeys(_tests_under(old, ours))
            taken = list(_tests_under(new, theirs))
        changes |= {str(old / PurePosixPath(one).relative_to(new)): theirs[one] for one in taken}
    return tree.with_files({path: new for path, new in changes.items() if new != ours.get(path)})


def located(test: str, files: Collection[str]) -> str | None:
    with suppress(Unavailable):
        return locate(test, files)
    return None


def _folders_of(files: Collection[str]) -> set[str]:
    nearest = {PurePosixPath(folder) for folder in {file.rpartition("/")[0] for file in files}}
    return {str(folder) for inner in nearest for folder in (inner, *inner.parents)}


def _tests_under(folder: PurePosixPath, files: Collection[str]) -> Iterator[str]:
    """Yield a folder's files, but for those that may be the code under test."""
    inside = (file for file in files if file.startswith(f"{folder}/") or not folder.parts)
    for path in map(PurePosixPath, inside):
        is_for_tests = any(map(_FOR_TESTS.fullmatch, path.parent.parts))
        if is_for_tests or is_named_as_test(path) or path.name == "conftest.py":
            yield str(path)


def _helpers_of(test: PurePosixPath, source: str, files: Collection[str]) -> list[str]:
    """List the modules and the data beside a test that it names, and `conftest.py`."""
    words = {"conftest", *re.findall(r"[\w-]+", source)}
    stems = {
        file: PurePosixPath(file).relative_to(test.parent).parts[0].partition(".")[0]
        for file in _tests_under(test.parent, files)
    }
    words -= {stem for file, stem in stems.items() if is_named_as_test(PurePosixPath(file))}
    return [file for file, stem in stems.items() if stem in words]
