"""Turns the positions that a search narrowed down into commits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from tvmbisect.bisection.narrow import Narrowing
from tvmbisect.build.plan import Backport
from tvmbisect.history.model import Kind, Range, Step
from tvmbisect.history.protocol import History
from tvmbisect.oracle.protocol import Answer
from tvmbisect.results.result import BisectMark, Blocker
from tvmbisect.search.model import Conclusion
from tvmbisect.verdict.model import Verdict


@dataclass(frozen=True)
class Finding:
    span: Range
    """The range that was searched last, which may be a merged branch of the original one."""
    answers: Mapping[int, Answer]
    conclusion: Conclusion
    kind: Kind
    step: Step | None
    """The culprit and its parent, or None if more than one commit is left."""
    candidates: list[str]
    marks: dict[str, BisectMark]
    blockers: list[Blocker]
    notes: tuple[str, ...] = ()
    backports: tuple[Backport, ...] = ()
    """The changes that had to be applied to make the commits testable."""

    def noting(self, note: str) -> "Finding":
        return replace(self, notes=(*self.notes, note))


def verdicts_across(kind: Kind) -> tuple[Verdict, Verdict]:
    return ("good", "bug") if kind == "break" else ("bug", "good")


def interpret(history: History, span: Range, narrowing: Narrowing) -> Finding:
    conclusion = narrowing.conclusion
    steps = [span.step(at) for at in range(conclusion.low + 1, conclusion.high + 1)]
    kinds = {step.kind for step in steps}
    kind = kinds.pop() if len(kinds) == 1 else span.kind
    steps, old_end = (
        (steps, span.revisions[0]) if kind == "break" else (steps[::-1], span.revisions[-1])
    )
    step = steps[0] if conclusion.outcome == "found" else None
    return Finding(
        span,
        narrowing.answers,
        replace(conclusion, rate=conclusion.rate if _is_flaky(narrowing) else 1),
        kind,
        step,
        [step.child] if step else history.with_merged_sides(steps, old_end) if steps else [],
        _marks(span, narrowing, kind) if steps else {},
        _blockers(span, narrowing) if conclusion.outcome == "blocked" else [],
    )


def _is_flaky(narrowing: Narrowing) -> bool:
    """Return True if a commit with the bug has passed. Noisy measurements do not count."""
    with_bug = (a for at, a in narrowing.answers.items() if at >= narrowing.conclusion.high)
    return any(answer.tally().good and not answer.is_measured for answer in with_bug)


def _marks(span: Range, narrowing: Narrowing, kind: Kind) -> dict[str, BisectMark]:
    """Mark the probes newest first, since `git bisect` keeps only the last `new` mark."""
    low, high = narrowing.conclusion.low, narrowing.conclusion.high
    before, after = verdicts_across(kind)
    marks: dict[str, BisectMark] = {}
    for at in sorted(narrowing.answers, reverse=kind == "break"):
        verdict = narrowing.answers[at].verdict
        is_old, is_new = (at <= low, at >= high) if kind == "break" else (at >= high, at <= low)
        is_on_branch = at >= span.oldest if kind == "break" else at <= span.oldest
        if verdict not in (before, after):
            marks[span.revisions[at]] = "skip"
        elif is_on_branch and is_old and (verdict == before or at in (low, high)):
            marks[span.revisions[at]] = "old"
        elif is_on_branch and is_new and (verdict == after or at in (low, high)):
            marks[span.revisions[at]] = "new"
    return marks


def _blockers(span: Range, narrowing: Narrowing) -> list[Blocker]:
    """Group the untestable commits by their error, oldest first."""
    answers, low, high = narrowing.answers, narrowing.conclusion.low, narrowing.conclusion.high
    between = sorted((at for at in answers if low < at < high), reverse=high <= span.oldest)
    blockers = []
    for _, group in groupby(between, lambda at: answers[at].tally().obstacle):
        positions = list(group)
        failure = answers[positions[0]].deciding
        first, last = span.revisions[positions[0]], span.revisions[positions[-1]]
        blockers.append(
            Blocker(verdict=failure.verdict, summary=failure.summary, first=first, last=last)
        )
    return blockers
