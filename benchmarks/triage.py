"""What triage costs: CPU beside plain runs on real wheels, and memory as the reports grow.

Usage: python -m benchmarks.triage cpu CACHE REPORTS NEWEST
       python -m benchmarks.triage memory FOLDER COUNT
"""

import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

from uv import find_uv_bin

from benchmarks.measure import measured
from tests.support.toy import Toy
from tests.triage.inbox import PASSES, SHAPES, Inbox, calling
from tvmbisect import Case, Event, StepBegan, triage
from tvmbisect.draft.reading import read_report
from tvmbisect.events import Progress
from tvmbisect.probe.model import Request
from tvmbisect.sandbox.prefixes import Prefixes
from tvmbisect.spec.load import shipped_config
from tvmbisect.util.files import empty_folder
from tvmbisect.workflows.batch import start_batch
from tvmbisect.workflows.case import open_case

REPO = "pypi:apache-tvm"
_WARM_UP = "import onnxruntime, tvm.script, tvm.relax.frontend.onnx"


def cpu(cache: str, reports: str, newest: str) -> None:
    """Neither side's installation is measured, so run this twice if the cache is new."""
    scratch = empty_folder(Path(cache, "triage"))
    texts = [file.read_text() for file in sorted(Path(reports).glob("*.md"))]
    scripts = [scratch / f"report_{number}.py" for number in range(len(texts))]
    for file, text in zip(scripts, texts, strict=True):
        if source := read_report(text).script:
            file.write_text(source)
    pythons = _venvs(cache, scratch, newest)
    runs = [[python, file] for python in pythons for file in scripts if file.exists()]
    with measured(f"each script once on each release, {len(runs)} runs"):
        for command in runs:
            subprocess.run(command, capture_output=True, check=False)

    steps: list[Event] = []
    with measured("triage"):
        machine = {"backend": "local", "cache_dir": cache, "fresh": True}
        done = triage(reports, repo=REPO, at=newest, on_event=steps.append, **machine)  # type: ignore[arg-type]
    print(sum(isinstance(s, StepBegan) and s.text.startswith("running") for s in steps), "runs")
    for one in done.reports:
        print("   ", one.report, one.status, one.culprit or "", one.duplicate_of or "")


def _venvs(cache: str, scratch: Path, newest: str) -> list[Path]:
    """Make a venv for each release, with the packages that triage would give it."""
    case = Case(bad=newest, run="true", repo=REPO, pip=shipped_config().triage.pip)
    uv, pythons = find_uv_bin(), []
    with start_batch("benchmark", [case], {"backend": "local", "cache_dir": cache}) as batch:
        opened = batch.open(case, open_case)
        for version in [newest, *opened.history.before(newest)]:
            toolchain = opened.runner.require_plan(Request(version)).toolchain
            python = scratch / version / "bin/python"
            prefix = Prefixes(batch.session.cache, Progress()).places(toolchain)["TOOLCHAIN"]
            create = [uv, "venv", "-q", f"--python={prefix}/bin/python3"]
            subprocess.run([*create, python.parents[1]], check=True)
            install = [uv, "pip", "install", "-q", "--no-deps", f"--python={python}"]
            subprocess.run([*install, *toolchain.pip], check=True)
            # This writes the bytecode, whatever PYTHONDONTWRITEBYTECODE says.
            subprocess.run([python, "-E", "-c", _WARM_UP], check=True)
            pythons.append(python)
    return pythons


def memory(folder: str, reports: str) -> None:
    """The reports are made up. Each prints 100 kB, and one in 50 needs a search."""
    inbox = Inbox(toy := Toy(empty_folder(Path(folder).resolve())))
    inbox.commit("v0.1", old=SHAPES, always=SHAPES)
    inbox.commit(old=PASSES)
    for number in range(int(reports)):
        noise = f"print('{number:9} ' * 10_000)\n"
        inbox.add(number, noise + calling("always" if number % 50 else "old"), version=noise * 100)
    done = triage(inbox.folder, config=toy.folder / "bisect.yaml", out=inbox.out, **toy.machine)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(dict(Counter(one.status for one in done.reports)), f"peak memory {peak:.0f} MiB")


if __name__ == "__main__":
    (cpu if sys.argv[1] == "cpu" else memory)(*sys.argv[2:])
