"""Times each compiler pass with and without a slowdown, and names those that got slower."""

from collections.abc import Sequence
from dataclasses import replace

from tvmbisect.explaining.subject import CannotApply, Subject
from tvmbisect.explaining.trace import Trace, traced
from tvmbisect.history.model import short
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Request
from tvmbisect.results.explanation import Pass, PassTime

_MOST_ROUNDS = 2
_LEAST_RATIO, _CLEAR_RATIO = 1.2, 3  # a busy machine does not triple CPU time
_LEAST_SHARE = 0.01  # of the time of all passes: the briefest ones vary too much


def slower_pass(subject: Subject) -> Pass:
    """Name the pass that lost the most time, and give the times of all the passes."""
    clean, buggy = subject.nearest.clean, subject.nearest.buggy
    if not clean:
        raise CannotApply("There is no revision without the slowdown to compare the passes with.")
    subject.progress.step("timing the passes")
    pair = [traced(replace(side, control=None), times=True) for side in (clean, buggy)]
    answers = subject.oracle.ask(pair)
    while True:
        fast, slow = map(_seconds, pair, answers)
        if not any(slow):
            raise CannotApply("The repro runs no compiler pass.")
        times = _compared(fast, slow)
        slower = [one for one in times if one.is_slower]
        is_clear = slower and all(one.with_bug >= _CLEAR_RATIO * one.without_bug for one in slower)
        if is_clear or min(len(fast), len(slow)) >= _MOST_ROUNDS:
            break
        answers = subject.oracle.ask_again(pair)
    if not slower:
        before, after = (sum(t.without_bug for t in times), sum(t.with_bug for t in times))
        raise CannotApply(
            f"No pass got clearly slower: together they take {before:.3g} s of CPU time without"
            f" the slowdown, and {after:.3g} s with it. Look at code generation and the runtime."
        )
    return Pass(name=slower[0].name, evidence="slower", at=buggy.revision, times=times)


def _seconds(side: Request, answer: Answer) -> list[dict[str, float]]:
    """Return the time of each pass by its name, for each run of one side."""
    traces = [Trace.read(seen.files) for seen in answer.observations]
    traces[0].require_support(side)
    if failed := next((one for one in answer.judgements if one.value is None), None):
        where = short(side.revision)
        raise CannotApply(f"With its passes timed, the repro fails at {where}: {failed.summary}.")
    return [trace.seconds for trace in traces]


def _compared(fast: Sequence[dict[str, float]], slow: Sequence[dict[str, float]]) -> list[PassTime]:
    """Give each pass its best time on each side, since a busy machine only ever adds time."""
    least = _LEAST_SHARE * min(sum(run.values()) for run in slow)
    old, new = ({name for run in side for name in run} for side in (fast, slow))
    times, lost = [], {}
    for name in sorted(old | new):
        former = [name] if name in old else _former_names(name, old, new)
        before = [max((run.get(one, 0) for one in former), default=0) for run in fast]
        own, after = (min(run.get(name, 0) for run in side) for side in (fast, slow))
        is_slower = after > max(*before, min(before) * _LEAST_RATIO, min(before) + least)
        times.append(PassTime(name=name, without_bug=own, with_bug=after, is_slower=is_slower))
        lost[name] = after - min(before)
    return sorted(times, key=lambda one: -lost[one.name])


def _former_names(name: str, old: set[str], new: set[str]) -> list[str]:
    """Return the passes that a new one may be a rename of, as `tirx.X` is of `tir.X`."""

    def stem(one: str) -> str:
        return one.rpartition(".")[2]

    moved = [one for one in old - new if stem(one) == stem(name)]
    return moved or [one for one in old - new if stem(one) not in set(map(stem, new - old))]
