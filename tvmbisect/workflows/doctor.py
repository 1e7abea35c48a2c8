"""Checks that this machine has what a run needs."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import httpx

from tvmbisect.errors import Error, MachineTrouble, as_error
from tvmbisect.events import Progress
from tvmbisect.github.client import GitHub
from tvmbisect.history.index import index_url
from tvmbisect.history.repository import Repository
from tvmbisect.sandbox.choose import open_sandbox
from tvmbisect.spec.load import load_config, nearest_config
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import NETWORK_REMEDY, client
from tvmbisect.toolchain.conda import channel_url
from tvmbisect.util.units import parse_size, show_size
from tvmbisect.workflows.preflight import machine_checks, reach_ccache_servers

_ROOM_FOR_A_FULL_BUILD = parse_size("8G")
_NETWORK_REMEDY = "Check the connection. Behind a proxy, set HTTPS_PROXY and SSL_CERT_FILE."


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "absent", "FAILED"]
    """The state is `absent` if the check failed, but only some runs need it to pass."""
    finding: str
    remedy: str = ""


def examine(
    options: Options, docker_keys: dict[str, str], issue: str | None, progress: Progress
) -> Iterator[Check]:
    config = load_config(nearest_config(Path.cwd()))
    docker = config.docker.model_copy(update=docker_keys)
    cache, quiet = Cache(options.cache_dir), Progress()

    def engine() -> str:
        return (
            f"Docker is running, and has {open_sandbox('docker', docker, cache, quiet).identity()}"
        )

    yield _check("engine", engine, needed=options.backend == "docker")
    yield _check("disk", lambda: _disk(cache), needed=True)
    sandbox = open_sandbox("local" if options.backend == "local" else "auto", docker, cache, quiet)
    for name, look in machine_checks(sandbox, cache, options).items():
        yield (check := _check(name, look, needed=name != "gpu"))
        if (name, check.state) == ("ccache", "ok"):
            reach = partial(reach_ccache_servers, sandbox, cache, options)
            yield _check("remote", reach, needed=True)
    yield _check("index", lambda: _reach(f"{index_url(config.index)}/pip/"), needed=True)
    repodata = f"{channel_url(config.channel)}noarch/repodata.json.zst"
    yield _check("conda", lambda: _reach(repodata), needed=True)
    if (repo := config.repo) and not repo.startswith("pypi"):
        yield _check("repo", lambda: _repository(cache, repo), needed=False)
    github = partial(GitHub.from_environment, progress=progress)
    yield _check("token", lambda: github().check_token(), needed=False)
    if issue:
        yield _check("post", lambda: github().check_can_post(issue), needed=True)


def _check(name: str, look: Callable[[], str], *, needed: bool) -> Check:
    try:
        return Check(name, "ok", look())
    except (Error, OSError) as error:
        problem = as_error(error)
        remedy = _NETWORK_REMEDY if problem.remedy == NETWORK_REMEDY else problem.remedy
        return Check(name, "FAILED" if needed else "absent", problem.cause, remedy)


def _disk(cache: Cache) -> str:
    free = shutil.disk_usage(cache.folder()).free
    finding = f"{show_size(free)} free for {cache.root}"
    if free < _ROOM_FOR_A_FULL_BUILD:
        remedy = f"TVM needs {show_size(_ROOM_FOR_A_FULL_BUILD)}: free some, or pass --cache-dir."
        raise MachineTrouble(f"only {finding}", remedy)
    return finding


def _reach(url: str) -> str:
    host = httpx.URL(url).host
    try:
        with client() as http, http.stream("GET", url, timeout=15) as response:
            response.raise_for_status()
    except httpx.HTTPError as error:
        raise MachineTrouble(f"cannot read from {host}: {error!s}", _NETWORK_REMEDY) from error
    return f"{host} is reachable"


def _repository(cache: Cache, repo: str) -> str:
    Repository(cache, repo).remote_refs()
    return f"{repo} is reachable"
