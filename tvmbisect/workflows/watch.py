"""Tests a branch's tip, and bisects if the outcome has changed since the last time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.oracle.calibration import answer_on, calibrate, uncalibrated
from tvmbisect.results.result import Probe
from tvmbisect.results.suite import Suite
from tvmbisect.search.decide import outward
from tvmbisect.spec.load import Spec
from tvmbisect.util.files import as_filename, digest, write_text
from tvmbisect.util.redact import redact
from tvmbisect.verdict.failure import gist
from tvmbisect.workflows.bisect import FinishedSearch, Searcher
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.check import check
from tvmbisect.workflows.mark import marks_of
from tvmbisect.workflows.search_log import BadEnds, NoGoodVersion

_FURTHEST_STEP_BACK = 64  # commits; an older change is not a recent regression


Outcome = Literal["passes", "fails", "flaky"]


class LastOutcome(BaseModel):
    """What one test of a suite did at the newest tip at which it ran."""

    outcome: Outcome
    revision: str


class State(BaseModel):
    """What is remembered of a case. It may live outside the cache, which can be deleted."""

    format: Literal[1] = 1
    repo: str
    revision: str | None = None
    """The newest tip that was good or had the bug."""
    has_bug: bool = False
    bug: str = ""
    """The words of the failure at `revision`, by which it is recognised. Empty if unknown."""
    obstacle: str = ""
    """The unrelated failure at the tip, if it has already been reported."""
    ports: list[str] = []
    """The changes to TVM's API that the repro was ported across at `revision`."""
    tests: dict[str, LastOutcome] = {}
    """For a suite, each test by its id."""
    is_for_any_flags: bool = True
    """True in files from when a case had one state, whatever its `--repo` and `--branch`."""


@dataclass(frozen=True)
class Update:
    state: State
    """The new state. It is saved only after the result is reported, so that none is lost."""
    searches: Sequence[FinishedSearch] = ()
    remarks: tuple[str, ...] = ()
    suite: Suite | None = None


def load_state(path: Path, repo: str) -> State:
    if not path.exists():
        return State(repo=repo)
    try:
        state = State.model_validate_json(path.read_bytes())
    except ValidationError as error:
        cause = f"{path} is damaged, or from a newer tvmbisect"
        raise BadInput(cause, "Restore it, or delete it to start from the tip.") from error
    return state if state.repo == repo else State(repo=repo)


@dataclass(frozen=True)
class StateFile:
    """Holds one watch's state. A case has one for each `--repo` and `--branch` it is watched on."""

    folder: Path
    spec: Spec
    branch: str | None

    @property
    def suffix(self) -> str:
        """The text that tells this watch's file and comment from the case's others."""
        is_plain = not (self.branch or "repo" in self.spec.overrides.keys)
        return "" if is_plain else f"-{digest(redact(self.spec.repo), self.branch)[:8]}"

    def load(self) -> State:
        repo = redact(self.spec.repo)
        if self.suffix and not self._path(self.suffix).exists():
            plain = load_state(self._path(""), repo)
            return plain if plain.is_for_any_flags else State(repo=repo)
        return load_state(self._path(self.suffix), repo)

    def save(self, state: State) -> None:
        state = state.model_copy(update={"is_for_any_flags": False})
        write_text(self._path(self.suffix), state.model_dump_json(indent=2) + "\n")

    def _path(self, suffix: str) -> Path:
        return self.folder / f"{as_filename(self.spec.stored_name)}{suffix}.json"


def watch(case: OpenCase, state: State, branch: str | None) -> Update:
    tip = tip_of(case, branch)
    before = on_branch(case, state.revision, tip)
    probe = _check_tip(case, state, before, tip)
    if probe.verdict not in ("good", "bug"):
        update = untestable(case, state, tip, probe.summary)
        return _with_api_change(case, state, before, tip, update) if update.remarks else update
    has_bug = probe.verdict == "bug"
    bug = _words(case, probe.summary) if has_bug else ""
    now = State(repo=state.repo, revision=tip, has_bug=has_bug, bug=bug, ports=probe.ports)
    if not (has_bug or state.has_bug or {*now.ports} <= {*state.ports}):
        return _with_api_change(case, state, before, tip, Update(now))
    if state.revision in (None, tip) or has_bug == state.has_bug:
        return Update(now)
    if not (before or has_bug or case.history.has_commits):
        remark = f"{state.revision}, which had the bug, was withdrawn, and {tip} passes"
        return Update(now, remarks=(remark,))
    update = _find_break(case, before, now) if has_bug else _find_fix(case, state, before, now)
    if before:
        return update
    rewritten = f"the branch was rewritten, and now {'has the bug' if has_bug else 'passes'}"
    return replace(update, remarks=(rewritten, *update.remarks))


def tip_of(case: OpenCase, branch: str | None) -> str:
    return case.resolve(branch or case.history.tip(), "--branch" if branch else "the tip")


def untestable(case: OpenCase, state: State, tip: str, summary: str) -> Update:
    """Report a tip that cannot be tested, unless the last one had the same error."""
    obstacle = _words(case, summary)
    remark = f"the tip, {short(tip)}, cannot be tested: {summary}"
    remarks = (remark,) if obstacle != state.obstacle else ()
    return Update(state.model_copy(update={"obstacle": obstacle}), remarks=remarks)


def on_branch(case: OpenCase, earlier: str | None, tip: str) -> str | None:
    """Return a tip that was tested earlier, or None if a force-push removed it from the branch."""
    history = case.history
    try:
        before = earlier and history.resolve(earlier)
    except BadInput:
        return None
    return before if before and history.is_ancestor(before, tip) else None


def _check_tip(case: OpenCase, state: State, before: str | None, tip: str) -> Probe:
    """Judge the tip against the last revision that had the bug, since its message may change."""
    if before and state.has_bug and not case.spec.case.needs_good_end:
        probe = check(replace(case, bad=before), tip, has_bad_end=True)
        if probe.verdict == "good" or _shows_bug(case, state, before, None):
            return probe
    # A case whose bad end is the branch itself does not say that today's tip has the bug.
    is_pinned = case.bad.startswith(case.spec.case.bad)
    has_bad_end = is_pinned or case.bad not in (tip, case.history.tip())
    probe = check(case, tip, has_bad_end=has_bad_end)
    if probe.verdict != "other" or state.has_bug:
        return probe
    if check(case, case.bad, has_bad_end=has_bad_end).verdict != "good":
        return probe
    return check(replace(case, bad=tip), tip, has_bad_end=False)  # any failure is the first one


def _with_api_change(
    case: OpenCase, state: State, before: str | None, tip: str, update: Update
) -> Update:
    """Add the commit that changed the API, if a repro that passed now stops on the change."""
    if state.has_bug or not before or before == tip or not case.spec.case.learns_bug:
        return update
    if not case.runner.meets_api_change(uncalibrated(case.runner, None, tip).bad_end):
        return update
    if isinstance((searched := _searcher(case).between(before, tip)).ending, BadEnds):
        searched.withdraw()
        return update
    return replace(update, searches=[searched])


def _find_break(case: OpenCase, before: str | None, now: State) -> Update:
    tip = now.revision
    assert tip
    since: Sequence[str] = ()
    if before:
        searched = _searcher(case).between(before, tip)
        if not isinstance(searched.ending, BadEnds):
            return Update(now, [searched])
        searched.withdraw()
        has_it_too = any(p.commit == before and p.bug_runs for p in searched.result.probes)
        if has_it_too and not case.spec.case.needs_good_end:
            return _find_earlier_break(case, before, tip, now)
        since = _commits_since(case, before, tip)
    if case.spec.case.needs_good_end:
        return Update(now, [_searcher(case).between(case.good_ends[0], tip)])
    declared = [end for end in case.good_ends[::-1] if case.history.is_ancestor(end, tip)]
    releases = outward(case.history.releases_around(tip)[0], [])
    ends = dict.fromkeys([*since, *steps_back(case, before or tip), *declared, *releases])
    others = [end for end in ends if end not in (before, tip)]
    return Update(now, [_searcher(case).outward(tip, lambda _: others)])


def _find_earlier_break(case: OpenCase, before: str, tip: str, now: State) -> Update:
    """Search further back, since the previous tip has the bug after all. It may be flaky."""
    searched = _searcher(case).outward(tip, lambda _: steps_back(case, before))
    if not isinstance(searched.ending, NoGoodVersion):
        return Update(now, [searched])
    searched.withdraw()
    remark = f"the tip, {short(tip)}, has the bug, and so do commits that passed before"
    return Update(now, remarks=(f"{remark}: the case or the machine has changed",))


def _find_fix(case: OpenCase, state: State, before: str | None, now: State) -> Update:
    runner, tip = case.runner, now.revision
    assert tip
    if before:
        calibration = calibrate(runner, tip, before, rebuild=False)
        if answer_on(runner, calibration, calibration.bad_end).verdict == "good":
            return Update(now)  # the case was edited, and nothing was fixed
    others = [*_commits_since(case, before, tip)] if before else []
    others += steps_back(case, before or tip)
    can_tell_bug = state.bug or case.spec.case.match or case.spec.case.needs_good_end
    for bad in [*filter(None, [before]), *(others if can_tell_bug else [])]:
        if not _shows_bug(case, state, bad, tip):
            continue
        searched = _searcher(case).between(tip, bad)
        if not isinstance(searched.ending, BadEnds):
            return Update(now, [searched])
        searched.withdraw()  # the tip has the bug too, and passed by luck
        return Update(now.model_copy(update={"has_bug": True, "bug": state.bug}))
    remark = f"the tip, {short(tip)}, passes, but no recent revision still shows the bug"
    return Update(now, remarks=(f"{remark}, so the fix cannot be searched for",))


def _shows_bug(case: OpenCase, state: State, revision: str, good: str | None) -> bool:
    """Return True if a revision fails in the way that the saved state records."""
    good = good or next(iter(case.good_ends), None)
    calibration = calibrate(case.runner, good, revision, rebuild=False)
    answer = answer_on(case.runner, calibration, calibration.bad_end)
    is_by_wording = state.bug and not (calibration.judge.match or case.spec.case.needs_good_end)
    is_another = is_by_wording and _words(case, answer.deciding.summary) != state.bug
    return answer.verdict == "bug" and not is_another


def _searcher(case: OpenCase) -> Searcher:
    return Searcher(case, marks_of(case, None))


def _commits_since(case: OpenCase, before: str, tip: str) -> list[str]:
    """Sample the commits between two tips, oldest first."""
    since = case.history.between(before, tip).revisions[1:-1]
    return list(dict.fromkeys([*_doubling(since), *since[-1:]]))


def steps_back(case: OpenCase, revision: str) -> list[str]:
    return _doubling(case.history.before(revision)[:_FURTHEST_STEP_BACK])


def _doubling(revisions: Sequence[str]) -> list[str]:
    """Pick the first revision, the second, the fourth and so on."""
    return [revisions[2**power - 1] for power in range(len(revisions).bit_length())]


def _words(case: OpenCase, summary: str) -> str:
    """Reduce a failure to its words, without secrets, since the state may be published."""
    return " ".join(gist(case.progress.redact(summary)))
