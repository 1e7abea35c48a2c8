"""Builds a job's Docker image in layers: base, installers, conda packages, Python packages."""

import io
import json
import tarfile
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from docker.credentials.errors import StoreError
from docker.errors import APIError, BuildError, DockerException, ImageNotFound
from docker.models.images import Image

import docker
from tvmbisect.errors import MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.spec.config import Docker
from tvmbisect.store.cache import Cache
from tvmbisect.store.disk.images import FINISHED, LayerOrigin
from tvmbisect.toolchain.installers import SOCKS_BRIDGE, package_error
from tvmbisect.toolchain.local_packages import local_path, moved
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.util import shipped
from tvmbisect.util.files import digest
from tvmbisect.util.proxies import ca_bundle, image_proxy_settings

_CONTAINERD_STORE = ["driver-type", "io.containerd.snapshotter.v1"]

_Context = Mapping[str, str | Path]
"""The files of an image build, by name. Each is a text, or a path named after its content."""


class Images:
    def __init__(
        self, client: docker.DockerClient, settings: Docker, cache: Cache, progress: Progress
    ) -> None:
        self._client = client
        # For each build the SDK would ask every credential helper, and fail with any stale one.
        # Ours start from an image that is already here, so they need none.
        client.api._set_auth_headers = lambda headers: None  # type: ignore[attr-defined]
        self._settings = settings
        self._cache = cache
        self._progress = progress
        self._by_toolchain: dict[str, str] = {}

    @property
    def base_id(self) -> str:
        return str(self._base.id)

    @cached_property
    def base_digests(self) -> tuple[str, ...]:
        """List the IDs that engines give the base image, starting with its config's digest.

        That is the ID under Docker's classic image store. Under the containerd store, the ID is
        the digest of the image's index or manifest, which a registry also knows it by.
        """
        in_registries = sorted(
            name.rpartition("@")[2] for name in self._base.attrs.get("RepoDigests") or ()
        )
        return tuple(dict.fromkeys([self._config_digest(), self.base_id, *in_registries]))

    @cached_property
    def _base(self) -> Image:
        name = self._settings.base_image
        try:
            return self._client.images.get(name)
        except ImageNotFound:
            self._progress.step(f"pulling {name}")
        try:
            return self._pull(name)
        except APIError as error:
            raise MachineTrouble(
                f"cannot pull the base image {name}: {error.explanation}",
                "Pass --base-image with one that the engine has, or use --backend local.",
            ) from error

    def image_for(self, toolchain: Toolchain) -> str:
        if (key := digest(toolchain.key, toolchain.index)) not in self._by_toolchain:
            self._by_toolchain[key] = self._stack(toolchain)
        return self._by_toolchain[key]

    def _config_digest(self) -> str:
        if _CONTAINERD_STORE not in (self._client.info().get("DriverStatus") or ()):
            return self.base_id
        # One index stands for an image of each platform, so the layers belong in the key.
        key = digest(self.base_id, self._base.attrs["RootFS"])
        try:
            return self._cache.remember("image-config", key, self._exported_config_digest)
        except (APIError, tarfile.TarError, LookupError) as error:
            self._progress.say(
                f"the engine cannot export {self._settings.base_image}, so builds from Docker's"
                f" classic image store cannot be reused: {error}"
            )
            return self.base_id

    def _exported_config_digest(self) -> str:
        """Read the digest from `docker save`, since the containerd store shows it nowhere else."""
        self._progress.step(f"identifying {self._settings.base_image}")
        with tempfile.TemporaryFile(dir=self._cache.folder()) as file:
            file.writelines(self._client.api.get_image(self.base_id))
            file.seek(0)
            with tarfile.open(fileobj=file) as tar:
                manifest = json.load(tar.extractfile("manifest.json") or io.BytesIO(b"[]"))
        return f"sha256:{PurePosixPath(manifest[0]['Config']).stem}"

    def _pull(self, name: str) -> Image:
        try:
            return self._client.images.pull(name)
        except APIError:
            raise
        except (DockerException, StoreError, ValueError):
            self._progress.say(f"Docker's credential helper fails; pulling {name} without it")
            return self._client.images.pull(name, auth_config={})

    def _stack(self, toolchain: Toolchain) -> str:
        bundle = ca_bundle()
        certificates = {"ca-bundle.crt": bundle.read_text() if bundle else ""}
        image = self._layer("base", self.base_id, certificates)
        if toolchain.layers or toolchain.pip:
            installers = {
                "installers.txt": f"py-rattler=={version('py-rattler')}\nuv=={version('uv')}\n",
                "conda_tool.py": shipped.CONDA_TOOL.read_text(),
                "socks_bridge.py": SOCKS_BRIDGE.read_text(),
            }
            options = _pip_options(toolchain.index)
            image = self._layer("installers", image, installers, INDEX_OPTIONS=options)
        for lock in toolchain.layers:
            image = self._layer("toolchain", image, {"lock.json": json.dumps(lock)})
        index = f"--index-url {toolchain.index}"
        local = {pin: path for pin in toolchain.pip if (path := local_path(pin))}
        if published := [pin for pin in toolchain.pip if pin not in local]:
            image = self._layer("python", image, {"pins.txt": "\n".join([index, *published])})
        if local:
            names = {
                pin: f"packages/{n}/{path.name}" for n, (pin, path) in enumerate(local.items())
            }
            pins = [moved(pin, Path("/opt/tvmbisect", name)) for pin, name in names.items()]
            packages = {names[pin]: path for pin, path in local.items()}
            image = self._layer(
                "local", image, {"local.txt": "\n".join([index, *pins]), **packages}
            )
        return image

    def _layer(self, kind: str, parent: str, files: _Context, **arguments: str) -> str:
        """Build an image layer unless it exists, and return its tag, which ignores `arguments`."""
        dockerfile = (shipped.DOCKER / f"{kind}.Dockerfile").read_text()
        files = {**files, "Dockerfile": dockerfile}
        tag = f"tvmbisect:{kind}-{digest(parent, files)}"
        self._cache.keep(tag)
        with self._cache.lock(tag):
            self._keep_in_makers_cache(tag)
            if not self._client.images.list(tag):
                self._progress.step(f"building the image's {kind} layer")
                origin = LayerOrigin(str(self._cache.root), tag, parent)
                files = {**files, "Dockerfile": origin.added_to(dockerfile)}
                self._build(tag, files, {"PARENT": parent, **arguments})
        return tag

    def _keep_in_makers_cache(self, tag: str) -> None:
        """Stop the cache that built an image from removing it while this cache uses it."""
        for image in self._client.api.images(tag):
            maker = LayerOrigin.of(image["Labels"]).cache
            if maker and maker != str(self._cache.root) and Path(maker).is_dir():
                with suppress(OSError):  # it may be another user's
                    self._cache.hold(f"{maker} {tag}", Cache(Path(maker)).using(tag))

    def _build(self, tag: str, files: _Context, arguments: dict[str, str]) -> None:
        try:
            self._client.images.build(
                fileobj=_archive(files),
                custom_context=True,
                tag=tag,
                labels={FINISHED: tag},
                buildargs=arguments | image_proxy_settings(),
                network_mode=self._settings.build_network,
                forcerm=True,
                rm=True,
            )
        except BuildError as error:
            log = "".join(entry.get("stream", "") for entry in error.build_log)
            problem = package_error(f"{log}{error.msg}")
            problem.remedy += " Behind a proxy or without a bridge, try --build-network host."
            raise problem from error


def _pip_options(index: str) -> str:
    """Return pip's options for an index. pip ignores plain HTTP unless told to trust the host."""
    url = urlsplit(index)
    trust = f" --trusted-host={url.netloc.rpartition('@')[2]}" if url.scheme == "http" else ""
    return f"--index-url={index}{trust}" if index else ""


def _archive(files: _Context) -> io.BytesIO:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            if isinstance(content, Path):
                tar.add(content, name)
            else:
                member = tarfile.TarInfo(name)
                member.size = len(data := content.encode())
                tar.addfile(member, io.BytesIO(data))
    buffer.seek(0)
    return buffer
