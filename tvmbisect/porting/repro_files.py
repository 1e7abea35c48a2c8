"""Ports all the Python files of a repro together, or leaves them if that could mislead."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TypedDict, get_args

from tvmbisect.porting.changes import Changes
from tvmbisect.porting.detection import BuildApi
from tvmbisect.porting.draft import Note, names_in
from tvmbisect.porting.rewriter import PortedSource, port_source
from tvmbisect.porting.source import Source, Unreadable
from tvmbisect.spec.api_changes import Kind
from tvmbisect.spec.scripts import is_named_as_test

_parsed = lru_cache(maxsize=32)(Source)


class PortedFiles(TypedDict):
    """The port of a repro to one build, in a form that can be stored as JSON."""

    files: dict[str, str]
    """The new content of each changed file, with one Latin-1 character for each byte."""
    steps: list[str]
    """The changes that were applied."""
    left: list[tuple[str, str]]
    """The place and the description of each use that was not ported."""
    guarded: list[str]
    """The places at which the repro expects a name to be missing."""
    refusal: str
    """The reason why a file that could be ported was not."""
    words: list[str]
    """The last part of each name that was asked about, and that the build has in any module."""


def names_used(files: Mapping[str, bytes], changes: Changes) -> set[str]:
    names: set[str] = set()
    for content in files.values():
        with suppress(Unreadable):
            names |= names_in(_parsed(content), changes)
    return names


def port_files(
    files: Mapping[str, bytes], changes: Changes, answers: bytes, withheld: Collection[str]
) -> PortedFiles:
    """Port files by all known changes but the `withheld` ones, which are given as in `steps`."""
    api = BuildApi(_without(changes, withheld) if withheld else changes, answers)
    ported: dict[str, PortedSource] = {}
    for name, content in files.items():
        with suppress(Unreadable):  # it runs as written
            ported[name] = port_source(_parsed(content), api)
    doubts = {
        name: f"A port could change what {name}:{note.line} does. {note.text}"
        for name, one in ported.items()
        for note in one.unported
        if _has_two_meanings(note, changes)
    }
    # Any file may use a helper or a script, but none uses a file of tests.
    shared = (doubts[name] for name in doubts if not is_named_as_test(PurePosixPath(name)))
    for_all = next(shared, "")
    known = [*api.members, *(one for names in api.similar.values() for one in names)]
    words = sorted({name.rpartition(".")[2] for name in known})
    result = PortedFiles(files={}, steps=[], left=[], guarded=[], refusal=for_all, words=words)
    for name, one in ported.items():
        result["left"] += [(f"{name}:{note.line}", note.text) for note in one.unported]
        result["guarded"] += [f"{name}:{n}" for n in sorted(_parsed(files[name]).guarded_lines())]
        if doubt := doubts.get(name, for_all):
            result["left"] += [(f"{name}:{n.line}", f"{n.text}. {doubt}") for n in one.ports]
        elif one.ports:
            result["files"][name] = one.text.encode(_parsed(files[name]).encoding).decode("latin-1")
            result["steps"] += [note.text for note in one.ports]
    result["steps"] = list(dict.fromkeys(result["steps"]))
    return result


def _has_two_meanings(note: Note, changes: Changes) -> bool:
    """Tell whether a note is on a name that would run in the build, but may mean something else."""
    return any(one.why in note.text for one in changes.all if one.keeps_its_name or one.reused)


def _without(changes: Changes, withheld: Collection[str]) -> Changes:
    steps = [one for kind in get_args(Kind) for one in changes.steps(kind) if str(one) in withheld]
    kept = []
    for change in changes.all:
        forms = {form for one in steps if one.change is change for form in (one.source, one.target)}
        names = {
            old: new for old, new in change.names.items() if f"{change.old}.{old}" not in forms
        }
        if names or not forms:
            kept.append(change.model_copy(update={"names": names}))
    return Changes(kept, changes.packages)
