"""Tells which meaning a source gives to a name that has had two, and lists the doubtful uses."""

from collections.abc import Iterator

import libcst as cst

from tvmbisect.porting.changes import Step, is_under
from tvmbisect.porting.draft import Draft, no_port
from tvmbisect.porting.source import imported_by
from tvmbisect.spec.api_changes import ApiChange


def reuses_to_undo(draft: Draft) -> list[Step]:
    """List the reused names that a source clearly means in their new sense, and the build not."""
    return [
        step
        for step in draft.reuses
        if any(is_under(name, [step.source]) for name in draft.names)
        and _is_newer(draft, step.change)
        and not _is_older(draft, step.change)
    ]


def list_reused_names(draft: Draft) -> None:
    """List the reused names that the build may take in another sense than the source does."""
    for step in draft.changes.steps("name"):
        change = step.change
        if not change.reused or step.direction == "forward" or step in draft.undone:
            continue
        is_older = _is_older(draft, change)
        if step not in draft.reuses:
            doubt = "has another meaning in this revision" if is_older else ""
        elif not is_older or _is_newer(draft, change):
            doubt = f"must become {step.target} if this file is written for {change.since} or later"
        else:
            doubt = "" if step.source in draft.api.members else "is not in this revision"
        for node in _uses(draft, step.source) if doubt else ():
            draft.leave(node, f"{step.source} {doubt}. {change.why}")


def list_other_meanings(draft: Draft) -> None:
    """List the names that meant something else when the source was written.

    The source is older than a change if it needed an earlier one, and newer if it needed a
    later one undone.
    """
    for change in draft.changes.all:
        if change.kind != "name" or not change.keeps_its_name:
            continue
        direction = "forward" if draft.api.accepts(change)[1] else "backward"
        if any(
            step.direction == direction
            and draft.changes.precedes(step.change, change) == (direction == "forward")
            for _, step in draft.taken
        ):
            for reference in draft.references:
                if change.old in draft.changes.spellings(reference.name):
                    draft.leave(reference.node, no_port(reference.name, change))


def _is_older(draft: Draft, change: ApiChange) -> bool:
    """Tell whether a source has a form that was gone in the change's release."""
    olds = [old for old, _ in change.pairs]
    return any(is_under(name, olds) for name in draft.names) or any(
        step.direction == "forward"
        and (_came_with(step, change) or draft.changes.precedes(step.change, change))
        for _, step in draft.taken
    )


def _is_newer(draft: Draft, change: ApiChange) -> bool:
    """Tell whether a source has a form that came in the change's release.

    The new name of a later change is no proof, since it may have been an alias long before.
    """
    return any(one.direction == "backward" and _came_with(one, change) for _, one in draft.taken)


def _came_with(step: Step, change: ApiChange) -> bool:
    return bool(change.since) and step.change.since == change.since


def _uses(draft: Draft, name: str) -> Iterator[cst.CSTNode]:
    yield from (one.node for one in draft.references if is_under(one.name, [name]))
    for statement in draft.imports.statements:
        if any(imported == name for _, imported in imported_by(statement)):
            yield statement
