"""Ports one source to one build."""

from dataclasses import dataclass

from tvmbisect.porting.code import port_code
from tvmbisect.porting.detection import BuildApi
from tvmbisect.porting.draft import Draft, Note
from tvmbisect.porting.edits import apply
from tvmbisect.porting.literals import port_strings, port_targets
from tvmbisect.porting.meanings import list_other_meanings, list_reused_names, reuses_to_undo
from tvmbisect.porting.names import port_attributes, port_imports, port_keywords, port_references
from tvmbisect.porting.source import LINE_END, Source, Unreadable, parse
from tvmbisect.porting.unchecked import list_unchecked


@dataclass(frozen=True)
class PortedSource:
    text: str
    ports: list[Note]
    """Each change that was applied, at each line where it was."""
    unported: list[Note]
    """The uses that were left though the build refuses or misreads them, or were not checked."""


def port_source(source: Source, api: BuildApi) -> PortedSource:
    """Port a source. `api` must come from questions that covered the source's names."""
    draft = _edited(Draft(source, api))
    if undone := reuses_to_undo(draft):  # the other ports show which release the source is for
        draft = _edited(Draft(source, api, undone))
    list_reused_names(draft)
    list_other_meanings(draft)
    list_unchecked(draft)
    before = draft.source.text
    if (text := apply(before, draft.edits)) != before:
        _check(before, text)
    ports = {Note(line, str(step)) for line, step in draft.taken}
    return PortedSource(text, sorted(ports), sorted(draft.unported))


def _edited(draft: Draft) -> Draft:
    port_code(draft)  # first, since the later stages skip what it replaces
    port_references(draft)
    port_keywords(draft)
    port_attributes(draft)
    port_strings(draft)
    port_targets(draft)
    port_imports(draft)  # last, since any other edit may need an import
    return draft


def _check(before: str, after: str) -> None:
    """Refuse a result that is broken, or whose lines have other numbers."""
    try:
        parse(after)
    except Unreadable as error:
        raise Unreadable(error.line, "the port of this line would not parse") from error
    if len(LINE_END.findall(before)) != len(LINE_END.findall(after)):
        raise Unreadable(1, "the port would change its line numbers")
