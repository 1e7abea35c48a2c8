"""Kinds of Docker engine. A stand-in changes what the one real engine reports of itself."""

import shutil
from dataclasses import replace

import pytest
from docker.errors import APIError

import tvmbisect
from docker import APIClient
from tests.support.toy import GOOD
from tvmbisect.build.service import BuildService
from tvmbisect.events import Progress
from tvmbisect.history.locate import open_history
from tvmbisect.probe.cluster import _portable_key, _Task
from tvmbisect.probe.executor import Assignment, Executor
from tvmbisect.probe.model import Request
from tvmbisect.probe.repro import Repro
from tvmbisect.sandbox.docker import DockerSandbox
from tvmbisect.sandbox.images import Images
from tvmbisect.sandbox.model import Job, Mount
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain

INDEX_DIGEST = f"sha256:{'1' * 64}"


class Engines:
    """Reports the base image as the classic image store or as containerd's would."""

    def __init__(self, toy, sandbox, monkeypatch):
        self.toy, self.said, self.exports = toy, [], 0
        self.is_containerd = self.is_last_release = self.fails_to_export = False
        self.index_digest, self.is_from_registry = INDEX_DIGEST, True
        self.config_digest, self.settings = sandbox.aliases()[0].split()[1], sandbox._settings
        [self.commit] = toy.history((1, GOOD))
        self.case = toy.case(None, self.commit, tries=1)
        real_id, layered = sandbox._images.base_id, sandbox._images.image_for(Toolchain())
        info, inspect, export = APIClient.info, APIClient.inspect_image, APIClient.get_image
        aliases = DockerSandbox.aliases

        def reported_info(api):
            status = [["driver-type", "io.containerd.snapshotter.v1"]] * self.is_containerd
            return info(api) | {"DriverStatus": status}

        def reported_image(api, name):
            return inspect(api, name) | {
                "Id": self.index_digest if self.is_containerd else self.config_digest,
                "RepoDigests": [f"base@{self.index_digest}"] * self.is_from_registry,
            }

        def exported_image(api, name):
            if self.fails_to_export:
                raise APIError("content digest not found")
            self.exports += 1
            return export(api, real_id)

        def known_aliases(box):
            """Release 1.2 named a build by the engine's ID alone."""
            return (box.identity(),) if self.is_last_release else aliases(box)

        monkeypatch.setattr(APIClient, "info", reported_info)
        monkeypatch.setattr(APIClient, "inspect_image", reported_image)
        monkeypatch.setattr(APIClient, "get_image", exported_image)
        monkeypatch.setattr(DockerSandbox, "aliases", known_aliases)
        monkeypatch.setattr(Images, "image_for", lambda images, toolchain: layered)

    def use(self, kind):
        self.is_containerd, self.is_last_release = "containerd" in kind, "1.2" in kind

    def compiles(self, kind, cache, store="store"):
        """Run the repro, and return whether that took a build."""
        self.use(kind)
        steps = []
        probe = tvmbisect.check(
            self.case,
            at=self.commit,
            backend="docker",
            base_image=self.settings.base_image,
            build_network=self.settings.build_network,
            cache_dir=self.toy.folder / cache,
            store=store and str(self.toy.folder / store),
            on_event=lambda event: steps.append(getattr(event, "text", "")),
        )
        assert probe.verdict == "good"
        self.said += steps
        return any(step.startswith("building ") for step in steps)

    def executor(self, kind, cache):
        self.use(kind)
        spec = load_spec(self.case, Overrides(docker=self.settings.model_dump(exclude_none=True)))
        cache, quiet = Cache(self.toy.folder / cache), Progress()
        sandbox = DockerSandbox(spec.config.docker, cache, quiet)
        options = Options(cache.root, "docker")
        history = open_history(spec.repo, None, cache, quiet)
        history.resolve(self.commit)
        builds = BuildService(spec.repo, spec.config, history, sandbox, cache, options, quiet)
        return Executor(spec, Repro.read(spec), builds, cache, quiet), cache, options

    def plan(self, kind, cache):
        executor, *_ = self.executor(kind, cache)
        return executor.plan(Request(self.commit))


@pytest.fixture
def engines(toy, open_docker, monkeypatch):
    return Engines(toy, open_docker(), monkeypatch)


@pytest.mark.parametrize(
    ("maker", "is_from_registry", "readers"),
    [
        ("1.2 classic", False, ["classic", "containerd"]),
        ("containerd", False, ["classic"]),
        ("1.2 containerd", True, ["classic", "containerd"]),
    ],
)
def test_a_store_is_a_hit_under_either_image_store(engines, maker, is_from_registry, readers):
    engines.is_from_registry = is_from_registry
    assert engines.compiles(maker, "maker")
    assert [kind for kind in readers if engines.compiles(kind, f"{kind} reader")] == []


@pytest.mark.parametrize("kind", ["classic", "containerd"])
def test_a_cache_of_the_last_release_keeps_its_keys_even_once_its_builds_go(engines, kind):
    before = engines.plan(f"1.2 {kind}", "old").key
    assert engines.compiles(f"1.2 {kind}", "old", store=None)
    assert engines.plan(kind, "old").key == before
    shutil.rmtree(engines.toy.folder / "old/v1/builds")
    assert engines.plan(kind, "old").key == before
    assert engines.exports == (kind == "containerd")


def test_the_builds_of_another_image_are_misses(engines):
    assert engines.compiles("1.2 containerd", "maker")
    engines.index_digest = f"sha256:{'2' * 64}"
    assert engines.compiles("containerd", "reader")
    assert any("differs in the machine" in text for text in engines.said)


def test_an_image_that_cannot_be_exported_is_named_and_keeps_its_id(engines):
    engines.fails_to_export = True
    assert engines.compiles("containerd", "maker")
    assert any("cannot export" in text for text in engines.said)
    engines.fails_to_export = False
    assert not engines.compiles("containerd", "maker", store=None)


@pytest.mark.parametrize(("here", "there"), [("containerd", "classic"), ("classic", "containerd")])
def test_a_worker_builds_under_the_coordinators_name(engines, monkeypatch, here, there):
    """Whichever of the two runs containerd has a cache that names the image by its index."""
    monkeypatch.delenv("TVMBISECT_CACHE_DIR", raising=False)
    assert engines.compiles("1.2 containerd", "containerd", store=None)
    executor, cache, options = engines.executor(here, here)
    request = Request(engines.commit)
    key, [build] = _portable_key(executor, request), executor.plan(request).builds
    options = replace(options, cache_dir=engines.toy.folder / there)
    task = _Task(executor.spec, executor.repro, options, cache.recalled, Assignment(request), key)
    engines.use(there)
    assert task().run.exited_cleanly
    assert (options.cache_dir / "v1/builds" / build.key).is_dir()


@pytest.mark.parametrize(
    ("root", "message", "named"),
    [
        (
            "/var/snap/docker/common/var-lib-docker",
            "exec /sbin/docker-init: operation not permitted",
            "Docker is installed as a snap",
        ),
        (
            "/var/lib/docker",
            'standard_init_linux.go:211: exec user process caused "operation not permitted"',
            "the Docker engine's security policy",
        ),
    ],
)
def test_an_engine_that_refuses_the_confinement_is_named(
    open_docker, tmp_path, monkeypatch, root, message, named
):
    """The container only prints what users of the snap report that runc printed."""
    sandbox = open_docker()
    monkeypatch.setitem(sandbox._info, "DockerRootDir", root)

    def run(script):
        return sandbox.run(Job(script, Toolchain(), tmp_path, {"WORK": Mount(tmp_path)}))

    with pytest.raises(tvmbisect.MachineTrouble, match=f"{named}.*no-new-privileges"):
        run(f"echo '{message}' >&2; exit 255")
    assert run(f"echo a repro says; echo '{message}'; exit 1").exit_code == 1
