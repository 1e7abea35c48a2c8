"""Asks whether anything but the culprit's own change could explain the flip."""

from dataclasses import dataclass, replace

from tvmbisect.bisection.examiner import Examiner
from tvmbisect.bisection.finding import verdicts_across
from tvmbisect.history.commits import Commits
from tvmbisect.history.model import Step, short
from tvmbisect.probe.model import Plan, Target
from tvmbisect.record.result import Confirmation

_MOST_PACKAGES_NAMED = 12


@dataclass(frozen=True)
class Doubt:
    reason: str
    other_candidates: tuple[str, ...] = ()


@dataclass(frozen=True)
class CrossCheck:
    examiner: Examiner
    step: Step

    def doubt(self) -> Doubt | None:
        self._note_added_check()
        self._note_rewording()
        return self._doubt_patches() or self._doubt_environment() or self._doubt_profile()

    def confirm(self, bad: str) -> Doubt | None:
        """Rerun the pair under upstream's flags, and cure the bad end with the culprit alone."""
        examiner, step = self.examiner, self.step
        holds = self._holds_under_faithful()
        edit = (step.child, step.parent) if step.kind == "break" else (step.parent, step.child)
        confirmation = Confirmation(faithful=holds, revert="untestable")
        if isinstance(history := examiner.lab.history, Commits):
            cured = replace(examiner.target(bad), edit=edit)
            if history.content(bad).tree.patched(history.graph.diff(*edit)) is None:
                confirmation.revert = "conflicts"
            else:
                purpose = "with the culprit reverted" if step.kind == "break" else "with the fix"
                verdict = examiner.settle(cured, purpose)
                if verdict in ("good", "bug"):
                    confirmation.revert = "cures" if verdict == "good" else "does_not_cure"
        examiner.record.set(confirmation=confirmation)
        return None if holds else Doubt("The flip does not hold under upstream's compiler flags.")

    @property
    def _pair(self) -> tuple[Target, Target]:
        return self.examiner.target(self.step.parent), self.examiner.target(self.step.child)

    @property
    def _plans(self) -> list[Plan]:
        return [self.examiner.lab.bench.plan(target) for target in self._pair]

    def _holds(self, parent: Target, child: Target, purpose: str) -> bool:
        wanted = zip((parent, child), verdicts_across(self.step.kind), strict=True)
        return all(self.examiner.settle(target, purpose) == verdict for target, verdict in wanted)

    def _holds_under_faithful(self) -> bool:
        parent, child = (replace(target, profile="faithful") for target in self._pair)
        return self._holds(parent, child, "under upstream's flags")

    def _doubt_patches(self) -> Doubt | None:
        old, new = self._plans
        for name in sorted({*old.patches} ^ {*new.patches}):
            self.examiner.record.note(f"{name} applies to only one of the culprit and its parent.")
        if picked := tuple(commit for commit in new.picked if commit not in old.picked):
            reason = "A cherry-pick is first applied at this commit, and may itself be the cause."
            return Doubt(reason, picked)
        return None

    def _doubt_environment(self) -> Doubt | None:
        old, new = self._plans
        if not (changes := _package_changes(old, new, self.step)):
            return None
        if new.tree is None:
            self.examiner.record.note(f"Also changed between these two releases: {changes}.")
            return None
        parent, child = self._pair
        purpose = "in its neighbour's environment"
        if self._holds(replace(parent, environment_of=child.revision), child, purpose) or (
            self._holds(parent, replace(child, environment_of=parent.revision), purpose)
        ):
            self.examiner.record.note(
                f"The environment changes here too ({changes}), but the flip holds within one."
            )
            return None
        return Doubt(
            f"The environment also changes at {short(child.revision)} ({changes}), and the flip"
            " holds in neither environment alone. Pin those packages in the case."
        )

    def _doubt_profile(self) -> Doubt | None:
        lab = self.examiner.lab
        fell_back = {lab.known(target)[0].fell_back for target in self._pair}
        if len(fell_back) == 1 or self._holds_under_faithful():
            return None
        return Doubt("Only one of the pair builds under the fast profile, and that makes the flip.")

    def _note_rewording(self) -> None:
        for judgement in map(self.examiner.judgement, self._pair):
            if judgement.reworded:
                self.examiner.record.note(
                    "At the boundary the failure is worded differently from the bad end's. Check"
                    f" that it is the same bug: {judgement.summary}"
                )

    def _note_added_check(self) -> None:
        bug, history = self.examiner.judge.bug, self.examiner.lab.history
        if not (bug and isinstance(history, Commits)):
            return
        has_text, step = history.graph.has_text, self.step
        for quote in bug.quotes()[:1]:
            before, after = has_text(step.parent, quote), has_text(step.child, quote)
            if step.kind == "break" and after and not before:
                self.examiner.record.note(
                    f"The culprit added the check that fires ({quote!r}). It may only have exposed"
                    " an older defect."
                )
            if step.kind == "fix" and before and not after:
                self.examiner.record.note(f"The fix removed the check that fired ({quote!r}).")


def _package_changes(old: Plan, new: Plan, step: Step) -> str:
    before, after = _versions(old), _versions(new)
    changes = [
        f"{name} {before.get(name, 'absent')} to {after.get(name, 'absent')}"
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
        and (before.get(name), after.get(name)) != (step.parent, step.child)
    ]
    more = len(changes) - _MOST_PACKAGES_NAMED
    return ", ".join(changes[:_MOST_PACKAGES_NAMED]) + (f" and {more} more" if more > 0 else "")


def _versions(plan: Plan) -> dict[str, str]:
    toolchains = [*(build.toolchain for build in plan.builds), plan.toolchain]
    return {
        name: version for toolchain in toolchains for name, version in toolchain.versions().items()
    }
