"""CPU seconds, children included, of real bisections: tvmbisect beside `git bisect run`.

Usage: python -m benchmarks.cpu FOLDER tvm|tvm-ffi [baseline] [tvmbisect]
Both sides run on this machine with the same toolchain, whose installation is timed separately.
"""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import histories
from benchmarks.measure import measured
from benchmarks.stages import Stages
from tvmbisect import Case, bisect
from tvmbisect.events import Progress
from tvmbisect.probe.model import Request
from tvmbisect.probe.session import Session
from tvmbisect.sandbox.prefixes import Prefixes
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import Store
from tvmbisect.util.files import empty_folder, remove
from tvmbisect.workflows.case import OpenCase, open_case

_HERE = Path(__file__).resolve().parent
_CASES = _HERE.parent / "cases"


@dataclass(frozen=True)
class Race:
    project: str
    cache: Cache
    repo: Path
    oldest: str
    kind: str
    repro: Path

    def prepare(self) -> dict[str, str]:
        """Install everything, and return the baseline's environment."""
        case = self._open()
        plan = case.runner.require_plan(Request(case.bad))
        for toolchain in [plan.toolchain, *(build.toolchain for build in plan.builds)]:
            case.builds.sandbox.install(toolchain)
        with_cython = replace(plan.toolchain, pip=plan.toolchain.pip + plan.builds[0].toolchain.pip)
        places = Prefixes(self.cache, Progress()).places(with_cython)
        return {
            "PATH": f"{places['TOOLCHAIN']}/bin:/usr/bin:/bin",
            "CMAKE_PREFIX_PATH": places["TOOLCHAIN"],
            "PYTHONPATH": places["SITE"],
            "CC": "gcc",
            "CXX": "g++",
        }

    def baseline(self, env: dict[str, str]) -> None:
        folder = empty_folder(self.cache.root / "baseline")
        subprocess.run(["git", "clone", "-q", self.repo, folder / "tvm"], check=True)
        command: list[str | Path] = [
            _HERE / "baseline.sh",
            self.project,
            self.kind,
            self.oldest,
            "main",
            self.repro,
        ]
        with measured("git bisect run, cold"), (folder / "log").open("w") as log:
            env = env | {"CCACHE_DIR": str(folder / "ccache")}
            subprocess.run(command, cwd=folder / "tvm", env=env, stdout=log, stderr=log, check=True)
        print("   ", subprocess.getoutput(f"git -C '{folder}/tvm' log -1 --format=%s bisect/bad"))

    def tvmbisect(self, label: str, repro: Path) -> None:
        good, bad = (self.oldest, "main") if self.kind == "break" else ("main", self.oldest)
        case = Case(repo=str(self.repo), good=good, bad=bad, script=repro)
        before, stages = len(Store(self.cache).records()), Stages()
        with measured(f"tvmbisect, {label}"):
            [result] = bisect(case, backend="local", cache_dir=self.cache.root, on_event=stages)
        builds = len(Store(self.cache).records()) - before
        answer = result.change.title if result.change else result.reason
        print(f"    {answer}; {builds} builds; CPU s by stage: {dict(stages.seconds)}", flush=True)

    def _open(self) -> OpenCase:
        spec = load_spec(self.repro, Overrides(keys={"repo": str(self.repo), "bad": "main"}))
        return open_case(spec, Session(Options(self.cache.root, "local"), Progress()))


def forget_builds(cache: Cache) -> None:
    """Delete the cache's builds, but keep its downloads, clones and toolchains."""
    for name in ("builds", "ccache", "slots", "journals", "smoke"):
        remove(cache.folder(name))


def main(folder: str, project: str, *sides: str) -> None:
    cache = Cache(Path(folder).resolve())
    with measured("downloads, clone and toolchain"):
        is_full = project == "tvm"
        repo = histories.full_compiler_fix(cache) if is_full else histories.ffi_releases(cache)
        oldest = subprocess.check_output(
            ["git", "-C", repo, "rev-list", "main"], text=True
        ).split()[-1]
        kind, repro = ("fix", "tvm_mod_bound.py") if is_full else ("break", "ffi_contains_float.py")
        race = Race(project, cache, repo, oldest, kind, _CASES / repro)
        env = race.prepare()
    if "baseline" in sides:
        race.baseline(env)
    if "tvmbisect" in sides:
        forget_builds(cache)
        race.tvmbisect("cold", race.repro)
        race.tvmbisect("the same case again", race.repro)
        if is_full:
            race.tvmbisect("another case on the range", _HERE / "another_case.py")


if __name__ == "__main__":
    main(*sys.argv[1:])
