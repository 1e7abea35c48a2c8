"""CPU seconds of work that compiles nothing, so that runs of the repro are its whole cost.

Usage: python -m benchmarks.runs FOLDER explain [CASE...]
       python -m benchmarks.runs FOLDER slowdown [SCRIPT]
       python -m benchmarks.runs FOLDER jobs
       python -m benchmarks.runs FOLDER history [git] [tvmbisect]
FOLDER is the cache. Only the public API is used, so to measure an earlier release, copy this file,
measure.py and stages.py into its checkout.
`benchmarks.store` measures a search of the full compiler whose builds come from a store.
"""

import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import yaml

import tvmbisect
from benchmarks.measure import measured
from benchmarks.stages import Stages

_HERE = Path(__file__).resolve().parent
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


def explain(cache: Path, *names: str) -> None:
    """Measure the pass and the small repro, without the search before them."""
    for case in [_CASES / f"tvm_{name}.yaml" for name in names] or sorted(_CASES.glob("*.yaml")):
        [result] = tvmbisect.explain(
            case,
            only=["pass", "repro"],
            backend="local",
            cache_dir=cache,
            fresh=True,
            on_event=(stages := Stages()),
        )
        stages.finish()
        found = result.explanation
        assert found and found.repro, result
        part, small = found.pass_, found.repro
        named = f"{part.name} ({part.evidence})" if part else "no pass"
        print(f"{case.stem}: {named}, {small.lines} of {small.of} lines")
        _print_stages(stages, "explain", "test")


def slowdown(cache: Path, script: str = str(_HERE / "compile_time.py")) -> None:
    """Find the release and the passes that made a compile slower."""
    with measured("the search and the passes"):
        [result] = tvmbisect.explain(
            Path(script),
            repo="pypi:apache-tvm",
            good="0.25.0.post1",
            bad="0.26.0",
            metric=r"compile\D*([\d.]+) s",
            only="pass",
            backend="local",
            cache_dir=cache,
            fresh=True,
            on_event=(stages := Stages()),
        )
    assert result.explanation and result.explanation.pass_, result
    print(f"    {result.culprit}, in {stages.runs.total()} runs")
    for one in result.explanation.pass_.times:
        if one.is_slower:
            print(f"    {one.name}: {one.without_bug:.2f} s to {one.with_bug:.2f} s")


def jobs(cache: Path) -> None:
    """Search five wheels in Docker with one job and with two. Use a machine that is idle."""
    for label, count in [("to install them", 2), ("one job", 1), ("two jobs", 2)]:
        with measured(label):
            [result] = tvmbisect.bisect(
                _CASES / "tvm_take_mode_lost.yaml",
                backend="docker",
                cache_dir=cache,
                fresh=True,
                jobs=count,
                on_event=(stages := Stages()),
            )
        print(f"    {result.culprit}, in {stages.runs.total()} runs")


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
                case, backend="local", cache_dir=empty, on_event=(stages := Stages())
            )
        assert result.culprit == culprit, result.reason
        _print_stages(stages, "first build", "search", "verify")


def _print_stages(stages: Stages, *names: str) -> None:
    for name in names:
        print(f"    {name}: {stages.runs[name]} runs, {stages.seconds[name]} CPU s", flush=True)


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
    parts: list[Callable[..., None]] = [explain, slowdown, jobs, history]
    {one.__name__: one for one in parts}[part](Path(folder).resolve(), *names)


if __name__ == "__main__":
    main(*sys.argv[1:])
