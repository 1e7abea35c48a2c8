"""Lays out the folders in which a repro runs: a tree, its builds and the repro's files."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tvmbisect.build.builder import Built
from tvmbisect.build.plan import Plan
from tvmbisect.build.slots import holds, mark, swap
from tvmbisect.build.tree_tests import locate_any
from tvmbisect.errors import BadInput
from tvmbisect.events import Progress
from tvmbisect.history.model import short
from tvmbisect.probe.bytecode import SOURCES, BytecodeStore
from tvmbisect.probe.inputs import fetch_downloads
from tvmbisect.probe.model import Instrumentation
from tvmbisect.probe.patched_site import with_patched_site
from tvmbisect.probe.pytest_runs import Attempt, Done
from tvmbisect.probe.repro import LISTED_TESTS, Repro
from tvmbisect.sandbox.model import Job, Mount, Sandbox, layered, with_names_for_paths
from tvmbisect.spec.config import UnderTest
from tvmbisect.spec.load import Spec
from tvmbisect.spec.scripts import is_cpp
from tvmbisect.store.cache import Cache
from tvmbisect.store.relocation import relocate
from tvmbisect.util.files import clear_folder, digest, empty_folder, fingerprint, remove
from tvmbisect.util.units import show_size
from tvmbisect.verdict.model import Run

_GUEST = Path(__file__).parent / "guest"
_LOADED, _INSTRUMENTATION = ".loaded", ".instrumentation.py"
_IMPORTED = f"{_LOADED}.imported"
_UNCOMPILED = f"{_LOADED}.uncompiled"  # as in sitecustomize.py
_TESTS, _PLUGIN = ".tests", "tvmbisect_tests"
_MOST_OF_A_TEST = 128 * 1024  # bytes of its output
_MOST_OF_NOTES = 4 * 1024**2  # bytes
_MOST_COLLECTED = 2**30  # bytes, which are all held in memory
_PYTHON_PROGRAMS = ("python", "python3", "pytest")
# These need Python's real binary: gdb refuses a script, and Valgrind would check only its shell.
_NEEDS_BINARY = re.compile(
    r"\b(?:gdb|lldb|valgrind)\b|\b(?:which|command -v|type -[pP])\s+(?:python|pytest)"
)
_LOADER_OBJECT = re.compile(r"\tobject=(/.*) \[\d+\]$", re.MULTILINE)
_HIDE_SITE = """\
for tvmbisect_name in PATH PYTHONPATH LD_LIBRARY_PATH SITE; do
  export "$tvmbisect_name=${!tvmbisect_name//"$SITE"/"$BUILD"}"
done"""
_TEST_DATA = ".tvm_test_data"  # in the home folder, where old TVMs download to in any case
_KEPT = ("src", "src.index", "src.key", "src.plan", "build", "build.key", "before", "before.key")
"""These paths are too slow to recreate for each probe, so they are checked for changes."""
_EMPTIED = ("work", "guest", "loader")  # not replaced, since a fork server has them mounted
_ENV = {
    "PYTHONPATH": "$GUEST",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTEST_ADDOPTS": "--tb=native",
    "TEST_DATA_ROOT_PATH": f"$WORK/{_TEST_DATA}",
    "TMPDIR": "$WORK",
    "TVM_BACKTRACE": "1",  # or TVM hides the traceback of every type error and TVMScript error
    "TVMBISECT_LOADED": f"$WORK/{_LOADED}",
    "TVMBISECT_IMPORTED": f"$WORK/{_IMPORTED}",
}


@dataclass(frozen=True)
class Workspace:
    sandbox: Sandbox
    cache: Cache
    slot: Path
    spec: Spec

    def lay_out(
        self, plan: Plan, builds: Sequence[Built], repro: Repro, tools: Instrumentation | None
    ) -> Job:
        """Fill the folders, and return the job that runs the repro in them.

        An earlier repro's files are removed first. Without Docker, they may be in any folder.
        """
        bytecode = BytecodeStore(self.sandbox, self.cache, plan.toolchain, self.spec)
        mounts = {
            "SRC": Mount(self._root / "src"),
            "BUILD": Mount(self._root / "build"),
            "WORK": Mount(self._work, writable=True),
            "GUEST": Mount(self._root / "guest"),
            "LOADER_LOGS": Mount(self._loader_logs, writable=True),
            "TVMBISECT_BYTECODE": Mount(bytecode.folder),
        }
        for_guest = {
            "TVMBISECT_PACKAGES": " ".join(self._under_test.packages),
            "TVMBISECT_LIBRARIES": " ".join(self._under_test.libraries),
            "TVMBISECT_ADD_ONS": " ".join(self._under_test.add_ons),
            **({"TVMBISECT_INSTRUMENTATION": f"$WORK/{_INSTRUMENTATION}"} if tools else {}),
        }
        job = Job(
            repro.command(plan.tree),
            plan.toolchain,
            self.slot,
            mounts,
            layered(plan.env, _ENV, SOURCES, for_guest, _watching(repro), repro.case.env),
            limited=True,
            network=repro.case.network,
            gpu=repro.case.gpu,
        )
        for path in self._root.glob("*"):
            if path.name not in (*_KEPT, *_EMPTIED):
                remove(path)
        bytecode.restore()
        clear_folder(self._loader_logs)
        _lay_out_guest(mounts["GUEST"].path)
        toolchain = self.sandbox.places(job)["TOOLCHAIN"] if builds else ""
        _unpack_builds(builds, mounts["BUILD"].path, toolchain)
        _lay_out_tree(plan, mounts["SRC"].path, mounts["BUILD"].path)
        self._lay_out_repro(repro)
        if len(tests := repro.case.tests) > 1:
            (self._work / LISTED_TESTS).write_text(json.dumps(locate_any(tests, plan.tree)))
        if tools:
            (self._work / _INSTRUMENTATION).write_text(tools.python, encoding="utf-8")
        if plan.wheel:
            job = with_patched_site(job, plan.wheel, self._root / "patched")
        return self._without_tvm(job, plan) if repro.without_tvm else job

    def with_plugin(
        self, job: Job, wanted: Sequence[str] | None, done: Done, names: Mapping[str, str]
    ) -> Job:
        """Make a job's pytest run the `wanted` tests that are not `done`, and record each.

        `names` maps the paths of tests to what they are called in their ids.
        """
        orders = json.dumps({"wanted": wanted, "done": done, "names": names})
        (empty_folder(self._work / _TESTS) / "orders.json").write_text(orders, encoding="utf-8")
        plugins = ",".join(filter(None, [job.env.get("PYTEST_PLUGINS"), _PLUGIN]))
        env = {"PYTEST_PLUGINS": plugins, "TVMBISECT_TESTS": f"$WORK/{_TESTS}"}
        return replace(job, env={**job.env, **env})

    def recorded(self, job: Job, run: Run) -> Attempt:
        """Read what the plugin wrote during a run of `with_plugin`'s job."""
        files, places = self.collect([f"{_TESTS}/*.jsonl"]), self.sandbox.places(job)
        last_outputs = [
            _end_of((self._work / name).with_suffix(".out"), _MOST_OF_A_TEST) for name in files
        ]
        records, outputs = (
            [with_names_for_paths(data.decode(errors="replace"), places) for data in each]
            for each in (files.values(), last_outputs)
        )
        return Attempt(run, records, outputs, job.timeout or 0)

    def loaded(self, job: Job) -> tuple[str, ...]:
        """Return the packages and libraries under test that a job's processes loaded."""
        text = _end_of(self._work / _LOADED, _MOST_OF_NOTES).decode(errors="replace")
        text = text or "\n".join(self._linked_libraries(job))
        return tuple(sorted(set(with_names_for_paths(text, self.sandbox.places(job)).splitlines())))

    def imported(self) -> set[str]:
        """Return the packages under test that the last job's own Python imported with no error."""
        return set(_end_of(self._work / _IMPORTED, _MOST_OF_NOTES).decode(errors="replace").split())

    def store_bytecode(self, job: Job) -> float:
        """Spare later runs what a job had to compile, and return the seconds that this took."""
        notes = _end_of(self._work / _UNCOMPILED, _MOST_OF_NOTES)
        return BytecodeStore(self.sandbox, self.cache, job.toolchain, self.spec).add(job, notes)

    def collect(self, globs: Sequence[str]) -> dict[str, bytes]:
        """Read the repro's matching files, except through links that lead out of its sandbox."""
        paths = sorted({path for glob in globs for path in self._work.glob(glob)})
        inside = [p for p in paths if p.is_file() and p.resolve().is_relative_to(self._work)]
        if sum(path.stat().st_size for path in inside) > _MOST_COLLECTED:
            cause = f"the repro wrote more than {show_size(_MOST_COLLECTED)} to {', '.join(globs)}"
            raise BadInput(cause, "Make it smaller.")
        return {str(path.relative_to(self._work)): path.read_bytes() for path in inside}

    @property
    def _under_test(self) -> UnderTest:
        return self.spec.config.under_test

    @property
    def _root(self) -> Path:
        return self.slot / "stage"

    @property
    def _work(self) -> Path:
        return self._root / "work"

    @property
    def _loader_logs(self) -> Path:
        return self._root / "loader"

    def _without_tvm(self, job: Job, plan: Plan) -> Job:
        """Give a job an empty tree and build, and no Python packages if TVM is one of them."""
        empty = {name: Mount(empty_folder(self._root / f"no-{name}")) for name in ("SRC", "BUILD")}
        script = job.script if plan.tree else f"{_HIDE_SITE}\n{job.script}"
        return replace(job, mounts={**job.mounts, **empty}, script=script)

    def _linked_libraries(self, job: Job) -> set[str]:
        """Read the libraries under test from glibc's logs, apart from the repro's own."""
        files = self._loader_logs.iterdir()
        logs = (_end_of(file, _MOST_COLLECTED).decode(errors="replace") for file in files)
        paths = {path for log in logs for path in _LOADER_OBJECT.findall(log)}
        libraries, add_ons = self._under_test.libraries, self._under_test.add_ons

        def is_under_test(path: str) -> bool:
            fitting = (one for one in (*libraries, *add_ons) if Path(path).name.startswith(one))
            return max(fitting, key=len, default=None) in libraries

        # A container's links cannot be followed from here.
        resolve = os.path.realpath if self.sandbox.name == "local" else os.path.normpath
        own = self.sandbox.places(job)["WORK"]
        resolved = (resolve(path) for path in paths if is_under_test(path))
        return {path for path in resolved if not Path(path).is_relative_to(own)}

    def _lay_out_repro(self, repro: Repro) -> None:
        repro.write(clear_folder(self._work))
        for name, file in fetch_downloads(repro.case, self.cache, Progress()).items():
            (self._work / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, self._work / name)
        for name in (_TEST_DATA, ".tvm"):
            (self._work / name).mkdir(exist_ok=True)


@dataclass(frozen=True)
class Shell:
    sandbox: Sandbox
    job: Job
    revision: str

    def run_repro(self, timeout: float) -> Run:
        return self.sandbox.run(replace(self.job, timeout=timeout))

    def interact(self) -> int:
        """Hand the terminal to a shell in which `repro` runs the case, and return its exit code."""
        script = f"""
            repro() {{ bash -c {shlex.quote(self.job.script)}; }}
            export -f repro
            PS1='({short(self.revision)}) \\W \\$ ' exec bash --norc
        """
        env = {"TERM": os.environ.get("TERM", "dumb"), **self.job.env}
        return self.sandbox.interact(replace(self.job, script=script, env=env))


def _watching(repro: Repro) -> dict[str, str]:
    """Return the variables that show which TVM a shell command loads, whatever it sets itself."""
    script = repro.script or ""
    if repro.is_python or is_cpp(script):
        return {}
    texts = [repro.case.run or "", *repro.case.env, repro.files[script].content if script else ""]
    needs_log = any("LD_DEBUG" in str(text) for text in texts)
    log = "" if needs_log else "$LOADER_LOGS/log"
    needs_binary = any(_NEEDS_BINARY.search(str(text)) for text in texts)
    return {
        "BASH_ENV": "$GUEST/note_loaded.sh",
        "TVMBISECT_LOADER_LOG": log,
        "TVMBISECT_WRAPPED": "" if needs_binary else " ".join(_PYTHON_PROGRAMS),
    }


def _lay_out_guest(folder: Path) -> None:
    clear_folder(folder)
    for file in _GUEST.glob("*.*"):
        shutil.copyfile(file, folder / file.name)
    (folder / "start_python.sh").chmod(0o755)
    for name in _PYTHON_PROGRAMS:  # each has its own folder, which is on PATH only if it exists
        (folder / "bin" / name).mkdir(parents=True)
        (folder / "bin" / name / name).symlink_to("../../start_python.sh")


def _is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()


def _end_of(file: Path, size: int) -> bytes:
    if not _is_plain(file):
        return b""
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - size))
        return stream.read()


def _unpack_builds(builds: Sequence[Built], folder: Path, toolchain: str) -> None:
    """Unpack builds, and keep the previous ones, since a search ends by alternating two."""
    keys = [(built.part, built.stored.key, toolchain) for built in builds]

    def content() -> str:
        return digest(keys, fingerprint(folder))

    if not holds(folder, content()):
        swap(folder, folder.with_name("before"))
    if not holds(folder, content()):
        empty_folder(folder)
        for built in builds:
            built.unpack(folder / built.part)
        relocate(folder, toolchain)
        mark(folder, content())


def _lay_out_tree(plan: Plan, source: Path, build: Path) -> None:
    content = digest(plan.key, plan.aliases, fingerprint(build))
    last = source.with_name("src.plan")
    # git overlooks some changes, such as a new `.git`, or files in the folder of a submodule.
    if not (plan.tree and holds(source, fingerprint(source))):
        empty_folder(source)
    elif last.exists() and last.read_text() == content:
        return
    remove(last)
    if plan.tree:
        plan.tree.check_out(source)
        _link_outputs(plan, source, build)
    mark(source, fingerprint(source))
    last.write_text(content)


def _link_outputs(plan: Plan, source: Path, build: Path) -> None:
    links = {source / path: build / part for path, part in plan.aliases.items()}
    for folder, globs in plan.links.items():
        outputs = (output for glob in globs for output in build.glob(glob))
        links |= {source / folder / output.name: output for output in outputs}
    for link, output in links.items():
        is_in_tree = link.parent.is_dir() and link.parent.resolve().is_relative_to(source)
        if is_in_tree and not os.path.lexists(link):
            link.symlink_to(os.path.relpath(output, link.parent))
