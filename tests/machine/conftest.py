import os
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.cli import wait_until
from tests.support.required import missing
from tvmbisect.events import Progress
from tvmbisect.sandbox.choose import open_sandbox
from tvmbisect.spec.config import Docker
from tvmbisect.store.cache import Cache


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture
def open_docker(docker_engine, cache):
    names = {"base_image": "TVMBISECT_BASE_IMAGE", "build_network": "TVMBISECT_BUILD_NETWORK"}
    given = {key: os.environ[name] for key, name in names.items() if name in os.environ}

    def open_(progress=None, **keys):
        return open_sandbox("docker", Docker(**given | keys), cache, progress or Progress())

    return open_


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@dataclass
class SocksProxy:
    url: str
    log: Path

    def connections_to(self, address):
        return self.log.read_text().count(f"connected to {address.rpartition('/')[2]}")


@pytest.fixture
def socks(tmp_path, no_proxies):
    """A real SOCKS 5 server on loopback."""
    if not shutil.which("microsocks"):
        missing("microsocks")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    log = tmp_path / "socks.log"
    command = ["microsocks", "-i", "127.0.0.1", "-p", str(port)]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as server:
        try:
            wait_until(is_listening, server)
            yield SocksProxy(f"socks5://127.0.0.1:{port}", log)
        finally:
            server.terminate()
