"""The keywords that every function of the API takes. They are the command line's flags."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from pydantic import BaseModel, ValidationError

from tvmbisect.errors import BadInput, parsed
from tvmbisect.spec.case import Profile
from tvmbisect.spec.load import Overrides
from tvmbisect.spec.options import DEFAULT_CACHE_LIMIT, Backend, Options, cache_folder, variable_for
from tvmbisect.util.units import parse_duration, parse_size

StrPath = str | os.PathLike[str]


class Keywords(TypedDict, total=False):
    """None is the same as leaving a keyword out. docs/api.md describes them."""

    config: StrPath | None
    repo: StrPath | None
    good: str | None
    bad: str | None
    fixed: str | None
    match: str | Sequence[str] | None
    metric: str | None
    compare: str | None
    rtol: float | None
    atol: float | None
    run: str | None
    files: Sequence[StrPath] | None
    env: Mapping[str, str] | Sequence[str] | None
    timeout: str | float | None
    python: str | None
    pip: Sequence[str] | None
    features: Sequence[str] | None
    profile: Profile | None

    backend: Backend | None
    cache_dir: StrPath | None
    cache_limit: str | int | None
    budget: str | float | None
    jobs: int | None
    fresh: bool | None
    base_image: str | None
    build_network: str | None
    cluster: str | None
    store: str | None
    ccache_remote: str | None


class _Machine(BaseModel):
    """The keywords that say how to run. Each can be set in the environment instead."""

    backend: Backend = "auto"
    cache_dir: Path | None = None
    cache_limit: str | int = DEFAULT_CACHE_LIMIT
    budget: str | float | None = None
    jobs: int | None = None
    fresh: bool = False
    base_image: str | None = None
    build_network: str | None = None
    cluster: str | None = None
    store: str | None = None
    ccache_remote: str | None = None


def read_keywords(keywords: Mapping[str, Any]) -> tuple[Overrides, Options]:
    for name in keywords.keys() - Keywords.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    given = {name: _plain(value) for name, value in keywords.items() if value is not None}
    machine = _read_machine(given)
    config = given.pop("config", None)
    case_keys = {name: value for name, value in given.items() if name not in _Machine.model_fields}
    docker = machine.model_dump(include={"base_image", "build_network"}, exclude_none=True)
    forwarded: frozenset[str] = frozenset()
    if "env" in case_keys:
        case_keys["env"], forwarded = _read_env(case_keys["env"])
    if isinstance(case_keys.get("files"), str):
        case_keys["files"] = [case_keys["files"]]
    return Overrides(config and Path(config), case_keys, docker, forwarded), _options(machine)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value


def _read_env(given: Mapping[str, str] | Sequence[str]) -> tuple[dict[str, str], frozenset[str]]:
    """The variables, and the names of those that stood without a value and so get the caller's."""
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


def _read_machine(given: Mapping[str, Any]) -> _Machine:
    inherited = {name: os.environ.get(variable_for(name)) for name in _Machine.model_fields}
    values = {
        name: value for name, value in {**inherited, **given}.items() if value not in (None, "")
    }
    try:
        return _Machine.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{problem['loc'][0]}: {problem['input']!r} is not valid"
        raise BadInput(cause, f"{problem['msg']}.") from error


def _options(machine: _Machine) -> Options:
    if machine.jobs is not None and machine.jobs < 1:
        raise BadInput(f"--jobs: {machine.jobs} is not a count above zero")
    has_budget = machine.budget is not None
    budget = parsed("--budget", parse_duration, str(machine.budget)) if has_budget else None
    return Options(
        cache_folder(machine.cache_dir),
        machine.backend,
        deadline=budget and time.time() + budget,
        jobs=machine.jobs,
        cache_limit=parsed("--cache-limit", parse_size, str(machine.cache_limit)),
        fresh=machine.fresh,
        cluster=machine.cluster,
        store=machine.store,
        ccache_remote=machine.ccache_remote,
    )
