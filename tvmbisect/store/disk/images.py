"""Labels, lists and removes the Docker images that a cache's runs made."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import partial
from graphlib import TopologicalSorter
from typing import Self
from urllib.parse import quote, unquote

from docker.errors import APIError, DockerException, NotFound
from requests import RequestException

import docker
from tvmbisect.store.cache import Cache
from tvmbisect.store.disk.items import IMAGES, IN_USE, Item, NotRemoved

FINISHED = "tvmbisect.finished"
"""The label that the last step of a layer's build sets to the layer's tag."""

_LIST_SECONDS, _REMOVE_SECONDS = 30, 120


@dataclass(frozen=True)
class LayerOrigin:
    """The labels that say where an image layer comes from. Images built on it inherit them."""

    cache: str
    """The folder of the cache whose run made the layer."""
    tag: str
    parent: str
    """The tag or ID of the image that the layer is built on."""

    @classmethod
    def of(cls, labels: Mapping[str, str] | None) -> Self:
        found = ((labels or {}).get(f"tvmbisect.{field.name}", "") for field in fields(cls))
        return cls(*map(unquote, found))

    def added_to(self, dockerfile: str) -> str:
        """Add the labels as a Dockerfile's first step, so that even a failed build has them."""
        labels = (f'tvmbisect.{key}="{quote(text, "/:")}"' for key, text in asdict(self).items())
        return re.sub(r"(?m)^FROM .*", rf"\g<0>\nLABEL {' '.join(labels)}", dockerfile)


@dataclass(frozen=True)
class _Image:
    id: str
    parent_id: str
    """The ID of the parent image. It is empty for an image that was loaded from a file."""
    tags: set[str]
    size: int
    """The image's size in bytes, including all the images under it."""
    created: float
    origin: LayerOrigin
    is_step: bool


def items_in_engine(cache: Cache) -> list[Item] | None:
    """List the cache's image layers, children first. Return None if Docker does not answer."""
    try:
        api = docker.from_env(timeout=_LIST_SECONDS).api
        images = list(_list(api))
    except (DockerException, RequestException):
        return None
    api.timeout = _REMOVE_SECONDS
    sizes = {name: image.size for image in images for name in (image.id, *image.tags)}
    layers = _layers(images, str(cache.root))
    used: dict[str, float] = defaultdict(float)
    items = []
    for tag in _children_first({tag: layer[0].origin.parent for tag, layer in layers.items()}):
        layer, parent = layers[tag], layers[tag][0].origin.parent
        used[tag] = max(used[tag], cache.last_used(tag), *(image.created for image in layer))
        used[parent] = max(used[parent], used[tag])  # a parent must outlast its children
        size = max(image.size for image in layer) - sizes.get(parent, 0)
        items.append(Item(IMAGES, partial(_remove, api, tag, layer), tag, used[tag], size))
    return items


def _list(api: docker.APIClient) -> Iterator[_Image]:
    for image in api.images(all=True):
        labels = image["Labels"] or {}
        origin = LayerOrigin.of(labels)
        tags = set(image["RepoTags"] or ()) - {"<none>:<none>"}
        is_step = labels.get(FINISHED, "") != origin.tag
        yield _Image(
            image["Id"], image["ParentId"], tags, image["Size"], image["Created"], origin, is_step
        )


def _layers(images: list[_Image], cache: str) -> dict[str, list[_Image]]:
    """Group the cache's images by layer tag, omitting users' images that inherit our labels."""
    steps = {image.id for image in images if image.is_step}
    layers = defaultdict(list)
    for image in images:
        is_of_layer = image.is_step or image.parent_id in steps or image.origin.tag in image.tags
        if image.origin.cache == cache and is_of_layer:
            layers[image.origin.tag].append(image)
    return layers


def _remove(api: docker.APIClient, tag: str, layer: list[_Image]) -> None:
    parents = {image.id: image.parent_id for image in layer}
    has_tag = any(tag in image.tags for image in layer)
    try:
        # The engine does not know what a loaded image is built on, and would remove its base.
        for other in _list(api):
            if other.id in parents:
                if other.tags - {tag}:
                    raise NotRemoved("also tagged by someone else")
            elif other.parent_id in parents or (has_tag and other.origin.parent == tag):
                raise NotRemoved("needed by other images")
        for image_id in _children_first(parents):
            with suppress(NotFound):
                api.remove_image(image_id, noprune=True)  # pruning takes an untagged base image too
    except (DockerException, RequestException) as error:
        has_container = isinstance(error, APIError) and error.status_code == 409
        raise NotRemoved(IN_USE if has_container else f"not removable: {error}") from error


def _children_first(parents: Mapping[str, str]) -> list[str]:
    order = TopologicalSorter({name: [parent] for name, parent in parents.items()}).static_order()
    return [name for name in order if name in parents][::-1]
