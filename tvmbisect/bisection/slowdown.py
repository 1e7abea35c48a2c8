"""Divides a slowdown among the commits that caused it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from tvmbisect.bisection.descend import Bisector, RequestAt
from tvmbisect.bisection.finding import Finding
from tvmbisect.history.model import Range, Step, short
from tvmbisect.oracle.measuring import Difference, Measurer
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import Share
from tvmbisect.verdict.metric import Metric
from tvmbisect.verdict.sequential import Split

# These two are fractions of the whole slowdown.
_LEAST_STEP = 0.1
_LEAST_IF_GRADUAL = 0.3  # a part that may be gradual is searched only if it is this large
_MOST_SEARCHES = 8
_MOST_ROUNDS_AT_A_STEP, _MOST_ROUNDS_BETWEEN = 80, 14


@dataclass(frozen=True)
class Division:
    largest: Finding | None
    """The finding for the largest step, or None if the slowdown is gradual."""
    shares: list[Share]
    notes: list[str]
    oracle: Oracle
    """An oracle whose threshold lies within the largest step."""


@dataclass(frozen=True)
class _Change:
    """A change of the metric at one commit, or among commits that cannot be tested."""

    finding: Finding
    start: str
    """The revision on the good end's side of the change."""
    end: str


@dataclass(frozen=True)
class _AtThreshold:
    """An `Oracle` that judges another's measurements by a threshold of its own."""

    inner: Oracle
    metric: Metric

    def width(self, like: Request, *, compiling: bool = False) -> int:
        return self.inner.width(like, compiling=compiling)

    def knows(self, request: Request) -> bool:
        return self.inner.knows(request)

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        return list(map(self._judged, self.inner.ask(requests, purpose)))

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        return list(map(self._judged, self.inner.ask_again(requests, purpose)))

    def _judged(self, answer: Answer) -> Answer:
        return replace(answer, judgements=tuple(map(self.metric.judge_level, answer.judgements)))


def divide(
    bisector: Bisector, span: Range, at: RequestAt, metric: Metric, first: Finding
) -> Division:
    """Search both sides of `first`, where the metric crosses its threshold, for more steps."""
    assert metric.split
    divider = _Divider(bisector, span, at, metric, metric.split.bad - metric.split.good)
    changes = divider.changes_around(first, 0, span.last)
    return divider.division(changes)


class _Divider:
    def __init__(
        self, bisector: Bisector, span: Range, at: RequestAt, metric: Metric, gap: float
    ) -> None:
        self._bisector, self._span, self._at = bisector, span, at
        self._metric, self._gap = metric, gap
        self._measurer = Measurer(bisector.oracle, metric, bisector.progress)
        self._positions = {revision: at for at, revision in enumerate(span.revisions)}
        self._searches = 1

    def changes_around(self, finding: Finding, low: int, high: int) -> list[_Change]:
        """List a finding's change, and the others between two positions, from the good end on."""
        conclusion = finding.conclusion
        if finding.step:
            start, end = finding.step.without_bug, finding.step.with_bug
        elif conclusion.outcome == "blocked":
            start, end = (finding.span.revisions[at] for at in (conclusion.low, conclusion.high))
        else:
            return []
        difference = self._compare(start, end, _MOST_ROUNDS_AT_A_STEP, _LEAST_STEP)
        is_step = abs(difference.size / self._gap) >= _LEAST_STEP
        own = [_Change(finding, start, end)] if is_step else []
        if not {start, end} <= self._positions.keys():  # it is on a merged side
            return own
        least = _LEAST_STEP if is_step else _LEAST_IF_GRADUAL
        before = self._changes_in(low, self._positions[start], least)
        return [*before, *own, *self._changes_in(self._positions[end], high, least)]

    def division(self, changes: Sequence[_Change]) -> Division:
        """Give each change its share. With what lies between them, the shares add up to 1."""
        good, *sides, bad = self._plateaus(changes)
        gap = median(bad) - median(good) or self._gap
        splits = list(map(Split.between, sides[::2], sides[1::2]))
        parts = [(s.bad - s.good) / gap for s in splits]
        ranked = sorted(zip(parts, changes, splits, strict=True), key=lambda one: -one[0])
        shares, notes, largest = [], [], None
        for part, change, split in ranked:
            if not (step := change.finding.step):
                where = f"between {short(change.start)} and {short(change.end)}"
                does = "lies" if part > 0 else "is won back"
                notes.append(
                    f"{abs(part):.0%} of the slowdown {does} {where}, among commits that cannot be"
                    " tested."
                )
                continue
            shares.append(share := _share(step, part, split))
            notes.append(self._describe(share, median(good)))
            if part >= _LEAST_STEP and not largest:
                largest = change.finding, self._judging(split, median(bad))
        if not largest:
            return Division(None, shares, notes, self._bisector.oracle)
        if abs(rest := 1 - sum(parts)) >= 0.005:
            does = "make up" if rest > 0 else "win back"
            notes.append(f"Changes that were not traced to one commit {does} {abs(rest):.0%}.")
        return Division(largest[0], shares, notes, largest[1])

    def _changes_in(self, low: int, high: int, least: float) -> list[_Change]:
        """Search between two positions, if they differ either way by the share `least`."""
        if low >= high or self._searches >= _MOST_SEARCHES:
            return []
        start, end = self._span.revisions[low], self._span.revisions[high]
        difference = self._compare(start, end, _MOST_ROUNDS_BETWEEN, least)
        if abs(difference.size / self._gap) < least:
            return []
        self._searches += 1
        split = Split.between(difference.one, difference.other)
        bisector = replace(self._bisector, oracle=self._at_threshold(split))
        return self.changes_around(bisector.find(self._span.part(low, high), self._at), low, high)

    def _plateaus(self, changes: Sequence[_Change]) -> list[list[float]]:
        """Return the measurements of the good end, both sides of each change, and the bad end.

        Neighbours that do not differ share theirs, so that noise does not count as a share.
        """
        good, bad = self._span.revisions[0], self._span.revisions[-1]
        edges = [good, *(side for one in changes for side in (one.start, one.end)), bad]
        plateaus = []
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            known = self._compare(start, end, most=0, least=0)
            shared = known.one if start in (good, end) else [*known.one, *known.other]
            plateaus += [known.one, known.other] if known.is_real and start != end else [shared] * 2
        return plateaus

    def _judging(self, step: Split, at_bad: float) -> Oracle:
        """Put the threshold within a step, and low enough for the bad end to stay above it."""
        is_partly_won_back = 0 < (at_bad - step.good) / (step.bad - step.good) < 1
        return self._at_threshold(replace(step, bad=at_bad) if is_partly_won_back else step)

    def _at_threshold(self, split: Split) -> Oracle:
        return _AtThreshold(self._bisector.oracle, replace(self._metric, split=split))

    def _compare(self, start: str, end: str, most: int, least: float) -> Difference:
        return self._measurer.compare(self._at(start), self._at(end), most, least * abs(self._gap))

    def _describe(self, share: Share, at_good: float) -> str:
        levels = share.at_parent or 0, share.at_culprit or 0, at_good
        old, new, good = map(self._metric.amount, levels)
        against = "wins back" if self._span.kind == "break" else "adds"
        does = "accounts for" if share.share > 0 else against
        return (
            f"{short(share.culprit)} {does} {abs(share.share):.0%} of the slowdown: {old} at the"
            f" parent and {new} here; the good revision takes {good}."
        )


def _share(step: Step, part: float, split: Split) -> Share:
    old, new = (split.good, split.bad) if step.kind == "break" else (split.bad, split.good)
    return Share(culprit=step.child, share=round(part, 2), at_parent=old, at_culprit=new)
