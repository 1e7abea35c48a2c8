"""`cache ls` and `cache gc` on the images in a real engine, which other tests use meanwhile."""

import io
import re
import uuid
from contextlib import suppress

import pytest
from docker.errors import NotFound

from tests.disk.commands import contents, gc, sizes
from tests.support.cli import Cli, finish, wait_until
from tests.support.toy import GOOD
from tvmbisect.spec.config import Docker

# The base and installers' layers then take no time, and the Python packages' layer fails.
BASE_STEP = """RUN ln -sf /bin/true /usr/bin/apt-get && mkdir -p /etc/ssl/certs \
 && cd /usr/local/bin && rm -f python3 \
 && echo '#!/bin/sh' >python3 && echo 'echo Python 3.11.0' >>python3 && chmod +x python3 \
 && mkdir -p /opt/tvmbisect/venv/bin && ln -sf /bin/true /opt/tvmbisect/venv/bin/pip"""


def build_on(engine, parent, step):
    dockerfile = f"FROM {parent}\n{step}\nLABEL test={uuid.uuid4().hex}"
    return engine.images.build(fileobj=io.BytesIO(dockerfile.encode()), rm=True, forcerm=True)[0]


def made_by(engine, cli):
    return [i for i in engine.api.images(all=True) if cli.cache.name in str(i["Labels"])]


def is_named(image):
    return any(tag.startswith("tvmbisect:") for tag in image["RepoTags"] or ())


@pytest.fixture
def base(docker_engine, docker_flags):
    """A base image of this test's own, so that no other test shares its layers. It has no tag."""
    given = dict(flag.split("=", 1) for flag in docker_flags)
    image = build_on(docker_engine, given.get("--base-image", Docker().base_image), BASE_STEP)
    yield image
    with suppress(NotFound):
        docker_engine.images.remove(image.id)


@pytest.fixture
def cli(toy, base):
    """With a path that a Dockerfile would misread."""
    cli = Cli(toy.folder, toy.folder / "my $cache" / uuid.uuid4().hex)
    yield cli
    gc(cli, 0)


@pytest.fixture
def at_commit(toy, base, docker_flags):
    [commit] = toy.history((1, GOOD))
    toy.configure(build="true")
    return [
        toy.case(None, commit, run="true"),
        "--at",
        commit,
        *docker_flags,
        f"--base-image={base.id}",
    ]


def test_gc_removes_only_images_of_its_own_that_nobody_uses(
    toy, cli, base, at_commit, docker_engine
):
    assert cli("check", *at_commit).code == 0
    [image] = [
        docker_engine.images.get(i["Id"]) for i in made_by(docker_engine, cli) if is_named(i)
    ]
    assert sizes(cli)["images"] == image.attrs["Size"] - base.attrs["Size"]

    shell = toy.cli.start("shell", *at_commit)  # with another cache; it waits for its input
    try:
        wait_until(lambda: contents(toy.cli, "slots/0/stage/work"), shell)
        assert "kept images" in gc(cli, 0)
    finally:
        outcome = finish(shell, "exit 0\n")
    assert outcome.code == 0, outcome.stderr
    assert "images" not in sizes(toy.cli)
    assert "images" not in gc(toy.cli, 0)

    image.tag(users_name := f"mine-{uuid.uuid4().hex}")
    assert "also tagged by someone else" in gc(cli, 0)
    docker_engine.images.remove(users_name)
    users_image = build_on(docker_engine, image.id, "ENV MINE=1")
    assert "needed by other images" in gc(cli, 0)
    docker_engine.images.remove(users_image.id)

    container = docker_engine.containers.create(image.id, "true")
    said = gc(cli, 0)
    container.remove()
    assert re.search("kept images: .*, in use", said)

    assert "removed images" in gc(cli, 0)
    assert made_by(docker_engine, cli) == []
    assert docker_engine.images.get(base.id)
    assert cli("check", *at_commit, "--fresh").code == 0


@pytest.fixture
def layers(toy, index, cli, at_commit, docker_engine):
    """The two finished layers below one whose build failed, the lower first."""
    index.wheel("helper", "1", 1, {"helper.py": ""})
    toy.configure({"index": index.url}, build="true")
    case = toy.case(None, at_commit[2], run="true", pip=["helper"])
    assert "cannot get the packages" in cli("check", case, *at_commit[1:]).stderr
    lower, upper = sorted(i["RepoTags"][0] for i in made_by(docker_engine, cli) if is_named(i))
    return lower, upper


def test_what_a_failed_build_leaves_goes_with_the_layers_below(cli, layers, docker_engine):
    assert any("python" in i["Labels"]["tvmbisect.tag"] for i in made_by(docker_engine, cli))
    said = gc(cli, 0)
    assert made_by(docker_engine, cli) == [], said


def test_a_layer_stays_under_one_that_was_loaded_from_a_file(cli, layers, docker_engine):
    """The Action saves and loads images, after which the engine knows no parents."""
    lower, upper = layers
    saved = b"".join(docker_engine.api.get_image(upper))
    docker_engine.api.tag(lower, users_name := f"mine-{uuid.uuid4().hex}")
    gc(cli, 0)
    docker_engine.images.remove(users_name)
    assert docker_engine.images.list(upper) == []

    [loaded] = docker_engine.images.load(saved)
    loaded.tag(users_name)
    said = gc(cli, 0)
    docker_engine.images.remove(users_name)
    assert "needed by other images" in said
    assert docker_engine.images.list(lower)
    gc(cli, 0)
    assert made_by(docker_engine, cli) == []
