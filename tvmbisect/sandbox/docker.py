"""Runs each job in a container of its own."""

import os
import platform
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, DockerException
from docker.models.containers import Container
from docker.types import DeviceRequest, LogConfig
from docker.types import Mount as Bind
from requests import RequestException

import docker
from tvmbisect.errors import MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.sandbox.images import Images
from tvmbisect.sandbox.model import QUIT_GRACE_SECONDS, USER, Job, OutputListener
from tvmbisect.sandbox.transcript import Transcript
from tvmbisect.spec.config import Docker
from tvmbisect.spec.options import Backend
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.files import write_text
from tvmbisect.util.proxies import proxy_settings
from tvmbisect.verdict.model import Run

_PLACES = {"TOOLCHAIN": "/opt/toolchain", "SITE": "/opt/site"}  # as in docker/
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_TEMPORARY = ("/tmp", "/var/tmp")
_SLOT_LABEL = "tvmbisect.slot"
_UNSEEN_FOLDER = re.compile(r"bind source path|mounts denied|statfs ", re.IGNORECASE)
# This is all that a container prints if runc may not start its init. Older runc says the latter.
_INIT_REFUSED = re.compile(
    r'(exec \S*init|\w+\.go:\d+: exec user process caused):? "?operation not permitted"?'
)
_SEES_GPU = "test -e /dev/nvidiactl || nvidia-smi -L | grep -q GPU"  # WSL has no such device
_GPU_REMEDY = (
    "A case with 'gpu: true' needs one, and Docker with the NVIDIA Container Toolkit or"
    " --backend local. Compiling for CUDA does not."
)


@contextmanager
def _engine() -> Iterator[None]:
    try:
        yield
    except (DockerException, RequestException) as error:
        if isinstance(error, APIError) and _UNSEEN_FOLDER.search(str(error)):
            raise MachineTrouble(
                f"the Docker engine does not see this machine's folders: {error.explanation}",
                "Share the cache and tvmbisect's own folder with the engine, at the same paths,"
                " or use --backend local. Docker from a snap sees few folders outside /home.",
            ) from error
        raise MachineTrouble(
            f"a request to the Docker engine failed: {error}",
            "Start it, check DOCKER_HOST and your access to its socket, or use --backend local.",
        ) from error


class DockerSandbox:
    name: Backend = "docker"

    def __init__(self, settings: Docker, cache: Cache, progress: Progress) -> None:
        with _engine():
            self._client = docker.from_env(timeout=600)
            self._info = self._client.info()
        self._settings = settings
        self._cache = cache
        self._images = Images(self._client, settings, cache, progress)

    def identity(self) -> str:
        with _engine():
            return f"{self._info['Architecture']} {self._images.base_id}"

    def aliases(self) -> tuple[str, ...]:
        with _engine():
            return tuple(f"{self._info['Architecture']} {one}" for one in self._images.base_digests)

    def check_gpu(self) -> None:
        with _engine():
            container = self._client.containers.create(
                self._images.base_id,
                ["sh", "-c", _SEES_GPU],
                entrypoint=[],
                device_requests=_gpus(),
                network_mode="none",
            )
            try:
                container.start()
                is_unseen = container.wait()["StatusCode"]
            except APIError as error:
                cause = f"the Docker engine cannot provide an NVIDIA GPU: {error.explanation}"
                raise MachineTrouble(cause, _GPU_REMEDY) from error
            finally:
                container.remove(force=True)
        if is_unseen:  # as with Podman
            cause = "the engine accepts the request for a GPU, but a container sees no NVIDIA GPU"
            raise MachineTrouble(cause, _GPU_REMEDY)

    def install(self, toolchain: Toolchain) -> None:
        with _engine():
            self._images.image_for(toolchain)

    def restore(self, toolchain: Toolchain) -> None:
        """Do nothing, since a container cannot change its image."""

    def was_damaged(self) -> bool:
        return False

    def count_processes(self, slot: Path) -> int:
        """Ask the container's control group, from which no process can hide. Init is left out."""
        with _engine():
            containers = self._containers_of(slot)
            each: list[Any] = [one.stats(stream=False, one_shot=True) for one in containers]
            return sum(stats.get("pids_stats", {}).get("current", 1) - 1 for stats in each)

    def sweep(self, slot: Path) -> None:
        with _engine():
            for container in self._containers_of(slot):
                container.remove(force=True)

    def run(self, job: Job, listener: OutputListener | None = None) -> Run:
        with _engine(), self._container(job, interactive=False) as container:
            chunks = container.attach(stdout=True, stderr=True, stream=True)
            container.start()
            started = time.monotonic()
            transcript = Transcript(chunks, listener, job.wanted, self.places(job))
            timed_out = not transcript.ends_within(job.timeout)
            seconds = time.monotonic() - started
            if timed_out:
                with suppress(APIError):  # it may end by itself at any moment
                    container.kill("SIGQUIT")
                    transcript.ends_within(QUIT_GRACE_SECONDS)
                    container.kill()
            exit_code = container.wait()["StatusCode"]
            self._client.ping()  # if the engine shut down and killed the job, there is no verdict
            run = transcript.as_run(exit_code, timed_out, seconds)
            if exit_code and _INIT_REFUSED.fullmatch(run.output.strip()):
                raise self._confinement_refused(run.output.strip())
            return run

    def interact(self, job: Job) -> int:
        with _engine(), self._container(job, interactive=True) as container:
            # The SDK cannot drive a terminal; the engine's own client can.
            return subprocess.call(
                ["docker", "start", "--attach", "--interactive", container.short_id]
            )

    def places(self, job: Job) -> dict[str, str]:
        return {name: f"/tvmbisect/{name.lower()}" for name in job.mounts} | _PLACES

    def _containers_of(self, slot: Path) -> list[Container]:
        filters: dict[str, str | list[str] | bool] = {"label": f"{_SLOT_LABEL}={_slot_id(slot)}"}
        return list(self._client.containers.list(all=True, filters=filters))

    @contextmanager
    def _container(self, job: Job, *, interactive: bool) -> Iterator[Container]:
        places = self.places(job)
        env = job.environment(places, _SYSTEM_PATH)
        env |= {"TINI_KILL_PROCESS_GROUP": "1"} | (proxy_settings() if job.network else {})
        temporary = dict.fromkeys(_TEMPORARY if job.read_only else (), "exec,mode=1777")
        env |= {"TVMBISECT_SCRATCH": " ".join([*temporary, "/dev"])} if temporary else {}
        # In a rootless engine, the container's root is the user.
        is_rootless = "name=rootless" in (self._info["SecurityOptions"] or ())
        uid, gid = (0, 0) if is_rootless else (os.getuid(), os.getgid())
        mounts = [
            Bind(places[name], str(mount.path), "bind", read_only=not mount.writable)
            for name, mount in job.mounts.items()
        ]
        if uid:
            users = self._passwd_file(uid, gid, places["WORK"])
            mounts.append(Bind("/etc/passwd", str(users), "bind", read_only=True))
        container = self._client.containers.create(
            self._images.image_for(job.toolchain),
            job.command(),
            entrypoint=[],
            environment=env,
            use_config_proxy=job.network,
            working_dir=places["WORK"],
            mounts=mounts,
            read_only=job.read_only,
            tmpfs=temporary,
            user=f"{uid}:{gid}",
            network_mode=self._settings.build_network if job.network else "none",
            mem_limit=self._settings.memory if job.limited else None,
            memswap_limit=self._settings.memory if job.limited else None,
            pids_limit=self._settings.processes if job.limited else None,
            device_requests=_gpus() if job.gpu else None,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            init=True,
            stdin_open=interactive,
            tty=interactive and os.isatty(0),
            log_config=LogConfig(type="none"),
            labels={_SLOT_LABEL: _slot_id(job.slot)},
        )
        try:
            yield container
        finally:
            container.remove(force=True)

    def _confinement_refused(self, message: str) -> MachineTrouble:
        """Explain that Docker refuses the security options, which are too important to drop."""
        is_snap = self._info.get("DockerRootDir", "").startswith("/var/snap/")
        culprit = (
            "Docker is installed as a snap, whose AppArmor profile"
            if is_snap
            else "the Docker engine's security policy, like that of Docker from a snap,"
        )
        return MachineTrouble(
            f"{culprit} refuses containers with no-new-privileges and an init process: {message}",
            "Install Docker from your distribution's packages or from Docker's own. Or use"
            " --backend local, which runs repros unconfined.",
        )

    def _passwd_file(self, uid: int, gid: int, home: str) -> Path:
        """Write a passwd file that names our uid, since some programs fail for a nameless user."""
        path = self._cache.folder("users") / f"{uid}-{gid}"
        if not path.exists():
            write_text(path, f"root:x:0:0::/root:/bin/sh\n{USER}:x:{uid}:{gid}::{home}:/bin/sh\n")
        return path


def _gpus() -> list[DeviceRequest]:
    return [DeviceRequest(count=-1, capabilities=[["gpu"]])]


def _slot_id(slot: Path) -> str:
    return f"{platform.node()}:{slot}"
