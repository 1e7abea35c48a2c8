"""Divides a slowdown among the commits that caused it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from tvmbisect.bisection.descend import Bisector, RequestAt
from tvmbisect.bisection.finding import Finding
from tvmbisect.history.model import Range, Step, short
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import Share
from tvmbisect.verdict.metric import FEWEST_SAMPLES, Metric, differ

# These two are fractions of the whole slowdown.
_LEAST_STEP = 0.1
_LEAST_IF_GRADUAL = 0.3  # a part that may be gradual is searched only if it is this large
_MOST_SEARCHES = 8
_MOST_SAMPLES = 21


@dataclass(frozen=True)
class Division:
    largest: Finding | None
    """The finding for the largest step, or None if the slowdown is gradual."""
    shares: list[Share]
    notes: list[str]
    oracle: Oracle
    """An oracle whose threshold lies within the largest step."""


@dataclass(frozen=True)
class _Jump:
    finding: Finding
    oracle: Oracle
    before: float
    after: float
    share: float


@dataclass(frozen=True)
class _AtThreshold:
    """An `Oracle` that judges another's measurements by a threshold of its own."""

    inner: Oracle
    metric: Metric

    def width(self) -> int:
        return self.inner.width()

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
    oracle = bisector.oracle
    at_good, at_bad = _measure(oracle, at(span.revisions[0]), at(span.revisions[-1]))
    gap = median(at_bad) - median(at_good)
    positions = {revision: position for position, revision in enumerate(span.revisions)}
    jumps: list[_Jump] = []
    hidden: list[str] = []
    waiting = [(0, span.last, first, oracle)]
    searches = 1
    while waiting:
        low, high, finding, judge = waiting.pop(0)
        if not finding.step:
            hidden += _hidden_part(oracle, finding, at, gap)
            continue
        sides = _good_then_bad(finding.step)
        clean, slow = _measure(oracle, at(sides[0]), at(sides[1]))
        share = (median(slow) - median(clean)) / gap if differ(clean, slow) else 0
        is_step = share >= _LEAST_STEP
        if is_step:
            jumps.append(_Jump(finding, judge, median(clean), median(slow), min(share, 1)))
        if not all(side in positions for side in sides):  # it is on a merged side
            continue
        for start, end in [(low, positions[sides[0]]), (positions[sides[1]], high)]:
            least = _LEAST_STEP if is_step else _LEAST_IF_GRADUAL
            ends = at(span.revisions[start]), at(span.revisions[end])
            if (
                start < end
                and searches < _MOST_SEARCHES
                and (own := _within(oracle, ends, metric, gap, least))
            ):
                inner = replace(bisector, oracle=own).find(span.part(start, end), at)
                waiting.append((start, end, inner, own))
                searches += 1
    return _division(jumps, metric, oracle, median(at_good), hidden)


def _hidden_part(oracle: Oracle, finding: Finding, at: RequestAt, gap: float) -> list[str]:
    """Note how much of the slowdown lies in untestable commits. It may exceed any step."""
    conclusion = finding.conclusion
    if conclusion.outcome != "blocked":
        return []
    one, other = (finding.span.revisions[end] for end in (conclusion.low, conclusion.high))
    clean, slow = _measure(oracle, at(one), at(other))
    share = min((median(slow) - median(clean)) / gap, 1) if differ(clean, slow) else 0
    where = f"between {short(one)} and {short(other)}, among commits that cannot be tested"
    return [f"{share:.0%} of the slowdown lies {where}."] if share >= _LEAST_STEP else []


def _within(
    oracle: Oracle, ends: tuple[Request, Request], metric: Metric, gap: float, least: float
) -> Oracle | None:
    """Return an oracle that separates the ends, if they differ by the share `least` of `gap`."""
    clean, slow = _measure(oracle, *ends, most=2 * FEWEST_SAMPLES)
    if not differ(clean, slow) or (median(slow) - median(clean)) / gap < least:
        return None
    return _AtThreshold(oracle, metric.learning(clean, slow))


def _measure(
    oracle: Oracle, one: Request, other: Request, most: int = _MOST_SAMPLES
) -> list[list[float]]:
    answers = oracle.ask([one, other])
    while True:
        levels = [answer.levels for answer in answers]
        runs = min(len(answer.judgements) for answer in answers)
        is_constant = runs >= FEWEST_SAMPLES and len({*levels[0], *levels[1]}) == 1
        if differ(*levels) or is_constant or runs >= most:
            return levels
        answers = oracle.ask_again([one, other])


def _good_then_bad(step: Step) -> tuple[str, str]:
    return (step.parent, step.child) if step.kind == "break" else (step.child, step.parent)


def _division(
    jumps: list[_Jump], metric: Metric, oracle: Oracle, at_good: float, hidden: list[str]
) -> Division:
    if not jumps:
        return Division(None, [], hidden, oracle)
    shares, notes, show = [], [], replace(metric, baseline=None).show
    jumps.sort(key=lambda jump: -jump.share)
    for jump in jumps:
        assert jump.finding.step
        commit, levels = jump.finding.step.child, [jump.before, jump.after]
        old, new = map(show, levels if jump.finding.kind == "break" else levels[::-1])
        shares.append(Share(culprit=commit, share=round(jump.share, 2)))
        notes.append(
            f"{short(commit)} accounts for {jump.share:.0%} of the slowdown: {old} at its parent"
            f" and {new} here; the good revision measures {show(at_good)}."
        )
    return Division(jumps[0].finding, shares, notes + hidden, jumps[0].oracle)
