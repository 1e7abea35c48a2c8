"""Opens the sandbox that the `--backend` option asks for."""

from tvmbisect.errors import MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.sandbox.local import LocalSandbox
from tvmbisect.sandbox.model import Sandbox
from tvmbisect.spec.config import Docker
from tvmbisect.spec.options import Backend
from tvmbisect.store.cache import Cache


def open_sandbox(backend: Backend, settings: Docker, cache: Cache, progress: Progress) -> Sandbox:
    if backend == "local":
        return LocalSandbox(cache, progress)
    from tvmbisect.sandbox.docker import DockerSandbox  # the SDK is slow to load

    try:
        sandbox = DockerSandbox(settings, cache, progress)
    except MachineTrouble:
        if backend == "docker":
            raise
        progress.say("backend: local, since no Docker engine answers. Repros run unconfined.")
        return LocalSandbox(cache, progress)
    progress.say("backend: docker")
    return sandbox
