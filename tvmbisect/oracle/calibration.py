"""Runs the good and bad ends, to learn what the bug looks like and which profile shows it."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from statistics import median

from tvmbisect.history.model import short
from tvmbisect.history.protocol import History
from tvmbisect.oracle.automatic import RUNS_FOR_NOISE, AutomaticOracle, answer_from
from tvmbisect.oracle.hangs import hangs_again
from tvmbisect.oracle.measuring import Measurer
from tvmbisect.oracle.protocol import Answer
from tvmbisect.oracle.setup_errors import Advice, advice_on_ends, setup_error_in
from tvmbisect.oracle.upgrade import Upgrade, upgrade_between
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner, lasting_trouble
from tvmbisect.spec.case import Profile
from tvmbisect.spec.load import Spec
from tvmbisect.util.units import count
from tvmbisect.verdict.build_log import missing_modules
from tvmbisect.verdict.comparison import Comparison
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.metric import Metric
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.parse import Reader
from tvmbisect.verdict.sequential import Split

_TRIES_THROUGH_OTHER_FAILURES = 3
SIGHTINGS = 2  # a failure must repeat to count as the bug
_MOST_METRIC_SAMPLES = 40
_ALSO_FAILS = (
    "The test is new or has changed, and as it is at {bad} it also fails at the good end. The bug"
    " is older, or the test is wrong. Give an older --good."
)


@dataclass(frozen=True)
class Calibration:
    """How to build each revision, and how to judge its runs."""

    judge: Judge
    request_template: Request
    """Every request of the search is a copy of this one, with another revision."""
    good: str | None
    bad: str
    mismatch: str = ""
    """A description of what the ends did. It is empty if they behave as the case says."""
    advice: Advice | None = None
    notes: tuple[str, ...] = ()
    rejected: "Calibration | None" = None
    """The calibration under the fast profile, if that profile had to be abandoned."""
    upgrade: Upgrade | None = None
    """The change to the API that is the bug, if the bad end fails on nothing else."""

    def asking_about(self, upgrade: Upgrade | None) -> "Calibration":
        if not upgrade:
            return self
        template = replace(self.request_template, asked_about=(upgrade.name,), port=upgrade.port)
        return replace(self, request_template=template, upgrade=upgrade)

    def request(self, revision: str) -> Request:
        return self.request_template.at(revision)

    def under(self, profile: Profile) -> "Calibration":
        return replace(self, request_template=replace(self.request_template, profile=profile))

    def with_tests_from(self, revision: str | None) -> "Calibration":
        return replace(self, request_template=replace(self.request_template, tests_from=revision))

    def accepting(self, wordings: Sequence[Failure]) -> "Calibration":
        return replace(self, judge=replace(self.judge, wordings=tuple(wordings)))

    @property
    def profile(self) -> Profile:
        return self.request_template.profile

    @property
    def has_setup_error(self) -> bool:
        return bool(self.advice and self.advice.is_setup_error)

    @property
    def good_end(self) -> Request | None:
        return self.request(self.good) if self.good else None

    @property
    def bad_end(self) -> Request:
        return self.request(self.bad)

    @property
    def ends(self) -> list[Request]:
        return [end for end in (self.good_end, self.bad_end) if end]


def uncalibrated(runner: Runner, good: str | None, bad: str) -> Calibration:
    """Make a calibration without any runs. Without `match`, any failure counts as the bug."""
    spec, case = runner.spec, runner.spec.case
    names = {PurePosixPath(test.partition("::")[0]).name for test in case.tests}
    test_files = {glob.escape(name) if name.endswith(".py") else "test_*.py" for name in names}
    files = {name: file.content for name, file in runner.repro.files.items()}
    reader = Reader(tuple(sorted(test_files)), tuple(spec.config.under_test.packages), files=files)
    in_build = case.expect == "build_failure"
    metric = Metric(case.metric) if case.metric else None
    comparison = Comparison(case.compare, case.rtol, case.atol) if case.compare else None
    judge = Judge(tuple(case.match), metric, in_build, reader, comparison=comparison)
    judge = replace(judge, reads_printed_results=runner.repro.prints_its_results and not case.match)
    # Timings and compiler errors are only meaningful under upstream's flags.
    profile = case.profile or ("faithful" if case.metric or in_build else "fast")
    template = Request(bad, profile, control=good if case.metric else None)
    return Calibration(judge, template, good, bad).with_tests_from(
        forms_of_tests(runner, good, bad)[0]
    )


def newer_of(history: History, good: str, bad: str) -> str:
    return good if good != bad and history.between(good, bad).kind == "fix" else bad


def forms_of_tests(runner: Runner, good: str | None, bad: str) -> list[str | None]:
    """List the values of `tests_from` that are worth trying, the preferred one first.

    That is the newer end, so that a commit is not blamed for adding a test or making it stricter.
    None, for each revision's own form, follows if the older end has the test.
    """
    if not (runner.spec.case.test and good):
        return [bad if runner.spec.case.test else None]
    newer = newer_of(runner.history, good, bad)
    older = Request(bad if newer == good else good, repairs=())
    own, given = runner.plan(older), runner.plan(replace(older, tests_from=newer))
    if not given or (own and own.tree == given.tree):
        return [None]
    return [newer, None] if own else [newer]


def calibrate(
    runner: Runner,
    good: str | None,
    bad: str,
    *,
    retry: bool = True,
    rebuild: bool = True,
    upgrade: Upgrade | None = None,
) -> Calibration:
    """Run the ends, under the cheapest profile in which they behave as the case says.

    `retry` repeats a bad end that passes. Without `rebuild`, the faithful profile is used only if
    an earlier search built it, and both ends are run even after a set-up error. `upgrade` is a
    change to the API that is already known to be the bug.
    """
    start = _with_best_form(runner, uncalibrated(runner, good, bad).asking_about(upgrade))
    learned = _in_best_profile(runner, replace(start, notes=()), retry=retry, rebuild=rebuild)
    if start.notes and _fails_newer_test(runner, learned):
        learned = replace(learned, advice=Advice(_ALSO_FAILS.format(bad=short(bad))))
    return replace(learned, notes=(*start.notes, *learned.notes))


def _with_best_form(runner: Runner, start: Calibration) -> Calibration:
    """Choose which form of a changed `test` to run, and say so in the notes."""
    newer, *others = forms_of_tests(runner, start.good, start.bad)
    if not (newer and start.good):
        return replace(start, notes=())
    preferred, own = start.with_tests_from(newer), start.with_tests_from(None)
    said = "The test differs between the ends, and"
    if others and (objection := _objection_to(runner, preferred, own)):
        note = f"{said} each revision ran its own. In the form that it has at {short(newer)},"
        return replace(own, notes=(f"{note} {objection}",))
    return replace(preferred, notes=(f"{said} ran everywhere as it is at {short(newer)}.",))


def _objection_to(runner: Runner, newer: Calibration, own: Calibration) -> str:
    """Say why the newer end's form of the test is no use at the older end, or return ""."""
    good, is_break = newer.ends[0], newer.request_template.tests_from == newer.bad
    older, with_bug = (good, newer.bad_end) if is_break else (newer.bad_end, own.bad_end)
    runner.ensure([older, with_bug], good)
    _repeat_failure(runner, older, good)
    if runner.spec.case.needs_good_end:
        has_run = any(run.exited_cleanly for run in _runs(runner, older))
        return "" if has_run else f"it fails at {short(older.revision)}."
    judge = newer.judge.trusting(_runs(runner, good) if is_break else [])
    judge = judge.learning(_runs(runner, with_bug))
    answer = answer_from(judge, older, runner.known(older))
    has_bug = judge.knows_bug and answer.verdict == "bug" and not answer.deciding.reworded
    if is_break:
        is_usable = has_bug or answer.verdict == "good"
    else:  # the fix may come with the first test that shows the bug
        is_usable = has_bug or answer_from(judge, with_bug, runner.known(with_bug)).verdict != "bug"
    did = "passes" if answer.verdict == "good" else "fails in another way"
    detail = f": {answer.deciding.summary}" if answer.deciding.summary else ""
    return "" if is_usable else f"it {did} at {short(older.revision)}{detail}."


def _fails_newer_test(runner: Runner, learned: Calibration) -> bool:
    """Tell whether the good end has the bug in the bad end's form of the test."""
    if learned.request_template.tests_from != learned.bad or learned.advice:
        return False
    verdicts = (answer_on(runner, learned, end).verdict for end in learned.ends)
    return bool(learned.mismatch) and all(verdict == "bug" for verdict in verdicts)


def _in_best_profile(
    runner: Runner, start: Calibration, *, retry: bool, rebuild: bool
) -> Calibration:
    start = _checked_for_setup_error(runner, start)
    if start.advice and (rebuild or not start.good):
        return start
    first = _learn(runner, replace(start, mismatch=""), retry=retry)
    if (first.advice and first.advice.is_sure) or not _has_choice_of_profile(runner, start):
        return first
    if start.profile == "faithful":
        note = "The faithful profile was used: the case depends on compiler flags."
        return replace(first, notes=(note, *first.notes))
    if not first.mismatch or not (rebuild or has_tried_faithful(runner, start)):
        return first
    if not _faithful_helps(runner, first, retry=retry):
        return replace(first, mismatch=f"{first.mismatch} The same happens with upstream's flags.")
    note = f"Under the fast profile: {first.mismatch} The faithful profile was used instead."
    runner.progress.say(note)
    second = _learn(runner, start.under("faithful"), retry=retry)
    return replace(second, notes=(note, *second.notes), rejected=first)


def recalibrate(runner: Runner, earlier: Calibration, template: Request) -> Calibration:
    """Calibrate again, for a search that restarts with other builds or with fresh runs."""
    start = uncalibrated(runner, earlier.good, earlier.bad).asking_about(earlier.upgrade)
    return _learn(runner, replace(start, request_template=template), retry=True)


def raise_trouble(revision: str, answer: Answer) -> None:
    """Raise if a machine fault spoiled the answer, since such a run must decide nothing."""
    if answer.deciding.is_trouble:
        raise lasting_trouble(revision, answer.deciding.summary)


def has_tried_faithful(runner: Runner, start: Calibration) -> bool:
    ends = [*start.ends, *start.under("faithful").ends]
    return all(map(runner.has_observed, ends)) and _has_choice_of_profile(runner, start)


def with_good_end(
    runner: Runner, calibration: Calibration, revision: str, *, retry: bool = True
) -> Calibration | None:
    """Calibrate with `revision` as the good end. Return None if it does not pass."""
    start = replace(calibration, judge=uncalibrated(runner, None, "").judge, good=revision)
    start = _with_best_form(runner, start) if runner.spec.case.test else start
    request = start.request(revision)
    runner.ensure([request])
    if not any(run.exited_cleanly for run in _runs(runner, request)):
        return None
    if calibration.has_setup_error:  # This revision passes, so it was not a set-up error.
        start = replace(start, mismatch="", advice=None)
    trial = _learn(runner, start, retry=retry)
    if runner.spec.case.test:
        trial = replace(trial, notes=(*start.notes, *trial.notes))
    if trial.mismatch or answer_on(runner, trial, request).verdict != "good":
        return None
    return trial if _are_tracebacks_harmless(trial.judge, _runs(runner, trial.bad_end)) else None


def answer_on(runner: Runner, calibration: Calibration, request: Request) -> Answer:
    return answer_from(calibration.judge, request, runner.known(request))


def describe_end(name: str, revision: str, answer: Answer) -> str:
    where = f"{short(revision)}, which was given as {name}"
    if answer.is_measured:
        return f"The metric is {answer.deciding.value:g} at {where}."
    if answer.verdict == "good":
        runs = "" if answer.is_by_person else f" ({count(answer.tally().good, 'run')})"
        return f"The {'ported ' if answer.port else ''}repro passes at {where}{runs}."
    did = {"bug": "has the bug", "other": "fails in another way", "unbuildable": "does not build"}
    detail = f": {answer.deciding.summary}" if answer.deciding.summary else ""
    return f"{where}, {did[answer.verdict]}{detail}."


def _checked_for_setup_error(runner: Runner, start: Calibration) -> Calibration:
    """Look for a set-up error at the first end. The other is built only by an idle worker."""
    first, good = start.ends[0], start.good_end
    runner.ensure(start.ends[: runner.width(first, compiling=True)], good)
    if not setup_error_in(_runs(runner, first)[-1], start.judge):
        return start
    _repeat_failure(runner, first, good)
    runs = _runs(runner, first)
    if not all(errors := [setup_error_in(run, start.judge) for run in runs]):
        return start
    judge = replace(start.judge, setup_error=start.judge.failure(runs[-1]))
    failed = replace(start, judge=judge, advice=errors[-1])
    answer = answer_on(runner, failed, first)
    return replace(failed, mismatch=describe_end("good" if good else "bad", first.revision, answer))


def _faithful_helps(runner: Runner, fast: Calibration, *, retry: bool) -> bool:
    """Try upstream's flags, only on the end that misbehaves, since such a build takes hours."""
    answers = [answer_on(runner, fast, end) for end in fast.ends]
    if any(answer.verdict == "unbuildable" or answer.smoke_failure for answer in answers):
        return False  # it was already rebuilt with upstream's flags, if those could help
    faithful = replace(fast.under("faithful"), mismatch="", judge=replace(fast.judge, bug=None))
    if (good := faithful.good_end) and answers[0].verdict != "good":
        runner.progress.say(f"{short(good.revision)} fails; trying it with upstream's flags")
        runner.ensure([good], good)
        trusting = replace(faithful, judge=faithful.judge.trusting(_runs(runner, good)))
        return answer_on(runner, trusting, good).verdict == "good"
    runner.progress.say(f"{short(fast.bad)} does not show the bug; trying it with upstream's flags")
    return not _learn(runner, replace(faithful, good=None), retry=retry).mismatch


def _learn(runner: Runner, start: Calibration, *, retry: bool) -> Calibration:
    runner.ensure(start.ends, start.good_end)
    if good := start.good_end:
        _repeat_failure(runner, good, good)
        start = replace(start, judge=start.judge.trusting(_runs(runner, good)))
        start = _with_upgrade(runner, start, good)
    if not start.judge.metric and start.judge(_runs(runner, start.bad_end)[0]).verdict == "good":
        # The bug may need another order of a set than the fixed seed gives.
        start = replace(start, request_template=replace(start.request_template, hash_seed="random"))
    if (good := start.good_end) and start.judge.comparison and len(_runs(runner, good)) == 1:
        runner.repeat(good, good)  # the reference output must be reproducible
    if answer_on(runner, start, start.bad_end).verdict != "bug":
        _repeat_failure(runner, start.bad_end, good)
    for end in start.ends:
        raise_trouble(end.revision, answer_on(runner, start, end))
    if start.judge.metric:
        return _learn_threshold(runner, start, start.judge.metric)
    return _learn_bug(runner, start, retry=retry)


def _with_upgrade(runner: Runner, start: Calibration, good: Request) -> Calibration:
    """Make a change to the API the bug, if the bad end is the newer one and fails only on that."""
    if start.request_template.asked_about or not runner.meets_api_change(start.bad_end):
        return start
    if newer_of(runner.history, good.revision, start.bad) != start.bad:
        return start
    start = start.asking_about(upgrade_between(runner, start.judge, good, start.bad_end))
    runner.ensure(start.ends, good)
    return start


def _repeat_failure(runner: Runner, end: Request, good: Request | None) -> None:
    """Make sure that a failure has happened twice, and at least once in this session."""
    runner.recheck_failure(end, good)
    first, *later = _runs(runner, end)
    if not (first.exited_cleanly or first.timed_out or later):
        runner.repeat(end, good)


def _learn_bug(runner: Runner, start: Calibration, *, retry: bool) -> Calibration:
    good, bad = start.good_end, start.bad_end
    # Retrying is pointless when the good end already rules the search out.
    retry = retry and not (good and not answer_on(runner, start, good).tally().good)
    is_named = start.judge.match and not start.judge.in_build
    needed = 1 if is_named or hangs_again(runner, good, bad) else SIGHTINGS
    while True:
        runs = _runs(runner, bad)
        learned = replace(start, judge=start.judge.learning(runs))
        at_bad = answer_on(runner, learned, bad)
        # Two wordings may be the only two, or the first of countless ones.
        wanted = needed if learned.judge.noise.steady_words is None else RUNS_FOR_NOISE
        if at_bad.tally().bug >= wanted or len(runs) >= _most_runs(runner, at_bad, runs, retry):
            break
        if len(runs) == 1 and at_bad.verdict == "bug":
            runner.repeat(bad, good)
        else:
            runner.observe([bad], good)
        if _runs(runner, bad) == runs:  # the revision is unavailable, or the machine failed
            break
    sightings = at_bad.tally().bug
    at_good = answer_on(runner, learned, good).tally() if good else None
    is_sound = at_good is None or at_good.good > at_good.bug
    if learned.judge.comparison and at_good and at_good.bug:
        is_sound = False
    good_runs = _runs(runner, good) if good else []
    learned = replace(learned, notes=(start.upgrade.note,) if start.upgrade else ())
    if sightings >= needed and is_sound:
        return _with_smoke_failure(runner.spec, learned, at_bad.smoke_failure)
    mismatch = _describe_ends(runner, learned)
    if 0 < sightings < needed:
        mismatch += (
            f" That happened only once in {count(len(runs), 'run')}, so it may be a one-off."
        )
    if learned.judge.harmless and not sightings:
        shared = learned.judge.harmless[-1].summary
        mismatch += f" This error is ignored, as the good revision prints it and exits 0: {shared}."
    advice = start.advice or advice_on_ends(runner.repro, learned.judge, good_runs, runs)
    return replace(learned, mismatch=mismatch, advice=advice)


def _with_smoke_failure(spec: Spec, learned: Calibration, failure: str) -> Calibration:
    """Accept a failed smoke test as the bug, unless the recipe lost a package under test."""
    if not failure or learned.judge.match:
        return learned
    said = f"The bad revision, {short(learned.bad)}, fails its smoke test: {failure}."
    if set(missing_modules(failure)) & set(spec.config.under_test.packages):
        return replace(learned, mismatch=f"{said} Fix the recipe's PYTHONPATH, or pass --match.")
    return replace(learned, notes=(f"{said} If that is not the bug, pass --match TEXT.",))


def _most_runs(runner: Runner, at_bad: Answer, runs: Sequence[Run], retry: bool) -> int:
    """Return how often to run the bad end. It gets more tries once it has shown the bug."""
    tally = at_bad.tally()
    if not retry or tally.unbuildable or runner.spec.case.expect == "build_failure":
        return SIGHTINGS if tally.bug else 1
    has_passed = any(run.exited_cleanly for run in runs)
    tries = runner.spec.case.tries if has_passed else _TRIES_THROUGH_OTHER_FAILURES
    return 2 * tries if tally.bug else tries


def _learn_threshold(runner: Runner, start: Calibration, metric: Metric) -> Calibration:
    good, bad = start.ends

    def rebased() -> Metric:
        good_runs, bad_runs = _runs(runner, good), _runs(runner, bad)
        controls = [run.control or "" for run in bad_runs]
        return metric.based_on([*(run.output for run in good_runs), *controls])

    def oracle_by(learned: Metric) -> AutomaticOracle:
        return AutomaticOracle(runner, replace(start.judge, metric=learned), good)

    measurer = Measurer(oracle_by(learned := rebased()), learned, runner.progress)
    is_real = measurer.compare(good, bad, _MOST_METRIC_SAMPLES).is_real
    learned = rebased()
    at_good, at_bad = (answer.levels for answer in oracle_by(learned).ask(start.ends))
    baseline = learned.baseline or 0
    if is_real and median(at_bad) != baseline:
        learned = replace(learned, split=Split.between([baseline], at_bad))
        return replace(start, judge=replace(start.judge, metric=learned))
    levels = [*at_good, *at_bad]
    learned = replace(learned, usual=(min(levels), max(levels)) if at_good else None)
    calibration = replace(start, judge=replace(start.judge, metric=learned))
    if not (at_good and at_bad):
        return replace(calibration, mismatch=_describe_ends(runner, calibration))
    said = (
        f"The good revision takes {learned.amount(baseline)} and the bad one"
        f" {learned.amount(median(at_bad))} after {count(len(at_bad), 'run')}, and noise explains"
        " the difference."
    )
    return replace(calibration, mismatch=said)


def _are_tracebacks_harmless(judge: Judge, bad_runs: Sequence[Run]) -> bool:
    """Check the tracebacks of a good end that we picked: a repro may catch the bug and exit 0.

    A traceback is harmless if the bad end also prints it, or if it was handled before it reached
    the repro while the bug was not.
    """
    at_bad = [failure for run in bad_runs for failure in judge.reader.tracebacks(run)]
    bug_reaches_repro = bool(judge.bug and judge.bug.site) or any(r.exit_code for r in bad_runs)
    return all(
        any(map(printed.has_wording_of, at_bad)) or (not printed.site and bug_reaches_repro)
        for printed in judge.harmless
    )


def _describe_ends(runner: Runner, calibration: Calibration) -> str:
    ends = {"good": calibration.good_end, "bad": calibration.bad_end}
    return " ".join(
        describe_end(name, end.revision, answer_on(runner, calibration, end))
        for name, end in ends.items()
        if end
    )


def _has_choice_of_profile(runner: Runner, start: Calibration) -> bool:
    plans = (runner.plan(replace(end, profile="fast")) for end in start.ends)
    differ = any(build.fallback for plan in plans if plan for build in plan.builds)
    return differ and not runner.spec.case.profile


def _runs(runner: Runner, request: Request) -> list[Run]:
    return [observation.run for observation in runner.known(request)]
