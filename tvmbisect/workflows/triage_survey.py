"""Runs one report's script at the newest revision and at older releases, and judges each run."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import floor

from tvmbisect.draft.reading import ReportContents
from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.history.model import short
from tvmbisect.history.protocol import History
from tvmbisect.history.revisions import version_in
from tvmbisect.oracle.automatic import answer_from
from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.runner import Runner
from tvmbisect.search.decide import outward, strides
from tvmbisect.triaging import claims
from tvmbisect.triaging.duplicates import fingerprint
from tvmbisect.triaging.obstacles import Obstacle, obstacle_in
from tvmbisect.verdict.failure import Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Verdict
from tvmbisect.workflows.case import OpenCase
from tvmbisect.workflows.hints import wheels_of

_MOST_WHEELS = 16


@dataclass(frozen=True)
class Release:
    """A revision at which reports are run."""

    revision: str
    """The release or commit in the searched repository."""
    wheel: str | None = None
    """The version of a wheel that is run in place of building that commit."""
    name: str = ""
    """The version that the revision's tag gives, if it is a commit."""

    @property
    def label(self) -> str:
        return self.wheel or self.revision


@dataclass(frozen=True)
class Releases:
    newest: Release
    older: Sequence[Release]
    """Nearest first."""
    need_builds: bool
    """True if each of the older ones must be compiled."""
    first: Sequence[Release] = ()
    """Those of the older ones to run before any other."""

    @classmethod
    def up_to(cls, case: OpenCase, newest: str) -> "Releases":
        history = case.history
        if older := _on_wheels(case, newest):
            need_builds = False
        else:
            need_builds = bool(case.runner.require_plan(Request(newest, repairs=())).builds)
            before = history.releases_around(newest)[0]
            names = {one: history.first_release(one) or "" for one in before if need_builds}
            older = [Release(one, name=names.get(one, "")) for one in before]
        chosen = older if need_builds else outward(older, [])[:_MOST_WHEELS]
        return cls(Release(newest), [one for one in older if one in chosen], need_builds)

    def including(self, revision: str, history: History) -> "Releases":
        """Add an earlier pass's tip, since a bug can come and go between two releases."""
        if known := [one for one in self.older if one.revision == revision]:
            return replace(self, first=known)
        later = [one for one in self.older if history.is_ancestor(revision, one.revision)]
        earlier, added = [one for one in self.older if one not in later], Release(revision)
        return replace(self, older=[*later, added, *earlier], first=[added])

    def named_in(self, contents: ReportContents) -> list[Release]:
        stated = set(filter(None, map(version_in, contents.versions)))
        return [one for one in self.older if version_in(one.name or one.label) in stated]

    def batches(self, contents: ReportContents) -> list[Sequence[Release]]:
        """List the older releases in the order in which to run them. Wheels all go together."""
        if not self.need_builds:
            return [self.older]
        order = [*self.first, *self.named_in(contents), *strides(self.older)]
        return [[one] for one in dict.fromkeys(order)]

    def newest_first(self) -> list[Release]:
        return [self.newest, *self.older]


@dataclass(frozen=True)
class Sighting:
    """What the script did at one release."""

    release: Release
    verdict: Verdict
    summary: str
    observation: Observation
    failure: Failure | None = None
    obstacle: Obstacle | None = None
    may_be_reported: bool = False
    """False unless it fails, and the report describes no other failure."""
    fingerprint: str = ""


@dataclass
class Survey:
    case: OpenCase
    releases: Releases
    contents: ReportContents
    script: str
    match: tuple[str, ...]
    corrections: dict[Release, tuple[Verdict, str]] = field(default_factory=dict)
    """The verdicts and summaries that a search's further runs have shown to be the right ones."""
    _tried: set[Release] = field(default_factory=set)
    _judged: dict[Hashable, Sighting] = field(default_factory=dict)

    def run(self, releases: Sequence[Release]) -> None:
        """Run the script at each of these that it has not run at, on a cluster all at once."""
        for runner in dict.fromkeys(map(self.runner_for, releases)):
            requests = [self.request(one) for one in releases if self.runner_for(one) is runner]
            runner.ensure(requests)
            for request in requests:
                runner.ensure_built(request)
        self._tried.update(releases)
        if not self.case.spec.case.match:
            runs = [one.run for release in self._tried for one in self._known(release)]
            self.match = claims.text_that_marks_bug(self.contents, runs, self._judge)

    def repeat(self, release: Release, times: int) -> None:
        """Run a release that passes again, with other hash seeds, until it has passed so often."""
        request = replace(self.request(release), hash_seed="random")
        for _ in range(len(self._known(release)), times):
            if self.sighting(release).verdict == "good":
                self.runner_for(release).observe([request])

    def sightings(self) -> list[Sighting]:
        """Judge every release that was run, newest first."""
        return [self.sighting(one) for one in self.releases.newest_first() if one in self._tried]

    def sighting(self, release: Release) -> Sighting:
        # Judging reads the whole output, which may be megabytes.
        key = release, len(self._known(release)), self.match, self.corrections.get(release)
        if key not in self._judged:
            self._judged[key] = self._judge_runs(release)
        return self._judged[key]

    def _judge_runs(self, release: Release) -> Sighting:
        judge, contents = replace(self._judge, match=self.match), self.contents
        answer = answer_from(judge, self.request(release), self._known(release))
        observation, verdict, summary = answer.observation, answer.verdict, answer.deciding.summary
        if verdict == "unbuildable" or observation.smoke_failure:
            return self._untestable(release, observation.smoke_failure or summary, observation)
        output, failure = observation.run.output, judge.failure(observation.run)
        if obstacle := obstacle_in(observation, judge, self.script, contents):
            verdict, summary = "other", summary or obstacle.reason
        verdict, summary = self.corrections.get(release, (verdict, summary))
        is_reported = verdict == "bug" and (
            bool(self.match) or not failure or claims.may_be_reported(contents, failure, output)
        )
        place = fingerprint(failure, output, judge.reader.packages) if failure else ""
        return Sighting(
            release, verdict, summary, observation, failure, obstacle, is_reported, verdict + place
        )

    def runner_for(self, release: Release) -> Runner:
        return self._wheel_runner if release.wheel else self.case.runner

    def request(self, release: Release) -> Request:
        return Request(release.label)

    def _known(self, release: Release) -> list[Observation]:
        return self.runner_for(release).known(self.request(release))

    def _untestable(self, release: Release, why: str, observation: Observation) -> Sighting:
        if release == self.releases.newest:  # every report would be blamed on this
            cause = f"the newest revision, {short(release.revision)}, cannot be tested: {why}"
            raise MachineTrouble(cause, "Pass an older one with --at.")
        return Sighting(release, "unbuildable", why, observation, fingerprint="unbuildable")

    @cached_property
    def _judge(self) -> Judge:
        return uncalibrated(self.case.runner, None, self.releases.newest.revision).judge

    @cached_property
    def _wheel_runner(self) -> Runner:
        wheels = wheels_of(self.case, self.request(self.releases.newest))
        assert wheels
        return Runner(wheels[0], self.case.session)


def _on_wheels(case: OpenCase, newest: str) -> list[Release]:
    """List the older releases that have wheels, if the history is of commits. Nearest first."""
    history, found = case.history, []
    if not (history.has_commits and (wheels := wheels_of(case, Request(newest)))):
        return []
    if not (ancestors := history.before(newest)):
        return []
    span = history.between(ancestors[-1], newest)
    for position, version in sorted(history.place_releases(wheels[1], span).items(), reverse=True):
        commit = span.revisions[floor(position)]
        with suppress(BadInput):  # a release's branch may have fixes that came later to main
            commit = history.resolve(version)
        found += [Release(commit, version)] if commit != newest else []
    return found
