"""Reads the keywords that every function of the API takes."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tvmbisect.errors import BadInput, parsed
from tvmbisect.spec.flags import CaseFlags, MachineFlags, TriageFlags
from tvmbisect.spec.load import Overrides
from tvmbisect.spec.options import Options, cache_folder, variable_for
from tvmbisect.util.units import parse_duration, parse_size

_FOR_DOCKER = ("base_image", "build_network")


class Keywords(CaseFlags, MachineFlags):
    """The keywords of the API, which docs/api.md describes. None is the same as leaving one out."""


class TriageKeywords(TriageFlags, MachineFlags):
    """The keywords of `triage`, which gives a report's script no variables, files or packages."""


def read_keywords(keywords: Mapping[str, Any]) -> tuple[Overrides, Options]:
    """Check the keywords, and split them into what overrides a case and how to run it."""
    for name in keywords.keys() - Keywords.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    given = {name: _plain(value) for name, value in keywords.items() if value is not None}
    machine = _read_machine(given)
    config = given.pop("config", None)
    case_keys = {name: value for name, value in given.items() if name in CaseFlags.__annotations__}
    docker = {name: machine.pop(name) for name in _FOR_DOCKER if name in machine}
    forwarded: frozenset[str] = frozenset()
    if "env" in case_keys:
        case_keys["env"], forwarded = _read_env(case_keys["env"])
    if isinstance(case_keys.get("files"), str):
        case_keys["files"] = [case_keys["files"]]
    return Overrides(config and Path(config), case_keys, docker, forwarded), _options(**machine)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value


def _read_env(given: Mapping[str, str] | Sequence[str]) -> tuple[dict[str, str], frozenset[str]]:
    """Return the variables, and the names of those that take their value from the caller's."""
    if isinstance(given, Mapping):
        return dict(given), frozenset()
    settings = [text.partition("=") for text in ([given] if isinstance(given, str) else given)]
    env = {name: value if has_value else None for name, has_value, value in settings}
    forwarded = frozenset(name for name, value in env.items() if value is None)
    for name in forwarded - os.environ.keys():
        raise BadInput(f"--env: {name} is not set here", f"Export it, or pass --env {name}=VALUE.")
    # Doubled, since a case's `$SRC` is expanded.
    inherited = {name: os.environ[name].replace("$", "$$") for name in forwarded}
    return {name: inherited.get(name, value or "") for name, value in env.items()}, forwarded


def _read_machine(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the machine's settings that are given or in the environment, checked by type."""
    values = {}
    for name, declared in MachineFlags.__annotations__.items():
        if (value := given.get(name, os.environ.get(variable_for(name), ""))) == "":
            continue
        try:
            values[name] = TypeAdapter(declared).validate_python(value)
        except ValidationError as error:
            remedy = f"{error.errors()[0]['msg']}."
            raise BadInput(f"{name}: {value!r} is not valid", remedy) from error
    return values


def _options(cache_dir: Path | str | None = None, **values: Any) -> Options:
    if values.get("jobs", 1) < 1:
        raise BadInput(f"--jobs: {values['jobs']} is not a count above zero")
    if "budget" in values:
        budget = parsed("--budget", parse_duration, str(values.pop("budget")))
        values["deadline"] = budget and time.time() + budget
    if "cache_limit" in values:
        values["cache_limit"] = parsed("--cache-limit", parse_size, str(values["cache_limit"]))
    return Options(cache_folder(Path(cache_dir) if cache_dir else None), **values)
