"""The layered image: base, then each conda layer, then the Python packages."""

import io
import json
import tarfile
from functools import cached_property
from importlib.metadata import version

from docker.errors import APIError, BuildError, ImageNotFound

import docker
from tvmbisect import shipped
from tvmbisect.cache import Cache
from tvmbisect.errors import MachineTrouble
from tvmbisect.files import digest
from tvmbisect.progress import Progress
from tvmbisect.sandbox.network import ca_bundle, proxy_settings
from tvmbisect.spec.config import Docker
from tvmbisect.toolchain.failures import package_error
from tvmbisect.toolchain.model import Toolchain


class Images:
    def __init__(
        self, client: docker.DockerClient, settings: Docker, cache: Cache, progress: Progress
    ) -> None:
        self._client = client
        self._settings = settings
        self._cache = cache
        self._progress = progress
        self._by_toolchain: dict[str, str] = {}

    @cached_property
    def base_id(self) -> str:
        """The configured base image, pulled if it is not there."""
        name = self._settings.base_image
        try:
            return str(self._client.images.get(name).id)
        except ImageNotFound:
            self._progress.step(f"pulling {name}")
        try:
            return str(self._client.images.pull(name).id)
        except APIError as error:
            raise MachineTrouble(
                f"cannot pull the base image {name}: {error.explanation}",
                "Pass --base-image with one that the engine has, or use --backend local.",
            ) from error

    def image_for(self, toolchain: Toolchain) -> str:
        if toolchain.key not in self._by_toolchain:
            self._by_toolchain[toolchain.key] = self._stack(toolchain)
        return self._by_toolchain[toolchain.key]

    def _stack(self, toolchain: Toolchain) -> str:
        bundle = ca_bundle()
        base_files = {
            "ca-bundle.crt": bundle.read_text() if bundle else "",
            "installers.txt": f"py-rattler=={version('py-rattler')}\nuv=={version('uv')}\n",
            "conda_tool.py": shipped.CONDA_TOOL.read_text(),
        }
        image = self._layer("base", self.base_id, base_files)
        for lock in toolchain.layers:
            image = self._layer("toolchain", image, {"lock.json": json.dumps(lock)})
        if toolchain.pip:
            pins = "\n".join([f"--index-url {toolchain.index}", *toolchain.pip])
            image = self._layer("python", image, {"pins.txt": pins})
        return image

    def _layer(self, kind: str, parent: str, files: dict[str, str]) -> str:
        files = files | {"Dockerfile": (shipped.DOCKER / f"{kind}.Dockerfile").read_text()}
        tag = f"tvmbisect:{kind}-{digest(parent, files)}"
        with self._cache.lock(tag):
            if not self._client.images.list(tag):
                self._progress.step(f"building the image's {kind} layer")
                self._build(tag, parent, files)
        return tag

    def _build(self, tag: str, parent: str, files: dict[str, str]) -> None:
        try:
            self._client.images.build(
                fileobj=_archive(files),
                custom_context=True,
                tag=tag,
                buildargs={"PARENT": parent, **proxy_settings()},
                network_mode=self._settings.build_network,
                forcerm=True,
                rm=True,
            )
        except BuildError as error:
            log = "".join(entry.get("stream", "") for entry in error.build_log)
            problem = package_error(f"{log}{error.msg}")
            problem.remedy += " Behind a proxy or without a bridge, try --build-network host."
            raise problem from error


def _archive(files: dict[str, str]) -> io.BytesIO:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data := text.encode())
            tar.addfile(member, io.BytesIO(data))
    buffer.seek(0)
    return buffer
