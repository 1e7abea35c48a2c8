"""Reads a case's repro into memory, so that every probe and worker gets the same one."""

import filecmp
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from packaging.requirements import Requirement

from tvmbisect.build.script import shell_word
from tvmbisect.build.tree_tests import locate_any, located
from tvmbisect.errors import BadInput
from tvmbisect.history.tree import Tree
from tvmbisect.probe.inputs import (
    checksums_outside,
    files_beside,
    files_for_tests,
    folders_of_tests,
    headers_beside,
    modules_beside,
)
from tvmbisect.spec.case import Case
from tvmbisect.spec.folders import is_package, pytest_settings
from tvmbisect.spec.load import CONFIG_NAME, Spec, file_given_to_python, is_bare_test
from tvmbisect.spec.scripts import checks_nothing, is_cpp, measures_time
from tvmbisect.util.files import digest

LISTED_TESTS = ".tests.json"  # a thousand ids are too long for a command
_SUMMARY = "-rpXfExs"  # a line for each test, whatever the verbosity
_PYTEST = f"python3 -m pytest -p no:cacheprovider {_SUMMARY}"
# Settings in the folders above are not the case's. Output goes where `match` sees it.
_OWN_PYTEST = f'{_PYTEST} -c /dev/null --rootdir "$WORK" --confcutdir "$WORK" -qs'


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool


@dataclass(frozen=True, eq=False)
class Repro:
    """Holds a case's command, and the files that it needs by their paths in its folder."""

    name: str
    case: Case
    files: dict[str, File]
    script: str | None
    outside: dict[str, str] = field(default_factory=dict)
    """The checksums of the files that the repro reads by absolute path."""
    uses_pytest: bool = False
    folder: str | None = None
    """The folder of tests that the case has in place of a script."""
    pytest_settings: str | None = None
    """That folder's own `pytest.ini`, or the like."""
    without_tvm: bool = False
    """If true, the revision under test is hidden, to see whether the repro needs it."""

    @classmethod
    def read(cls, spec: Spec) -> "Repro":
        case = spec.case
        sources: dict[str, Path] = {}
        for file, base in _sources(spec):
            name = str(file.relative_to(base))
            if not filecmp.cmp(first := sources.setdefault(name, file), file):
                cause = f"{first} and {file} would both be copied to {name}"
                raise BadInput(cause, "Rename one, or give its folder instead.")
        files = {
            n: File(f.read_bytes(), bool(f.stat().st_mode & 0o100)) for n, f in sources.items()
        }
        if case.compare:  # a leftover from a manual run would pass for the repro's output
            files.pop(case.compare, None)
        repro = cls(spec.name, case, files, None, checksums_outside(case), spec.uses_pytest)
        if not (case.script and case.script.is_dir()):
            return replace(repro, script=next(iter(files), None) if case.script else None)
        folder = case.script.relative_to(_base_of_tests(spec, case.script))
        settings = pytest_settings(case.script)
        own = str(folder / settings.name) if settings else None
        return replace(repro, folder=str(folder), pytest_settings=own)

    @cached_property
    def key(self) -> str:
        """Identify the repro's runs. `match` and the ends only affect how a run is judged."""
        keys = {"run", "test", "args", "env", "downloads", "expect", "timeout", "network", "gpu"}
        contents = {n: (sha256(f.content).hexdigest(), f.executable) for n, f in self.files.items()}
        settings = self.case.model_dump(include=keys)
        # Mirrors say where a file comes from, not what it is.
        settings["downloads"] = [
            one.model_dump(include={"url", "sha256", "name"}) for one in self.case.downloads
        ]
        settings |= self.case.model_dump(include={"select", "compare"}, exclude_none=True)
        if self.uses_pytest and not self.case.test:
            settings["pytest"] = True
        if is_cpp(self.script):  # stored runs without this mark handed the file to bash
            settings["compiled"] = True
        if self.without_tvm:
            settings["without_tvm"] = True
        return digest(settings, self.script or self.folder, contents | self.outside)

    @cached_property
    def private_values(self) -> set[str]:
        """Return the values to mask: every variable's, since any call may forward one."""
        return {*(value.replace("$$", "$") for value in self.case.env.values()), *self.case.secrets}

    @property
    def is_python(self) -> bool:
        """Whether Python runs the repro directly, with no shell that could hide a crash."""
        return bool(self.case.test or self.folder or (self.script or "").lower().endswith(".py"))

    @cached_property
    def checks_nothing(self) -> bool:
        """Whether the repro is a Python script that passes as long as it runs to its end."""
        if self.uses_pytest or self.case.needs_good_end or not (self.script or "").endswith(".py"):
            return False
        sources = (one.content for name, one in self.files.items() if name.endswith(".py"))
        return all(checks_nothing(source) for source in sources if source.strip())

    @property
    def prints_its_results(self) -> bool:
        """Whether only the repro's output can show a wrong result. Timings would pass for one."""
        return self.checks_nothing and not measures_time(self.files[self.script or ""].content)

    def with_only(self, command: str) -> "Repro":
        """Return a repro of just this command, without the case's files or settings."""
        return Repro(self.name, Case(bad=self.case.bad, run=command, gpu=self.case.gpu), {}, None)

    def with_timeout(self, seconds: float) -> "Repro":
        return replace(self, case=self.case.model_copy(update={"timeout": seconds}))

    def with_file(self, name: str, content: bytes) -> "Repro":
        executable = name in self.files and self.files[name].executable
        return replace(self, files=self.files | {name: File(content, executable)})

    def with_script(self, name: str, source: str, *args: str) -> "Repro":
        """Return a repro that runs another script with the same files and variables."""
        unset = dict.fromkeys(["run", "test", "select", "compare"])
        case = self.case.model_copy(update={**unset, "args": list(args)})
        among = self.with_file(name, source.encode())
        return replace(among, name=name, case=case, script=name, uses_pytest=False, folder=None)

    def write(self, folder: Path) -> None:
        for name, file in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(file.content)
            (folder / name).chmod(0o755 if file.executable else 0o644)

    def command(self, tree: Tree | None) -> str:
        case = self.case
        args = "".join(f" {shell_word(arg)}" for arg in case.args)
        if case.test:
            program = f'{_PYTEST} --rootdir "$SRC"' if self.uses_pytest else "python3"
            return f"exec {program} {_arguments_for(case.tests, tree)}{args}"
        if self.folder:
            # The last -c wins. Without a path, pytest goes by the folder's `testpaths`.
            own = f' -c "$WORK"/{shlex.quote(self.pytest_settings)}' if self.pytest_settings else ""
            tests = "" if self.folder == "." else f' "$WORK"/{shlex.quote(self.folder)}'
            return f"exec {_OWN_PYTEST}{own}{tests}{args}"
        if self.script and self.uses_pytest:
            test = "::".join(filter(None, [self.script, case.select]))
            return f'exec {_OWN_PYTEST} "$WORK"/{shlex.quote(test)}{args}'
        if self.script:
            return f'exec {self._interpreter(self.script)}"$WORK"/{shlex.quote(self.script)}{args}'
        run = (case.run or "true").rstrip()
        if not self.uses_pytest:
            return f"{run}{args}"
        if tests := run.lstrip() if is_bare_test(run) else file_given_to_python(run):
            return f"{_OWN_PYTEST} {tests}{args}"
        return f'export PYTEST_ADDOPTS="{_SUMMARY} ${{PYTEST_ADDOPTS-}}"; {run}{args}'

    def names_of_tests(self, tree: Tree | None) -> dict[str, str]:
        """Map the paths of a tree's tests to the case's names, which hold when files move."""
        paths = dict.fromkeys(test.partition("::")[0].rstrip("/") for test in self.case.tests)
        files = tree.paths() if tree and paths else ()
        return {f"$SRC/{found}": path for path in paths if (found := located(path, files))}

    def _interpreter(self, script: str) -> str:
        file = self.files[script]
        if script.lower().endswith(".py"):
            return "python3 "
        if is_cpp(script):
            return 'python3 -SE "$GUEST/run_cpp.py" '
        return "" if file.executable and not script.endswith(".sh") else "bash "


def _arguments_for(tests: list[str], tree: Tree | None) -> str:
    found, options = locate_any(tests, tree), ""
    if len(tests) > 1:
        options = f'-p tvmbisect_only --tvmbisect-only="$WORK"/{LISTED_TESTS} '
        found = list(dict.fromkeys(test.partition("::")[0] for test in found))
    return options + " ".join(f'"$SRC"/{shlex.quote(one)}' for one in found)


def _sources(spec: Spec) -> Iterator[tuple[Path, Path]]:
    """Yield each file to copy, with the folder that stands for the repro's. The script is first."""
    case, folder = spec.case, spec.folder
    named, suites = files_beside(case, folder), folders_of_tests(case, folder)
    for path in filter(None, [None if suites else case.script, *case.files, *named]):
        base = folder if path.is_relative_to(folder) else path.parent
        imported = _imported(spec, path) if path == case.script or path in named else []
        files = filter(_is_content, [path, *sorted(path.rglob("*")), *imported])
        yield from ((file, base) for file in files)
    for tests in suites:
        base = _base_of_tests(spec, tests) if case.script else folder
        for file in files_for_tests(tests, base, _installed(spec)):
            if file.name != CONFIG_NAME and file != folder / spec.path.name:
                yield file, base


def _base_of_tests(spec: Spec, tests: Path) -> Path:
    """Return the folder that test ids start from. It is above any package, which keeps its name."""
    base = spec.folder if tests.is_relative_to(spec.folder) else tests.parent
    return next((folder for folder in (base, *base.parents) if not is_package(folder)), base)


def _installed(spec: Spec) -> set[str]:
    pip = (Requirement(one).name.lower().replace("-", "_") for one in spec.case.pip)
    return {*spec.config.under_test.packages, *pip}


def _imported(spec: Spec, script: Path) -> list[Path]:
    if is_cpp(script) and script.is_file():
        return headers_beside(script)
    if script.suffix.lower() != ".py" or not script.is_file():
        return []
    conftest = script.with_name("conftest.py")
    starts = [script, *([conftest] if spec.uses_pytest and conftest.is_file() else [])]
    imports = (modules_beside(start, _installed(spec), script.parent) for start in starts)
    return [*starts[1:], *(module for modules in imports for module in modules)]


def _is_content(path: Path) -> bool:
    return path.is_file() and "__pycache__" not in path.parts
