"""Runs the ends, learns the bug from them, and says if they are not as the case declares."""

from dataclasses import replace
from statistics import median

from tvmbisect.bisection.examiner import Examiner
from tvmbisect.history.model import short
from tvmbisect.probe.model import Target
from tvmbisect.units import count

_TRIES_THROUGH_OTHER_FAILURES = 3
_MOST_METRIC_SAMPLES = 40


def check_ends(examiner: Examiner, good: Target | None, bad: Target) -> str | None:
    """None if they behave as declared; otherwise what each did."""
    examiner.good_end = good
    if good:
        _run_both(examiner, good, bad)
    if examiner.judge.metric:
        assert good
        complaint = _learn_threshold(examiner, good, bad)
    else:
        complaint = _learn_bug(examiner, good, bad)
    examiner.rewrite()
    return complaint


def describe_end(examiner: Examiner, name: str, end: Target) -> str:
    judgement, tally = examiner.judgement(end), examiner.tally(end)
    did = {
        "good": f"passes ({count(tally.good, 'run')})",
        "bug": "has the bug",
        "other": "fails in another way",
        "unbuildable": "does not build",
    }[judgement.verdict]
    detail = f": {judgement.summary}" if judgement.summary else ""
    return f"The {name} end, {short(end.revision)}, {did}{detail}."


def _run_both(examiner: Examiner, good: Target, bad: Target) -> None:
    """Nothing is written yet: a verdict would be premature before both are in."""
    lab = examiner.lab
    unseen = lab.unseen([good, bad])
    width = lab.workshop.workers.width() if unseen else 1
    for start in range(0, len(unseen), width):
        lab.observe(unseen[start : start + width], good)
    first, *later = examiner.runs(good)
    if first.built and first.exit_code and not (first.timed_out or later):
        lab.observe([good], good)  # in case that failure was a fluke
    examiner.judge = examiner.judge.trusting(examiner.runs(good))


def _learn_bug(examiner: Examiner, good: Target | None, bad: Target) -> str | None:
    examiner.ensure([bad])
    examiner.judge = examiner.judge.learning(examiner.runs(bad))
    # Retrying is pointless when the good end already rules the search out.
    is_hopeless = good is not None and not examiner.tally(good).good
    while not is_hopeless and _may_be_flaky(examiner, bad):
        examiner.run([bad])
    examiner.judge = examiner.judge.learning(examiner.runs(bad))
    if good:
        examiner.write(good)
    ends = {"good": good, "bad": bad}
    at_good = examiner.tally(good) if good else None
    if examiner.tally(bad).bug and (at_good is None or at_good.good > at_good.bug):
        return None
    said = [describe_end(examiner, name, end) for name, end in ends.items() if end]
    if examiner.judge.harmless and not examiner.tally(bad).bug:
        shared = examiner.judge.harmless[-1].summary
        said.append(
            f"The good end exits 0 with a traceback, so that is taken as harmless: {shared}."
        )
    return " ".join(said)


def _may_be_flaky(examiner: Examiner, bad: Target) -> bool:
    tally = examiner.tally(bad)
    if tally.bug or tally.unbuildable or examiner.judge.in_build:
        return False
    return tally.runs < (
        examiner.lab.spec.case.tries if tally.good else _TRIES_THROUGH_OTHER_FAILURES
    )


def _learn_threshold(examiner: Examiner, good: Target, bad: Target) -> str | None:
    metric = examiner.judge.metric
    assert metric
    while True:
        values = [
            [j.value for j in examiner.judgements(end) if j.value is not None]
            for end in (good, bad)
        ]
        learned = metric.learning(*values)
        is_spent = len(examiner.runs(bad)) >= _MOST_METRIC_SAMPLES
        if learned.threshold is not None or is_spent or not all(values):
            break
        examiner.lab.observe([good, bad], good)  # in turns, so that a drifting machine hits both
    examiner.judge = replace(examiner.judge, metric=learned)
    examiner.ensure([good, bad])
    examiner.record.set(threshold=learned.threshold)
    if learned.threshold is not None:
        return None
    if not all(values):
        return f"{describe_end(examiner, 'good', good)} {describe_end(examiner, 'bad', bad)}"
    at_good, at_bad = map(median, values)
    return (
        f"After {count(len(values[1]), 'run')} each, noise explains the difference between the good"
        f" end (median {at_good:g}) and the bad end (median {at_bad:g})."
    )
