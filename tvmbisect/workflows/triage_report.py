"""Gives one report its status: runs its script, and bisects where the outcome changes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tvmbisect.draft.reading import ReportContents, read_report
from tvmbisect.errors import BadInput
from tvmbisect.events import Compiled, Event, Remarked, StepBegan
from tvmbisect.history.model import short
from tvmbisect.oracle.protocol import UNSEEN_RATE, runs_to_rule_out
from tvmbisect.report.folder import write_reports
from tvmbisect.report.triage import render_evidence
from tvmbisect.results.folder import JournalWriter
from tvmbisect.results.result import Result, Results
from tvmbisect.results.triage import Outcome, ReportStatus, Triage, TriagedReport
from tvmbisect.spec.load import load_spec
from tvmbisect.triaging import claims
from tvmbisect.triaging.case_file import CaseFile, find_script, gather_files
from tvmbisect.triaging.duplicates import signature_of
from tvmbisect.triaging.folder import PAGE, ReportFolder, ReportState
from tvmbisect.triaging.place import locate
from tvmbisect.triaging.sources import Report
from tvmbisect.util.files import as_filename, write_text
from tvmbisect.util.units import count, show_duration
from tvmbisect.verdict.failure import TIMEOUT
from tvmbisect.verdict.model import Verdict
from tvmbisect.workflows.bisect import Guidance, Searcher
from tvmbisect.workflows.case import OpenCase, open_case
from tvmbisect.workflows.check import what_passing_shows
from tvmbisect.workflows.mark import marks_of
from tvmbisect.workflows.triage_survey import Release, Releases, Sighting, Survey

_MOST_SEARCHES = 3
_RUNS_OF_A_PASS = 3  # at the newest revision, before a report is called not reproduced
_NOT_AS_REPORTED = "That is not the failure that the report describes."
_SEARCH_PAGE = "report.html"


@dataclass(frozen=True)
class _Change:
    """Two releases between which the outcome changes."""

    good: Sighting
    bad: Sighting


@dataclass(frozen=True)
class ReportTriager:
    """Holds what the reports of a pass share."""

    base: OpenCase
    """A case with no repro, which has the repository, the config and the limits."""
    releases: Releases
    author_of: Callable[[str, bool], str]
    """Names whoever last changed a file of TVM's. It is told if the report is an issue."""

    def triage(self, report: Report, folder: ReportFolder, inputs: str) -> ReportState:
        folder.clear()
        contents = read_report(report.text)
        result = TriagedReport(report=report.name, status="no_repro", title=contents.title)
        state = ReportState(inputs=inputs, at=self._newest, time=time.time(), result=result)
        left_out = gather_files(report, contents, folder.attachments)
        file = find_script(contents, folder, self.base.spec.config.under_test.packages)
        if report.fault or (left_out and not file):
            result.status, result.reason = "cannot_run", report.fault
        elif not file:
            result.reason = "The report has no script and no model."
        else:
            try:
                self._run(file, contents, state, is_issue=bool(report.url))
            except BadInput as error:
                cause = error.cause.replace(f"{folder.path}/", "")
                result.status, result.reason = "cannot_run", _sentence(f"It cannot run: {cause}")
        result.reason = " ".join(filter(None, [result.reason, *left_out]))
        return state

    def carry_over(self, report: Report, folder: ReportFolder, old: ReportState) -> ReportState:
        """Keep a report's answer if it does at each new revision what it did at the last."""
        state = old.model_copy(deep=True, update={"at": self._newest, "time": time.time()})
        if old.result.status == "no_repro":
            return state
        if not (old.fingerprints and self.base.history.is_ancestor(old.at, self._newest)):
            return self.triage(report, folder, old.inputs)
        case = self._open(folder)
        survey = self._survey(case, read_report(report.text))
        known = {one.revision: one for one in old.result.outcomes}
        labels = [one.label for one in self.releases.newest_first()]
        news = [
            one
            for one in self.releases.newest_first()
            if one.label not in known and not case.history.is_ancestor(one.revision, old.at)
        ]
        survey.run(news)
        if any(one.fingerprint != old.fingerprints[old.at] for one in survey.sightings()):
            releases = self.releases.including(old.at, case.history)
            return replace(self, releases=releases).triage(report, folder, old.inputs)
        state.result.outcomes = [one for one in known.values() if one.revision in labels]
        state.result.outcomes += self._outcomes(survey, folder)
        state.fingerprints = {at: one for at, one in old.fingerprints.items() if at in labels}
        state.fingerprints |= {one.release.label: one.fingerprint for one in survey.sightings()}
        return state

    def write_page(self, folder: ReportFolder, result: TriagedReport, triage: Triage) -> None:
        has_search = (folder.path / _SEARCH_PAGE).exists()
        script = folder.path / "script.txt"
        source = script.read_text() if script.exists() else None
        search = f"{folder.name}/{_SEARCH_PAGE}" if has_search else None
        write_text(folder.path / PAGE, render_evidence(triage, result, source, search))

    @property
    def _newest(self) -> str:
        return self.releases.newest.revision

    def _run(
        self, file: CaseFile, contents: ReportContents, state: ReportState, *, is_issue: bool
    ) -> None:
        packages, folder = self.base.spec.config.under_test.packages, file.folder
        script = file.script.read_text(errors="replace")
        write_text(folder.path / "script.txt", script)
        file = file.matching(claims.missing_names(contents, script, packages))
        file.write(self.base.spec, self._newest)
        survey, result = self._survey(self._open(folder), contents), state.result
        _look_around(survey)
        search = self._bisect(survey, file)
        result.status, result.reason, shown = _conclusion(survey, search)
        result.outcomes = self._outcomes(survey, folder)
        state.fingerprints = {one.release.label: one.fingerprint for one in survey.sightings()}
        if result.status == "fixed" and file.others:  # the others may show bugs that are left
            said = f"Only one of its {file.others + 1} scripts or models was run."
            result.status, result.reason = "cannot_run", f"{said} {result.reason}"
            return
        if search and search.change:
            result.culprit, result.culprit_title = search.change.id, search.change.title
            result.culprit_url = search.change.pull_request or search.change.url
        if shown:
            runner, output = survey.runner_for(shown.release), shown.observation.run.output
            place = locate(runner, survey.request(shown.release), output, script)
            result.where = place.text
            result.last_changed_by = self.author_of(place.file, is_issue) if place.file else ""
            result.is_as_reported = _is_as_reported(shown, survey)
            if shown.failure and result.is_as_reported:
                key = runner.repro.key
                state.signature = signature_of(
                    shown.failure, output, packages, script, key, place.text
                )

    def _bisect(self, survey: Survey, file: CaseFile) -> Result | None:
        """Search where the outcome changes, and correct the survey if an end does not repeat."""
        file = file.matching(survey.match)
        for _ in range(_MOST_SEARCHES):
            if not (change := _change_in(survey)):
                break
            good, bad = change.good.release, change.bad.release
            file.write(self.base.spec, bad.revision, good.revision)
            result = self._search(file.folder, good.revision, bad.revision)
            if result.status == "bad_endpoints":
                survey.corrections |= _correction(result, change)
                continue
            newest = survey.sighting(self.releases.newest)
            if newest.verdict == "good":  # a flaky bug may only have failed to show there
                rate = result.failure_rate or (1 if result.culprit else UNSEEN_RATE)
                survey.repeat(newest.release, runs_to_rule_out(rate))
            if survey.sighting(newest.release).verdict == newest.verdict:
                return result
        file.write(self.base.spec, self._newest)
        return None

    def _search(self, folder: ReportFolder, good: str, bad: str) -> Result:
        case = self._open(folder)
        journal = JournalWriter(folder.path)
        progress = replace(case.progress, listeners=(journal, self._show_step))
        case = replace(case, progress=progress, out=journal)
        searched = Searcher(case, marks_of(case, None), Guidance()).between(good, bad)
        if searched.error:
            raise searched.error
        result = progress.redact(searched.result)
        write_reports(Results(results=[result]), folder.path)
        return result

    def _show_step(self, event: Event) -> None:
        """Pass on only what is happening now. Every probe of a thousand searches is too much."""
        if isinstance(event, StepBegan | Compiled | Remarked):
            self.base.progress.send(event)

    def _open(self, folder: ReportFolder) -> OpenCase:
        base = self.base.spec
        overrides = replace(base.overrides, keys={"repo": base.repo})
        spec = replace(load_spec(folder.case, overrides), given_name=folder.report)
        return open_case(spec, self.base.session)

    def _survey(self, case: OpenCase, contents: ReportContents) -> Survey:
        repro = case.runner.repro
        script = repro.files[repro.script or ""].content.decode(errors="replace")
        return Survey(case, self.releases, contents, script, tuple(case.spec.case.match))

    def _outcomes(self, survey: Survey, folder: ReportFolder) -> list[Outcome]:
        outcomes = []
        for one in reversed(survey.sightings()):
            log = f"{folder.name}/logs/{as_filename(short(one.release.label))}.log"
            write_text(folder.root / log, self.base.progress.redact(one.observation.run.output))
            outcomes.append(
                Outcome(
                    revision=one.release.label,
                    verdict=one.verdict,
                    summary=one.summary,
                    ports=list(one.observation.ports),
                    log=log,
                )
            )
        return outcomes


def _look_around(survey: Survey) -> None:
    """Run the newest revision, and then older ones until the outcome is seen to change."""
    survey.run([newest := survey.releases.newest])
    obstacle = survey.sighting(newest).obstacle
    if obstacle and (obstacle.is_everywhere or survey.releases.need_builds):
        return
    for batch in survey.releases.batches(survey.contents):
        survey.run(batch)
        if _change_in(survey):
            return
    survey.repeat(newest, _RUNS_OF_A_PASS)


def _change_in(survey: Survey) -> _Change | None:
    newest, *older = survey.sightings()
    if newest.verdict == "bug":
        return next((_Change(one, newest) for one in older if one.verdict == "good"), None)
    reported = [one for one in older if one.may_be_reported]
    if newest.verdict != "good" or not reported:
        return None
    # Where releases fail in different ways, the one that the report names has its bug.
    stated = survey.releases.named_in(survey.contents)
    model = next((one for one in reported if one.release in stated), reported[0])
    bad = next(one for one in reported if _is_alike(one, model))
    later = [newest, *older[: older.index(bad)]]
    return _Change(next(one for one in reversed(later) if one.verdict == "good"), bad)


def _is_alike(one: Sighting, other: Sighting) -> bool:
    if not (one.failure and other.failure):
        return one.failure is other.failure
    return one.failure.likeness(other.failure) != "different"


def _correction(search: Result, change: _Change) -> dict[Release, tuple[Verdict, str]]:
    """Say what a search's runs showed about the end that did not do again what it had done."""
    probes = [*search.probes, *search.checks]
    if flaky := [one for one in probes if one.commit == search.good and one.bug_runs]:
        return {change.good.release: ("bug", f"In some runs: {flaky[0].summary}")}
    at_good = {one.verdict for one in probes if one.commit == search.good}
    if at_good and "good" not in at_good:
        return {change.good.release: ("other", search.reason)}
    has_passed = any(one.commit == search.bad and one.runs > one.bug_runs for one in probes)
    verdict: Verdict = "good" if has_passed else "other"
    return {change.bad.release: (verdict, f"This did not happen again: {change.bad.summary}")}


def _conclusion(survey: Survey, search: Result | None) -> tuple[ReportStatus, str, Sighting | None]:
    """Return the status, the reason for it, and the run that shows the bug.

    No reason names the newest revision, so that each still holds when that moves on.
    """
    newest, *older = sightings = survey.sightings()
    remark = "" if _is_as_reported(newest, survey) else _NOT_AS_REPORTED
    if search and (change := _change_in(survey)):
        fails, doubt = _fails(change.bad), "" if search.culprit else search.reason
        if newest.verdict == "good":
            said = f"It passes now. At {_name(change.bad)} it {fails}"
            # An error is gone if the script reaches its end. Other output may be as wrong as ever.
            repro, run = survey.case.runner.repro, newest.observation.run
            caveat = what_passing_shows(repro, run) if survey.match else ""
            return "fixed", _joined(said, caveat, doubt), change.bad
        said = f"It passes at {_name(change.good)}, and now {fails}"
        return "regressed", _joined(said, remark, doubt), newest
    failing = [one for one in older if one.verdict == "bug"]
    if newest.verdict == "good":
        return "not_reproduced", _why_not_reproduced(survey, failing), None
    if newest.verdict != "bug":
        reason = newest.obstacle.reason if newest.obstacle else f"It stops with {newest.summary}"
        then = next((one for one in older if one.verdict in ("good", "bug")), None)
        did = then and ("passes" if then.verdict == "good" else _fails(then))
        then_said = f"At {_name(then)} it {did}" if then else ""
        return "cannot_run", _joined(reason, then_said), None
    if _is_only_slow(sightings):
        limit = show_duration(survey.case.spec.case.timeout)
        return "cannot_run", f"It does not finish within {limit} at any revision tried.", None
    since = (
        f"It fails as far back as {_name(failing[-1])}, now with" if failing else "It fails with"
    )
    return "still_fails", _joined(f"{since} {newest.summary}", remark), newest


def _why_not_reproduced(survey: Survey, failing: Sequence[Sighting]) -> str:
    newest, *_ = sightings = survey.sightings()
    passing = [one for one in sightings if one.verdict == "good"]
    oldest = f", as far back as {_name(passing[-1])}" if len(passing) > 1 else ""
    others = sum(one.verdict not in ("good", "bug") for one in sightings)
    return _joined(
        f"It passes{oldest}",
        what_passing_shows(survey.case.runner.repro, newest.observation.run),
        f"At {_name(failing[0])} it fails with {failing[0].summary}" if failing else "",
        _NOT_AS_REPORTED if failing else "",
        f"It did not reach its end at {count(others, 'older release')}" if others else "",
    )


def _is_only_slow(sightings: Sequence[Sighting]) -> bool:
    """Tell whether the script times out everywhere, though the report speaks of no hang."""
    failures = [one.failure for one in sightings if one.verdict == "bug"]
    return all(one and one.kind == TIMEOUT for one in failures) and not sightings[0].may_be_reported


def _is_as_reported(failing: Sighting, survey: Survey) -> bool:
    """Tell whether a failure is the report's, in its words or in those of another release."""
    return any(one.may_be_reported and _is_alike(one, failing) for one in survey.sightings())


def _fails(sighting: Sighting) -> str:
    return f"fails with {sighting.summary}" if sighting.failure else f'prints "{sighting.summary}"'


def _name(sighting: Sighting) -> str:
    return sighting.release.name or short(sighting.release.label)


def _joined(*sentences: str) -> str:
    return " ".join(map(_sentence, filter(None, sentences)))


def _sentence(text: str) -> str:
    return f"{text.strip().removesuffix('.')}."
