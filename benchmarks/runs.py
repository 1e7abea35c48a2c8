"""CPU seconds of work that compiles nothing, so that runs of the repro are its whole cost.

Usage: PYTHONPATH=CHECKOUT python benchmarks/runs.py FOLDER explain [CASE...]
       PYTHONPATH=CHECKOUT python benchmarks/runs.py FOLDER history [git] [tvmbisect]
It uses only the public API, so CHECKOUT may be an earlier release. FOLDER is the cache.
`benchmarks.store` measures a search of the full compiler whose builds come from a store.
"""

import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml

import tvmbisect
from benchmarks.measure import cpu_seconds, measured

_CHECKOUT = Path(tvmbisect.__file__).parents[1]
_CASES = _CHECKOUT / "cases/passes"
_WHEEL = "apache-tvm==0.26.0"
_COMMITS, _CULPRIT = 1000, 617
# The traceback names no file of TVM's, so that no hint shortens the search.
_REPRO = """\
import tvm
from tvm import te

assert len(te.placeholder((4, 4)).shape) == 2 and not hasattr(te, "BROKEN")
"""


class Runs:
    """Counts the runs of a call's `search` and `explain`, and notes when the search ended."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.searched_at = 0.0

    def __call__(self, event: tvmbisect.Event) -> None:
        if isinstance(event, tvmbisect.SearchEnded):
            self.searched_at = cpu_seconds()
        elif isinstance(event, tvmbisect.StepBegan) and event.text.startswith("running"):
            self.counts["explain" if self.searched_at else "search"] += 1


def explain(cache: Path, *names: str) -> None:
    """Measure the pass and the small repro, without the search before them."""
    for case in [_CASES / f"tvm_{name}.yaml" for name in names] or sorted(_CASES.glob("*.yaml")):
        [result] = tvmbisect.explain(
            case,
            only=["pass", "repro"],
            backend="local",
            cache_dir=cache,
            fresh=True,
            on_event=(runs := Runs()),
        )
        seconds, found = cpu_seconds() - runs.searched_at, result.explanation
        assert found and found.repro, result
        answers = f"{found.pass_.name if found.pass_ else 'no pass'}, {found.repro.lines} lines"
        print(
            f"{case.stem}: {seconds:.0f} CPU s, {runs.counts['explain']} runs; {answers}",
            flush=True,
        )


def history(cache: Path, *sides: str) -> None:
    """Search made-up commits, each of which edits three of the Python files of a real wheel."""
    folder = cache / "wheel-history"
    site, repo, repro = folder / "site", folder / "repo", folder / "repro.py"
    if not repro.exists():
        install = ["pip", "install", "-q", "--compile-bytecode", f"--target={site}", _WHEEL]
        subprocess.run([sys.executable, "-m", "uv", *install, "pytest"], check=True)
        _make_history(site / "tvm", repo)
        repro.write_text(_REPRO)
    good, culprit = (_git(repo, "rev-parse", f"main~{_COMMITS - n}") for n in (0, _CULPRIT))
    env = {"LD_LIBRARY_PATH": f"{site}/tvm/lib", "PYTHONPATH": f"$SRC/python:{site}"}
    if "git" in sides:
        shutil.rmtree(clone := folder / "clone", ignore_errors=True)
        _git(folder, "clone", "-q", str(repo), str(clone))
        settings = [f"{name}={value.replace('$SRC', str(clone))}" for name, value in env.items()]
        run = ["env", "-i", *settings, sys.executable, str(repro)]
        with measured("git bisect run, after running both ends"):
            for end, passes in (("main", False), (good, True)):
                _git(clone, "checkout", "-q", end)
                assert (subprocess.run(run, capture_output=True).returncode == 0) == passes
            _git(clone, "bisect", "start", "main", good)
            steps = _git(clone, "bisect", "run", *run).count("running ")
        assert _git(clone, "rev-parse", "bisect/bad") == culprit
        print(f"    {steps + 2} runs")
    if "tvmbisect" in sides:
        env["PATH"] = str(Path(sys.executable).parent)
        recipe = {"name": "wheel", "inputs": ["src"], "build": "true", "env": env}
        recipe["smoke"] = "python3 -c 'import tvm'"
        config = {"repo": "repo", "under_test": {"packages": ["tvm"]}, "recipes": [recipe]}
        (folder / "bisect.yaml").write_text(yaml.safe_dump(config))
        case = folder / "case.yaml"
        case.write_text(yaml.safe_dump({"good": good, "bad": "main", "script": repro.name}))
        shutil.rmtree(empty := folder / "cache", ignore_errors=True)
        with measured("tvmbisect, from an empty cache"):
            [result] = tvmbisect.bisect(
                case, backend="local", cache_dir=empty, on_event=(runs := Runs())
            )
        assert result.culprit == culprit, result.reason
        print(f"    {runs.counts['search']} runs")


def _make_history(package: Path, repo: Path) -> None:
    files = {
        f"python/tvm/{path.relative_to(package)}": path.read_bytes()
        for path in sorted(package.rglob("*.py"))
    }
    chosen, stream = random.Random(0), bytearray()
    for number in range(_COMMITS + 1):
        changed = chosen.sample(list(files), 3) if number else list(files)
        for name in changed if number else ():
            files[name] += b"\n_EDIT = %d\n" % number
        if number == _CULPRIT:
            changed.append("python/tvm/te/__init__.py")
            files[changed[-1]] += b"\nBROKEN = True\n"
        stream += b"commit refs/heads/main\ncommitter tvmbisect <> %d +0000\n" % (2e9 + number)
        stream += b"data 4\nEdit\nM 644 inline src/nothing\ndata 0\n"
        for name in changed:
            content = files[name]
            stream += b"M 644 inline %s\ndata %d\n%s\n" % (name.encode(), len(content), content)
    _git(repo.parent, "init", "-q", "--bare", "--initial-branch=main", repo.name)
    subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input=stream, check=True)


def _git(folder: Path, *args: str) -> str:
    done = subprocess.run(["git", "-C", folder, *args], capture_output=True, text=True, check=True)
    return done.stdout.strip()


def main(folder: str, part: str, *names: str) -> None:
    print(f"tvmbisect {tvmbisect.__version__}, from {_CHECKOUT}")
    {"explain": explain, "history": history}[part](Path(folder).resolve(), *names)


if __name__ == "__main__":
    main(*sys.argv[1:])
