"""Turns paths and command-line flags into validated cases, each with its config."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from tvmbisect.errors import BadInput
from tvmbisect.spec.case import Case, split_test_id
from tvmbisect.spec.config import Config, Settings, over_shipped
from tvmbisect.spec.document import Document, read_document
from tvmbisect.spec.folders import holds_tests
from tvmbisect.spec.messages import explain
from tvmbisect.spec.scripts import check_syntax, is_cpp, is_named_as_test, needs_pytest
from tvmbisect.spec.text import read_text
from tvmbisect.spec.values import locate_repo, locate_requirement
from tvmbisect.util import shipped
from tvmbisect.util.files import digest
from tvmbisect.util.redact import secrets_in

CONFIG_NAME = "bisect.yaml"
M = TypeVar("M", bound=BaseModel)
CaseOrigin = Literal["file", "object", "flags"]
_REPROS = ("script", "run", "test")
# A Python that is named by its path brings its own pytest.
_RUNS_PYTEST = re.compile(r"(?<![\w./-])(python3? +-m +pytest|(?<!-m )pytest)(?![\w./-])")
_TAKES_VALUE = re.compile(r"-[cnopW]|--(?!verbose|quiet|exitfirst|showlocals|no-|disable-)[\w-]+")
_TEST_NAMES = "Tests are in files named test_*.py or *_test.py."
_TAKES_FILE = ("--deselect", "--ignore", "--ignore-glob")
_LONGEST_NAME = 80
_CASE_KEY = re.compile(r"""(^|[{,]\s*)["']?((bad|good|script|run)["']? *:|test: *\S)""", re.M)


class _Namesake(Case):
    """A command whose name needs a digest, since another in the call runs the same tests."""


@dataclass(frozen=True)
class Overrides:
    """The settings from the command line that apply to every case."""

    config: Path | None = None
    keys: dict[str, Any] = field(default_factory=dict)
    """Case keys that replace the file's values, except that `files` and `env` add to them."""
    docker: dict[str, str] = field(default_factory=dict)
    """Keys that replace the values in the config's `docker` section."""
    forwarded: frozenset[str] = frozenset()
    """The variables in `keys` whose values came from the caller's environment."""
    defaults: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Values for the keys that a case lacks, each with the place where it was given."""

    @property
    def forwarded_values(self) -> set[str]:
        return {self.keys["env"][name].replace("$$", "$") for name in self.forwarded}


@dataclass(frozen=True)
class Spec:
    """A case, with everything that is needed to run it."""

    path: Path
    """The case's file. A case that was given as an object or a command has a made-up path."""
    case: Case
    config: Config
    repo: str
    places: dict[str, str] = field(default_factory=dict)
    """Where each key of the case was written, for error messages."""
    overrides: Overrides = field(default_factory=Overrides)
    origin: CaseOrigin = "file"
    uses_pytest: bool = False
    command_id: str = ""
    """A name such as `case-0f20c9b0`, if the case is a command with no file or script."""
    given_name: str = ""
    """A name for the case in place of its file's."""

    @property
    def stored_name(self) -> str:
        """The name under which marks, comments and `watch` state are kept."""
        return self.command_id or self.name

    @property
    def name(self) -> str:
        return self.given_name or _stem(self.path) + self.test_id

    @property
    def test_id(self) -> str:
        """The `::test_y` after the path of a script that is given as a case, or an empty string."""
        return f"::{self.case.select}" if self.case.select and is_script(self.path) else ""

    @property
    def folder(self) -> Path:
        return self.path.parent.resolve()

    @cached_property
    def secrets(self) -> frozenset[str]:
        """The values in the case, its flags and its config that must not appear in any output."""
        case, config = self.case, self.config
        found = self.overrides.forwarded_values | case.secrets | secrets_in(case.cmake)
        envs = [config.downstream.env, *(needs.env for needs in config.wheels.values())]
        return frozenset(found).union(*map(secrets_in, envs), *map(layer_secrets, config.layers()))


def layer_secrets(layer: Settings) -> set[str]:
    commands = [layer.build or "", layer.proof or "", *layer.after, *layer.smoke]
    return secrets_in(layer.env | layer.env_without_gpu | layer.cmake, commands)


def find_cases(sources: Sequence[Path | Case]) -> list[Path | Case]:
    """Expand folders into their case files, drop duplicates, and make sure that names differ."""
    found = [source for given in sources for source in _cases_in(given)]
    sharing = defaultdict(set)
    for source in found:
        sharing[name_of(source)].add(_command_id(source))
    by_name: dict[str, Path | Case] = {}
    for source in found:
        if isinstance(source, Case) and len(sharing[name_of(source)]) > 1:
            source = _Namesake.model_construct(source.model_fields_set, **dict(source))
        first = by_name.setdefault(name_of(source), source)
        if _identity(first) != _identity(source):
            cause = f"{path_of(first)} and {path_of(source)} have the same name"
            raise BadInput(cause, "Rename one, or run them separately.")
    return list(by_name.values())


def case_of_flags(command: str | None) -> Case:
    """Make an incomplete case for a command that has no case file. The flags fill in the rest."""
    return Case.model_construct({"run"}, bad="", run=command)


def path_of(source: Path | Case) -> Path:
    """Return a case's file. For a `Case` object, that is its script or a made-up path."""
    if isinstance(source, Path):
        return split_test_id(source)[0]
    if source.script:
        return source.script
    tests = _name_of_tests(source)
    if tests and not isinstance(source, _Namesake):
        return Path(tests)
    return Path(_command_id(source).replace("case", tests or "case"))


def name_of(source: Path | Case) -> str:
    test = split_test_id(source)[1] if isinstance(source, Path) else source.select
    return _stem(path_of(source)) + (f"::{test}" if test else "")


def _stem(path: Path) -> str:
    if path.name in ("", ".."):
        return path.resolve().name
    return path.name if os.path.isdir(path) else path.stem  # noqa: PTH112 (raises on a long name)


def _command_id(source: Path | Case) -> str:
    if isinstance(source, Case) and not source.script:
        return f"case-{digest(source.run, source.test, source.args)[:8]}"
    return ""


def _pytest_arguments(case: Case) -> list[tuple[str, str]] | None:
    """Return each argument of pytest after the one before it, or None if the case runs no tests."""
    command = case.run or ""
    if found := _RUNS_PYTEST.search(command):
        command = command[found.end() :]
    elif not (case.test or is_bare_test(command)):
        return None
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(takewhile(lambda word: word.strip(lexer.punctuation_chars), lexer))
    except ValueError:  # the shell will report the unclosed quote
        return None
    return list(pairwise(["", *case.tests, *words, *case.args]))


def _name_of_tests(case: Case) -> str:
    """Return a name such as `test_x::test_y-k-conv`, or nothing if the case runs no tests."""
    if (arguments := _pytest_arguments(case)) is None:
        return ""
    tests, filters = [], ""
    for before, word in arguments:
        if before in ("-k", "-m"):
            filters += f"{before}-{word}"
        elif re.fullmatch(r"[^-].*\.py(::.*)?", word):
            file, test = split_test_id(word)
            tests += [] if before in _TAKES_FILE else [file.stem + f"::{test}" * bool(test)]
        elif re.match(r"(?!-).*[A-Za-z]", word):  # a folder, or an option's value
            tests += [] if _TAKES_VALUE.fullmatch(before) else [Path(word).name]
    name = ("+".join(tests) or "pytest") + filters
    return re.sub(r"[^\w:+\[\]-]+", "_", name)[:_LONGEST_NAME]


def names_cases(path: Path) -> bool:
    file = path_of(path)
    if os.path.isdir(file):  # noqa: PTH112 (raises on a name that is too long)
        return bool(_case_files_in(file)) or holds_tests(file)
    return (is_script(file) or _is_case_file(file)) and os.path.isfile(file)  # noqa: PTH113


def load_spec(source: Path | Case, overrides: Overrides) -> Spec:
    path, origin = path_of(source), _origin_of(source)
    document = _document_of(source, overrides)
    keys, flags = _relative_to_here(overrides.keys), {key: flag_for(key) for key in overrides.keys}
    if isinstance(document.data, dict):
        document.data = _overridden(document.data, keys)
        for key, (value, place) in overrides.defaults.items():
            rivals = _REPROS if key in _REPROS else (key,)
            if not any(document.data.get(rival) for rival in rivals):
                document.data[key], flags[key] = value, place
    case = _validate(Case, document, flags)
    config_path = overrides.config or nearest_config(path)
    config = load_config(config_path)
    docker = config.docker.model_copy(update=overrides.docker)
    config = config.model_copy(update={"docker": docker})
    if not (repo := case.repo or config.repo):
        raise BadInput(f"{path}: no repo in the case or its config", "Add 'repo:' or pass --repo.")
    places = {
        key: document.place((key,)) if origin == "file" else f"Case.{key}" for key in dict(case)
    }
    places |= flags | ({} if case.repo else {"repo": f"{config_path}: repo"})
    uses_pytest = _uses_pytest(case, path.parent)
    return Spec(
        path, case, config, repo, places, overrides, origin, uses_pytest, _command_id(source)
    )


def check_script(spec: Spec) -> None:
    if (script := spec.case.script) and script.is_dir():
        if not holds_tests(script):
            raise BadInput(f"{spec.places['script']}: {script} has no tests", _TEST_NAMES)
    elif script and script.suffix.lower() == ".py":
        check_syntax(script)


def flag_for(key: str) -> str:
    return {"files": "--file", "run": "-- COMMAND"}.get(key, f"--{key}")


def is_script(path: Path) -> bool:
    return path.suffix.lower() in (".py", ".sh") or is_cpp(path)


def load_config(path: Path) -> Config:
    if path == shipped.CONFIG:
        return shipped_config()
    config = over_shipped(_validate(Config, read_document(path), {}), shipped_config())
    try:
        config.check_uses_end()
    except ValueError as error:
        raise BadInput(f"{path}: when merged with the shipped config, {error}") from error
    return config


@cache
def shipped_config() -> Config:
    """Load the shipped config, without the slow checks that a user's file gets."""
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return Config.model_validate(yaml.load(shipped.CONFIG.read_bytes(), loader))


def _origin_of(source: Path | Case) -> CaseOrigin:
    if isinstance(source, Path):
        return "file"
    return "object" if "bad" in source.model_fields_set else "flags"


def _document_of(source: Path | Case, overrides: Overrides) -> Document:
    path, has_bad = path_of(source), "bad" in {*overrides.keys, *overrides.defaults}
    if isinstance(source, Case):
        if _origin_of(source) == "flags" and not has_bad:
            raise BadInput(
                "the command has no bad revision", "Add --bad REV, and --good REV if known."
            )
        return Document(path, data=source.model_dump(exclude_unset=True))
    is_folder = os.path.isdir(path)  # noqa: PTH112 (raises on a name that is too long)
    if is_folder and (inside := _cases_in(path)) != [path]:
        raise BadInput(f"{path} is a folder of cases", f"Give one of them, such as {inside[0]}.")
    if not (is_folder or is_script(path)):
        return read_document(path)
    if not has_bad:
        kind = "a folder of tests" if is_folder else "a script"
        raise BadInput(f"{path} is {kind}, not a case", "Add --bad REV, and --good REV if known.")
    if "run" in overrides.keys:
        raise BadInput(f"{path} and the command are both repros", "Give one of them.")
    if not path.exists():
        raise BadInput(f"{path} does not exist", "Check the path.")
    script = path.resolve() if path.name in ("", "..") else path.name
    return Document(path, data={"script": str(script), "select": split_test_id(source)[1] or None})


def _overridden(own: dict[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    dropped = {"fixed"} if {"good", "bad"} <= keys.keys() else set()  # it belongs to the old range
    dropped |= {*_REPROS, "select", "args"} if "run" in keys else set()
    data = {key: value for key, value in own.items() if key not in dropped} | dict(keys)
    if "files" in keys and (files := own.get("files")):
        data["files"] = [*(files if isinstance(files, list) else [files]), *keys["files"]]
    if "env" in keys and (env := own.get("env")):
        data["env"] = env | keys["env"] if isinstance(env, dict) else env
    return data


def _uses_pytest(case: Case, folder: Path) -> bool:
    if case.script and case.script.is_dir():
        return True
    if case.script:
        return bool(case.select) or (case.script.suffix == ".py" and needs_pytest(case.script))
    if case.test:
        is_test = re.search(r"::|(^|/)test_[^/]*$|(?<!\.py)$", case.tests[0])
        return bool(is_test) or len(case.tests) > 1
    if (name := file_given_to_python(case.run or "")) and not case.args:
        return (folder / name).is_file() and needs_pytest(folder / name)
    return bool(_RUNS_PYTEST.search(case.run or "")) or is_bare_test(case.run or "")


def file_given_to_python(command: str) -> str:
    """Return the file in a command that is only `python3 FILE.py`, or else an empty string."""
    whole = re.fullmatch(r"\s*python3? +(\w[\w./-]*\.py)\s*", command)
    return whole[1] if whole else ""


def is_bare_test(command: str) -> bool:
    """Tell whether a command begins with a test's name, as in `run: test_x.py::test_y`."""
    first = re.match(r"""\s*['"]?(\w[\w./-]*\.py)(::|['"\s]|$)""", command)
    return bool(first and (first[2] == "::" or is_named_as_test(Path(first[1]))))


def _validate(model: type[M], document: Document, flags: dict[str, str]) -> M:
    context = {"folder": document.path.parent, "shipped": model is Config and shipped_config()}
    try:
        return model.model_validate(document.data, context=context)
    except ValidationError as error:
        raise explain(document, model, error, flags) from error


def _relative_to_here(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Resolve the paths in command-line flags against the current folder, not the case's."""
    locators = {"repo": locate_repo, "pip": locate_requirement, "files": _locate_file}
    located = dict(keys)
    for key in keys.keys() & locators.keys():
        given, locate = keys[key], partial(locators[key], folder=Path.cwd())
        try:
            located[key] = list(map(locate, given)) if isinstance(given, list) else locate(given)
        except ValueError as error:
            raise BadInput(f"{flag_for(key)}: {error}") from error
    return located


def _locate_file(text: str, folder: Path) -> str:
    if not os.path.exists(path := folder / text):  # noqa: PTH110 (raises on a long name)
        raise ValueError(f"{text} does not exist")
    return str(path)


def nearest_config(path: Path) -> Path:
    """Return the config in or above a folder, or beside or above a file."""
    candidates = (folder / CONFIG_NAME for folder in (path.resolve(), *path.resolve().parents))
    return next(filter(os.path.isfile, candidates), shipped.CONFIG)


def _cases_in(source: Path | Case) -> Sequence[Path | Case]:
    if isinstance(source, Case) or not source.is_dir():
        return [source]
    inside = _case_files_in(source)
    # Beside tests, a YAML file may be their data, or the settings of another tool.
    if not any(map(_has_case_keys, inside)) and holds_tests(source):
        return [source]
    if not inside:
        remedy = f"Cases end in .yaml or .yml. {_TEST_NAMES}"
        raise BadInput(f"{source}: no case files here, and no tests", remedy)
    return inside


def _case_files_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*")) if _is_case_file(file)]


def _has_case_keys(file: Path) -> bool:
    try:
        return bool(_CASE_KEY.search(read_text(file)))
    except BadInput:
        return False


def _identity(source: Path | Case) -> Path | Case:
    return source.resolve() if isinstance(source, Path) else source


def _is_case_file(path: Path) -> bool:
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    return is_yaml and path.name != CONFIG_NAME and not path.name.startswith(".")
