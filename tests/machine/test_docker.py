"""Ordinary set-ups of a real engine's client."""

import json
import os
import sysconfig
import uuid
import zipfile
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.machine import Listener
from tvmbisect.errors import MachineTrouble
from tvmbisect.sandbox.model import Job, Mount
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.conda import solve_layers
from tvmbisect.toolchain.model import Toolchain


def run(sandbox, folder, script, toolchain=None):
    mounts = {"WORK": Mount(folder, writable=True)}
    return sandbox.run(Job(script, toolchain or Toolchain(), folder, mounts)).output


@pytest.fixture(params=["missing", "failing"])
def stale_helper(request, tmp_path, monkeypatch):
    """As Docker Desktop or a cloud's SDK leaves behind."""
    (tmp_path / "config.json").write_text(json.dumps({"credsStore": request.param}))
    (tmp_path / "docker-credential-failing").write_text("#!/bin/sh\necho expired; exit 1\n")
    (tmp_path / "docker-credential-failing").chmod(0o755)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


@pytest.mark.filterwarnings("ignore:docker-credential-missing")
def test_a_stale_credential_helper_stops_no_pull(stale_helper, open_docker, index):
    name = f"{index.root.removeprefix('http://')}/base:1"
    with pytest.raises(MachineTrouble, match="cannot pull the base image"):
        open_docker(progress := Listener(), base_image=name).identity()
    assert "/v2/" in index.requests  # the engine got as far as the registry, which has nothing
    assert "credential helper fails" in progress.said[-1]


@pytest.mark.parametrize("stale_helper", ["failing"], indirect=True)
def test_a_stale_credential_helper_stops_no_build(stale_helper, open_docker, docker_engine):
    images = open_docker()._images
    tag = f"tvmbisect:test-{uuid.uuid4().hex}"
    images._build(tag, {"Dockerfile": f"FROM {images.base_id}\nLABEL test={tag}"}, {})
    assert docker_engine.images.list(tag)
    docker_engine.images.remove(tag)


def test_a_uid_that_the_image_does_not_know_gets_a_name(open_docker, tmp_path, monkeypatch):
    sandbox = open_docker()
    (work := tmp_path / "work").mkdir()
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    script = "id -u; whoami; python3 -c 'import getpass; print(getpass.getuser())'"
    assert run(sandbox, work, script).split() == ["54321", "tvmbisect", "tvmbisect"]


def republish(index, name):
    """Packs an installed package as a wheel again, so that the mirror can serve it."""
    package = distribution(name)
    stem = f"{name.replace('-', '_')}-{package.version}"
    with zipfile.ZipFile(data := BytesIO(), "w") as wheel:
        for file in package.files:
            is_program = str(file.locate().resolve().parent) == sysconfig.get_path("scripts")
            if file.suffix != ".pyc":
                wheel.write(
                    file.locate(), f"{stem}.data/scripts/{file.name}" if is_program else file
                )
    index.publish(name, f"{stem}-py3-none-any.whl", 1, data.getvalue())


@pytest.mark.slow
def test_images_are_built_from_the_mirror_and_through_socks(
    open_docker, docker_engine, index, socks, tmp_path, toolchain_cache, monkeypatch
):
    """A CA bundle of its own makes every layer a new one."""
    layers = solve_layers(Cache(toolchain_cache), "conda-forge", [["ninja"]], Listener())
    bundle = tmp_path / "bundle.crt"
    trusted = Path(os.environ.get("SSL_CERT_FILE", os.devnull)).read_text()
    bundle.write_text(f"{trusted}\n# {uuid.uuid4()}\n")
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    monkeypatch.setenv("ALL_PROXY", socks.url)
    monkeypatch.setenv("no_proxy", "fd00::/8")
    for name in ("uv", "py-rattler"):
        republish(index, name)
    index.wheel("helper", "1", 1, {"helper.py": "print('imported')"})
    sandbox = open_docker(build_network="host")
    toolchain = Toolchain(layers, ("helper==1",), index.url)

    assert run(sandbox, tmp_path, "echo base") == "base\n"
    assert socks.connections_to("") > 0  # apt's
    assert run(sandbox, tmp_path, "python3 -c 'import helper'", toolchain) == "imported\n"
    fetched = {path.split("/")[2].split("-")[0] for path in index.requests if "/files/" in path}
    assert fetched == {"uv", "py_rattler", "helper"}
    assert socks.connections_to(index.root) >= len(index.requests)
    assert socks.connections_to(urlsplit(layers[0][0]["url"]).hostname) > 0
    docker_engine.images.remove(sandbox._images.image_for(toolchain))
