"""A real Dask scheduler, workers and S3 server, all on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from distributed import Client

from tests.support.cli import wait_until


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _running(command, env):
    process = subprocess.Popen(
        command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def s3_server(rclone, folder):
    """Yields the environment under which s3://builds is `folder`/builds."""
    (folder / "builds").mkdir(parents=True)
    port = _free_port()
    command = [rclone, "serve", "s3", folder, f"--addr=127.0.0.1:{port}", "--auth-key=test,test"]
    with _running(command, {"HOME": str(folder.parent)}) as server:
        wait_until(lambda: _is_listening(port), server)
        yield {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@contextmanager
def dask_cluster(size, folder, env):
    """Yields the address and the workers' processes. Each worker has a cache of its own."""
    port = _free_port()
    address = f"tcp://127.0.0.1:{port}"
    on_loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask"]
    work = [*dask, "worker", address, "--nthreads=1", "--no-nanny", *on_loopback]
    with ExitStack() as stack:
        stack.enter_context(_running([*dask, "scheduler", f"--port={port}", *on_loopback], env))
        caches = [{"TVMBISECT_CACHE_DIR": str(folder / f"worker-{n}")} for n in range(size)]
        workers = [stack.enter_context(_running(work, env | cache)) for cache in caches]
        with Client(address, timeout=300, set_as_default=False) as client:
            client.wait_for_workers(size, timeout=300)
        yield address, workers
