"""What somebody else needs to get the same result."""

import re
import shlex

from tvmbisect import __version__
from tvmbisect.bisection.examiner import Examiner
from tvmbisect.probe.model import Target
from tvmbisect.redact import redact
from tvmbisect.spec.load import Spec

_NOTABLE = (
    "python",
    "clangxx",
    "gxx",
    "cmake",
    "llvmdev",
    "cuda-version",
    "numpy",
    "apache-tvm-ffi",
)
_IGNORED_OPTIONS = re.compile(r"variables were not used by the project:\s*\n((?: {4}\S+\n)+)")


def command_for(spec: Spec, good: str | None, bad: str) -> str:
    flags: dict[str, object] = {
        "config": spec.config_flag,
        "repo": redact(spec.repo),
        "good": good,
        "bad": bad,
    }
    for key in ("match", "metric", "timeout", "pip", "features", "profile"):
        if spec.places[key].startswith("--"):
            flags[key] = getattr(spec.case, key)
    listed = {key: value if isinstance(value, list) else [value] for key, value in flags.items()}
    words = [f"--{key}={value}" for key, values in listed.items() for value in values if value]
    return shlex.join(["tvmbisect", "run", str(spec.path), *words])


def record_environment(examiner: Examiner, target: Target) -> None:
    if not (plan := examiner.lab.plan(target)):
        return
    observation = examiner.lab.known(target)[0]
    versions = plan.toolchain.versions()
    loaded = ", ".join(observation.loaded) or "no TVM package was seen to be imported"
    environment = {"tvmbisect": __version__, "sandbox": plan.machine, "recipe": plan.recipe}
    environment |= {name: versions[name] for name in _NOTABLE if name in versions}
    examiner.record.set(environment=environment | {"loaded": loaded})
    listed = " ".join(_IGNORED_OPTIONS.findall(observation.build_log)).split()
    if ignored := sorted(set(listed) - {"CMAKE_PREFIX_PATH", "CMAKE_BUILD_RPATH_USE_ORIGIN"}):
        warning = f"cmake ignored these options: {', '.join(ignored)}."
        examiner.lab.progress.say(f"warning: {warning}")
        examiner.record.note(warning)
