"""One pass over a case: test the tip, and bisect if the outcome has changed since the last pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.oracle.calibration import answer_on, calibrate
from tvmbisect.results.result import Probe
from tvmbisect.results.state import State
from tvmbisect.search.decide import outward
from tvmbisect.verdict.failure import gist
from tvmbisect.workflows.bisect import FinishedSearch, Searcher
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.check import check
from tvmbisect.workflows.mark import marks_of
from tvmbisect.workflows.search_log import BadEnds, NoGoodVersion

_FURTHEST_STEP_BACK = 64  # commits; an older change is not a recent regression


@dataclass(frozen=True)
class News:
    state: State
    """To be saved once the news is out, so that none is lost."""
    searched: FinishedSearch | None = None
    remarks: tuple[str, ...] = ()
    """News that is no search's result."""


def watch(case: OpenCase, state: State, branch: str | None) -> News:
    tip = case.resolve(branch or case.history.tip(), "--branch" if branch else "the tip")
    before = _previous_tip(case, state, tip)
    probe = _check_tip(case, state, before, tip)
    if probe.verdict not in ("good", "bug"):
        obstacle = _words(case, probe.summary)
        remark = f"the tip, {short(tip)}, cannot be tested: {probe.summary}"
        remarks = (remark,) if obstacle != state.obstacle else ()
        return News(state.model_copy(update={"obstacle": obstacle}), remarks=remarks)
    has_bug = probe.verdict == "bug"
    bug = _words(case, probe.summary) if has_bug else ""
    now = State(repo=state.repo, revision=tip, has_bug=has_bug, bug=bug)
    if state.revision in (None, tip) or has_bug == state.has_bug:
        return News(now)
    news = _find_break(case, before, now) if has_bug else _find_fix(case, state, before, now)
    if before:
        return news
    rewritten = f"the branch was rewritten, and now {'has the bug' if has_bug else 'passes'}"
    return replace(news, remarks=(rewritten, *news.remarks))


def _previous_tip(case: OpenCase, state: State, tip: str) -> str | None:
    """None if it is no longer in the branch, as after a force-push."""
    history = case.history
    try:
        before = state.revision and history.resolve(state.revision)
    except BadInput:
        return None
    return before if before and history.is_ancestor(before, tip) else None


def _check_tip(case: OpenCase, state: State, before: str | None, tip: str) -> Probe:
    """A failure is compared with the latest sight of the bug, whose wording may have drifted."""
    if before and state.has_bug and not case.spec.case.needs_good_end:
        probe = check(replace(case, bad=before), tip)
        if probe.verdict == "good" or _shows_bug(case, state, before, None):
            return probe
    probe = check(case, tip)
    if probe.verdict == "other" and not state.has_bug and check(case, case.bad).verdict == "good":
        return check(replace(case, bad=tip), tip)  # it has never failed, so any failure counts
    return probe


def _find_break(case: OpenCase, before: str | None, now: State) -> News:
    tip = now.revision
    assert tip
    since: Sequence[str] = ()
    if before:
        searched = _searcher(case).between(before, tip)
        if not isinstance(searched.ending, BadEnds):
            return News(now, searched)
        searched.withdraw()
        has_it_too = any(p.commit == before and p.bug_runs for p in searched.result.probes)
        if has_it_too and not case.spec.case.needs_good_end:
            return _find_earlier_break(case, before, tip, now)
        since = _commits_since(case, before, tip)
    if case.spec.case.needs_good_end:
        return News(now, _searcher(case).between(case.good_ends[0], tip))
    declared = [end for end in case.good_ends[::-1] if case.history.is_ancestor(end, tip)]
    releases = outward(case.history.releases_around(tip)[0], [])
    ends = dict.fromkeys([*since, *_steps_back(case, before or tip), *declared, *releases])
    others = [end for end in ends if end not in (before, tip)]
    return News(now, _searcher(case).outward(tip, lambda _: others))


def _find_earlier_break(case: OpenCase, before: str, tip: str, now: State) -> News:
    """The previous tip has the bug after all: it passed by luck, or something else has changed."""
    searched = _searcher(case).outward(tip, lambda _: _steps_back(case, before))
    if not isinstance(searched.ending, NoGoodVersion):
        return News(now, searched)
    searched.withdraw()
    remark = f"the tip, {short(tip)}, has the bug, and so do commits that passed before"
    return News(now, remarks=(f"{remark}: the case or the machine has changed",))


def _find_fix(case: OpenCase, state: State, before: str | None, now: State) -> News:
    runner, tip = case.runner, now.revision
    assert tip
    if before:
        calibration = calibrate(runner, tip, before, rebuild=False)
        if answer_on(runner, calibration, calibration.bad_end).verdict == "good":
            return News(now)  # the case was edited, and nothing was fixed
    others = [*_commits_since(case, before, tip)] if before else []
    others += _steps_back(case, before or tip)
    can_tell_bug = state.bug or case.spec.case.match or case.spec.case.needs_good_end
    for bad in [*filter(None, [before]), *(others if can_tell_bug else [])]:
        if not _shows_bug(case, state, bad, tip):
            continue
        searched = _searcher(case).between(tip, bad)
        if not isinstance(searched.ending, BadEnds):
            return News(now, searched)
        searched.withdraw()  # the tip has the bug too, and passed by luck
        return News(now.model_copy(update={"has_bug": True, "bug": state.bug}))
    remark = f"the tip, {short(tip)}, passes, but no recent revision still shows the bug"
    return News(now, remarks=(f"{remark}, so the fix cannot be searched for",))


def _shows_bug(case: OpenCase, state: State, revision: str, good: str | None) -> bool:
    """Whether the revision fails, and in the way that was seen at the last pass."""
    good = good or next(iter(case.good_ends), None)
    calibration = calibrate(case.runner, good, revision, rebuild=False)
    answer = answer_on(case.runner, calibration, calibration.bad_end)
    is_by_wording = state.bug and not (calibration.judge.match or case.spec.case.needs_good_end)
    is_another = is_by_wording and _words(case, answer.deciding.summary) != state.bug
    return answer.verdict == "bug" and not is_another


def _searcher(case: OpenCase) -> Searcher:
    return Searcher(case, marks_of(case, None))


def _commits_since(case: OpenCase, before: str, tip: str) -> list[str]:
    """Some of those between two tips, the oldest first."""
    since = case.history.between(before, tip).revisions[1:-1]
    return list(dict.fromkeys([*_doubling(since), *since[-1:]]))


def _steps_back(case: OpenCase, revision: str) -> list[str]:
    return _doubling(case.history.before(revision)[:_FURTHEST_STEP_BACK])


def _doubling(revisions: Sequence[str]) -> list[str]:
    """The first, the second, the fourth and so on."""
    return [revisions[2**power - 1] for power in range(len(revisions).bit_length())]


def _words(case: OpenCase, summary: str) -> str:
    """Return a failure as the state keeps it. The state may be pushed to a public branch."""
    return " ".join(gist(case.progress.redact(summary)))
