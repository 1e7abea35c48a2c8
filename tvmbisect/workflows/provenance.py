"""Records the command and the environment that somebody else needs to get the same result."""

import re
import shlex
from dataclasses import replace
from typing import Literal

from tvmbisect import __version__
from tvmbisect.bisection.verify import Boundary
from tvmbisect.build.plan import Plan
from tvmbisect.history.protocol import Wheel
from tvmbisect.history.releases import commit_named_in
from tvmbisect.probe.model import Observation, Request
from tvmbisect.probe.runner import Runner
from tvmbisect.results.result import SourceRange
from tvmbisect.spec.load import Spec
from tvmbisect.util.redact import SECRET_NAME, redact

_AS_FLAGS = (
    *("match", "metric", "compare", "rtol", "atol"),
    *("timeout", "python", "pip", "features", "profile", "run"),
)
_NOTABLE = ("python", "clangxx", "clang-23", "gxx", "cmake", "llvmdev", "cuda-version", "numpy")
_IGNORED_OPTIONS = re.compile(r"variables were not used by the project:\s*\n((?: {4}\S+\n)+)")


def command_for(
    spec: Spec, good: str | None, bad: str, verb: Literal["run", "scan"] = "run"
) -> str:
    if spec.origin == "object":
        return _python_command(spec, good, bad, verb)
    given = spec.overrides
    flags: dict[str, object] = {"config": given.config, "repo": spec.repo}
    flags |= {"good": good, "bad": bad}
    flags |= {key: getattr(spec.case, key) for key in _AS_FLAGS if key in given.keys}
    flags |= {"file": given.keys.get("files"), "env": _env_flags(spec)}
    listed = {key: value if isinstance(value, list) else [value] for key, value in flags.items()}
    words = [f"--{k}={v}" for k, values in listed.items() for v in values if v not in (None, "")]
    words += [f"--{'' if spec.case.port else 'no-'}port"] if "port" in given.keys else []
    case = [f"{spec.path}{spec.test_id}"] if spec.origin == "file" else []
    # Masked before it is quoted, or a shell would expand the mask.
    return shlex.join(["tvmbisect", verb, *case, *(redact(w, spec.secrets) for w in words)])


def environment_of(spec: Spec, plan: Plan, observation: Observation) -> dict[str, str]:
    versions, own = plan.toolchain.versions(), tuple(spec.config.under_test.packages)
    notable = [*_NOTABLE, *(name for name in versions if name.replace("-", "_").endswith(own))]
    return {
        "tvmbisect": __version__,
        "sandbox": plan.machine,
        "recipe": plan.recipe,
        **{name: versions[name] for name in notable if name in versions},
        "loaded": ", ".join(observation.loaded) or "no TVM package was seen to be imported",
    }


def ignored_options(build_log: str) -> list[str]:
    listed = " ".join(_IGNORED_OPTIONS.findall(build_log)).split()
    return sorted(set(listed) - {"CMAKE_PREFIX_PATH", "CMAKE_BUILD_RPATH_USE_ORIGIN"})


def _env_flags(spec: Spec) -> list[str]:
    """List the --env values. A forwarded variable, or one that may be secret, is only named."""
    return [
        name if name in spec.overrides.forwarded or SECRET_NAME.search(name) else f"{name}={value}"
        for name, value in spec.overrides.keys.get("env", {}).items()
    ]


def _python_command(spec: Spec, good: str | None, bad: str, verb: str) -> str:
    keys = spec.case.model_dump(mode="json", exclude_defaults=True, exclude={"fixed"})
    keys |= {"repo": spec.repo, "good": good, "bad": bad}
    if forwarded := sorted(spec.overrides.forwarded):
        keys["env"] = {name: text for name, text in spec.case.env.items() if name not in forwarded}
    config = f", config={str(spec.overrides.config)!r}" if spec.overrides.config else ""
    env = f", env={forwarded!r}" if forwarded else ""
    args = f"t.Case(**{keys!r}){config}{env}"
    shown = f"t.bisect({args})[0].culprit" if verb == "run" else f"*t.scan({args}), sep='\\n'"
    call = f"import tvmbisect as t; print({shown})"
    return shlex.join(["python", "-c", redact(call, spec.secrets)])


def source_range(runner: Runner, boundary: Boundary) -> SourceRange | None:
    """Find the commits between two wheels, if the config names their repository."""
    wheel, spec = boundary.history.content(boundary.step.child), runner.spec
    about = spec.config.wheels.get(wheel.package) if isinstance(wheel, Wheel) else None
    if not (about and about.repo):
        return None
    old, new = (_built_from(runner, side) for side in (boundary.parent, boundary.child))
    good, bad = (old, new) if boundary.step.kind == "break" else (new, old)
    command = command_for(replace(spec, repo=about.repo), good, bad) if old != new else ""
    return SourceRange(repo=about.repo, old=old, new=new, command=command)


def _built_from(runner: Runner, wheel: Request) -> str:
    """Return the commit that an installed wheel names, or else its version's tag."""
    version = shlex.quote(f"'{wheel.revision}'")
    packages = map(shlex.quote, runner.spec.config.under_test.packages)
    paths = " ".join(f'"$SITE"/{package}/_version.py' for package in packages)
    files = f"grep -slF -e {version} {paths} /dev/null"
    repro = runner.repro.with_only(f"{files} | xargs -rd'\\n' cat")
    listing = replace(wheel, repro=repro, control=None)
    runner.ensure([listing])
    return commit_named_in(runner.known(listing)[-1].run.output) or f"v{wheel.revision}"
