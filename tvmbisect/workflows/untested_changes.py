"""Warns of changes that a user expects to be tested, but that will not be."""

from collections.abc import Iterable, Sequence

from tvmbisect.build.patches import Patcher
from tvmbisect.errors import BadInput
from tvmbisect.events import Progress
from tvmbisect.history.model import Range, short
from tvmbisect.history.protocol import History
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.util.units import count


def warn_of_uncommitted(history: History, revisions: Iterable[str], progress: Progress) -> None:
    for revision in revisions:
        if files := history.uncommitted_at(revision):
            progress.say(
                f"warning: {short(revision)} is tested without your uncommitted changes to"
                f" {count(len(files), 'file')}, such as {files[0]}. To test them: tvmbisect try"
            )


def check_patches(runner: Runner, history: History, good_ends: Sequence[str], bad: str) -> None:
    """Reject a patch that applies nowhere, or only warn if it may be for other revisions."""
    spec, patcher = runner.spec, Patcher(history)
    if not (patches := spec.case.patches):
        return
    plans = [runner.require_plan(runner.only_building(Request(end))) for end in (*good_ends, bad)]
    if not plans[-1].tree:
        runner.progress.say("warning: wheels have no source, so the case's patches are ignored")
        return
    for number, patch in enumerate(patches, 1):
        if any((name := patcher.name_of(patch)) in plan.patches for plan in plans):
            continue
        spans = _ranges(runner, history, good_ends, bad)
        if any(patcher.applies_within(patches[:number], span) for span in spans):
            continue
        cause = f"{spec.places['patches']}: {name} applies to no revision in the range"
        is_range_overridden = spec.overrides.keys.keys() & {"good", "bad", "fixed", "repo"}
        if not (is_range_overridden or any(_has_merges(history, span) for span in spans)):
            raise BadInput(cause, "Recreate it on a commit that needs it, or remove it.")
        runner.progress.say(f"warning: {cause}")


def _ranges(runner: Runner, history: History, good_ends: Sequence[str], bad: str) -> list[Range]:
    ends = [*good_ends]
    if not runner.spec.case.good:
        ends += [end for side in history.releases_around(bad) for end in side[-1:]]
    return [history.between(end, bad) for end in ends or [bad]]


def _has_merges(history: History, span: Range) -> bool:
    return len(history.with_merged_sides(span.steps(), span.oldest_first()[0])) > span.last
