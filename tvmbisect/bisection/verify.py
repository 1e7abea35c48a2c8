"""The last stage: tries to explain the flip by anything but the culprit's own change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tvmbisect.bisection.differences import differences
from tvmbisect.bisection.finding import Finding, verdicts_across
from tvmbisect.build.diagnosis import may_depend_on_flags
from tvmbisect.build.plan import Plan
from tvmbisect.build.planner import ChangeConflicts
from tvmbisect.errors import Unavailable
from tvmbisect.history.graph import Graph
from tvmbisect.history.model import Step, short
from tvmbisect.history.protocol import History
from tvmbisect.oracle.protocol import Answer, Oracle, runs_to_rule_out, settle
from tvmbisect.probe.model import Request
from tvmbisect.results.result import Confirmation
from tvmbisect.util.units import count
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.metric import FEWEST_SAMPLES

_FEWEST_TURNS = 2
_UNSEEN_RATE = 0.5  # assumed of a bug that was thought steady, and then fails to show
_AGAIN, _ALIKE = "run again", "mended as its neighbour is"


@dataclass(frozen=True)
class Verification:
    """What came of trying to refute an answer."""

    doubt: str = ""
    """Why the culprit cannot be named, if it cannot."""
    other_candidates: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class SearchAgain:
    """A shortcut of the search, such as reusing runs or unity builds, caused the change."""

    doubt: str
    template: Request
    """The next search makes its requests from this one, which lacks the shortcut."""


@dataclass(frozen=True)
class Boundary:
    """The step at which a search saw the verdict flip."""

    step: Step
    parent: Request
    child: Request
    oracle: Oracle
    history: History
    plan: Callable[[Request], Plan]
    """Raises `Unavailable`."""
    rate: float = 1
    """How often the bug shows where it is present."""
    bug: Failure | None = None

    def ask(self) -> list[Answer]:
        """What the search saw. In a submodule, those probes stay checks beside it."""
        return self.oracle.ask([self.parent, self.child], _AGAIN if self.child.pins else "")

    def rests_on_person(self) -> bool:
        return any(answer.is_by_person for answer in self.ask())

    def both(self, **changes: Any) -> "Boundary":
        parent, child = replace(self.parent, **changes), replace(self.child, **changes)
        return replace(self, parent=parent, child=child)

    def flips(self, purpose: str) -> bool:
        wanted = zip((self.parent, self.child), verdicts_across(self.step.kind), strict=True)
        return all(
            settle(self.oracle, request, purpose, self.rate).verdict == verdict
            for request, verdict in wanted
        )

    def flips_under_faithful(self) -> bool:
        return self.both(profile="faithful").flips("under upstream's flags")


def verify(boundary: Boundary) -> Verification | SearchAgain:
    notes = (*_added_check(boundary), *_rewording(boundary))
    if boundary.rests_on_person():
        return _beside_person(boundary)
    ruled_out: tuple[str, ...] = ()
    check_profile = partial(_check_profile, seen=boundary.ask())
    boundary = _mended_alike(boundary)
    for check in (_check_repairs, _check_again, _check_patches, _check_environment, check_profile):
        proof = check(boundary)
        if isinstance(proof, SearchAgain):
            return proof
        if proof.doubt:
            return replace(proof, notes=notes + proof.notes)
        notes, ruled_out = notes + proof.notes, ruled_out + proof.ruled_out
    return Verification(notes=notes, ruled_out=ruled_out)


def verify_ambiguity(finding: Finding, oracle: Oracle, bad_end: Request) -> SearchAgain | None:
    """Whether a search found no commit only because the machine changed under it."""
    anew = bad_end.restarted()
    if any(answer.has_stalled for answer in finding.answers.values()):
        return SearchAgain(
            "A commit that could be tested at first kept failing in another way.", anew
        )
    if any(answer.is_measured or answer.is_by_person for answer in finding.answers.values()):
        return None
    again = replace(bad_end, series="verification")
    [answer] = oracle.ask([again], _AGAIN)
    # A bug that hides now and then is no reason to start again. Another failure in its place is.
    while answer.verdict == "other" and not answer.deciding.is_trouble:
        if len(answer.judgements) >= _FEWEST_TURNS:
            return SearchAgain("The bad end failed in another way when it was run again.", anew)
        [answer] = oracle.ask_again([again], _AGAIN)
    return None


def confirm(boundary: Boundary, bad_end: Request) -> Confirmation:
    """Rerun the pair under upstream's flags, and cure the bad end with the culprit alone."""
    step, boundary = boundary.step, _mended_alike(boundary)
    confirmation = Confirmation(faithful=boundary.flips_under_faithful(), revert="untestable")
    is_break = step.kind == "break"
    cure = boundary.history.diff(
        *((step.child, step.parent) if is_break else (step.parent, step.child))
    )
    if cure is None:
        return confirmation
    cured = replace(bad_end, changes=(cure,))
    try:
        boundary.plan(cured)
    except ChangeConflicts:
        return confirmation.model_copy(update={"revert": "conflicts"})
    except Unavailable:
        return confirmation
    purpose = "with the culprit reverted" if is_break else "with the fix"
    verdict = settle(boundary.oracle, cured, purpose, boundary.rate).verdict
    revert = {"good": "cures", "bug": "does_not_cure"}.get(verdict, "untestable")
    return confirmation.model_copy(update={"revert": revert})


def yanked_first(boundary: Boundary) -> list[str]:
    """A note on the yanked releases before the culprit, which may have made the change."""
    step = boundary.step
    before, after = verdicts_across(step.kind)
    unknown: list[str] = []
    for version in boundary.history.yanked_within(step):
        request = replace(boundary.child, revision=version)
        verdict = settle(boundary.oracle, request, "yanked", boundary.rate).verdict
        if verdict == after:
            return [f"The {step.kind} is already in {version}, which was yanked."]
        unknown = [] if verdict == before else [*unknown, version]
    doubt = f"The {step.kind} may already be in {', '.join(unknown)}: yanked, and not testable."
    return [doubt] if unknown else []


def _beside_person(boundary: Boundary) -> Verification | SearchAgain:
    """Nobody is asked twice, so what else differs can only be named. A run is still repeated."""
    if not all(a.is_by_person for a in boundary.ask()) and (again := _check_again(boundary)).doubt:
        return again
    old, new = boundary.plan(boundary.parent), boundary.plan(boundary.child)
    others = [
        differences(old, new, boundary.step, boundary.child.profile),
        "the patches" * (old.patch_digests != new.patch_digests),
        "the repairs" * (old.repairs != new.repairs),
    ]
    notes = ["The flip rests on a person's verdict, which was not checked."]
    if named := ", ".join(filter(None, others)):
        notes.append(f"Also changed here, and not ruled out: {named}.")
    return Verification(notes=tuple(notes))


def _mended_alike(boundary: Boundary) -> Boundary:
    """Both sides with every repair that either needed."""
    plans = boundary.plan(boundary.parent), boundary.plan(boundary.child)
    needed = {repair.subject: repair for plan in plans for repair in plan.repairs}
    return boundary.both(repairs=tuple(needed.values()))


def _check_repairs(boundary: Boundary) -> Verification:
    if not (repairs := boundary.child.repairs):
        return Verification()
    if boundary.flips(_ALIKE):
        return Verification(ruled_out=("The repairs of the recipe: both had the same.",))
    return Verification(
        "The flip does not hold when the commit and its parent get the same repairs, so one of"
        f" these may be its cause: {'; '.join(map(str, repairs))}."
    )


def _check_again(boundary: Boundary) -> Verification | SearchAgain:
    """With none of the search's runs, and with the culprit's files outside any unity chunk."""
    asked = boundary.child
    paths = touched(boundary.plan(boundary.parent), boundary.plan(boundary.child))
    apart = tuple(sorted({*asked.no_unity_files, *paths}))
    again = boundary.both(series="verification", no_unity_files=apart)
    sides = (boundary.parent, again.parent), (boundary.child, again.child)
    is_rebuilt = any(boundary.plan(old).key != boundary.plan(new).key for old, new in sides)
    if not (turns := flips_in_turns(again)):
        how = "built with its files outside any chunk" if is_rebuilt else "run again"
        doubt = f"The flip at {short(asked.subject)} went when it and its parent were {how}."
        kept = apart if is_rebuilt else asked.no_unity_files
        return SearchAgain(doubt, replace(asked.restarted(), no_unity_files=kept))
    flukes = (
        f"A fluke, or leftovers of earlier runs: each ran {count(turns, 'more time')}, in turns,"
        " from clean folders."
    )
    chunks = "The unity chunks: the culprit's files were compiled outside them."
    return Verification(ruled_out=(flukes, *([chunks] if is_rebuilt else [])))


def touched(parent: Plan, child: Plan) -> list[str]:
    old, new = parent.tree, child.tree
    return Graph(new.repository).changed_paths(old.sha, new.sha) if old and new else []


def flips_in_turns(boundary: Boundary) -> int:
    """How many turns it took to show the flip. Zero if it is not there."""
    pair, turns = [boundary.parent, boundary.child], 1
    answers = boundary.oracle.ask(pair, _AGAIN)
    while True:
        clean, buggy = answers if boundary.step.kind == "break" else answers[::-1]
        turns = max(turns, min(len(answer.judgements) for answer in answers))
        is_refuted = clean.verdict == "bug" and not clean.is_measured
        if is_refuted or turns >= _turns_needed(clean, buggy, boundary.rate):
            return turns if (clean.verdict, buggy.verdict) == ("good", "bug") else 0
        answers, turns = boundary.oracle.ask_again(pair, _AGAIN), turns + 1


def _turns_needed(clean: Answer, buggy: Answer, rate: float) -> int:
    if buggy.is_measured:  # noise gets a longer chance to even out
        has_flipped = (clean.verdict, buggy.verdict) == ("good", "bug")
        return FEWEST_SAMPLES if has_flipped else 3 * FEWEST_SAMPLES
    tally = buggy.tally()
    if not (tally.decisive and clean.tally().decisive):
        return _FEWEST_TURNS
    seen = tally.bug / tally.decisive if tally.bug else _UNSEEN_RATE
    return max(_FEWEST_TURNS, runs_to_rule_out(rate if rate < 1 else seen))


def _check_patches(boundary: Boundary) -> Verification:
    old, new = boundary.plan(boundary.parent), boundary.plan(boundary.child)
    if not (old.patches or new.patches):
        return Verification()
    unequal = {name for name, _ in old.patch_digests ^ new.patch_digests}
    uneven = sorted(
        ({*old.patches} - {*new.patches, *new.contained})
        | ({*new.patches} - {*old.patches, *old.contained})
        | (unequal & {*old.patches} & {*new.patches})
    )
    if not uneven:
        return Verification(ruled_out=("The patches: both have their changes.",))
    carried = tuple(one for one in boundary.child.backports if one.name not in uneven)
    if boundary.both(without_patches=tuple(uneven), backports=carried).flips("without a patch"):
        return Verification(
            ruled_out=(f"The patches: the flip holds without {', '.join(uneven)}.",)
        )
    return Verification(
        f"Only one of the commit and its parent gets {', '.join(uneven)}, and the flip does not"
        " hold without it, so that may be its cause.",
        other_candidates=tuple(commit for commit in new.picked if commit not in old.picked),
    )


def _check_environment(boundary: Boundary) -> Verification:
    parent, child = boundary.parent, boundary.child
    old, new = boundary.plan(parent), boundary.plan(child)
    if not (changes := differences(old, new, boundary.step, child.profile)):
        return Verification(ruled_out=("The recipe and the packages: they are the same for both.",))
    if new.tree is None:
        return Verification(notes=(f"Also changed between these two releases: {changes}.",))
    in_childs = replace(boundary, parent=replace(parent, environment_of=child.revision))
    in_parents = replace(boundary, child=replace(child, environment_of=parent.revision))
    if any(one.flips("in its neighbour's environment") for one in (in_childs, in_parents)):
        return Verification(
            notes=(
                f"The environment changes here too ({changes}), but the flip holds within one.",
            ),
            ruled_out=("The recipe and the packages: the flip holds with either's for both.",),
        )
    return Verification(
        f"The environment also changes at {short(child.revision)} ({changes}), and the flip"
        " holds in neither environment alone. Hold it still in the case, or mend the recipe."
    )


def _check_profile(boundary: Boundary, seen: Sequence[Answer]) -> Verification | SearchAgain:
    """What happens while a library loads depends on how it was compiled and linked."""
    has_tricks = any(build.fallback for build in boundary.plan(boundary.child).builds)
    fails_smoke = any(may_depend_on_flags(answer.smoke_failure) for answer in seen)
    is_at_import = has_tricks and (fails_smoke or bool(boundary.bug and boundary.bug.at_import))
    built_with = {answer.profile for answer in seen}
    if len(built_with) == 1 and not (is_at_import and "fast" in built_with):
        return Verification()
    if boundary.flips_under_faithful():
        return Verification(ruled_out=("The fast profile: the flip holds under upstream's flags.",))
    if len(built_with) > 1:
        return Verification(
            "Only one of the pair builds under the fast profile, and that makes the flip."
        )
    return SearchAgain(
        f"The failure at import does not come and go at {short(boundary.child.subject)} under"
        " upstream's flags.",
        replace(boundary.child, profile="faithful"),
    )


def _rewording(boundary: Boundary) -> list[str]:
    return [
        "At the boundary the failure is worded differently from the bad end's. Check that it is"
        f" the same bug: {answer.deciding.summary}"
        for answer in boundary.ask()
        if answer.deciding.reworded
    ]


def _added_check(boundary: Boundary) -> list[str]:
    if not (boundary.bug and (quotes := boundary.bug.quotes())):
        return []
    step, quote = boundary.step, quotes[0]
    before, after = (boundary.history.has_text(side, quote) for side in (step.parent, step.child))
    if step.kind == "break" and after and not before:
        added = f"The culprit added the check that fires ({quote!r})."
        return [f"{added} It may only have exposed an older defect."]
    if step.kind == "fix" and before and not after:
        return [f"The fix removed the check that fired ({quote!r})."]
    return []
