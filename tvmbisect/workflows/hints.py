"""Chooses which commits to try first. A hint never rules a commit out."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor

from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.history.model import Range
from tvmbisect.history.releases import Releases
from tvmbisect.oracle.calibration import Calibration
from tvmbisect.oracle.protocol import Oracle, settle
from tvmbisect.oracle.recording import ProbeLog, Recorder
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.search.model import Floats
from tvmbisect.search.prior import prior
from tvmbisect.spec.load import Spec
from tvmbisect.util.files import digest
from tvmbisect.verdict.failure import Failure
from tvmbisect.workflows.case import OpenCase

_SHORTEST_WORTH_WHEELS = 12  # commits


def gather_hints(
    case: OpenCase,
    calibration: Calibration,
    span: Range,
    probes: ProbeLog,
    paths: Sequence[str],
    marked: range | None,
) -> tuple[Floats, list[str]]:
    suspects, window, notes = _suspects(case, span, calibration.judge.bug), None, []
    touching = (case.history.changing(span, paths) if paths else None) or set()
    named = [at for at, step in enumerate(span.steps(), 1) if step.child in touching]
    if paths and not named:
        notes.append(f"--path gave no hint: no commit is known to touch {', '.join(paths)}.")
    try:
        window = _try_wheels(case, calibration, span, probes)
    except (BadInput, MachineTrouble) as error:
        notes.append(f"The wheels of {case.spec.config.releases} gave no hint: {error.cause}")
    return prior(span.last, suspects, window, named, marked), notes


def wheels_of(case: OpenCase, request: Request) -> tuple[Spec, Releases] | None:
    """Return the case as it runs on the wheels of its repository, and their releases."""
    if not (package := case.spec.config.releases):
        return None
    components = case.runner.require_plan(request).components
    if any(component.folder != "." for component in components[-1:]):  # a downstream project
        return None
    wheels = replace(case.spec, repo=f"pypi:{package}")
    releases = case.session.history(wheels)
    assert isinstance(releases, Releases)
    return wheels, releases


def _suspects(case: OpenCase, span: Range, bug: Failure | None) -> list[list[int]]:
    """Group the commits that touch the failing code, likeliest group first.

    The groups are those that change the failing check's text, the traceback's innermost file, and
    its other files.
    """
    if bug is None:
        return []

    def changing(names: Sequence[str], text: str = "") -> set[str]:
        paths = [f":(glob)**/{name}" for name in names]
        key = digest(span.revisions[0], span.revisions[-1], paths, text)
        return set(
            case.session.cache.remember(
                "suspects", key, lambda: sorted(case.history.changing(span, paths, text) or ())
            )
        )

    case.progress.step("looking for commits that touch the failing code")
    innermost, outer = bug.files[-1:], bug.files[:-1]
    groups = [
        {commit for quote in bug.quotes() for commit in changing(innermost, quote)},
        changing(innermost) if innermost else set(),
        changing(outer) if outer else set(),
    ]
    positions = {step.child: at for at, step in enumerate(span.steps(), 1)}
    return [sorted(positions[commit] for commit in group) for group in groups]


def _try_wheels(
    case: OpenCase, calibration: Calibration, span: Range, probes: ProbeLog
) -> range | None:
    """Narrow the range with published wheels, which cost seconds where a build costs minutes."""
    given = case.spec.case
    needs_source = given.test or given.metric or given.expect == "build_failure"
    if needs_source or span.last < _SHORTEST_WORTH_WHEELS or not calibration.judge.knows_bug:
        return None
    if not (found := wheels_of(case, calibration.bad_end)):
        return None
    wheels, releases = found
    if not (placed := case.history.place_releases(releases, span)):
        return None
    recorder = Recorder(Runner(wheels, case.session, case.runner.focus), releases, probes)
    oracle = recorder.judging(replace(calibration, good=None))
    template = Request("", asked_about=calibration.bad_end.asked_about)
    return _window(oracle, template, placed, span.last, f"{releases.package} wheel")


def _window(
    oracle: Oracle, template: Request, placed: dict[float, str], last: int, purpose: str
) -> range | None:
    """Return the positions between the last release that passes and the first with the bug."""
    low, high, untried = 0.0, float(last), set(placed)
    while between := sorted(at for at in untried if low < at < high):
        middle = min(between, key=lambda at: abs(2 * at - low - high))
        untried.remove(middle)
        verdict = settle(oracle, template.at(placed[middle]), purpose).verdict
        low = middle if verdict == "good" else low
        high = middle if verdict == "bug" else high
    return range(floor(low) + 1, ceil(high) + 1) if (low, high) != (0, last) else None
