"""Fills a store with every build that a search of a range can ask for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, zip_longest

from tvmbisect.build.plan import Plan
from tvmbisect.build.touched import touched
from tvmbisect.errors import BadInput
from tvmbisect.history.model import Range
from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.store.local import BuildSummary
from tvmbisect.util.units import count
from tvmbisect.workflows.case import OpenCase

_MOST_SEPARATE = 24  # with more files for upstream's compiler, verifying costs a cold build


@dataclass(frozen=True)
class Prebuilt:
    """What a store has of a case's range. A build here is all the parts of one revision."""

    case: str
    revisions: int
    builds: int
    """The number of distinct builds, including those that verification needs."""
    added: int
    """The number of builds that the store lacked before."""
    failed: int
    """The number of builds that do not compile. The store has their logs."""
    unavailable: int
    """The number of revisions that cannot be fetched, or that no recipe fits."""


def prebuild(case: OpenCase) -> Prebuilt:
    runner, store = case.runner, case.builds.shared_store
    if not store:
        raise BadInput("prebuild has no store to fill", "Pass --store with a folder or a bucket.")
    if not case.good_ends:
        raise BadInput(f"{case.spec.path} has no range to build", "Give good, or pass --good.")
    template = runner.only_building(uncalibrated(runner, case.good, case.bad).request_template)
    if not runner.require_plan(template).builds:
        raise BadInput(f"{case.spec.path} needs no builds", "Pass --repo with a git repository.")
    store.publish()  # so that a read-only store fails before any build
    spans = [case.history.between(good, case.bad) for good in case.good_ends]
    revisions = {revision for span in spans for revision in span.revisions}
    runner.progress.step(f"finding the builds of {count(len(revisions), 'revision')}")
    requests = _distinct(
        runner, [one for span in spans for one in _in_order(runner, span, template)]
    )
    before = store.entries()

    def outcomes(stored: Mapping[str, BuildSummary]) -> list[bool | None]:
        return [_outcome(runner.plan(request), stored) for request in requests]

    def is_due(request: Request, outcome: bool | None) -> bool:
        # A recipe repair that this machine has not found yet may fix a stored failure.
        is_settled = outcome or (outcome is False and runner.known(request))
        return case.session.options.fresh or not is_settled

    due = list(compress(requests, map(is_due, requests, outcomes(before))))
    runner.progress.say(f"{len(due)} of {count(len(requests), 'build')} to go")
    try:
        for batch in _batches(due, runner.width(template, compiling=True) if due else 1):
            runner.observe(batch)
    finally:
        store.publish()  # workers that wrote it at the same time may have missed each other
    added = outcomes(before).count(None)  # computed again, since repairs change the keys
    failed = len(requests) - outcomes(store.entries()).count(True)
    unavailable = sum(not runner.plan(template.at(revision)) for revision in revisions)
    return Prebuilt(case.spec.name, len(revisions), len(requests), added, failed, unavailable)


def _in_order(runner: Runner, span: Range, template: Request) -> Iterator[Request]:
    """Order the builds, including those for verification, so that each recompiles little."""
    yield template.at(span.revisions[span.oldest])
    steps = span.steps()
    for step in [*steps[: span.oldest][::-1], *steps[span.oldest :]]:
        pair = template.at(step.parent), template.at(step.child)
        old, new = map(runner.plan, pair)
        if old and new and _keys(old) != _keys(new):
            files = touched(old, new).paths
            verifying = [replace(side, upstream_files=files) for side in pair]
            plans = filter(None, map(runner.plan, verifying))
            if all(
                len(build.upstream.sources) <= _MOST_SEPARATE
                for plan in plans
                for build in plan.builds
                if build.upstream
            ):
                yield from verifying
        yield pair[1]


def _distinct(runner: Runner, requests: Sequence[Request]) -> list[Request]:
    first: dict[tuple[str, ...], Request] = {}
    for request in requests:
        if plan := runner.plan(request):
            first.setdefault(_keys(plan), request)
    return list(first.values())


def _keys(plan: Plan) -> tuple[str, ...]:
    return tuple(build.key for build in plan.builds)


def _outcome(plan: Plan | None, stored: Mapping[str, BuildSummary]) -> bool | None:
    """Return whether a plan builds, or None if the store does not know yet."""
    for build in plan.builds if plan else ():
        entry = stored.get(build.key)
        if build.fallback and not (entry and entry.succeeded):
            entry = stored.get(build.fallback.key)
        if not (entry and entry.succeeded):
            return False if entry else None
    return plan is not None


def _batches(requests: Sequence[Request], workers: int) -> Iterator[list[Request]]:
    """Give each worker consecutive revisions, so that it reuses its own object files."""
    length = max(-(-len(requests) // workers), 1)
    parts = [requests[start : start + length] for start in range(0, len(requests), length)]
    return (list(filter(None, batch)) for batch in zip_longest(*parts))
