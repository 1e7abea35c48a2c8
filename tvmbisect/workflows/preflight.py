"""Checks, before the first build, that nothing about this machine would stop the run later."""

import re
import shlex
import uuid
from collections.abc import Callable
from pathlib import Path
from urllib.parse import SplitResult, urlsplit
from weakref import WeakKeyDictionary

from tvmbisect.build.slots import free_slot
from tvmbisect.errors import BadInput, Error, MachineTrouble
from tvmbisect.history.repository import check_git
from tvmbisect.sandbox.model import Job, Mount, Sandbox
from tvmbisect.spec.load import Spec
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import empty_folder, remove
from tvmbisect.verdict.model import Run

_CCACHE_PORTS = {"http": 80, "redis": 6379}
_CCACHE_PATH_SCHEMES = ("file", "redis+unix", "crsh")
_CCACHE_REMEDY = "Give http://HOST[:PORT]/PATH, redis://HOST[:PORT] or, outside Docker, file:/PATH."
_MOUNT_REMEDIES = {
    "local": "Pass a --cache-dir on a disk where programs may be written and run.",
    "docker": "Pass a --cache-dir that is yours, on a disk that the engine shares and where"
    " programs may run. Under SELinux, label it and tvmbisect's own folder container_file_t."
    " Or use --backend local.",
}
_CONNECT_SECONDS = 10

_outcomes: WeakKeyDictionary[Sandbox, dict[str, Error | None]] = WeakKeyDictionary()
"""The cases of one run share their sandbox, and so the outcome of each check."""


def check_machine(spec: Spec, sandbox: Sandbox, cache: Cache, options: Options) -> None:
    if spec.case.untrusted and sandbox.name != "docker" and options.backend != "local":
        raise MachineTrouble(
            "a stranger's script must run in Docker, and no engine answers",
            "Start Docker. Or, on a machine with nothing to lose, pass --backend local.",
        )
    runs_here = not options.cluster
    needed = {
        "git": not spec.repo.startswith("pypi:"),
        "ccache": True,
        "mounts": runs_here,
        "gpu": runs_here and spec.case.gpu,
    }
    outcomes = _outcomes.setdefault(sandbox, {})
    for name, check in machine_checks(sandbox, cache, options).items():
        if not needed[name]:
            continue
        if name not in outcomes:
            try:
                check()
                outcomes[name] = None
            except Error as error:
                outcomes[name] = error
        if problem := outcomes[name]:
            raise problem


def machine_checks(
    sandbox: Sandbox, cache: Cache, options: Options
) -> dict[str, Callable[[], str]]:
    """Return the checks by name, cheapest first. Each returns what it found, or raises."""

    def ccache() -> str:
        for url in _ccache_urls(options):
            _check_ccache_url(url, sandbox, cache, options)
        return "ccache accepts --ccache-remote"

    def gpu() -> str:
        sandbox.check_gpu()
        return "an NVIDIA GPU can be given to repros"

    return {
        "git": check_git,
        **({"ccache": ccache} if options.ccache_remote else {}),
        "mounts": lambda: _check_mounts(sandbox, cache),
        "gpu": gpu,
    }


def reach_ccache_servers(sandbox: Sandbox, cache: Cache, options: Options) -> str:
    """Connect to each ccache server from the sandbox. Runs skip this, as ccache can do without."""
    for url in _ccache_urls(options):
        if url.scheme in _CCACHE_PORTS and "*" not in url.geturl():
            host, port = url.hostname, url.port or _CCACHE_PORTS[url.scheme]
            script = f": <{shlex.quote(f'/dev/tcp/{host}/{port}')}"
            if _run(sandbox, cache, script, timeout=_CONNECT_SECONDS).exit_code:
                raise MachineTrouble(
                    f"builds cannot connect to {host}:{port}, and would share no objects",
                    "Start the server. In Docker, localhost needs --build-network host.",
                )
    return "builds can reach each ccache server"


def _check_mounts(sandbox: Sandbox, cache: Cache) -> str:
    """Do what a build does: read our scripts, make and run a program, and add to ccache."""
    written = cache.folder("ccache") / f"{uuid.uuid4().hex}.tmp"
    script = f"""set -e
        cat "$PACKAGE/{Path(__file__).name}" >/dev/null
        echo 'exit 0' >program; chmod +x program; ./program
        : >"$CCACHE_DIR/{written.name}"
    """
    mounts = {"PACKAGE": Mount(Path(__file__).parent), "CCACHE_DIR": Mount(written.parent, True)}
    finished = _run(sandbox, cache, script, mounts)
    if not written.exists():
        reason = finished.output.strip() or "the files that they write do not appear there"
        raise MachineTrouble(
            f"builds cannot work in {cache.root}: {reason}", _MOUNT_REMEDIES[sandbox.name]
        )
    remove(written)
    return f"builds ({sandbox.name}) can work in {cache.root}"


def _ccache_urls(options: Options) -> list[SplitResult]:
    """Parse --ccache-remote, less each URL's settings. Errors quote no URL, for its password."""
    parts = (options.ccache_remote or "").split() or [""]
    first, *rest = (word.partition("|")[0] for word in parts)
    words = [first, *(word for word in rest if re.match(r"[\w+.-]+:", word))]
    try:
        urls = [urlsplit(word) for word in words]
        for url in urls:
            urlsplit(url.geturl().replace("*", "1")).port  # noqa: B018 (raises on a bad one)
    except ValueError as error:
        raise BadInput("--ccache-remote has a bad host or port", _CCACHE_REMEDY) from error
    return urls


def _check_ccache_url(url: SplitResult, sandbox: Sandbox, cache: Cache, options: Options) -> None:
    """Reject a URL that ccache cannot use, since it would fail every compilation."""
    if not url.scheme:
        fault = "is not a URL"
    elif url.scheme in _CCACHE_PORTS:
        fault = "" if url.hostname else "names no host"
    elif url.scheme in _CCACHE_PATH_SCHEMES:
        fault = "names a path, which containers do not see" if sandbox.name == "docker" else ""
    else:
        script = f"command -v ccache-storage-{url.scheme}"
        has_helper = options.cluster or not _run(sandbox, cache, script).exit_code
        fault = "" if has_helper else f"begins with '{url.scheme}:', which ccache does not know"
    if fault:
        raise BadInput(f"--ccache-remote {fault}", _CCACHE_REMEDY)


def _run(
    sandbox: Sandbox,
    cache: Cache,
    script: str,
    mounts: dict[str, Mount] | None = None,
    timeout: float | None = None,
) -> Run:
    with free_slot(cache) as slot:
        work = {"WORK": Mount(empty_folder(slot / "preflight"), writable=True)}
        job = Job(script, Toolchain(), slot, work | (mounts or {}), timeout=timeout, network=True)
        return sandbox.run(job)
