"""Looks for a revision without the bug between a culprit and the bad revision.

If there is one, the bug went and came back, and the culprit is not the cause of today's failure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tvmbisect.bisection.descend import Bisector, RequestAt
from tvmbisect.bisection.finding import Finding
from tvmbisect.history import hunks
from tvmbisect.history.model import Range, Step, short
from tvmbisect.history.protocol import History, Source
from tvmbisect.oracle.protocol import UNSEEN_RATE, settle
from tvmbisect.verdict.failure import Failure

_MOST_REVERTS = 3
_MOST_SPOT_CHECKS = 6
_MOST_WHEELS = 32
_SPREAD = (1 / 2, 3 / 4, 1 / 4, 7 / 8, 3 / 8, 5 / 8, 1 / 8)


@dataclass(frozen=True)
class SpotChecks:
    good: str | None = None
    doubt: str = ""
    """The reason why the bug may have gone and come back unseen."""
    before_edit: str | None = None
    """The revision just before the commit that undoes the most of the culprit's change."""
    is_reverted: bool = False
    """Whether that commit reverts a whole hunk."""


def spot_check(
    bisector: Bisector,
    finding: Finding,
    at: RequestAt,
    bad: str,
    new_builds: int | None,
    cure: bytes,
) -> SpotChecks:
    """Run the commits that revert a hunk of the culprit, and then a sample of the others.

    The sample may need `new_builds` builds besides the stored ones. If None, there is no sample.
    Wheels need no build, so all of them are run, up to a bound.
    `cure` is the diff that was seen to cure the bad revision, or is empty.
    """
    step = finding.step
    if not step or step.with_bug == bad:
        return SpotChecks()
    span = bisector.history.between(step.with_bug, bad)
    rate = min(finding.conclusion.rate, UNSEEN_RATE)  # a bug that seemed reliable may not be
    reverts, edits = _undoing(bisector.history, step, span, cure)
    sample: list[int] = []
    if new_builds is not None:
        sample = [*_passed(bisector, span, at), *_sample(bisector, span, at, edits, new_builds)]
    before_edit = next((span.revisions[one - 1] for one in (*reverts, *edits)), None)
    checks = SpotChecks(before_edit=before_edit, is_reverted=bool(reverts))
    wanted = dict.fromkeys(one for one in (*reverts[:_MOST_REVERTS], *sample) if one != span.last)
    requests = [replace(at(span.revisions[one]), series="spot check") for one in wanted]
    # The first pass ends the checks, so go ahead of it only where several can run at once.
    compiling = not _has_wheels(bisector.history, span)
    if requests and bisector.oracle.width(requests[0], compiling=compiling) > 1:
        bisector.oracle.ask(requests, "spot check")
    for position, request in zip(wanted, requests, strict=True):
        revision = span.revisions[position]
        seen = settle(bisector.oracle, request, "spot check", rate).deciding
        if seen.verdict == "good":
            return SpotChecks(good=revision)
        shows_bug = seen.verdict == "bug" and _is_known(seen.reworded, finding)
        if position in reverts and not shows_bug:
            doubt = (
                f"The change of {short(step.child)} is undone at {short(revision)}, which cannot be"
                " tested, so the bug may have gone there and come back."
            )
            checks = replace(checks, doubt=doubt)
    return checks


def _is_known(reworded: Failure | None, finding: Finding) -> bool:
    """Tell whether a failure is the bad revision's or the culprit's, and not merely like them."""
    return not reworded or bool(finding.reworded and reworded.likeness(finding.reworded) == "same")


def _undoing(history: History, step: Step, span: Range, cure: bytes) -> tuple[list[int], list[int]]:
    """Find the positions that revert a whole hunk of the culprit, and those that edit its lines.

    Each list has the likeliest first: the one that undoes the most, and then the nearest to bad.
    """
    if not history.has_commits:
        return [], []
    revert = hunks.split(history.diff(step.with_bug, step.without_bug) or b"")
    # A hunk that the cure does without is not the cause, so it does not matter who undid it.
    by_hunk, needed = _changes(revert), _changes(hunks.split(cure))
    in_cure = {line for lines in needed for line in lines}
    by_hunk = [lines for lines in by_hunk if lines & in_cure] or by_hunk
    paths = sorted({f":(literal){hunk.path}" for hunk in revert})
    changing, scores = history.changing(span, paths) or set(), []
    for at in range(1, span.last + 1):
        if span.step(at).child in changing:
            diff = history.diff(span.revisions[at - 1], span.revisions[at], paths) or b""
            changed = {line for lines in _changes(hunks.split(diff)) for line in lines}
            if shared := sum(len(lines & changed) for lines in by_hunk):
                scores.append((sum(lines <= changed for lines in by_hunk), shared, at))
    scores.sort(reverse=True)
    return [at for whole, _, at in scores if whole], [at for whole, _, at in scores if not whole]


def _changes(some: Sequence[hunks.Hunk]) -> list[set[tuple[str, str, str]]]:
    """List each hunk's changed lines. One with none, such as a move or a binary, counts as one."""
    lines = _changed_lines(some)
    return [
        _changed_lines([hunk]) & lines
        or {(hunk.path, "", repr(hunk.body.partition(b"\n")[2] or hunk.header))}
        for hunk in some
    ]


def _changed_lines(some: Sequence[hunks.Hunk]) -> set[tuple[str, str, str]]:
    """Return the path, sign and text of each changed line, but for those that only move."""
    removed, added = (
        {(hunk.path, line.strip()) for hunk in some for line in hunk.lines(sign).splitlines()}
        for sign in (b"-", b"+")
    )
    signs = {"-": removed - added, "+": added - removed}
    return {(path, sign, text) for sign, lines in signs.items() for path, text in lines if text}


def _passed(bisector: Bisector, span: Range, request_at: RequestAt) -> list[int]:
    """Find the revisions that have only passed, which the search took for a flaky bug's luck."""
    oracle, found = bisector.oracle, []
    for at in range(1, span.last):
        request = request_at(span.revisions[at])
        guess = replace(request, series="guess")
        if known := next(filter(oracle.knows, (request, guess)), None):
            [answer] = oracle.ask([known], "spot check")
            found += [at] if answer.verdict == "good" and not answer.is_measured else []
    return found


def _sample(
    bisector: Bisector, span: Range, request_at: RequestAt, edits: Sequence[int], new_builds: int
) -> list[int]:
    """Choose the commits that edit the culprit's lines, then others that are spread evenly."""
    candidates = list(map(request_at, span.revisions))
    known = [at for at, request in enumerate(candidates) if bisector.oracle.knows(request)]
    unknown = [at for at in range(1, span.last) if at not in known]
    if _has_wheels(bisector.history, span):
        evenly = unknown[:: len(unknown) // _MOST_WHEELS + 1]
        return list(dict.fromkeys([*evenly, *unknown]))[:_MOST_WHEELS]
    costs = bisector.costs(span, candidates)(known)
    stored = [at for at in unknown if costs.builds[at] in costs.stored]
    wanted = [*edits[:2], *_spread(stored), *_spread(unknown)]
    chosen: list[int] = []
    for at in dict.fromkeys(wanted):
        if len({costs.builds[one] for one in (*chosen, at)} - costs.stored) <= new_builds:
            chosen.append(at)
    return chosen[:_MOST_SPOT_CHECKS]


def _has_wheels(history: History, span: Range) -> bool:
    return not (history.has_commits or isinstance(history.content(span.revisions[-1]), Source))


def _spread(positions: Sequence[int]) -> list[int]:
    return [positions[int(len(positions) * share)] for share in _SPREAD] if positions else []
