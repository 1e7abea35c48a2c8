"""Opens a case: resolves its ends, and checks its machine, downloads and patches."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

from tvmbisect.build.service import BuildService
from tvmbisect.build.tree_tests import locate
from tvmbisect.errors import BadInput, UnknownRevision, parsed
from tvmbisect.events import Progress
from tvmbisect.history.model import short
from tvmbisect.history.protocol import History
from tvmbisect.history.revisions import moment_in
from tvmbisect.oracle.calibration import newer_of
from tvmbisect.oracle.recording import ProbeLog, Recorder
from tvmbisect.probe.inputs import fetch_downloads
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.session import Session
from tvmbisect.results.folder import JournalWriter
from tvmbisect.spec.load import Spec, check_script
from tvmbisect.spec.values import check_revision
from tvmbisect.workflows.preflight import check_machine
from tvmbisect.workflows.untested_changes import check_patches, warn_of_uncommitted

_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class OpenCase:
    spec: Spec
    session: Session
    progress: Progress
    builds: BuildService
    history: History
    runner: Runner
    bad: str = ""
    good: str | None = None
    fixed: str | None = None
    out: JournalWriter | None = None
    """The writer of the run's folder, if the run has one."""
    newest: str | None = None
    """For a case with `test`, the newest end. Older revisions need not have the test."""

    @property
    def good_ends(self) -> list[str]:
        """List the passing ends of the case's ranges: `good`, then `fixed`."""
        return list(dict.fromkeys(filter(None, [self.good, self.fixed])))

    def recorder(self, progress: Progress | None = None) -> Recorder:
        return Recorder(self.runner, self.history, ProbeLog(progress or self.progress))

    def resolve(self, text: str, place: str) -> str:
        """Return the revision that `text` names, after checking that the case can run on it."""
        revision = find_revision(self.spec, self.history, text, place)
        told, mark = self.session.cache.recalled, f"date-{text}-{revision}"
        if (moment := moment_in(text)) and mark not in told:
            told[mark] = True
            self.progress.say(f"{text} {self.history.explain_date(moment, revision)}")
        try:
            self.runner.require_plan(Request(revision, repairs=(), tests_from=self.newest))
        except BadInput as error:
            place = _place_of_value_in(error.cause, self.spec) or place
            raise BadInput(f"{place}: at {short(revision)}, {error.cause}", error.remedy) from error
        return revision

    def yanked_beside_bad(self) -> list[str]:
        """List the yanked releases that could replace `bad` and keep the ends in order."""

        def lies_between(end: str, version: str) -> bool:
            orders = (version, end, self.bad), (self.bad, end, version)
            return any(all(starmap(self.history.is_ancestor, pairwise(one))) for one in orders)

        versions = self.history.yanked_beside(self.bad)
        return [v for v in versions if not any(lies_between(end, v) for end in self.good_ends)]


def open_case(spec: Spec, session: Session) -> OpenCase:
    """Prepare a case, and raise on every mistake that can be found without building."""
    check_script(spec)
    builds, given, places = session.builds(spec), spec.case, spec.places
    case = OpenCase(spec, session, session.progress, builds, builds.history, Runner(spec, session))
    check_machine(spec, builds.sandbox, session.cache, session.options)
    fetch_downloads(given, session.cache, session.progress)
    case = replace(case, newest=_newest_end(spec, case.history) if given.test else None)
    case = replace(
        case,
        good=given.good and case.resolve(given.good, places["good"]),
        bad=case.resolve(given.bad, places["bad"]),
        fixed=given.fixed and case.resolve(given.fixed, places["fixed"]),
    )
    check_patches(case.runner, case.history, case.good_ends, case.bad)
    _check_tests(case)
    return case


def _newest_end(spec: Spec, history: History) -> str:
    given = {key: getattr(spec.case, key) for key in ("bad", "fixed", "good")}
    bad, *ends = (find_revision(spec, history, v, spec.places[k]) for k, v in given.items() if v)
    return next((end for end in ends if newer_of(history, end, bad) != bad), bad)


def _check_tests(case: OpenCase) -> None:
    """Refuse a misspelt name in a list, since a run leaves out the tests that its tree lacks."""
    if case.newest and (tree := case.runner.require_plan(Request(case.newest, repairs=())).tree):
        files = set(tree.paths())
        try:
            for path in dict.fromkeys(test.partition("::")[0] for test in case.spec.case.tests):
                locate(path, files)
        except BadInput as error:
            cause = f"{case.spec.places['test']}: at {short(case.newest)}, {error.cause}"
            raise BadInput(cause, error.remedy) from error


def open_range(spec: Spec, session: Session) -> OpenCase:
    """Prepare a case for a command that needs the revisions between its ends."""
    case = open_case(spec, session)
    for key, end in (("good", case.good), ("fixed", case.fixed)):
        place = spec.places[key]
        if end == case.bad:
            cause = f"{place}: {key} and bad are both {short(case.bad)}"
            raise BadInput(cause, "Give two different revisions.")
        if end and case.history.between(end, case.bad).kind == "break" and key == "fixed":
            raise BadInput(f"{place}: fixed is older than bad", "Pass an older revision as --good.")
    warn_of_uncommitted(case.history, [*case.good_ends, case.bad], case.progress)
    return case


def find_revision(spec: Spec, history: History, text: str, place: str) -> str:
    text = parsed(place, check_revision, text)
    try:
        return history.resolve(text)
    except BadInput as error:
        place = place if isinstance(error, UnknownRevision) else spec.places["repo"]
        raise BadInput(f"{place}: {error.cause}", error.remedy) from error


def _place_of_value_in(cause: str, spec: Spec) -> str | None:
    """Return where the case asks for the feature or package that an error names."""
    words = set(_WORD.findall(cause))
    for key in ("features", "pip", "packages"):
        if any(_WORD.findall(value)[0] in words for value in getattr(spec.case, key) or ()):
            return spec.places[key]
    return None
