"""Decides whether a run shows the bug that is being searched for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from tvmbisect.verdict.comparison import Comparison
from tvmbisect.verdict.failure import Failure, Noise
from tvmbisect.verdict.metric import Metric
from tvmbisect.verdict.model import Judgement, Run, Verdict
from tvmbisect.verdict.output import printed_lines, without_side_errors
from tvmbisect.verdict.parse import Reader
from tvmbisect.verdict.printed import MISMATCH, mismatch_in
from tvmbisect.verdict.pytest_output import PytestOutcomes, ran_no_test, why_untested


@dataclass(frozen=True)
class Judge:
    match: tuple[str, ...] = ()
    metric: Metric | None = None
    in_build: bool = False
    """Whether the bug is a failure to build."""
    reader: Reader = field(default_factory=Reader)
    bug: Failure | None = None
    """The failure seen at the bad revision. While this is None, any failure counts as the bug."""
    harmless: tuple[Failure, ...] = ()
    """The tracebacks to ignore, because the good revision prints them too."""
    wordings: tuple[Failure, ...] | None = None
    """The other fingerprints that are known to be the bug. If None, any rewording counts."""
    comparison: Comparison | None = None
    setup_error: Failure | None = None
    """A mistake in the case's set-up, which must not be taken for the bug."""
    tests: PytestOutcomes = field(default_factory=PytestOutcomes)
    """The outcome of each test at the bad revision, if the repro runs pytest."""
    reads_printed_results: bool = False
    """Whether it is a failure to print one result for TVM and another for a reference."""

    @property
    def knows_bug(self) -> bool:
        """Whether the judge can tell the bug from other failures."""
        return bool(self.bug or self.match or self.metric or self.comparison)

    @property
    def noise(self) -> Noise:
        return self.bug.noise if self.bug else Noise()

    def __call__(self, run: Run) -> Judgement:
        if run.trouble:
            return Judgement("other", f"trouble with the machine: {run.trouble}", is_trouble=True)
        if run.skipped:
            return Judgement("other", f"the test did not run: {run.skipped}", ran_no_test=True)
        failure = self.failure(run)
        summary = failure.summary if failure else ""
        otherwise: Verdict = "other" if run.built else "unbuildable"
        if self.in_build and run.built:
            return Judgement("good")
        if not (run.built or self.in_build):
            return Judgement(otherwise, summary)
        if run.missing_api and (failure or not self.reader.tracebacks(run)):  # none is harmless
            why = run.missing_api.removesuffix(".")
            return Judgement("other", f"{summary}. {why}" if summary else why)
        if self.metric:
            return (
                Judgement(otherwise, summary)
                if failure
                else self.metric.judge(run.output, run.control)
            )
        if self.match and (line := self._matching_line(run)):
            return Judgement("bug", summary if line[:100] in summary else line[:300])
        if (failure is None or failure.is_plain_exit) and (
            why := why_untested(run.output, self.tests)
        ):
            return Judgement("other", why, ran_no_test=ran_no_test(run.output))
        if failure is None:
            compared = self.comparison.judge(run.written) if self.comparison else Judgement("good")
            if compared.verdict != "bug" or self.match or not self.bug:
                return compared
            return self._by_fingerprint(self._wrong_output(run), compared.summary, otherwise)
        is_setup_error = self.setup_error and failure.has_wording_of(self.setup_error)
        if self.comparison or self.match or is_setup_error:
            return Judgement(otherwise, summary)
        return self._by_fingerprint(failure, summary, otherwise)

    def failure(self, run: Run) -> Failure | None:
        failure = self.reader.ending(run) or self._raised(run) or self._mismatch(run)
        return failure and replace(failure, noise=self.noise)

    def trusting(self, good_runs: Iterable[Run]) -> "Judge":
        """Return a judge that takes harmless tracebacks and the reference file from good runs."""
        clean = [run for run in good_runs if run.exited_cleanly]
        printed = (found for run in clean for found in self.reader.tracebacks(run))
        reference = next((run.written for run in clean if run.written), None)
        comparison = self.comparison and replace(self.comparison, reference=reference)
        return replace(self, harmless=tuple(dict.fromkeys(printed)), comparison=comparison)

    def learning(self, bad_runs: Sequence[Run]) -> "Judge":
        """Return a judge that takes the bad revision's most common failure as the bug."""
        unlearned = replace(self, bug=None)
        shown = [run for run in bad_runs if unlearned(run).verdict == "bug"]
        if self.comparison and shown:
            unlearned = replace(
                unlearned, comparison=replace(self.comparison, wrong=shown[0].written)
            )
        failures = unlearned._failures(shown)

        def support(failure: Failure) -> int:
            return sum(failure.likeness(other) != "different" for other in failures)

        bug = max(dict.fromkeys(failures), key=support, default=None)
        tests = PytestOutcomes.read(shown[0].output) if shown else PytestOutcomes()
        return replace(unlearned, bug=bug, tests=tests)._with_noise_in(failures)

    def learning_noise(self, bad_runs: Sequence[Run]) -> "Judge":
        """Return a judge of the same bug that ignores what varies between these runs."""
        unlearned = replace(self, bug=None)
        shown = [run for run in bad_runs if unlearned(run).verdict == "bug"]
        return self._with_noise_in(self._failures(shown))

    def _with_noise_in(self, failures: Sequence[Failure]) -> "Judge":
        if not (bug := self.bug):
            return self
        alike = [one for one in failures if one.likeness(bug) != "different"]
        noise = Noise(tuple(alike if bug in alike else [bug, *alike]))
        return replace(self, bug=replace(bug, noise=noise))

    def _failures(self, bug_runs: Sequence[Run]) -> list[Failure]:
        is_compared = self.comparison and not self.match
        return list(
            filter(None, map(self._wrong_output if is_compared else self.failure, bug_runs))
        )

    def _wrong_output(self, run: Run) -> Failure:
        assert self.comparison and run.written
        return replace(self.comparison.failure(run.written), noise=self.noise)

    def _raised(self, run: Run) -> Failure | None:
        """Return a run's last traceback, or among several tests' the one most like the bug."""
        if run.exit_code:
            run = replace(run, output=without_side_errors(run.output))
        news = [found for found in self.reader.tracebacks(run) if not self._is_harmless(found)]
        if not news:
            return self.reader.plain_exit(run) if run.exit_code else None
        by_test = {found.test: found for found in news}.values()
        by_likeness = {found.likeness(self.bug): found for found in by_test} if self.bug else {}
        return by_likeness.get("same") or by_likeness.get("reworded") or news[-1]

    def _mismatch(self, run: Run) -> Failure | None:
        # Where the bug is a crash, a revision that gets as far as printing does not have it.
        is_sought = self.reads_printed_results and (not self.bug or self.bug.kind == MISMATCH)
        return mismatch_in(run.output) if is_sought else None

    def _by_fingerprint(self, failure: Failure, summary: str, otherwise: Verdict) -> Judgement:
        likeness = failure.likeness(self.bug) if self.bug else "same"
        if likeness != "reworded":
            return Judgement("bug" if likeness == "same" else otherwise, summary)
        # Noise is known by its place in the bug's message, which another wording does not share.
        is_known = self.wordings is None or any(
            failure.has_wording_of(known)
            if self.noise.details
            else failure.likeness(known) == "same"
            for known in self.wordings
        )
        return Judgement("bug" if is_known else otherwise, summary, reworded=failure)

    def _is_harmless(self, failure: Failure) -> bool:
        return any(map(failure.has_wording_of, self.harmless))

    def _matching_line(self, run: Run) -> str | None:
        text = "\n".join(printed_lines(run.output))
        for wanted in self.match:
            if (at := text.find(wanted.strip("\n"))) >= 0:
                return text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0].strip() or wanted
        return None
