"""After a search on wheels: the commits between the two, and how to search those."""

import shlex
from dataclasses import replace

from tvmbisect.bisection.verify import Boundary
from tvmbisect.history.protocol import Wheel
from tvmbisect.history.releases import commit_named_in
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.result import SourceRange
from tvmbisect.workflows.provenance import command_for


def source_range(runner: Runner, boundary: Boundary) -> SourceRange | None:
    """None unless the config names the wheels' repository."""
    wheel, spec = runner.history.content(boundary.step.child), runner.spec
    about = spec.config.wheels.get(wheel.package) if isinstance(wheel, Wheel) else None
    if not (about and about.repo):
        return None
    old, new = (_built_from(runner, side) for side in (boundary.parent, boundary.child))
    good, bad = (old, new) if boundary.step.kind == "break" else (new, old)
    command = command_for(replace(spec, repo=about.repo), good, bad) if old != new else ""
    return SourceRange(repo=about.repo, old=old, new=new, command=command)


def _built_from(runner: Runner, wheel: Request) -> str:
    """The commit that the installed wheel names, or else its version's tag."""
    version = shlex.quote(f"'{wheel.revision}'")
    packages = map(shlex.quote, runner.spec.config.under_test.packages)
    paths = " ".join(f'"$SITE"/{package}/_version.py' for package in packages)
    files = f"grep -slF -e {version} {paths} /dev/null"
    listing = replace(wheel, repro=runner.executor.repro.with_only(f"{files} | xargs -rd'\\n' cat"))
    runner.ensure([listing])
    return commit_named_in(runner.known(listing)[-1].run.output) or f"v{wheel.revision}"
