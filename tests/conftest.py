import gc
import os
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from tests.support.index import PackageIndex
from tests.support.required import missing
from tests.support.toy import Toy
from tvmbisect.events import Progress
from tvmbisect.sandbox.prefixes import Prefixes
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.conda import solve_layers
from tvmbisect.toolchain.model import Toolchain

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# The toy's `python3` would otherwise be whatever the machine has, such as pyenv's slow wrapper.
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

_REAL_FIXTURES = {"toolchain_cache", "docker_engine", "browser"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as `real` each test that needs a conda toolchain, a wheel of TVM, Docker or Chromium."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        on_docker = any(isinstance(value, str) and value == "docker" for value in parameters)
        if on_docker or not _REAL_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.real)


def pytest_collection_finish():
    gc.freeze()  # or each garbage collection goes through every module and collected test


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


@pytest.fixture(scope="session")
def toolchain_cache():
    """A cache that outlives the test run, so that toolchains are installed once.

    It may hold builds and journals of earlier runs: pass --fresh, and do not count builds.
    """
    return Path(os.environ.get("TVMBISECT_TEST_CACHE") or user_cache_path("tvmbisect-tests"))


@pytest.fixture(scope="session")
def docker_engine():
    import docker

    try:
        client = docker.from_env()
        client.ping()
    except docker.errors.DockerException:
        missing("A Docker engine")
    return client


@pytest.fixture(scope="session")
def docker_flags(docker_engine):
    names = {"--base-image": "TVMBISECT_BASE_IMAGE", "--build-network": "TVMBISECT_BUILD_NETWORK"}
    given = [f"{flag}={os.environ[name]}" for flag, name in names.items() if name in os.environ]
    return ["--backend=docker", *given]


@pytest.fixture
def closed_port():
    """On loopback: ours for the length of the test, with nothing listening."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def index():
    with PackageIndex() as server:
        yield server


@pytest.fixture(scope="session")
def conda_programs(toolchain_cache):
    """Installs packages from conda-forge, and returns the folder with their programs."""

    def install(*packages):
        cache, quiet = Cache(toolchain_cache), Progress()
        toolchain = Toolchain(solve_layers(cache, "conda-forge", [packages], quiet))
        return Path(Prefixes(cache, quiet).places(toolchain)["TOOLCHAIN"], "bin")

    return install
