"""A case that is ready to be searched: its ends resolved, its machine and downloads checked."""

import re
from dataclasses import dataclass
from itertools import pairwise, starmap

from tvmbisect.errors import BadInput, parsed
from tvmbisect.history.model import short
from tvmbisect.history.protocol import History
from tvmbisect.history.revisions import moment_in
from tvmbisect.probe.downloads import fetch_downloads
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Spec, check_script
from tvmbisect.spec.values import check_revision
from tvmbisect.workflows.preflight import check_machine
from tvmbisect.workflows.untested_changes import check_patches, warn_of_uncommitted

_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class OpenCase:
    runner: Runner
    good: str | None
    bad: str
    fixed: str | None

    @property
    def spec(self) -> Spec:
        return self.runner.spec

    @property
    def good_ends(self) -> list[str]:
        """The end of each range that the case names."""
        return list(dict.fromkeys(filter(None, [self.good, self.fixed])))

    def yanked_beside_bad(self) -> list[str]:
        """List the yanked releases that could replace the bad end without passing another end."""
        history = self.runner.history

        def lies_between(end: str, version: str) -> bool:
            orders = (version, end, self.bad), (self.bad, end, version)
            return any(all(starmap(history.is_ancestor, pairwise(order))) for order in orders)

        versions = history.yanked_beside(self.bad)
        return [v for v in versions if not any(lies_between(end, v) for end in self.good_ends)]


def open_case(spec: Spec, session: Session) -> OpenCase:
    """Finds every mistake that can be found without building."""
    check_script(spec)
    runner, case = Runner(spec, session), spec.case
    check_machine(spec, runner.executor.sandbox, session.cache, session.options)
    fetch_downloads(case, session.cache, session.progress)
    good = case.good and resolve(runner, case.good, spec.places["good"])
    bad = resolve(runner, case.bad, spec.places["bad"])
    fixed = case.fixed and resolve(runner, case.fixed, spec.places["fixed"])
    opened = OpenCase(runner, good, bad, fixed)
    check_patches(runner, opened.good_ends, bad)
    return opened


def open_range(spec: Spec, session: Session) -> OpenCase:
    """For a command that needs revisions between the ends."""
    case = open_case(spec, session)
    for key, end in (("good", case.good), ("fixed", case.fixed)):
        place = spec.places[key]
        if end == case.bad:
            cause = f"{place}: {key} and bad are both {short(case.bad)}"
            raise BadInput(cause, "Give two different revisions.")
        if end and case.runner.history.between(end, case.bad).kind == "break" and key == "fixed":
            raise BadInput(f"{place}: fixed is older than bad", "An older good version is 'good'.")
    warn_of_uncommitted(case.runner, [*case.good_ends, case.bad])
    return case


def find_revision(spec: Spec, history: History, text: str, place: str) -> str:
    text = parsed(place, check_revision, text)
    try:
        return history.resolve(text)
    except BadInput as error:
        place = place if repr(text) in error.cause else spec.places["repo"]
        raise BadInput(f"{place}: {error.cause}", error.remedy) from error


def resolve(runner: Runner, text: str, place: str) -> str:
    """The revision, once it is known to be one that the case can run on."""
    revision = find_revision(runner.spec, runner.history, text, place)
    _tell_of_date(runner, text, revision)
    try:
        runner.executor.plan(Request(revision))
    except BadInput as error:
        place = _place_of_value_in(error.cause, runner.spec) or place
        raise BadInput(f"{place}: at {short(revision)}, {error.cause}", error.remedy) from error
    return revision


def _tell_of_date(runner: Runner, text: str, revision: str) -> None:
    """Say what a date resolved to, once in a run."""
    told, mark = runner.session.cache.recalled, f"date-{text}-{revision}"
    if (moment := moment_in(text)) and mark not in told:
        told[mark] = True
        runner.progress.say(f"{text} {runner.history.explain_date(moment, revision)}")


def _place_of_value_in(cause: str, spec: Spec) -> str | None:
    """Where the feature or the package that an error names was asked for."""
    words = set(_WORD.findall(cause))
    for key in ("features", "pip", "packages"):
        if any(_WORD.findall(value)[0] in words for value in getattr(spec.case, key) or ()):
            return spec.places[key]
    return None
