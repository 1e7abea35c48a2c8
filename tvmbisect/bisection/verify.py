"""Verifies a culprit, by ruling out other causes of the change in outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tvmbisect.bisection.finding import Finding, verdicts_across
from tvmbisect.build.diagnosis import may_depend_on_flags
from tvmbisect.build.plan import Plan
from tvmbisect.build.touched import MOST_INCLUDERS, touched
from tvmbisect.events import Progress
from tvmbisect.history.graph import Graph
from tvmbisect.history.model import Step, short
from tvmbisect.history.protocol import History
from tvmbisect.history.tree import Tree
from tvmbisect.oracle.measuring import rounds_to_verify_slowdown
from tvmbisect.oracle.protocol import UNSEEN_RATE, Answer, Oracle, repeat, runs_to_rule_out, settle
from tvmbisect.probe.model import Request
from tvmbisect.spec.case import Profile
from tvmbisect.util.units import count, some_of
from tvmbisect.verdict.failure import WRONG_OUTPUT, Failure

_FEWEST_ROUNDS = 2
_SEEDS_WITH_BUG, _MOST_SEEDS_WITH_BUG = 2, 8
_AGAIN = "run again"
_MOST_NAMED = 12
_NOT_THE_PROFILE = "The fast profile: the two differ with upstream's flags too."
_FAST_PROFILE_KEYS = {"precompile", "ignore_flags", "cut_before"}
# A recipe's other keys show up as packages and patches.
_RECIPE_KEYS = {
    *("inputs", "exclude", "cmake", "targets", "build", "after", "outputs", "parts"),
    *("env", "env_without_gpu", "links"),
}


@dataclass(frozen=True)
class Verification:
    doubt: str = ""
    """The reason why the commit cannot be blamed. It is empty if the commit is verified."""
    other_candidates: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    may_be_older: bool = False
    """If true, the commit changes the test, and the old test may not have shown the bug."""
    is_older: bool = False
    """If true, the parent has the bug too when it gets the commit's test."""


@dataclass(frozen=True)
class SearchAgain:
    """A shortcut of the search, such as reusing runs or unity builds, caused the change."""

    doubt: str
    template: Request
    """The next search makes its requests from this template, which lacks the shortcut."""


@dataclass(frozen=True)
class Boundary:
    """A commit and its parent, between which a search saw the verdict change."""

    step: Step
    parent: Request
    child: Request
    oracle: Oracle
    history: History
    plan: Callable[[Request], Plan]
    """Returns the build plan of a request, or raises `Unavailable`."""
    rate: float = 1
    """The fraction of runs that show the bug at a revision that has it."""
    bug: Failure | None = None
    sets_hash_seed: bool = False
    """Whether the case gives PYTHONHASHSEED itself, so that a request's seed has no effect."""
    progress: Progress = field(default_factory=Progress)

    def ask(self) -> list[Answer]:
        """Recall the answers on the parent and the child. Modified ones count as checks."""
        is_modified = self.child.pins or self.child.changes
        return self.oracle.ask([self.parent, self.child], _AGAIN if is_modified else "")

    def rests_on_person(self) -> bool:
        return any(answer.is_by_person for answer in self.ask())

    def both(self, **changes: Any) -> "Boundary":
        parent, child = replace(self.parent, **changes), replace(self.child, **changes)
        return replace(self, parent=parent, child=child)

    def differs(self, purpose: str) -> bool:
        wanted = zip((self.parent, self.child), verdicts_across(self.step.kind), strict=True)
        return all(
            settle(self.oracle, request, purpose, self.rate).verdict == verdict
            for request, verdict in wanted
        )

    def differs_under_faithful(self) -> bool:
        return _with_same_repairs(self).both(profile="faithful").differs("with upstream's flags")


def verify(boundary: Boundary) -> Verification | SearchAgain:
    notes = tuple(_added_check(boundary))
    if boundary.rests_on_person():
        return _verify_manual(boundary)
    ruled_out: tuple[str, ...] = ()
    seen = boundary.ask()
    check_ports, check_profile = (partial(one, seen=seen) for one in (_check_ports, _check_profile))
    boundary = _with_same_repairs(boundary)
    checks = _check_repairs, check_ports, _check_tests, _check_again, _check_patches
    for check in (*checks, _check_environment, check_profile):
        checked = check(boundary)
        if isinstance(checked, SearchAgain):
            return checked
        if checked.doubt:
            return replace(checked, notes=notes + checked.notes)
        notes, ruled_out = notes + checked.notes, ruled_out + checked.ruled_out
    return Verification(notes=notes, ruled_out=tuple(dict.fromkeys(ruled_out)))


def verify_ambiguity(finding: Finding, oracle: Oracle, bad_end: Request) -> SearchAgain | None:
    """Ask for a new search if this one failed because the machine changed while it ran."""
    anew = bad_end.restarted()
    if any(answer.has_stalled for answer in finding.answers.values()):
        return SearchAgain(
            "A commit that was testable at first now keeps failing with another error.", anew
        )
    if any(a.is_measured or (a.is_by_person and a.tally().good) for a in finding.answers.values()):
        return None
    again = replace(bad_end, series="verification")
    [answer] = oracle.ask([again], _AGAIN)
    # A flaky bug is no reason to restart the search, but another error in its place is.
    while answer.verdict == "other" and not answer.deciding.is_trouble:
        if len(answer.judgements) >= _FEWEST_ROUNDS:
            doubt = f"When run again, {short(bad_end.revision)} failed with another error"
            return SearchAgain(f"{doubt}: {answer.deciding.summary}.", anew)
        [answer] = oracle.ask_again([again], _AGAIN)
    return None


def check_bad_end(oracle: Oracle, bad_end: Request, rate: float) -> SearchAgain | None:
    """Run the bad revision afresh, since its stored runs may have read files that have changed."""
    if bad_end.control:  # a measurement here could only add noise to the verification of the pair
        return None
    again = replace(bad_end, series="verification")
    answer = settle(oracle, again, _AGAIN, min(rate, UNSEEN_RATE))
    is_exact = bad_end.restarts or not answer.deciding.reworded  # after a restart, it is noise
    if answer.verdict == "bug" and is_exact:
        return None
    doubt = f"When run again, {short(bad_end.revision)} no longer failed as it had before."
    return SearchAgain(doubt, bad_end.restarted())


def yanked_first(boundary: Boundary) -> list[str]:
    """Note whether a yanked release before the culprit already has the change."""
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


def _verify_manual(boundary: Boundary) -> Verification:
    """List what else changed at the commit, since a person is not asked twice."""
    old, new = boundary.plan(boundary.parent), boundary.plan(boundary.child)
    others = [
        differences(old, new, boundary.step, boundary.child.profile),
        "the patches" * (old.patch_digests != new.patch_digests),
        "the repairs" * (old.repairs != new.repairs),
    ]
    notes = [f"Blaming {short(boundary.step.child)} rests on a person's verdict, not on a run."]
    if named := ", ".join(filter(None, others)):
        notes.append(f"Also changed at this commit, and not ruled out: {named}.")
    return Verification(notes=tuple(notes))


def _with_same_repairs(boundary: Boundary) -> Boundary:
    """Give the commit and its parent every recipe repair that either needed."""
    plans = boundary.plan(boundary.parent), boundary.plan(boundary.child)
    needed = {repair.subject: repair for plan in plans for repair in plan.repairs}
    return boundary.both(repairs=tuple(needed.values()))


def _check_repairs(boundary: Boundary) -> Verification:
    if not (repairs := boundary.child.repairs):
        return Verification()
    if boundary.differs("with the same recipe repairs"):
        return Verification(ruled_out=("Recipe repairs: the commit and its parent had the same.",))
    return Verification(
        f"{short(boundary.step.child)} behaves like its parent when both get the same repairs of"
        f" the recipe, so one of these may be the cause: {'; '.join(map(str, repairs))}."
    )


def _check_ports(boundary: Boundary, seen: Sequence[Answer]) -> Verification:
    """If the repro was ported differently for the two, compare them with the same form of it."""
    (old, new), purpose = (answer.port for answer in seen), "with the same port"
    if old.files == new.files:
        same = "The port: the commit and its parent ran the same form of the repro."
        return Verification(ruled_out=(same,) if new else ())
    name, uneven = short(boundary.step.child), "; ".join(sorted({*old.steps} ^ {*new.steps}))
    for port in sorted((old, new), key=lambda one: -len(one.steps)):
        held = boundary.both(port=port)
        if held.differs(purpose):
            same = "The port: the commit and its parent still differ with one form of the repro."
            return Verification(ruled_out=(same,))
        answers = boundary.oracle.ask([held.parent, held.child], purpose)
        if all(answer.verdict in ("good", "bug") for answer in answers):
            return Verification(
                f"{name} behaves like its parent when both run the same form of the repro, so the"
                f" port may be the cause: {uneven}."
            )
    note = (
        f"{name} and its parent need different ports, and no form of the repro runs on both, so"
        f" the port was not ruled out as the cause: {uneven}."
    )
    return Verification(notes=(note,))


def _check_tests(boundary: Boundary) -> Verification:
    """If the commit changes the case's `test`, compare the two with the same form of it."""
    parent, child, step = boundary.parent, boundary.child, boundary.step
    shared = child.tests_from and not boundary.history.is_ancestor(
        child.tests_from, parent.revision
    )
    if shared or parent.revision == child.revision:
        return Verification()
    with_new = replace(parent, tests_from=child.revision)
    old, new = boundary.plan(parent).tree, boundary.plan(with_new).tree
    if not (old and new) or old.sha == new.sha:
        return Verification()
    with_old = replace(
        child, changes=(*child.changes, Graph(old.repository).diff(new.sha, old.sha))
    )
    (before, after), name = verdicts_across(step.kind), short(step.child)

    def verdict_on(request: Request, purpose: str) -> str:
        answer = settle(boundary.oracle, request, purpose, boundary.rate)
        return "other" if answer.deciding.reworded else answer.verdict

    at_parent = verdict_on(with_new, f"with the test of {name}")
    at_child = at_parent not in (before, after) and verdict_on(with_old, "with its parent's test")
    if at_parent == before or at_child == after:
        same = "A change in the test: the commit and its parent still differ with the same test."
        return Verification(ruled_out=(same,))
    is_test_alone = at_parent == after or at_child == before
    if step.kind == "fix" and is_test_alone:
        note = f"{name} ends the failure by changing the test, not the code that it tests."
        return Verification(notes=(note,))
    if at_parent == "bug" and step.kind == "break":
        doubt = f"{name} only changed the test: its parent fails the new test too."
        return Verification(doubt, may_be_older=True, is_older=True)
    if step.kind == "break" and (is_test_alone or _fails_in_new_code(boundary.bug, old)):
        doubt = f"The test that fails is new in {name} and cannot run at its parent,"
        return Verification(f"{doubt} so the bug may be older.", may_be_older=True)
    note = f"{name} also changes the test, and neither form runs at both it and its parent."
    return Verification(notes=(note,))


def _fails_in_new_code(bug: Failure | None, old: Tree) -> bool:
    """Tell whether an older tree lacks the test function, or the script's line, that fails."""
    if not (bug and bug.stack):
        return False
    frame = bug.stack[0]
    sign = frame.source or "" if frame.function == "<module>" else f"def {frame.function}("
    alike = (path for path in old.paths() if path.rpartition("/")[2] == frame.file)
    return not any(sign in old.read(path) for path in alike)


def _check_again(boundary: Boundary) -> Verification | SearchAgain:
    """Run the pair afresh, with the culprit's files compiled as upstream compiles them."""
    rebuilt = _rebuilt_as_upstream(_with_any_seed_without_bug(boundary))
    afresh = rebuilt.boundary.both(series="verification")
    rounds = rounds_to_verify(afresh)
    seeds = _check_hash_seeds(afresh) if rounds else None
    if not seeds:
        clean = afresh.parent if boundary.step.kind == "break" else afresh.child
        may_be_seed = not clean.control and boundary.oracle.ask([clean], _AGAIN)[0].verdict == "bug"
        seed = (clean if may_be_seed else boundary.child).hash_seed
        template = replace(rebuilt.boundary.child.restarted(), hash_seed=seed)
        doubt = f"{short(boundary.child.subject)} no longer differed from its parent when both were"
        return SearchAgain(f"{doubt} {rebuilt.how}.", template)
    chance = (
        "A one-off failure, or files left by earlier runs: the commit and its parent each ran"
        f" {count(rounds, 'more time')}, alternately, in clean folders."
    )
    ruled_out = (chance, *rebuilt.ruled_out, *seeds.ruled_out)
    return Verification(ruled_out=ruled_out, notes=rebuilt.notes)


def _check_hash_seeds(boundary: Boundary) -> Verification | None:
    """Run the pair under more hash seeds, and return None if the bug then shows on both sides.

    A commit that only reorders a set can make an older bug show under the fixed seed.
    """
    oracle, pair = boundary.oracle, [boundary.parent, boundary.child]
    clean, buggy = pair if boundary.step.kind == "break" else pair[::-1]
    if buggy.control:  # a slowdown's rounds have had as many seeds as its test needs
        return Verification()
    [answer] = oracle.ask([buggy], _AGAIN)
    runs_python = any(path.endswith(".py") for one in answer.observations for path in one.loaded)
    if clean.hash_seed != "random" or boundary.sets_hash_seed or not runs_python:
        return Verification()
    rate = boundary.rate
    if rate == 1:  # otherwise the rate is known already
        while (left := _seeds_left(answer)) > 0:
            answer = repeat(oracle, replace(buggy, hash_seed="random"), left, _AGAIN)
        rate = answer.tally().bug / answer.tally().decisive
    answer = settle(oracle, clean, _AGAIN, min(rate, UNSEEN_RATE))
    if answer.verdict != "good":
        return None
    seeds = count(answer.tally().good, "random hash seed")
    return Verification(ruled_out=(f"The order of sets: the repro also passed under {seeds}.",))


def _seeds_left(with_bug: Answer) -> int:
    """Count from the answer, so that a call which resumes repeats no run."""
    seeds = _MOST_SEEDS_WITH_BUG if with_bug.tally().good else _SEEDS_WITH_BUG
    return _FEWEST_ROUNDS + seeds - len(with_bug.judgements)


def _with_any_seed_without_bug(boundary: Boundary) -> Boundary:
    """Free the hash seed of the side that passes, since the fixed one may hide the bug there."""
    if boundary.bug and boundary.bug.kind == WRONG_OUTPUT:  # the reference has the fixed seed
        return boundary
    if boundary.step.kind == "break":
        return replace(boundary, parent=replace(boundary.parent, hash_seed="random"))
    return replace(boundary, child=replace(boundary.child, hash_seed="random"))


@dataclass(frozen=True)
class _Rebuilt:
    boundary: Boundary
    how: str = "run again"
    ruled_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def _rebuilt_as_upstream(boundary: Boundary) -> _Rebuilt:
    """Build the pair so that the fast profile does not compile the files in which they differ."""
    plans = [boundary.plan(side) for side in (boundary.parent, boundary.child)]
    files = touched(*plans)
    paths = tuple(sorted({*boundary.child.upstream_files, *files.paths}))
    mixed = boundary.both(upstream_files=paths)
    mixed_plans = [boundary.plan(side) for side in (mixed.parent, mixed.child)]
    if not any(build.upstream for plan in mixed_plans for build in plan.builds):
        return _Rebuilt(boundary)
    afresh = mixed.both(series="verification")
    answers = boundary.oracle.ask([afresh.parent, afresh.child], _AGAIN)
    if any(answer.verdict == "unbuildable" for answer in answers):
        note = (
            f"{short(boundary.child.subject)} or its parent does not build with upstream's"
            " compiler, so they were compared only at -O0, without unity chunks."
        )
        plain = boundary.both(without_unity=True)
        return _Rebuilt(plain, "built without unity chunks", notes=(note,))
    if any(answer.profile == "faithful" for answer in answers):  # the mixed build does not work
        faithful = boundary.both(profile="faithful")
        return _Rebuilt(faithful, "built with upstream's flags", (_NOT_THE_PROFILE,))
    ruled_out = (
        "The fast profile: the culprit's files were compiled with upstream's compiler and flags,"
        " outside any unity file."
    )
    if files.left_out:
        ruled_out += (
            f" So were the {MOST_INCLUDERS} nearest sources that include them, but not the other"
            f" {files.left_out}; --confirm builds them all that way."
        )
    if [plan.key for plan in plans] == [plan.key for plan in mixed_plans]:
        return _Rebuilt(mixed, ruled_out=(ruled_out,))
    how = "built with its files outside any unity file, with upstream's compiler and flags"
    return _Rebuilt(mixed, how, (ruled_out,))


def check_without_unity(boundary: Boundary) -> Verification | SearchAgain:
    """Rule out unity chunks and shared inline functions, which costs a full build."""
    builds = boundary.plan(boundary.child).builds
    has_chunks = any(build.is_fast_cmake for build in builds)
    if boundary.child.without_unity or not has_chunks:
        return Verification()
    if _with_same_repairs(boundary).both(without_unity=True).differs("without unity chunks"):
        return Verification(
            ruled_out=("The unity build: the two still differ with every file compiled alone.",)
        )
    return SearchAgain(
        f"{short(boundary.child.subject)} no longer differed from its parent when both were built"
        " without unity chunks.",
        replace(boundary.child, without_unity=True),
    )


def rounds_to_verify(boundary: Boundary) -> int:
    """Run the pair alternately. Return how many rounds showed that they differ, or else 0."""
    pair, rounds = [boundary.parent, boundary.child], 1
    if boundary.child.control:
        good, bad = pair if boundary.step.kind == "break" else pair[::-1]
        return rounds_to_verify_slowdown(boundary.oracle, good, bad, _AGAIN, boundary.progress)
    answers = boundary.oracle.ask(pair, _AGAIN)
    while True:
        clean, buggy = answers if boundary.step.kind == "break" else answers[::-1]
        rounds = max(rounds, min(len(answer.judgements) for answer in answers))
        if clean.verdict == "bug" or rounds >= _rounds_needed(clean, buggy, boundary.rate):
            return rounds if (clean.verdict, buggy.verdict) == ("good", "bug") else 0
        answers, rounds = boundary.oracle.ask_again(pair, _AGAIN), rounds + 1


def _rounds_needed(clean: Answer, buggy: Answer, rate: float) -> int:
    tally = buggy.tally()
    if not (tally.decisive and clean.tally().decisive):
        return _FEWEST_ROUNDS
    seen = tally.bug / tally.decisive if tally.bug else UNSEEN_RATE
    return max(_FEWEST_ROUNDS, runs_to_rule_out(rate if rate < 1 else seen))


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
        return Verification(ruled_out=("Patches: the commit and its parent have the same.",))
    kept = tuple(one for one in boundary.child.backports if one.name not in uneven)
    if boundary.both(without_patches=tuple(uneven), backports=kept).differs("without a patch"):
        return Verification(
            ruled_out=(f"Patches: the two still differ without {', '.join(uneven)}.",)
        )
    return Verification(
        f"Only one of {short(boundary.step.child)} and its parent gets {', '.join(uneven)}, which"
        " may be the cause: without it, the two were not seen to differ.",
        other_candidates=tuple(commit for commit in new.picked if commit not in old.picked),
    )


def _check_environment(boundary: Boundary) -> Verification | SearchAgain:
    parent, child = boundary.parent, boundary.child
    old, new = boundary.plan(parent), boundary.plan(child)
    if not (changes := differences(old, new, boundary.step, child.profile)):
        return Verification(
            ruled_out=("Recipe and packages: the commit and its parent share them.",)
        )
    if new.tree is None:
        return Verification(notes=(f"Also changed between these two releases: {changes}.",))
    in_childs = replace(boundary, parent=replace(parent, environment_of=child.revision))
    in_parents = replace(boundary, child=replace(child, environment_of=parent.revision))
    if any(one.differs("with the same recipe and packages") for one in (in_childs, in_parents)):
        return Verification(
            notes=(f"The environment also changes here ({changes}), but that is not the cause.",),
            ruled_out=("Recipe and packages: the two still differ when they are given the same.",),
        )
    if not differences(old, new, boundary.step, "faithful"):
        return SearchAgain(
            f"The fast profile's settings change at {short(child.revision)} ({changes}). With the"
            " same settings, it does not differ from its parent.",
            replace(child, profile="faithful"),
        )
    return Verification(
        f"The environment also changes at {short(child.revision)} ({changes}), which may be the"
        " cause. Pin these versions in the case, or fix the recipe."
    )


def _check_profile(boundary: Boundary, seen: Sequence[Answer]) -> Verification | SearchAgain:
    """Rule out the fast profile, since compiler and linker flags affect how a library loads."""
    is_optimised = any(build.fallback for build in boundary.plan(boundary.child).builds)
    fails_smoke = any(may_depend_on_flags(answer.smoke_failure) for answer in seen)
    is_at_import = is_optimised and (fails_smoke or bool(boundary.bug and boundary.bug.at_import))
    built_with = {answer.profile for answer in seen}
    if len(built_with) == 1 and not (is_at_import and "fast" in built_with):
        return Verification()
    if boundary.differs_under_faithful():
        return Verification(ruled_out=(_NOT_THE_PROFILE,))
    if len(built_with) > 1:
        return Verification(
            f"Only one of {short(boundary.step.child)} and its parent builds with the fast"
            " profile. With upstream's flags they do not differ. Use --profile faithful."
        )
    return SearchAgain(
        f"With upstream's flags, {short(boundary.child.subject)} does not differ from its parent.",
        replace(boundary.child, profile="faithful"),
    )


def optimisation_notes(boundary: Boundary, ruled_out: Sequence[str]) -> list[str]:
    """Say what a fast build leaves open, unless the pair was also built with upstream's flags."""
    is_fast = any(answer.profile == "fast" for answer in boundary.ask())
    has_o0 = is_fast and any(one.is_fast_cmake for one in boundary.plan(boundary.child).builds)
    note = (
        f"C++ that {short(boundary.step.child)} does not change was compiled at -O0. It was not"
        " shown that the commit differs from its parent in a fully optimised build; --confirm"
        " checks that."
    )
    return [note] if has_o0 and _NOT_THE_PROFILE not in ruled_out else []


def rewording_notes(boundary: Boundary) -> list[str]:
    return [
        "Next to the change, the error is worded differently than at the bad revision. Check that"
        f" it is the same bug: {answer.deciding.summary}"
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


def differences(old: Plan, new: Plan, step: Step, profile: Profile) -> str:
    before, after = _facts(old, profile), _facts(new, profile)
    changes = [
        f"{name} {before.get(name, 'absent')} to {after.get(name, 'absent')}"
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
        and (before.get(name), after.get(name)) != (step.parent, step.child)
    ]
    return some_of(changes, _MOST_NAMED)


def _facts(plan: Plan, profile: Profile) -> dict[str, str]:
    toolchains = [*(build.toolchain for build in plan.builds), plan.toolchain]
    facts = {name: version for one in toolchains for name, version in one.versions().items()}
    tuned = {build.part for build in plan.builds if build.is_fast_cmake and profile == "fast"}
    for component in plan.components:
        keys = _RECIPE_KEYS | (_FAST_PROFILE_KEYS if component.part in tuned else set())
        owner = f"{component.part}'s" if component.part else "the recipe's"
        settings = component.resolved[profile].settings
        for key, value in settings.model_dump(include=keys).items():
            facts |= _flattened(f"{owner} {key}", value)
    return facts


def _flattened(name: str, value: Any) -> dict[str, str]:
    if isinstance(value, dict):
        return {f"{name} {key}": repr(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return {f"{name} {item!r}": "present" for item in value}
    return {name: repr(value)} if value else {}
