"""Decides whether a run shows the bug that is being searched for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from tvmbisect.verdict.comparison import Comparison
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.metric import Metric
from tvmbisect.verdict.model import Judgement, Run, Verdict
from tvmbisect.verdict.output import printed_lines, without_side_errors
from tvmbisect.verdict.parse import Reader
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
    """The other messages that are known to be the bug. If None, any rewording counts."""
    wording_varies: bool = False
    """Whether the bug's message differs between runs of the bad revision."""
    comparison: Comparison | None = None
    setup_error: Failure | None = None
    """A mistake in the case's set-up, which must not be taken for the bug."""
    tests: PytestOutcomes = field(default_factory=PytestOutcomes)
    """The outcome of each test at the bad revision, if the repro runs pytest."""

    @property
    def knows_bug(self) -> bool:
        """Whether the judge can tell the bug from other failures."""
        return bool(self.bug or self.match or self.metric or self.comparison)

    def __call__(self, run: Run) -> Judgement:
        if run.trouble:
            return Judgement("other", f"trouble with the machine: {run.trouble}", is_trouble=True)
        failure = self.failure(run)
        summary = failure.summary if failure else ""
        otherwise: Verdict = "other" if run.built else "unbuildable"
        if self.in_build and run.built:
            return Judgement("good")
        if not (run.built or self.in_build):
            return Judgement(otherwise, summary)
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
            return self.comparison.judge(run.written) if self.comparison else Judgement("good")
        if self.comparison or (self.setup_error and failure.likeness(self.setup_error) == "same"):
            return Judgement(otherwise, summary)
        likeness = failure.likeness(self.bug) if self.bug else "same"
        if self.match or likeness == "different":
            return Judgement(otherwise, summary)
        if likeness == "same" or self.wording_varies:
            return Judgement("bug", summary)
        is_known = self.wordings is None or "same" in map(failure.likeness, self.wordings)
        return Judgement("bug" if is_known else otherwise, summary, reworded=failure)

    def failure(self, run: Run) -> Failure | None:
        if ending := self.reader.ending(run):
            return ending
        if run.exit_code:
            run = replace(run, output=without_side_errors(run.output))
        news = [found for found in self.reader.tracebacks(run) if not self._is_harmless(found)]
        if news:
            return news[-1]
        return self.reader.plain_exit(run) if run.exit_code else None

    def trusting(self, good_runs: Iterable[Run]) -> "Judge":
        """Return a judge that takes harmless tracebacks and the reference file from good runs."""
        clean = [run for run in good_runs if run.exited_cleanly]
        printed = (found for run in clean for found in self.reader.tracebacks(run))
        reference = next((run.written for run in clean if run.written), None)
        comparison = self.comparison and replace(self.comparison, reference=reference)
        return replace(self, harmless=tuple(dict.fromkeys(printed)), comparison=comparison)

    def learning(self, bad_runs: Sequence[Run]) -> "Judge":
        """Return a judge that takes the bad revision's most common failure as the bug."""
        unlearned = replace(self, bug=None, wording_varies=False)
        shown = [run for run in bad_runs if unlearned(run).verdict == "bug"]
        failures = list(filter(None, map(self.failure, shown)))

        def support(failure: Failure) -> int:
            return sum(failure.likeness(other) != "different" for other in failures)

        bug = max(dict.fromkeys(failures), key=support, default=None)
        varies = any(bug and bug.likeness(failure) == "reworded" for failure in failures)
        tests = PytestOutcomes.read(shown[0].output) if shown else PytestOutcomes()
        return replace(self, bug=bug, wording_varies=varies, tests=tests)

    def _is_harmless(self, failure: Failure) -> bool:
        return any(failure.likeness(known) == "same" for known in self.harmless)

    def _matching_line(self, run: Run) -> str | None:
        text = "\n".join(printed_lines(run.output))
        for wanted in self.match:
            if (at := text.find(wanted.strip("\n"))) >= 0:
                return text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0].strip() or wanted
        return None
