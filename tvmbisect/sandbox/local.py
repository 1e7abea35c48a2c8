"""Runs jobs on this machine. It keeps runs reproducible, and is not a security boundary."""

import io
import os
import platform
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tvmbisect.errors import MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.sandbox.model import QUIT_GRACE_SECONDS, Job, OutputListener, layered
from tvmbisect.sandbox.prefixes import Prefixes
from tvmbisect.sandbox.transcript import Transcript
from tvmbisect.spec.options import Backend
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util.proxies import CA_VARIABLES, ca_bundle, proxy_settings
from tvmbisect.verdict.model import Run

_SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_SLOT_VARIABLE = "TVMBISECT_SLOT"
# Cloud images and clusters often keep the driver where only these variables lead to it.
_DRIVER_FILES = {"LD_LIBRARY_PATH": "libcuda.so.1", "PATH": "nvidia-smi"}
_GPU_CHOICE = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")


class LocalSandbox:
    name: Backend = "local"

    def __init__(self, cache: Cache, progress: Progress) -> None:
        self._prefixes = Prefixes(cache, progress)

    def identity(self) -> str:
        return f"{platform.system()} {platform.machine()} {' '.join(platform.libc_ver())}"

    def aliases(self) -> tuple[str, ...]:
        return (self.identity(),)

    def check_gpu(self) -> None:
        env = _with_driver({"PATH": _SYSTEM_PATH})
        listing = subprocess.run("nvidia-smi -L", shell=True, env=env, capture_output=True)
        if b"GPU" not in listing.stdout:
            raise MachineTrouble(
                "no NVIDIA GPU is visible here (nvidia-smi lists none)",
                "A case with 'gpu: true' needs one. Compiling for CUDA does not.",
            )

    def install(self, toolchain: Toolchain) -> None:
        self._prefixes.places(toolchain)

    def restore(self, toolchain: Toolchain) -> None:
        self._prefixes.restore(toolchain)

    def was_damaged(self) -> bool:
        return self._prefixes.has_seen_damage

    def count_processes(self, slot: Path) -> int:
        return len(_processes_of(slot))

    def sweep(self, slot: Path) -> None:
        _end_stragglers(slot)

    def run(self, job: Job, listener: OutputListener | None = None) -> Run:
        self.restore(job.toolchain)
        env, places = self._environment(job), self.places(job)
        with _contained(job, env) as process:
            started = time.monotonic()
            assert process.stdout
            pipe = process.stdout.fileno()
            chunks = iter(lambda: os.read(pipe, 65536), b"")
            transcript = Transcript(chunks, listener, job.wanted, places)
            timed_out = not _ends_within(process, job.timeout)
            seconds = time.monotonic() - started
            if timed_out:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGQUIT)
                transcript.ends_within(QUIT_GRACE_SECONDS)
        run = transcript.as_run(_shell_code(process.returncode), timed_out, seconds)
        process.stdout.close()
        return run

    def interact(self, job: Job) -> int:
        folder = job.mounts["WORK"].path
        try:
            return _shell_code(
                subprocess.call(job.command(), cwd=folder, env=self._environment(job))
            )
        finally:
            _end_stragglers(job.slot)

    def places(self, job: Job) -> dict[str, str]:
        mounts = {name: str(mount.path) for name, mount in job.mounts.items()}
        return mounts | self._prefixes.places(job.toolchain)

    def _environment(self, job: Job) -> dict[str, str]:
        system_path = _SYSTEM_PATH if job.toolchain.layers else os.environ.get("PATH", _SYSTEM_PATH)
        env = job.environment(self.places(job), system_path)
        if job.gpu:
            env = _with_driver(env)
        if job.network:
            bundle = ca_bundle()
            env = proxy_settings() | {name: str(bundle) for name in CA_VARIABLES if bundle} | env
        return env | {_SLOT_VARIABLE: str(job.slot)}


def _with_driver(env: dict[str, str]) -> dict[str, str]:
    """Give a job the caller's NVIDIA driver and choice of GPUs, after any settings of its own."""
    driver = {name: os.environ[name] for name in _GPU_CHOICE if name in os.environ}
    for name, file in _DRIVER_FILES.items():
        if found := shutil.which(file, os.R_OK, os.environ.get(name, "")):
            driver[name] = str(Path(found).absolute().parent)
    return layered(driver, env)


@contextmanager
def _contained(job: Job, env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        job.command(),
        cwd=job.mounts["WORK"].path,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        _end_stragglers(job.slot, session=process.pid)
        process.wait()


def _ends_within(process: subprocess.Popen[bytes], seconds: float | None) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _end_stragglers(slot: Path, session: int | None = None) -> None:
    while stragglers := _processes_of(slot, session):
        for process in stragglers:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.01)


def _processes_of(slot: Path, session: int | None = None) -> list[psutil.Process]:
    """Find a job's processes, by their session or by the slot's variable.

    Both are needed, because a daemon leaves the session and `env -i` drops the variable.
    """
    entry = os.fsencode(f"\0{_SLOT_VARIABLE}={slot}\0")

    def if_of_job(pid: int) -> psutil.Process | None:
        try:
            if os.getsid(pid) == session or entry in b"\0" + _environment_of(pid):
                process = psutil.Process(pid)
                return process if process.status() != psutil.STATUS_ZOMBIE else None
        except (psutil.Error, OSError):  # it has ended, or is another user's
            pass
        return None

    return list(filter(None, map(if_of_job, psutil.pids())))


def _environment_of(pid: int) -> bytes:
    """Read a process's raw environment, several times faster than psutil would parse it."""
    with io.FileIO(f"/proc/{pid}/environ") as file:
        return file.readall()


def _shell_code(return_code: int) -> int:
    return return_code if return_code >= 0 else 128 - return_code
